"""Examples of visits that do and do not reach a goal, in which length says nothing about the answer."""

from typing import NamedTuple

import numpy as np

from trodden.arrays import Array
from trodden.errors import TooLittleDataError, TroddenError
from trodden.patterns.goals import unreached, views_before_goal
from trodden.sessions import Bucketed, Sessions
from trodden.sessions.counting import session_ids
from trodden.sessions.splits import sample

REACHED, NOT_REACHED = "goal", "other"
_MOST_MATCHES = 10
_SHARE_KEPT = 0.9
_FEWEST_VISITS = 10
_MOST_CANDIDATES = 1_000_000


class Examples(NamedTuple):
    sessions: Sessions
    labels: Array
    notes: list[str]
    goal_rate: float | None = None


def goal_name(goals: dict[str, str]) -> str:
    return " or ".join(goals)


def goal_examples(sessions: Bucketed, goals: dict[str, str], sample_size: int, rng: np.random.Generator) -> Examples:
    """Cut each visit that reached the goal just before it, and match it with others that are cut to the same length.

    Every such visit gets the same number of matches or is left out, so both classes have exactly the same lengths.
    """
    goal, before = goal_name(goals), sessions.per_visit(lambda bucket: _views_before_any(bucket, list(goals.values())))
    if not (reached := np.count_nonzero(before >= 0)):
        raise TroddenError(unreached(sessions, goals)[0])
    usable, candidates = rng.permutation(np.flatnonzero(before > 0)), sample(len(sessions), _MOST_CANDIDATES, rng)
    others = rng.permutation(candidates[before[candidates] < 0])
    cases = usable[: sample_size // 2]
    for matches in range(min(_MOST_MATCHES, sample_size // max(1, len(cases)) - 1), 0, -1):
        quotas = _quotas(before[cases], -before[others], matches)
        if sum(quotas.values()) >= _SHARE_KEPT * len(cases):
            break
    kept = sum(quotas.values())
    if kept < _FEWEST_VISITS:
        raise TooLittleDataError(
            f"{reached:,} visits reach {goal}, {len(usable):,} of them after another page, and {kept:,} of those "
            f"have a visit as long to compare with. It takes {_FEWEST_VISITS}: give more logs or another goal."
        )

    kept_views = np.zeros(len(sessions), np.int32)
    for length, quota in quotas.items():
        kept_views[cases[before[cases] == length][:quota]] = length
        chosen = np.flatnonzero(-before[others] >= length)[: quota * matches]
        kept_views[others[chosen]] = length
        others = np.delete(others, chosen)
    whole = sessions.take(np.flatnonzero(kept_views))
    session = session_ids(whole)
    views = whole.views.filter(np.arange(len(session)) - whole.offsets[session] < kept_views[kept_views > 0][session])

    notes = [
        f"{reached:,} of {len(sessions):,} visits ({reached / len(sessions):.1%}) reach {goal}. The pages before it in "
        f"{kept:,} of them are each compared with {matches} other visit{'s' * (matches > 1)}, cut to the same length."
    ]
    left_out = {
        "that began at the goal": reached - len(usable),
        f"outside the sample of at most {sample_size:,} visits": len(usable) - len(cases),
        "with too few other visits as long": len(cases) - kept,
    }
    if reasons := [f"{count:,} {reason}" for reason, count in left_out.items() if count]:
        notes.append(f"Left out: {'; '.join(reasons)}.")
    labels = np.where(before[kept_views > 0] > 0, REACHED, NOT_REACHED)
    return Examples(Sessions(views), labels, notes, float(reached / len(sessions)))


def _views_before_any(sessions: Sessions, goals: list[str]) -> Array:
    """For a visit that reaches none, minus its length."""
    before = views_before_goal(sessions, *goals)
    return np.where(before < 0, -sessions.lengths, before).astype(np.int32)


def _quotas(needed: Array, available: Array, matches: int) -> dict[int, int]:
    """How many cases of each length can have their matches, when the longest choose first."""
    lengths, counts = np.unique(needed, return_counts=True)
    long_enough = len(available) - np.searchsorted(np.sort(available), lengths)
    quotas, used = {}, 0
    for length, count, supply in zip(lengths[::-1], counts[::-1], long_enough[::-1], strict=True):
        quotas[int(length)] = int(min(count, (supply - used) // matches))
        used += quotas[length] * matches
    return quotas
