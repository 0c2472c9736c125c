"""Accuracy and prefetching in one quick call, for the report."""

from dataclasses import dataclass

from trodden.errors import TroddenError
from trodden.predict.evaluation import Evaluation, evaluate
from trodden.predict.model import NextPage
from trodden.predict.periods import latest
from trodden.predict.prefetching import Prefetch, prefetch
from trodden.sessions import Bucketed

_VIEWS, _EXAMPLES, _CLICKS = 40_000, 2_000, 1_500


@dataclass(frozen=True)
class Outlook:
    """A part that the sessions cannot give is None. `notes` says why, and states the sample."""

    evaluation: Evaluation | None
    prefetch: Prefetch | None
    notes: list[str]


def outlook(sessions: Bucketed, random_state: int | None = 0) -> Outlook:
    """Evaluate a briefly trained network, and plan prefetching, on the latest sessions."""
    if not len(sessions):
        return Outlook(None, None, ["There are no visits to learn from."])
    recent, evaluation, plan, notes = latest(sessions, most_views=_VIEWS), None, None, []
    if len(recent) < len(sessions):
        notes.append(f"These figures come from the latest {len(recent):,} of {len(sessions):,} visits.")
    try:
        evaluation = evaluate(
            recent, NextPage(max_examples=_EXAMPLES, random_state=random_state), max_clicks=_CLICKS, curve=()
        )
        notes += evaluation.notes or ["The network was trained briefly; `trodden train` takes longer and does better."]
    except TroddenError as error:
        notes.append(str(error))
    try:
        plan = prefetch(recent, cache_size=None)
    except TroddenError as error:
        notes.append(str(error))
    return Outlook(evaluation, plan, notes)
