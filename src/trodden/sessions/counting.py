"""Counts by group. Each packs a group and a value into one integer, and sorts once."""

import sys
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.sessions.distinct import codes_of, distinct_values

if TYPE_CHECKING:
    from trodden.sessions.model import Sessions

Ids = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Whole = TypeVar("Whole", bound=np.integer[Any])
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


def run_lengths(values: NDArray[Whole]) -> tuple[NDArray[Whole], Ids]:
    """The value and the length of each run."""
    starts = np.flatnonzero(run_starts(values))
    return values.take(starts), np.diff(starts, append=len(values))


def kept_in_place(keys: NDArray[np.int64], wanted: NDArray[np.bool_]) -> NDArray[np.int64]:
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
    keys = kept_in_place(keys, run_starts(keys))
    keys.sort()
    return unpack(kept_in_place(keys, run_starts(keys)))


def count_distinct(groups: Ids, members: Ids, size: int) -> NDArray[np.int64]:
    return np.bincount(distinct(groups, members)[0], minlength=size)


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
            codes = codes_of(names).to_numpy()
            places = np.zeros(codes.max(initial=0) + 1, np.int32)
            places[codes] = np.arange(len(codes))
            return cls(places.take(codes_of(values).to_numpy()), names.cast(pl.String))
        ids = values.to_physical().replace_strict(names.to_physical(), np.arange(len(names)), return_dtype=pl.Int32)
        return cls(ids.cast(pl.Int32).to_numpy(), names)


def places_in(names: pl.Series, known: pl.Series) -> NDArray[np.int32]:
    """Each name's place among the known ones, or -1."""
    if names is known:
        return np.arange(len(names), dtype=np.int32)
    found = names.replace_strict(known, pl.int_range(len(known), eager=True), default=-1, return_dtype=pl.Int32)
    return found.cast(pl.Int32).to_numpy()


def session_ids(sessions: "Sessions") -> NDArray[np.int32]:
    """The session of each view."""
    return sessions.views["session"].to_numpy()


def at_entry(sessions: "Sessions", column: str) -> pl.Series:
    """A column's value at each session's first view."""
    return sessions.views[column].gather(sessions.offsets[:-1].astype(np.uint32))


def visitors(sessions: "Sessions") -> NDArray[np.int32]:
    """The visitor of each session. Where the input names none, each session is its own."""
    visitor = sessions.views["visitor"]
    return sessions.numbers if visitor.has_nulls() else visitor.to_numpy()[sessions.offsets[:-1]]
