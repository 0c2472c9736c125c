"""How often a pattern would occur if people drew their pages at random, in visits as long as the real ones.

A long visit holds a bit of everything, so any two pages have a lift above 1 even in noise. This model allows for that.
"""

import numpy as np

from trodden.patterns.mining.projection import Array
from trodden.patterns.mining.tree import Level

FALSE_ALARMS = 0.05
"""The most that the chance may be of reporting anything from noise."""
MARGIN = 1.25
"""A count must beat this multiple of the expected one, since with enough sessions any small excess is significant."""
_BINS_A_DOUBLING = 3
_NEWTON_STEPS = 12


class Chance:
    def __init__(self, lengths: Array, singles: Level, pages: int) -> None:
        by_length = np.bincount(lengths)[1:]
        length = np.arange(1, len(by_length) + 1)
        band = np.ceil(np.log2(length) * _BINS_A_DOUBLING).astype(int)
        sessions, views = np.bincount(band, by_length), np.bincount(band, by_length * length)
        self.sessions, self.length = sessions[sessions > 0], views[sessions > 0] / sessions[sessions > 0]

        # Each page is drawn at the rate that puts it in as many sessions as it is really in.
        rate, absent = np.zeros(len(singles.count)), np.maximum(len(lengths) - singles.count, 1e-3)
        for _ in range(_NEWTON_STEPS):
            missed = np.exp(-np.outer(rate, self.length))
            rate += np.log(missed @ self.sessions / absent) * (missed @ self.sessions) / (missed @ views[sessions > 0])
        self.place = np.zeros(pages, np.int64)
        self.place[singles.page] = np.arange(len(rate))
        self.draw = -np.expm1(-rate)
        self.seen = -np.expm1(-np.outer(rate, self.length)).astype(np.float32)

    def expected(self, level: Level) -> Array:
        """A close upper bound on each pattern's count: all its pages are seen, and it falls in one of so many ways."""
        size, places = level.length, self.place[level.pages]
        ways = np.prod((self.length[:, None] - np.arange(size)).clip(0), axis=1)
        if level.shape == "gaps":
            ways /= np.prod(np.arange(1.0, size + 1))
        elif level.shape == "contiguous":
            ways = (self.length - size + 1).clip(0)
        all_seen = self.seen[places[:, 0]]
        for column in places.T[1:]:
            all_seen *= self.seen[column]
        return np.minimum(all_seen, np.outer(self.draw[places].prod(axis=1), ways)) @ self.sessions + 1e-30


def evidence(count: Array, trials: Array | int, expected: Array) -> Array:
    """Minus the log of Chernoff's bound on reaching `count` in so many trials, and 0 if that is no excess."""
    expected = np.minimum(expected, count)
    rest = np.maximum(trials - count, 1e-9)
    return count * np.log(count / expected) + rest * np.log(rest / np.maximum(trials - expected, 1e-9))


def beyond_chance(count: Array, trials: Array | int, expected: Array, log_tests: float) -> Array:
    """Mark the counts that stand after Bonferroni's correction for everything that could have been tested."""
    return evidence(count, trials, MARGIN * expected) >= log_tests - np.log(FALSE_ALARMS)
