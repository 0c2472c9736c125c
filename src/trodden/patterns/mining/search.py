"""The search for patterns, on all threads and within a budget."""

import threading
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from trodden.arrays import Array
from trodden.kernels import in_threads
from trodden.patterns.mining.database import Database
from trodden.patterns.mining.projection import OUT_OF_ROOM, STEPS
from trodden.patterns.mining.rooms import ClosureRoom, Crop, Part, ProjectionRoom
from trodden.patterns.mining.tree import FOCUS_SHIFT, Level

NEVER = 2**62
_PAGES_A_PATTERN = 15
_TASKS = 48
_CELLS_A_TASK = 7_000
_WORTH_THREADS = 30_000
_FORECAST_AFTER_SHARE, _FORECAST_AFTER_STEPS = 0.01, 20_000_000
_FORECAST_MARGIN, _SLICES_THAT_CLEAR = 4, 4


class Found(NamedTuple):
    levels: list[Level]
    steps: int
    budget_used: float
    """The largest share that was spent of any part of the budget."""


class _Slice(NamedTuple):
    """A sample of the search: every `stride`th first item from `start`, with one `part` in `parts` of its pairs."""

    start: int = 0
    stride: int = 1
    part: int = 0
    parts: int = 1


_WHOLE = _Slice()
_SLICES = [_Slice(2 * number + 1, 16, 4 * number, 32) for number in range(8)]


def search(database: Database, least: Sequence[int], patterns: int, steps: int = NEVER) -> Found | None:
    """All patterns of n pages in at least `least[n - 1]` sessions, or None if that is over the budget."""
    whole, allowed = _Search(database, least, patterns), _budget(patterns, steps)
    return whole.found(allowed) if whole.run(allowed) else None


def search_unless_hopeless(database: Database, least: Sequence[int], patterns: int, steps: int) -> Found | None:
    """Like `search`, but one that goes on for long is sampled, and given up if most samples are far over their share.

    A few pairs hold most of the work, so the samples vote: their sum would follow the largest one.
    """

    def fits(sample: _Slice) -> bool:
        share = _FORECAST_MARGIN / (sample.stride * sample.parts)
        single_pages = len(database.page_of)
        return _Search(database, least, patterns, sample).run(_budget(patterns * share + single_pages, steps * share))

    whole, allowed = _Search(database, least, patterns), _budget(patterns, steps)
    done = whole.run(_budget(patterns, min(steps, max(steps * _FORECAST_AFTER_SHARE, _FORECAST_AFTER_STEPS))))
    if not done and len(list(islice(filter(fits, _SLICES), _SLICES_THAT_CLEAR))) == _SLICES_THAT_CLEAR:
        done = whole.run(allowed)
    return whole.found(allowed) if done else None


def _budget(patterns: float, steps: float) -> Array:
    return np.array([min(each, NEVER) for each in (patterns, patterns * _PAGES_A_PATTERN, steps)], np.int64)


class _Search:
    """Tasks that each grow some first items. Those that a run finishes are kept, so that a later run can go on."""

    def __init__(self, database: Database, least: Sequence[int], most_patterns: int, sample: _Slice = _WHOLE) -> None:
        self.database, self.most_patterns, self.sample = database, most_patterns, sample
        self.needed = np.array([*(count << FOCUS_SHIFT for count in least), NEVER])
        first = np.flatnonzero(database.item_weights >= self.needed[0])[sample.start :: sample.stride] + 1
        tasks = min(_TASKS, len(first), 1 + len(database.cells) // _CELLS_A_TASK)
        self.tasks = [first[task::tasks] for task in range(tasks)]
        self.results: dict[int, Crop] = {}
        self.room = ProjectionRoom if database.keeps == "all" else ClosureRoom
        self.spent = np.zeros(3, np.int64)

    def run(self, allowed: Array) -> bool:
        """Whether all the tasks end within this budget."""
        over, lock, own = threading.Event(), threading.Lock(), threading.local()
        part = Part(self.sample.parts, self.sample.part)

        def work(task: int) -> None:
            own.room = getattr(own, "room", None) or self.room(self.database, 1)
            while not over.is_set() and task not in self.results:
                budget = (before := allowed - self.spent).copy()
                count = own.room.grow(self.tasks[task], self.needed, part, budget)
                if count == OUT_OF_ROOM and own.room.can_grow(self.most_patterns):
                    own.room = self.room(self.database, own.room.scale * 4)
                elif count < 0:
                    over.set()
                else:
                    self.results[task] = own.room.crop(count)
                    with lock:
                        self.spent += before - budget

        spread = in_threads if len(self.database.cells) > _WORTH_THREADS else map
        list(spread(work, range(len(self.tasks))))
        return not over.is_set() and bool((self.spent <= allowed).all())

    def found(self, allowed: Array) -> Found:
        parts = [self.results[task] for task in range(len(self.tasks))]
        levels = self.room.levels(self.database, *map(np.concatenate, zip(*parts, strict=True))) if parts else []
        return Found(levels, int(self.spent[STEPS]), float(np.max(self.spent / allowed)))
