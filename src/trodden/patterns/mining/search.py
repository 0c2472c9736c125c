"""Sessions laid out for the kernel, and the search over them on all threads."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trodden.kernels import in_threads
from trodden.patterns.mining.projection import OUT_OF_ROOM, STEPS, grow
from trodden.patterns.mining.tree import FOCUS_SHIFT, Array, Level, Shape, as_levels

NEVER = 2**62
_PAGES_A_PATTERN = 15
_TASKS = 48
_CELLS_A_TASK = 4_000
_MOST_ROOM = 2**29


class Found(NamedTuple):
    levels: list[Level]
    steps: int


class Database:
    """Sessions as rows of items, where an item is a page's rank from the least viewed up.

    An itemset is a sequence in rows whose items are sorted and distinct, so one search serves all shapes. Only
    `usable` pages with at least `least` views take part. If `focus` marks some sessions, only those count towards a
    threshold, though a pattern's count is still that of all.
    """

    def __init__(
        self, session: Array, page: Array, shape: Shape, least: int, usable: Array, focus: Array | None = None
    ) -> None:
        self.shape = shape
        sessions = int(session[-1]) + 1 if len(session) else 0
        self.weights = 1 + ((np.ones(sessions, np.int64) if focus is None else focus.astype(np.int64)) << FOCUS_SHIFT)

        views = np.bincount(page, minlength=len(usable)) * usable
        self.page_of = np.argsort(views, kind="stable")[np.count_nonzero(views < least) :]
        item_of = np.full(len(usable), -1, np.int32)
        item_of[self.page_of] = np.arange(len(self.page_of))
        item = item_of[page]
        if shape == "set":
            session, item = _sorted_pairs(session[item >= 0], item[item >= 0])
            session, item = _first_of_each(session, item, session, item)
        elif shape == "gaps":
            session, item = session[item >= 0], item[item >= 0]

        cell = np.arange(len(item), dtype=np.int32) + session
        self.cells = np.full(len(item) + sessions, -1, np.int32)
        self.cells[cell] = item

        item, view = _sorted_pairs(item, np.arange(len(item)))
        item, view = item[np.searchsorted(item, 0) :], view[np.searchsorted(item, 0) :]
        row = session[view]
        first_item, first_view, first_row = (
            (item, view, row) if shape == "set" else _first_of_each(item, row, item, view, row)
        )
        self.item_weights = np.add.reduceat(
            self.weights[first_row], np.searchsorted(first_item, np.arange(len(self.page_of)))
        )
        if shape == "gaps":
            item, view, row = first_item, first_view, first_row
        self.places = np.stack([cell[view] + 1, row], axis=1, dtype=np.int32)
        self.first_place = np.searchsorted(item, np.arange(len(self.page_of) + 1))

    def search(self, least: Sequence[int], patterns: int, steps: int = NEVER) -> Found | None:
        """All patterns of n pages in at least `least[n - 1]` sessions, or None if that is over the budget."""
        needed = np.array([*(count << FOCUS_SHIFT for count in least), NEVER])
        frequent = np.flatnonzero(self.item_weights >= needed[0])
        tasks = min(_TASKS, len(frequent), 1 + len(self.cells) // _CELLS_A_TASK)
        allowed = np.array([patterns, patterns * _PAGES_A_PATTERN, steps]).clip(max=NEVER)
        left, lock, own = allowed.copy(), threading.Lock(), threading.local()

        def work(task: int) -> Array | None:
            own.room = getattr(own, "room", None) or _Room(self, 1)
            while (budget := left.copy()).min() >= 0:
                before = budget.copy()
                count = own.room.grow(frequent[task::tasks], needed, budget)
                if count == OUT_OF_ROOM and len(own.room.cells) < _MOST_ROOM:
                    own.room = _Room(self, own.room.scale * 4)
                    continue
                with lock:
                    left[:] = -1 if count < 0 else left - (before - budget)
                return own.room.found[: max(count, 0)].T.copy()
            return None

        parts = in_threads(work, range(tasks))
        if left.min() < 0:
            return None
        item, length, weight = np.concatenate([np.empty((3, 0), np.int64), *parts], axis=1)
        return Found(as_levels(self.page_of[item], length, weight, self.shape), int((allowed - left)[STEPS]))


class _Room:
    """One thread's stacks, which begin with the database. What is never touched takes no memory."""

    def __init__(self, database: Database, scale: int) -> None:
        self.database, self.scale = database, scale
        size, items = (3 * len(database.cells) + 50_000) * scale, len(database.page_of)
        self.cells, self.places = np.empty(size, np.int32), np.empty((size, 2), np.int32)
        self.rows = np.empty((size, 2), np.int64)
        self.cells[: len(database.cells)] = database.cells
        self.places[: len(database.places)] = database.places
        self.rows[: len(database.weights), 0] = database.weights
        self.stack = np.empty(((4 * items + 1000) * scale, 8), np.int64)
        self.twins = np.zeros(1 << 13, np.int32)
        self.found = np.empty((min(4 * size, 2_000_000 * scale), 3), np.int64)

    def grow(self, first: Array, needed: Array, budget: Array) -> int:
        data = self.database
        free = len(data.cells), len(data.places), len(data.weights)
        columns = first, 1, data.item_weights[first], data.first_place[first], data.first_place[first + 1], *free
        for number, column in enumerate(columns):
            self.stack[: len(first), number] = np.asarray(column)
        items = np.zeros((len(data.page_of) + 1, 4), np.int64)
        stacks = self.cells, self.places, self.rows, self.twins
        return grow(len(first), self.stack, needed, data.shape == "contiguous", *stacks, items, budget, self.found)


def _sorted_pairs(major: Array, minor: Array) -> tuple[Array, Array]:
    keys = major.astype(np.int64) << 32 | minor
    keys.sort()
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def _first_of_each(major: Array, minor: Array, *columns: Array) -> list[Array]:
    """The columns' rows at which the pair of keys changes."""
    changes = np.ones(len(major), bool)
    changes[1:] = (major[1:] != major[:-1]) | (minor[1:] != minor[:-1])
    return [column[changes] for column in columns]
