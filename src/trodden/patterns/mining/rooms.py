"""The memory that one thread's kernel works in. What is never touched takes none."""

from typing import NamedTuple

import numpy as np

from trodden.arrays import Array
from trodden.patterns.mining import closure
from trodden.patterns.mining.database import Database
from trodden.patterns.mining.projection import TOUCHED, grow
from trodden.patterns.mining.tree import FOCUS_SHIFT, Level, as_levels, by_length

_CELLS_A_PATTERN = 4
_BITS_ROOM = 1 << 20
Crop = tuple[Array, Array, Array]
"""Pages, and each pattern's length and weight."""


class Part(NamedTuple):
    """The pairs of first items are dealt into `parts`, and only one `part` is searched."""

    parts: int
    part: int


class ProjectionRoom:
    """Stacks that begin with the database, for all itemsets or sequences."""

    def __init__(self, database: Database, scale: int) -> None:
        self.database, self.scale = database, scale
        size = _stack_size(database, scale)
        self.cells, self.places = np.empty(size, np.uint32), np.empty((size, 2), np.uint32)
        self.rows = np.empty((size, 2), np.int64)
        self.cells[: len(database.cells)] = database.cells
        self.places[: len(database.places)] = database.places
        self.rows[: len(database.weights), 0] = database.weights
        self.twins = np.zeros(1 << 13, np.uint32)
        self.found = np.empty((3, min(8 * size, 2_000_000 * scale)), np.int64)
        self.stack = np.empty((8 * len(database.page_of) + 20_000 * scale, 8), np.int64)

    def can_grow(self, patterns: int) -> bool:
        return self.scale == 1 or len(self.cells) < _CELLS_A_PATTERN * patterns or self.found.shape[1] <= patterns

    def grow(self, first: Array, needed: Array, part: Part, budget: Array) -> int:
        data = self.database
        free = len(data.cells), len(data.places) + 1, len(data.weights)
        columns = first, 1, data.item_weights[first - 1], data.first_place[first], data.first_place[first + 1], *free
        for number, column in enumerate(columns):
            self.stack[: len(first), number] = np.asarray(column)
        tallies = np.zeros((TOUCHED + 1, len(data.page_of)), np.int64)
        stacks = self.cells, self.places, self.rows, self.twins
        search = needed, data.shape == "contiguous", *part
        return grow(len(first), self.stack, *search, *stacks, tallies, budget, self.found)

    def crop(self, count: int) -> Crop:
        item, length, weight = self.found[:, :count]
        return self.database.page_of.take(item), length.astype(np.uint32), weight.copy()

    @staticmethod
    def levels(database: Database, *crop: Array) -> list[Level]:
        return as_levels(database.shape, *crop)


class ClosureRoom:
    """For closed or maximal itemsets."""

    def __init__(self, database: Database, scale: int) -> None:
        self.database, self.scale = database, scale
        size, items = _stack_size(database, scale), len(database.page_of) + 1
        places = np.empty(size, np.uint32)
        places[1 : len(database.places) + 1] = database.places[:, 0]
        counts, slots, touched, path = np.zeros((4, items), np.uint32)
        stack, frames = np.empty((8 * items + 20_000 * scale, 5), np.int64), np.empty((items, 4), np.int64)
        bits, lists = np.empty(_BITS_ROOM, np.uint64), np.empty((_BITS_ROOM + items, 2), np.int32)
        self.space = closure.Space(stack, places, counts, slots, touched, path, bits, lists, frames)
        sets = np.empty((min(2 * size, 1_000_000 * scale), 2), np.int64)
        self.harvest = closure.Harvest(np.empty(15 * len(sets), np.uint32), sets, np.zeros(2, np.int64))

    def can_grow(self, patterns: int) -> bool:
        places = self.space.places
        return self.scale == 1 or len(places) < _CELLS_A_PATTERN * patterns or len(self.harvest.sets) <= patterns

    def grow(self, first: Array, needed: Array, part: Part, budget: Array) -> int:
        data = self.database
        columns = first, 0, data.first_place[first] + 1, data.first_place[first + 1] + 1, len(data.places) + 1
        for number, column in enumerate(columns):
            self.space.stack[: len(first), number] = column
        self.harvest.used[:] = 0
        wanted = closure.Wanted(int(needed[0]) >> FOCUS_SHIFT, len(needed) - 1, data.keeps == "maximal", *part)
        return closure.close(len(first), data.cells, wanted, self.space, budget, self.harvest)

    def crop(self, count: int) -> Crop:
        items, sets, used = self.harvest
        length, weight = sets[:count].T.copy()
        return self.database.page_of.take(items[: used[closure.ITEMS]]), length, weight

    @staticmethod
    def levels(_: Database, *crop: Array) -> list[Level]:
        return by_length(*crop)


def _stack_size(database: Database, scale: int) -> int:
    return (3 * len(database.cells) + 50_000) * scale
