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
        self._keys, self._times, self._bits = keys, times, _EXACT_BITS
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
        count, ends = self.count, np.cumsum(self._times)
        place = np.where(count > 0, np.cumsum(count) - count + share * (count - 1), count.sum())
        values = np.append(unpack(self._keys)[1].view(np.float32), np.float32("nan"))
        below, above = (values[ends.searchsorted(each(place).astype(int), "right")] for each in (np.floor, np.ceil))
        return below + (above - below) * (place % 1)

    def columns(self, name: str) -> dict[str, Floats]:
        _, total, squares = self._moments
        deviation = np.sqrt(ratio(np.maximum(squares - total * self.mean, 0), self.count - 1))
        return {f"{name}_mean": self.mean, f"{name}_median": self.quantile(0.5), f"{name}_sd": deviation}

    def regrouped(self, places: Ids, size: int) -> "Spread":
        """With each group at its own place among `size`. It is only fit to be added to another."""
        moved, (group, bits) = copy(self), unpack(self._keys)
        moved._keys, moved._moments = pack(places.take(group), bits), np.zeros((3, size))
        moved._moments[:, places] = self._moments
        return moved

    def __add__(self, other: "Spread") -> "Spread":
        both = copy(self)
        both._keys, both._times = np.append(self._keys, other._keys), np.append(self._times, other._times)
        both._moments = self._moments + other._moments
        both._round(min(self._bits, other._bits))
        for bits in _COARSER_BITS:
            if bits < both._bits and both.size > MOST_VALUES:
                both._round(bits)
        return both

    def _round(self, bits: int) -> None:
        """Keep so many bits after each value's first, and count equal values together."""
        unit = 1 << (_EXACT_BITS - bits)
        self._keys += unit // 2
        self._keys &= -unit
        order = np.argsort(self._keys, kind="stable")
        keys = self._keys.take(order)
        starts = np.flatnonzero(run_starts(keys))
        self._keys, self._times, self._bits = keys.take(starts), np.add.reduceat(self._times.take(order), starts), bits


def with_error(table: pl.DataFrame, *spreads: Spread) -> pl.DataFrame:
    """A table of quantiles says so if they are not exact."""
    error = max(each.error for each in spreads)
    return table.with_columns(median_error=error) if error else table
