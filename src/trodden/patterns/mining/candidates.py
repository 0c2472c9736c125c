"""The patterns worth judging when no support is given, found within a budget."""

import numpy as np

from trodden.arrays import Array
from trodden.patterns.mining.query import Query
from trodden.patterns.mining.tree import Level

TOP = 10
VIEWS_SEARCHED = 200
_FEWEST_SESSIONS, _LOWEST_SUPPORT = 4, 1e-4
_MOST_PAIRS, _LONGER_A_RESULT = 300_000, 2_000
_PAIRS_GROWN_A_RESULT = 30


def candidates(query: Query, longest: int, focus: Array | None) -> list[Level]:
    """Pairs down to a low count, and longer patterns down to half the count of the more frequent pairs."""
    from trodden.patterns.mining.search import search

    sessions, top = query.sessions, min(max(query.top or TOP, TOP), 500)
    least = max(_FEWEST_SESSIONS, int((len(sessions) if focus is None else np.count_nonzero(focus)) * _LOWEST_SUPPORT))
    database = query.database(least, focus, VIEWS_SEARCHED)

    while (pairs := search(database, [least] * min(longest, 2), _MOST_PAIRS)) is None:
        least *= 2
    if longest <= 2 or len(pairs.levels) < 2:
        return pairs.levels
    longer = max(least, int(np.sort(pairs.levels[1].in_focus)[-top * _PAIRS_GROWN_A_RESULT :][0]) // 2)
    patterns = sum(len(level.count) for level in pairs.levels) + top * _LONGER_A_RESULT
    further = min(longest, VIEWS_SEARCHED) - 2
    while (found := search(database, [least, least, *[longer] * further], patterns, 4 * pairs.steps + 10**7)) is None:
        longer *= 2
    return found.levels
