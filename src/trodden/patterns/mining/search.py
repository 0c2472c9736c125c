"""Sessions laid out for the kernel, and the search over them on all threads."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trodden.kernels import in_threads
from trodden.patterns.counting import Array, pack, run_starts, unpack
from trodden.patterns.mining.projection import ALL, CLOSED, CONTIGUOUS, MAXIMAL, OUT_OF_ROOM, STEPS, TOUCHED, grow
from trodden.patterns.mining.tree import FOCUS_SHIFT, Kind, Level, Shape, as_levels

NEVER = 2**62
_PAGES_A_PATTERN = 15
_TASKS = 48
_CELLS_A_TASK = 7_000
_CELLS_A_PATTERN = 4
_WORTH_THREADS = 30_000
_SET_MODES = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}


class Found(NamedTuple):
    levels: list[Level]
    steps: int


class Database:
    """Sessions as rows of items. An item is a page's rank, from 1 for the least viewed.

    An itemset is a sequence in rows whose items are sorted and distinct, so one search serves all shapes. Only
    `usable` pages with at least `least` views take part. If `focus` marks some sessions, only those count towards a
    threshold, though a pattern's count is still that of all. Itemsets that are not of the `kind` asked for are left
    out, or have a count of 0.
    """

    def __init__(
        self,
        session: Array,
        page: Array,
        shape: Shape,
        kind: Kind,
        least: int,
        usable: Array,
        focus: Array | None = None,
    ) -> None:
        self.shape = shape
        self.mode = {"set": _SET_MODES[kind], "gaps": ALL, "contiguous": CONTIGUOUS}[shape]
        sessions = int(session[-1]) + 1 if len(session) else 0
        self.weights = 1 + ((np.ones(sessions, np.int64) if focus is None else focus.astype(np.int64)) << FOCUS_SHIFT)

        views = np.bincount(page, minlength=len(usable)) * usable
        ranked = np.flatnonzero(views >= least)
        self.page_of = np.append(0, ranked[np.argsort(views[ranked], kind="stable")]).astype(np.uint32)
        item_of = np.zeros(len(usable), np.uint32)
        item_of[self.page_of[1:]] = np.arange(1, len(self.page_of))
        item = item_of.take(page)
        if shape != "contiguous":
            kept = np.flatnonzero(item != 0)
            session, item = session.take(kept), item.take(kept)
        if shape == "set":
            session, item = _sorted_pairs(session, item)
            session, item = _where_changing(session, item, session, item)

        cell = np.arange(len(item), dtype=np.uint32) + session.view(np.uint32)
        self.cells = np.zeros(len(item) + sessions, np.uint32)
        self.cells[cell] = item

        item, view = _sorted_pairs(item, np.arange(len(item), dtype=np.uint32))
        every = item, view, session.view(np.uint32).take(view)
        first = every if shape == "set" else _where_changing(item, every[2], *every)
        item, view, row = every if shape == "contiguous" else first
        after = view + 1 if self.mode < CLOSED else np.searchsorted(session, np.arange(sessions)).take(row)
        self.places = np.stack([after.astype(np.uint32) + row, row], axis=1)
        items = np.arange(len(self.page_of) + 1, dtype=np.uint32)
        self.first_place = np.searchsorted(item, items)
        self.item_weights = np.add.reduceat(self.weights.take(first[2]), np.searchsorted(first[0], items[1:-1]))

    def search(self, least: Sequence[int], patterns: int, steps: int = NEVER) -> Found | None:
        """All patterns of n pages in at least `least[n - 1]` sessions, or None if that is over the budget."""
        needed = np.array([*(count << FOCUS_SHIFT for count in least), NEVER])
        frequent = np.flatnonzero(self.item_weights >= needed[0]) + 1
        tasks = min(_TASKS, len(frequent), 1 + len(self.cells) // _CELLS_A_TASK)
        allowed = np.array([min(each, NEVER) for each in (patterns, patterns * _PAGES_A_PATTERN, steps)])
        left, lock, own = allowed.copy(), threading.Lock(), threading.local()

        def work(task: int) -> tuple[Array, Array, Array] | None:
            own.room = getattr(own, "room", None) or _Room(self, 1)
            while (budget := left.copy()).min() >= 0:
                before = budget.copy()
                count = own.room.grow(frequent[task::tasks], needed, budget)
                if count == OUT_OF_ROOM and own.room.can_grow(patterns):
                    own.room = _Room(self, own.room.scale * 4)
                    continue
                with lock:
                    left[:] = -1 if count < 0 else left - (before - budget)
                item, length, weight = own.room.found[:, : max(count, 0)]
                return self.page_of.take(item), length.astype(np.uint32), weight.copy()
            return None

        spread = in_threads if len(self.cells) > _WORTH_THREADS else map
        parts = [part for part in spread(work, range(tasks)) if part]
        if left.min() < 0:
            return None
        levels = as_levels(self.shape, *map(np.concatenate, zip(*parts, strict=True))) if parts else []
        return Found(levels, int((allowed - left)[STEPS]))


class _Room:
    """One thread's stacks, which begin with the database. What is never touched takes no memory."""

    def __init__(self, database: Database, scale: int) -> None:
        self.database, self.scale = database, scale
        size = (3 * len(database.cells) + 50_000) * scale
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

    def grow(self, first: Array, needed: Array, budget: Array) -> int:
        data = self.database
        free = len(data.cells), len(data.places) + 1, len(data.weights)
        columns = first, 1, data.item_weights[first - 1], data.first_place[first], data.first_place[first + 1], *free
        for number, column in enumerate(columns):
            self.stack[: len(first), number] = np.asarray(column)
        tallies = np.zeros((TOUCHED + 1, len(data.page_of)), np.int64)
        stacks = self.cells, self.places, self.rows, self.twins
        return grow(len(first), self.stack, needed, data.mode, *stacks, tallies, budget, self.found)


def _sorted_pairs(major: Array, minor: Array) -> tuple[Array, Array]:
    keys = pack(major, minor)
    keys.sort()
    major, minor = unpack(keys)
    return major.astype(np.uint32), minor.astype(np.uint32)


def _where_changing(major: Array, minor: Array, *columns: Array) -> tuple[Array, ...]:
    """The columns' rows at which the pair of keys changes."""
    changes = run_starts(major) | run_starts(minor)
    return tuple(column[changes] for column in columns)
