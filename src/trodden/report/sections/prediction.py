"""How well the next page can be foretold, and what prefetching it would save and waste."""

import polars as pl

from trodden.predict import Evaluation, Prefetch, outlook
from trodden.report import words
from trodden.report.blocks import Action, Block, Chart, Column, Figure, Figures, Findings, Table, Text, beside
from trodden.report.study import Study

_GUESSERS = {
    "network": "The whole visit so far",
    "cluster-network": "The visit's cluster",
    "markov": "The last page only",
    "popularity": "Popularity only",
}
_WORTH_SHARE, _WORTH_CLICKS = 0.25, 100
_WEIGHT = 0.01  # a click that is a little quicker, against a person who is lost


def find(study: Study) -> Findings:
    ahead, found = outlook(study.visits, study.site.random_state), Findings([])
    if ahead.prefetch:
        found.blocks += draw_prefetch(ahead.prefetch, study.command("prefetch"))
        found.files["prefetch"] = ahead.prefetch.rules
        found.actions += _prefetch(ahead.prefetch, study)
    if ahead.evaluation:
        found.blocks += draw_evaluation(ahead.evaluation, study.command("train"))
        found.files |= {"accuracy": ahead.evaluation.accuracy, "learning_curve": ahead.evaluation.learning_curve}
        found.method = (
            "Where there are clicks enough, counts propose pages and a small feed-forward network ranks them. The "
            "baselines are a first-order Markov chain and popularity. All are tested on the last fifth of the visits."
        )
    found.blocks.append(Text(" ".join(dict.fromkeys(ahead.notes)), "quiet" if found.blocks else "empty"))
    return found


def draw_prefetch(plan: Prefetch, command: str = "") -> list[Block]:
    replay = plan.replay
    if plan.rules.is_empty():
        return [Text(" ".join(plan.notes) or "No page is followed by another surely enough to prefetch it.", "empty")]
    gain = Figure(
        "Clicks whose page is waiting",
        replay.covered_share,
        "share",
        note=f"in a replay of the last {replay.sessions:,} visits",
    )
    waste = (
        Figure("Unused prefetches", replay.wasted_share, "number", note="for each page view")
        if replay.wasted_per_view is None
        else Figure("Wasted", replay.wasted_per_view, "size", note="for each page view")
    )
    listing = Table(
        "prefetch",
        "What to prefetch",
        plan.rules,
        (
            Column("page", "On this page", "page"),
            Column("url", "Fetch ahead", "url"),
            Column("probability", "Opened next", "share"),
            Column("clicks", "Clicks"),
            Column("bytes", "Size", "size"),
        ),
        "A browser can fetch the likely next page before the click. “trodden prefetch” writes these as rules for it.",
        bar="clicks",
        command=command,
        key=("page", "url"),
    )
    return [Figures([gain, waste]), listing, Text(" ".join(plan.notes))]


def draw_evaluation(evaluation: Evaluation, command: str = "") -> list[Block]:
    scores = Table(
        "accuracy",
        "How often the next page is guessed",
        evaluation.accuracy,
        (
            Column("method", "Going by", "text", names=_GUESSERS),
            Column("hit_at_1", "1 guess", "share"),
            Column("hit_at_3", "3 guesses", "share"),
            Column("hit_at_10", "10 guesses", "share"),
        ),
        f"On {words.counted(evaluation.test_clicks, 'later click')} that played no part in the learning.",
        bar="hit_at_1",
        command=command,
    )
    series = evaluation.learning_curve.group_by(pl.col("method").replace(_GUESSERS), maintain_order=True).agg(
        "sessions", "hit_at_1"
    )
    sizes = [words.count(size) for size in series["sessions"][0]]
    note = "Right first guesses, by the number of visits learnt from."
    curve = Chart(
        "More visits, better guesses?", sizes, dict(series["method", "hit_at_1"].rows()), "lines", "share", note
    )
    return [beside(scores, curve if len(sizes) > 1 else None)]


def _prefetch(plan: Prefetch, study: Study) -> list[Action]:
    replay = plan.replay
    if replay.covered_share < _WORTH_SHARE or replay.covered < _WORTH_CLICKS:
        return []
    waste = f", at a cost of {words.size(replay.wasted_per_view)} a view" if replay.wasted_per_view else ""
    # The replay covers only the last visits, and other actions count people over the whole log.
    people = words.roughly(study.visits.people_range[1] * replay.people / replay.sessions)
    action = Action(
        "Prefetch the likely next pages",
        f"In a replay, {words.share(replay.covered_share)} of clicks found their page waiting{waste}.",
        people,
        "prediction",
        estimated=True,
        table="prefetch",
        row=plan.rules["page", "url"].row(0),
        stake=people * study.recent_share * _WEIGHT,
    )
    return [action]
