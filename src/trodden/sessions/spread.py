"""Means and quantiles by group, from how often each value occurs. Those counts add up across buckets."""

from copy import copy

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.sessions.counting import Floats, Ids, kept_in_place, pack, ratio, run_lengths, run_starts, unpack

MOST_VALUES = 3_000_000
"""A sum that has more distinct pairs of a group and a value than this rounds its values."""
_EXACT_BITS = 23
_COARSER_BITS = (10, 8, 6, 4)


class Spread:
    """The mean, standard deviation and quantiles of each group's values, which are not negative. NaN is left out."""

    def __init__(self, groups: Ids, values: Ids | Floats, size: int) -> None:
        # The bits of a float that is not negative sort as the float does.
        keys = kept_in_place(pack(groups, np.abs(values, dtype=np.float32).view(np.int32)), ~np.isnan(values))
        keys.sort()
        self._hold(*run_lengths(keys), size)

    def _hold(self, keys: NDArray[np.int64], times: Ids, size: int) -> None:
        self._keys, self._times, self._bits = keys, times.astype(np.uint32), _EXACT_BITS
        group, bits = unpack(self._keys)
        value = bits.view(np.float32).astype(np.float64)
        self._moments = np.array([np.bincount(group, self._times * value**power, size) for power in range(3)], float)

    @classmethod
    def of(cls, values: Ids | Floats) -> "Spread":
        """Of one group, whose values are quicker to sort alone."""
        bits = np.abs(values.compress(~np.isnan(values)), dtype=np.float32).view(np.int32)
        bits.sort()
        spread, (bits, times) = cls.__new__(cls), run_lengths(bits)
        spread._hold(bits.astype(np.int64), times, 1)
        return spread

    @property
    def size(self) -> int:
        """The distinct pairs of a group and a value."""
        return len(self._keys)

    @property
    def count(self) -> NDArray[np.int64]:
        return self._moments[0].astype(np.int64)

    @property
    def mean(self) -> Floats:
        return ratio(self._moments[1], self.count)

    @property
    def error(self) -> float:
        """The most that a quantile can be off, as a share of it. Means and deviations are always exact."""
        return 0 if self._bits == _EXACT_BITS else 2.0**-self._bits

    def quantile(self, share: float) -> Floats:
        count, ends = self.count, np.cumsum(self._times, dtype=np.int64)
        place = np.where(count > 0, np.cumsum(count) - count + share * (count - 1), count.sum())
        values = np.append(unpack(self._keys)[1].view(np.float32), np.float32("nan"))
        below, above = (values[ends.searchsorted(each(place).astype(int), "right")] for each in (np.floor, np.ceil))
        return below + (above - below) * (place % 1)

    def columns(self, name: str) -> dict[str, Floats]:
        _, total, squares = self._moments
        deviation = np.sqrt(ratio(np.maximum(squares - total * self.mean, 0), self.count - 1))
        return {f"{name}_mean": self.mean, f"{name}_median": self.quantile(0.5), f"{name}_sd": deviation}

    def regrouped(self, places: Ids, size: int) -> "Spread":
        """With each group at its own place among `size`."""
        moved, (group, bits) = copy(self), unpack(self._keys)
        moved._moments = np.zeros((3, size))
        moved._moments[:, places] = self._moments
        if not np.array_equal(places, np.arange(len(places))):
            moved._keys = pack(places.take(group), bits)
        if (np.diff(places) < 0).any():
            order = np.argsort(moved._keys)
            moved._keys, moved._times = moved._keys.take(order), moved._times.take(order)
        return moved

    def __add__(self, other: "Spread") -> "Spread":
        """The second goes into the first, which is usually far larger, and so is copied only once."""
        both, other = (each._rounded(min(self._bits, other._bits)) for each in (self, other))
        places = both._keys.searchsorted(other._keys)
        is_new = both._keys.searchsorted(other._keys, "right") == places
        both._keys = np.insert(both._keys, places[is_new], other._keys[is_new])
        both._times = np.insert(both._times, places[is_new], 0)
        both._times[places + np.cumsum(is_new) - is_new] += other._times
        both._moments = self._moments + other._moments
        for bits in _COARSER_BITS:
            both = both._rounded(bits) if both.size > MOST_VALUES else both
        return both

    def _rounded(self, bits: int) -> "Spread":
        """A copy that keeps at most so many bits after each value's first."""
        rounded = copy(self)
        if bits < self._bits:
            unit = 1 << (_EXACT_BITS - bits)
            keys = (self._keys + unit // 2) & -unit
            starts = np.flatnonzero(run_starts(keys))
            rounded._keys, rounded._bits = keys.take(starts), bits
            rounded._times = np.add.reduceat(self._times, starts, dtype=np.uint32)
        return rounded


def with_error(table: pl.DataFrame, *spreads: Spread) -> pl.DataFrame:
    """A table of quantiles says so if they are not exact."""
    error = max(each.error for each in spreads)
    return table.with_columns(median_error=error) if error else table
