"""Frequent patterns as a prefix tree, with one set of arrays for each length."""

from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.sessions.counting import pack

Shape = Literal["set", "gaps", "contiguous"]
Keeps = Literal["all", "closed", "maximal"]
FOCUS_SHIFT = 32
"""A weight counts all sessions in its lower half, and the sessions in focus in its upper half."""
_NAMES = pl.List(pl.String)
_NO_PARENTS = np.empty(0, np.int64)
_WORTH_THREADS = 30_000


class Level:
    """The patterns of one length. In a tree, each is a `parent`, from the level `above`, and one more `page`."""

    def __init__(
        self, shown: Array, weight: Array, shape: Shape, above: "Level | None" = None, parent: Array = _NO_PARENTS
    ) -> None:
        self.above, self.parent, self.shape = above, parent, shape
        self.count, self.in_focus = weight & (1 << FOCUS_SHIFT) - 1, weight >> FOCUS_SHIFT
        self.length: int = shown.shape[1]
        self.pages: Array = shown[:, :: _direction(shape)]
        self.page = self.pages[:, -1]

    @classmethod
    def below(cls, above: "Level | None", parent: Array, page: Array, weight: Array, shape: Shape) -> "Level":
        level = cls(np.empty((len(page), above.length + 1 if above else 1), np.uint32), weight, shape, above, parent)
        level.page[:] = page
        if above:
            _as_records(level.pages[:, :-1][:, :: _direction(shape)])[:] = _as_records(above.as_shown()).take(parent)
        return level

    def as_shown(self) -> Array:
        """`pages` in the order that users see, which is how they lie in memory: a set's most viewed page is first."""
        return self.pages[:, :: _direction(self.shape)]

    @cached_property
    def _index(self) -> tuple[Array, Array]:
        keys = pack(self.parent, self.page)
        order = np.argsort(keys, kind="stable")
        return keys[order], order

    def find(self, parent: Array, page: Array) -> Array:
        """The places here of patterns that are known to be frequent."""
        keys, order = self._index
        return order[np.searchsorted(keys, pack(parent, page))]

    @cached_property
    def shorter(self) -> Array:
        """For each pattern and each page that it can do without, the place of what is left in the level above.

        A contiguous pattern can lose only its ends, so it has two columns.
        """
        if self.above is None:
            return np.zeros((len(self.page), 1), np.int32)
        inherited = self.above.shorter[:, :1] if self.shape == "contiguous" else self.above.shorter
        columns = [self.above.find(column[self.parent], self.page) for column in inherited.T]
        return np.stack([*columns, self.parent], axis=1, dtype=np.int32)

    def has_no_repeats(self) -> Array:
        return np.asarray(np.diff(np.sort(self.pages), axis=1).all(axis=1))

    def names(self, pages: pl.Series, chosen: Array | None = None) -> pl.Series:
        """Patterns as lists of page names."""
        ids = self.as_shown() if chosen is None else self.as_shown().take(chosen, axis=0)
        return pages.gather(pl.Series(ids.ravel())).reshape((len(ids), self.length)).cast(_NAMES)


def _direction(shape: Shape) -> int:
    return -1 if shape == "set" else 1


def _as_records(matrix: Array) -> Array:
    """View each row as one value, which NumPy copies much faster than a short row."""
    return matrix.view(f"V{matrix.itemsize * matrix.shape[1]}")[:, 0]


def as_levels(shape: Shape, page: Array, length: Array, weight: Array) -> list[Level]:
    """Turn patterns in depth-first order, each given by its last page, into levels."""
    levels: list[Level] = []
    above = _NO_PARENTS
    for places in _places_by_length(length):
        parent = np.searchsorted(above, places) - bool(levels)
        levels.append(
            Level.below(levels[-1] if levels else None, parent, page.take(places), weight.take(places), shape)
        )
        above = places
    return levels


def by_length(pages: Array, length: Array, count: Array) -> list[Level]:
    """Turn itemsets whose pages lie end to end into levels, which form no tree."""
    ends = np.cumsum(length)
    return [
        Level(pages.take(ends.take(places)[:, None] - np.arange(1, size + 1)), count.take(places), "set")
        for size, places in enumerate(_places_by_length(length), 1)
        if len(places)
    ]


def _places_by_length(length: Array) -> list[Array]:
    order = np.argsort(length.astype(np.min_scalar_type(length.max(initial=0))), kind="stable")
    return np.split(order, np.cumsum(np.bincount(length)[1:]))[:-1]


def unabsorbed(levels: list[Level], same_count: bool) -> list[Array]:
    """Mark the sequences that no longer one holds (maximal), or no longer one of the same count (closed)."""
    kept = [np.ones(len(level.count), bool) for level in levels]
    for above, level, marks in zip(levels, levels[1:], kept, strict=False):
        for shorter in level.shorter.T:
            marks[shorter[above.count[shorter] == level.count] if same_count else shorter] = False
    return kept


def as_table(chosen: list[tuple[Level, Array | None]], pages: pl.Series, sessions: int) -> pl.DataFrame:
    """Chosen patterns, or whole levels, with the most frequent first and shorter ones before longer."""
    from trodden.kernels import in_threads

    counts = (level.count if places is None else level.count[places] for level, places in chosen)
    count = np.concatenate([np.empty(0, np.int64), *counts])
    spread = in_threads if len(count) > _WORTH_THREADS else map
    parts = spread(lambda choice: choice[0].names(pages, choice[1]), chosen)
    names = pl.concat([pl.Series(dtype=_NAMES), *parts], rechunk=True)  # picking lists across chunks is slow
    order = most_first(count)
    count = count.take(order)
    return pl.DataFrame({"pages": names.gather(pl.Series(order)), "count": count, "support": support(count, sessions)})


def support(count: Array | pl.Series, sessions: int) -> Array:
    """Divided in NumPy. Polars multiplies by the reciprocal, which can leave a support just under the one asked for."""
    return np.asarray(count) / max(sessions, 1)


def most_first(count: Array) -> Array:
    """A stable order. NumPy sorts small integer types by radix, which is several times faster."""
    most = count.max(initial=0)
    return np.argsort((most - count).astype(np.min_scalar_type(most)), kind="stable").astype(np.uint32)
