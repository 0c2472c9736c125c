"""Sessions laid out for the kernel."""

import numpy as np

from trodden.arrays import Array
from trodden.patterns.mining.tree import FOCUS_SHIFT, Keeps, Shape
from trodden.sessions.counting import pack, run_starts, unpack


class Database:
    """Sessions as rows of items. An item is a page's rank, from 1 for the least viewed.

    An itemset is a sequence in rows whose items are sorted and distinct, so one search serves all shapes. Only
    `usable` pages with at least `least` views take part. If `focus` marks some sessions, only those count towards a
    threshold, though a pattern's count is still that of all. The search `keeps` all sequences, and the
    itemsets that are asked for. It seeks closed and maximal ones in the sessions in focus alone, and reads whole rows.
    """

    def __init__(
        self,
        session: Array,
        page: Array,
        shape: Shape,
        keeps: Keeps,
        least: int,
        usable: Array,
        focus: Array | None = None,
    ) -> None:
        self.shape = shape
        self.keeps = keeps if shape == "set" else "all"
        if self.keeps != "all" and focus is not None:
            session, page = session[focus[session]], page[focus[session]]
        sessions = len(focus) if focus is not None else int(session[-1]) + 1 if len(session) else 0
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
        after = view + 1 if self.keeps == "all" else np.searchsorted(session, np.arange(sessions)).take(row)
        self.places = np.stack([after.astype(np.uint32) + row, row], axis=1)
        items = np.arange(len(self.page_of) + 1, dtype=np.uint32)
        self.first_place = np.searchsorted(item, items)
        self.item_weights = np.add.reduceat(self.weights.take(first[2]), np.searchsorted(first[0], items[1:-1]))


def _sorted_pairs(major: Array, minor: Array) -> tuple[Array, Array]:
    keys = pack(major, minor)
    keys.sort()
    major, minor = unpack(keys)
    return major.astype(np.uint32), minor.astype(np.uint32)


def _where_changing(major: Array, minor: Array, *columns: Array) -> tuple[Array, ...]:
    """The columns' rows at which the pair of keys changes."""
    changes = run_starts(major) | run_starts(minor)
    return tuple(column[changes] for column in columns)
