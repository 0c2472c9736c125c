"""Where the work runs. `ThisMachine` keeps requests in memory, and spills them to disk when they outgrow the budget."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, TypeVar

import polars as pl

from trodden.errors import TroddenError
from trodden.progress import announce
from trodden.store.buckets import Bucket, ForEachBucket, share_of
from trodden.store.budget import Budget
from trodden.store.log_sets import Step
from trodden.store.parts import Part, as_parquet, in_groups, scan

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
        self.rows = self.spilled = 0

    def read(self, tasks: Sequence[Task[Result]]) -> list[tuple[Result, list[Part]]]:
        return [task(self._keep) for task in tasks]

    def _keep(self, requests: pl.DataFrame) -> Part:
        self.resident.append(part := Part.of(requests))
        self.rows += part.rows
        while self.resident and self.rows > self.budget.resident_rows:
            waiting = self.resident.pop()
            assert isinstance(waiting.data, pl.DataFrame)
            waiting.data = self._spilled(as_parquet(waiting.data))
        return part

    @cached_property
    def _folder(self) -> Path:
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trodden-")))

    def _spilled(self, content: bytes) -> Path:
        self.spilled += 1
        try:
            (path := self._folder / f"{self.spilled}.parquet").write_bytes(content)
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
        fits = rows <= self.budget.resident_rows
        count = 1 if fits else -(-rows // (self.budget.narrow_rows if narrow else self.budget.bucket_rows))
        requests = step(scan(parts))

        def for_each(work: Callable[[Bucket, Any], Result], extras: Callable[[int], Any]) -> list[Result]:
            results = []
            for number in range(count):
                if count > 1 and not narrow:
                    announce("Making visits, a bucket at a time", number / count)
                bucket = Bucket(share_of(requests, key, number, count), None if fits else self.budget.slice_rows)
                results.append(work(bucket, extras(number)))
            return results

        return for_each
