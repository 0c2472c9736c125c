"""Where the work runs. `ThisMachine` keeps requests in memory, and spills them to disk when they outgrow the budget."""

import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

import polars as pl

from trodden.progress import announce
from trodden.store.buckets import Bucket, deal
from trodden.store.budget import Budget
from trodden.store.log_sets import Step
from trodden.store.parts import Part, in_groups, scan
from trodden.store.per_bucket import InMemory, PerBucket
from trodden.store.spilling import OnDisk, Spill, writing_spill

_ROW_GROUPS = 64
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
        self.by_visitor: set[Part] = set()
        """The parts that can give one range of visitors cheaply. A table's visitors are yet to be stitched."""
        self.rows = 0

    def read(self, tasks: Sequence[Task[Result]]) -> list[tuple[Result, list[Part]]]:
        return [task(self._keep) for task in tasks]

    def _keep(self, requests: pl.DataFrame) -> Part:
        self.resident.append(part := Part.of(requests))
        self.rows += part.rows
        if requests["origin"][0] != "events":
            self.by_visitor.add(part)
        while self.resident and self.rows > self.budget.resident_rows:
            waiting = self.resident.pop()
            assert isinstance(waiting.data, pl.DataFrame)
            waiting.data = _appended(self.spill.new_path(), _by_visitor(waiting.data))
        return part

    def on_parts(self, work: Callable[[pl.LazyFrame], Result], parts: list[Part]) -> list[Result]:
        return [work(scan(group)) for group in in_groups(parts, self.budget.narrow_rows)]

    def buckets(self, parts: list[Part], step: Step, key: str, narrow: bool = False) -> PerBucket[Bucket]:
        rows = sum(part.rows for part in parts)
        if rows <= (self.budget.narrow_rows if narrow else self.budget.resident_rows):
            return InMemory([Bucket(step(scan(parts)))])
        buckets = -(-rows // (self.budget.narrow_rows if narrow else self.budget.bucket_rows))
        is_shared_out = key == "visitor" and buckets <= _ROW_GROUPS and self.by_visitor.issuperset(parts)
        bucket = (self._from_row_groups if is_shared_out else self._dealt)(parts, step, key, buckets)

        def opened(number: int) -> Bucket:
            announce("Working through the requests, a bucket at a time", number / buckets)
            return bucket(number)

        return OnDisk([partial(opened, number) for number in range(buckets)], self.spill, self.budget.bucket_rows)

    def _from_row_groups(self, parts: list[Part], step: Step, key: str, buckets: int) -> Callable[[int], Bucket]:
        def bucket(number: int) -> Bucket:
            low, high = (pl.lit(2**64 * (number + end) // buckets - end, pl.UInt64) for end in (0, 1))
            return Bucket(step(scan(parts)).filter(pl.col(key).is_between(low, high)), self.budget.slice_rows)

        return bucket

    def _dealt(self, parts: list[Part], step: Step, key: str, buckets: int) -> Callable[[int], Bucket]:
        """Copy the rows into a file for each bucket, so that no bucket has to read them all."""
        paths, sizes = [self.spill.new_path() for _ in range(buckets)], defaultdict[Path, list[int]](list)
        for group in in_groups(parts, self.budget.block_rows):
            announce("Sharing the requests out among buckets")
            for path, share in zip(paths, deal(step(scan(group)), key, buckets), strict=True):
                _appended(path, share)
                sizes[path].append(len(share))

        def bucket(number: int) -> Bucket:
            with paths[number].open("rb") as file:
                return Bucket.of(map(file.read, sizes[paths[number]]), self.budget.slice_rows)

        return bucket


def _appended(path: Path, content: bytes) -> Path:
    with writing_spill(), path.open("ab") as file:
        file.write(content)
    return path


def _by_visitor(requests: pl.DataFrame) -> bytes:
    """Parquet in row groups that let the reader of one bucket skip the others."""
    requests.sort((pl.col("visitor") // 2**48).cast(pl.UInt16), maintain_order=True).write_parquet(
        file := io.BytesIO(), compression="lz4", row_group_size=max(8192, requests.height // _ROW_GROUPS)
    )
    return file.getvalue()
