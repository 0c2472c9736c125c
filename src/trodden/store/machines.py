"""Where the work runs. `ThisMachine` keeps requests in memory, and spills them to disk when they outgrow the budget."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Protocol, TypeVar

import polars as pl

from trodden.progress import announce
from trodden.store.buckets import Bucket
from trodden.store.budget import Budget
from trodden.store.dealing import dealt
from trodden.store.log_sets import Step
from trodden.store.parts import Part, in_groups, scan
from trodden.store.per_bucket import InMemory, PerBucket
from trodden.store.spilling import OnDisk, Spill

Result = TypeVar("Result")
Keep = Callable[[pl.DataFrame], Part]
"""Puts clean requests wherever they are to wait."""
Task = Callable[[Keep], tuple[Result, list[Part]]]
"""Reads some files. It gives what it learnt of them, and their parts."""


class Machines(Protocol):
    def read(self, tasks: Sequence[Task[Result]]) -> list[tuple[Result, list[Part]]]: ...

    def on_parts(self, work: Callable[[pl.LazyFrame], Result], parts: list[Part]) -> list[Result]:
        """Call `work` on the parts' rows, some parts at a time, wherever they are."""

    def buckets(self, parts: list[Part], step: Step, key: str, narrow: bool = False) -> PerBucket[Bucket]:
        """Share out the rows that `step` gives by the column `key`. Buckets of a few `narrow` columns hold more."""


class ThisMachine:
    def __init__(self, budget: Budget, cleanup: ExitStack) -> None:
        self.budget, self.spill = budget, Spill(cleanup)
        self.resident: list[Part] = []
        self.rows = 0

    def read(self, tasks: Sequence[Task[Result]]) -> list[tuple[Result, list[Part]]]:
        return [task(self._keep) for task in tasks]

    def _keep(self, requests: pl.DataFrame) -> Part:
        self.resident.append(part := Part.of(requests))
        self.rows += part.rows
        while self.resident and self.rows > self.budget.resident_rows:
            waiting = self.resident.pop()
            assert isinstance(waiting.data, pl.DataFrame)
            waiting.data = self.spill.kept(waiting.data)
        return part

    def on_parts(self, work: Callable[[pl.LazyFrame], Result], parts: list[Part]) -> list[Result]:
        return [work(scan(group)) for group in in_groups(parts, self.budget.narrow_rows)]

    def buckets(self, parts: list[Part], step: Step, key: str, narrow: bool = False) -> PerBucket[Bucket]:
        rows = sum(part.rows for part in parts)
        if rows <= (self.budget.narrow_rows if narrow else self.budget.resident_rows):
            return InMemory([Bucket(step(scan(parts)))])
        count = -(-rows // (self.budget.narrow_rows if narrow else self.budget.bucket_rows))
        piles = dealt(self._blocks(parts, step), key, count, self.budget.block_rows, self.spill)

        def opened(number: int) -> Bucket:
            announce("Working through the requests, a bucket at a time", number / count)
            return Bucket(piles[number].whole(), self.budget.slice_rows, piles[number].rows)

        return OnDisk(range(count), self.spill, self.budget.bucket_rows, opened)

    def _blocks(self, parts: list[Part], step: Step) -> Iterator[pl.LazyFrame]:
        for number, group in enumerate(groups := [*in_groups(parts, self.budget.block_rows)]):
            announce("Sharing the requests out among buckets", number / len(groups))
            yield step(scan(group))
