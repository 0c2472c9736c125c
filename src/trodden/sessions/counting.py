"""Counts and quantiles by group. Each packs a group and a value into one integer, and sorts once."""

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.sessions.distinct import distinct_values

if TYPE_CHECKING:
    from trodden.sessions.model import Sessions

Ids = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
_MOVED_AT_A_TIME = 1 << 18
_HIGH_HALF = int(sys.byteorder == "little")


def pack(groups: Ids, members: Ids) -> NDArray[np.int64]:
    """Integers that sort by group and then by member. Members are not negative."""
    keys = np.left_shift(groups, 32, dtype=np.int64)
    keys |= members
    return keys


def unpack(keys: NDArray[np.int64]) -> tuple[Ids, Ids]:
    halves = keys.view(np.int32)
    return halves[_HIGH_HALF::2], halves[1 - _HIGH_HALF :: 2]


def run_starts(values: Ids) -> NDArray[np.bool_]:
    """Whether each value differs from the one before it."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def _kept(keys: NDArray[np.int64], wanted: NDArray[np.bool_]) -> NDArray[np.int64]:
    """`keys[wanted]`, moved to the front in place: a copy, and the index that makes it, would triple the memory."""
    size = 0
    for start in range(0, len(keys), _MOVED_AT_A_TIME):
        block = keys[start : start + _MOVED_AT_A_TIME].compress(wanted[start : start + _MOVED_AT_A_TIME])
        keys[size : size + len(block)] = block
        size += len(block)
    return keys[:size]


def distinct(groups: Ids, members: Ids) -> tuple[Ids, Ids]:
    """The distinct pairs, sorted."""
    keys = pack(groups, members)
    keys = _kept(keys, run_starts(keys))
    keys.sort()
    return unpack(_kept(keys, run_starts(keys)))


def count_distinct(groups: Ids, members: Ids, size: int) -> NDArray[np.int64]:
    return np.bincount(distinct(groups, members)[0], minlength=size)


class Spread:
    """The mean, standard deviation and quantiles of each group's values, which are not negative. NaN is left out."""

    def __init__(self, groups: Ids, values: Ids | Floats, size: int) -> None:
        # The bits of a float that is not negative sort as the float does.
        keys = _kept(pack(groups, np.abs(values, dtype=np.float32).view(np.int32)), ~np.isnan(values))
        keys.sort()
        bits = unpack(keys)[1]
        self._sorted = np.append(bits.view(np.float32), np.float32("nan"))
        bounds = np.searchsorted(keys, np.arange(size + 1) << 32)
        self.count = np.diff(bounds)
        self._first = np.where(self.count > 0, bounds[:-1], len(bits))

    def quantile(self, share: float) -> Floats:
        place = self._first + share * np.maximum(self.count - 1, 0)
        below, above = self._sorted[np.floor(place).astype(int)], self._sorted[np.ceil(place).astype(int)]
        return below + (above - below) * (place % 1)

    def columns(self, name: str) -> dict[str, Floats]:
        filled, values = self.count > 0, self._sorted[:-1].astype(np.float64)
        total, squares = np.full((2, len(filled)), np.nan)
        total[filled] = np.add.reduceat(values, self._first[filled])
        squares[filled] = np.add.reduceat(np.square(values, out=values), self._first[filled])
        mean = ratio(total, self.count)
        deviation = np.sqrt(ratio(np.maximum(squares - total * mean, 0), self.count - 1))
        return {f"{name}_mean": mean, f"{name}_median": self.quantile(0.5), f"{name}_sd": deviation}


def ratio(part: Ids | Floats, whole: Ids | Floats | int) -> Floats:
    """NaN where there is no whole."""
    return part / np.where(np.asarray(whole) > 0, whole, np.nan)


def at_least(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """The share that `part` of `whole` shows with 95% confidence: the lower end of Wilson's interval."""
    z, part = 1.96, part.cast(pl.Float64)
    return (part + z**2 / 2 - z * (part * (1 - part / whole) + z**2 / 4).sqrt()) / (whole + z**2)


class Groups(NamedTuple):
    """A group for each view or visit, as a place in `names`. A null name gathers those that belong to none."""

    ids: Ids
    names: pl.Series

    @classmethod
    def of(cls, values: pl.Series) -> "Groups":
        names = (distinct_values(values) if values.dtype == pl.Categorical else values.unique()).sort()
        if names.dtype == pl.Categorical:
            codes = (names.to_physical() + 1).fill_null(0).to_numpy()
            places = np.zeros(codes.max(initial=0) + 1, np.int32)
            places[codes] = np.arange(len(codes))
            return cls(places.take((values.to_physical() + 1).fill_null(0).to_numpy()), names.cast(pl.String))
        ids = values.to_physical().replace_strict(names.to_physical(), np.arange(len(names)), return_dtype=pl.Int32)
        return cls(ids.cast(pl.Int32).to_numpy(), names)


def session_ids(sessions: "Sessions") -> NDArray[np.int32]:
    """The session of each view."""
    return sessions.views["session"].to_numpy()


def at_entry(sessions: "Sessions", column: str) -> pl.Series:
    """A column's value at each session's first view."""
    return sessions.views[column].gather(sessions.offsets[:-1].astype(np.uint32))


def visitors(sessions: "Sessions") -> NDArray[np.int32]:
    """The visitor of each session. Where the input names none, each session is its own."""
    visitor = sessions.views["visitor"]
    return (
        np.arange(len(sessions), dtype=np.int32) if visitor.has_nulls() else visitor.to_numpy()[sessions.offsets[:-1]]
    )
