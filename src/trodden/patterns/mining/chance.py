"""How often a pattern would occur if people drew their pages at random, in visits as long as the real ones.

A long visit holds a bit of everything, so any two pages have a lift above 1 even in noise. This model allows for that.
"""

import numpy as np

from trodden.arrays import Array
from trodden.patterns.mining.tree import Level
from trodden.sessions import Sessions

FALSE_ALARMS = 0.05
"""The most that the chance may be of reporting anything from noise."""
MARGIN = 1.25
"""A count must beat this multiple of the expected one, since with enough sessions any small excess is significant."""
_BANDS_A_DOUBLING = 3
_NEWTON_STEPS = 12


class Chance:
    """For each frequent page and each band of visit length, the chance that a view is of it and that a visit has it."""

    def __init__(self, sessions: Sessions, singles: Level, most_views: int) -> None:
        lengths = sessions.lengths.clip(max=most_views)
        band = np.ceil(np.log2(np.arange(1, most_views + 1)) * _BANDS_A_DOUBLING).astype(np.int64)[lengths - 1]
        band = (np.cumsum(np.bincount(band) > 0) - 1)[band]
        self.sessions = np.bincount(band).astype(np.float64)
        self.length = np.bincount(band, lengths) / self.sessions
        self.place = np.full(len(sessions.pages), len(singles.page))
        self.place[singles.page] = np.arange(len(singles.page))

        # An entry page is rarer in long visits than one rate for all lengths makes it, so its views there cap it.
        bands = len(self.length)
        cells = self.place[sessions.page_ids] * bands + np.repeat(band, sessions.lengths)
        views = np.bincount(cells, minlength=(len(singles.page) + 1) * bands).reshape(-1, bands)[:-1]
        seen = -np.expm1(-np.outer(self._rates(singles.count), self.length))
        seen = np.minimum(seen, (views + 2 * np.sqrt(views) + 1) / self.sessions)
        self.seen, self.drawn = seen.astype(np.float32), (1 - (1 - seen) ** (1 / self.length)).astype(np.float32)

    def _rates(self, counts: Array) -> Array:
        """The rate a view that puts each page in as many sessions as it is really in, by Newton's method."""
        rate, absent = np.zeros(len(counts)), np.maximum(self.sessions.sum() - counts, 1e-3)
        for _ in range(_NEWTON_STEPS):
            missed = np.exp(-np.outer(rate, self.length)) * self.sessions
            rate += np.log(missed.sum(axis=1) / absent) * missed.sum(axis=1) / (missed * self.length).sum(axis=1)
        return rate

    def expected(self, level: Level) -> Array:
        """A close upper bound on each pattern's count: all its pages are seen, and it falls in one of so many ways."""
        size, places = level.length, self.place[level.pages]
        ways = np.prod((self.length[:, None] - np.arange(size)).clip(0), axis=1)
        if level.shape == "gaps":
            ways /= np.prod(np.arange(1.0, size + 1))
        elif level.shape == "contiguous":
            ways = (self.length - size + 1).clip(0)
        all_seen, placed = self.seen[places[:, 0]], self.drawn[places[:, 0]] * ways
        for column in places.T[1:]:
            all_seen *= self.seen[column]
            placed *= self.drawn[column]
        return np.einsum("pb,b->p", np.minimum(all_seen, placed), self.sessions) + 1e-30


def evidence(count: Array, trials: Array | int, expected: Array) -> Array:
    """Minus the log of Chernoff's bound on reaching `count` in so many trials, and 0 if that is no excess."""
    expected = np.minimum(expected, count)
    rest = np.maximum(trials - count, 1e-9)
    return count * np.log(count / expected) + rest * np.log(rest / np.maximum(trials - expected, 1e-9))


def beyond_chance(count: Array, trials: Array | int, expected: Array, log_tests: float) -> Array:
    """Mark the counts that stand after Bonferroni's correction for everything that could have been tested."""
    return evidence(count, trials, MARGIN * expected) >= log_tests - np.log(FALSE_ALARMS)
