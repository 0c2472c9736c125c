"""Where the work runs. `ThisMachine` keeps requests in memory, and spills them to disk when they outgrow the budget."""

import io
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import count, islice
from pathlib import Path
from typing import Any, Protocol, TypeVar

import polars as pl

from trodden.errors import TroddenError
from trodden.progress import announce
from trodden.store.buckets import Bucket, ForEachBucket, deal
from trodden.store.budget import Budget
from trodden.store.log_sets import Step
from trodden.store.parts import Part, in_groups, scan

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

    def buckets(self, parts: list[Part], step: Step, key: str, narrow: bool = False) -> ForEachBucket:
        """Share out the rows that `step` gives by the column `key`. Buckets of a few `narrow` columns hold more."""


class ThisMachine:
    def __init__(self, budget: Budget, cleanup: ExitStack) -> None:
        self.budget, self.cleanup = budget, cleanup
        self.resident: list[Part] = []
        self.by_visitor: set[Part] = set()
        """The parts that can give one range of visitors cheaply. A table's visitors are yet to be stitched."""
        self.rows = 0
        self.names = map(str, count())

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
            waiting.data = self._spill(_by_visitor(waiting.data), next(self.names))
        return part

    @cached_property
    def _folder(self) -> Path:
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trodden-")))

    def _spill(self, content: bytes, name: str) -> Path:
        """Append to a temporary file."""
        try:
            with (path := self._folder / name).open("ab") as file:
                file.write(content)
        except OSError as error:
            raise TroddenError(
                f"The input outgrows --memory, and cannot be spilled to {tempfile.gettempdir()}: {error.strerror}. "
                "Make room there, point TMPDIR elsewhere, or raise --memory."
            ) from error
        return path

    def on_parts(self, work: Callable[[pl.LazyFrame], Result], parts: list[Part]) -> list[Result]:
        return [work(scan(group)) for group in in_groups(parts, self.budget.narrow_rows)]

    def buckets(self, parts: list[Part], step: Step, key: str, narrow: bool = False) -> ForEachBucket:
        rows = sum(part.rows for part in parts)
        if rows <= (self.budget.narrow_rows if narrow else self.budget.resident_rows):
            whole = Bucket(step(scan(parts)))
            return lambda work, extras: [work(whole, extras(0))]
        buckets = -(-rows // (self.budget.narrow_rows if narrow else self.budget.bucket_rows))
        is_shared_out = key == "visitor" and buckets <= _ROW_GROUPS and self.by_visitor.issuperset(parts)
        bucket = (self._from_row_groups if is_shared_out else self._dealt)(parts, step, key, buckets)

        def for_each(work: Callable[[Bucket, Any], Result], extras: Callable[[int], Any]) -> list[Result]:
            results = []
            for number in range(buckets):
                announce("Working through the requests, a bucket at a time", number / buckets)
                results.append(work(bucket(number), extras(number)))
            return results

        return for_each

    def _from_row_groups(self, parts: list[Part], step: Step, key: str, buckets: int) -> Callable[[int], Bucket]:
        def bucket(number: int) -> Bucket:
            low, high = (pl.lit(2**64 * (number + end) // buckets - end, pl.UInt64) for end in (0, 1))
            return Bucket(step(scan(parts)).filter(pl.col(key).is_between(low, high)), self.budget.slice_rows)

        return bucket

    def _dealt(self, parts: list[Part], step: Step, key: str, buckets: int) -> Callable[[int], Bucket]:
        """Copy the rows into a file for each bucket, so that no bucket has to read them all."""
        names, sizes = list(islice(self.names, buckets)), defaultdict[str, list[int]](list)
        for group in in_groups(parts, self.budget.block_rows):
            announce("Sharing the requests out among buckets")
            for name, share in zip(names, deal(step(scan(group)), key, buckets), strict=True):
                self._spill(share, name)
                sizes[name].append(len(share))

        def bucket(number: int) -> Bucket:
            with (self._folder / names[number]).open("rb") as file:
                return Bucket.of(map(file.read, sizes[names[number]]), self.budget.slice_rows)

        return bucket


def _by_visitor(requests: pl.DataFrame) -> bytes:
    """Parquet in row groups that let the reader of one bucket skip the others."""
    requests.sort((pl.col("visitor") // 2**48).cast(pl.UInt16), maintain_order=True).write_parquet(
        file := io.BytesIO(), compression="lz4", row_group_size=max(8192, requests.height // _ROW_GROUPS)
    )
    return file.getvalue()
