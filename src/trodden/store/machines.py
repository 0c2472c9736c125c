"""Where the work runs. `ThisMachine` keeps requests in memory, and spills them to disk when they outgrow the budget."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Protocol, TypeVar

import polars as pl

from trodden.errors import TroddenError
from trodden.ingest.intake import read_logs
from trodden.logs import NotALogError
from trodden.options import ReadOptions
from trodden.progress import announce
from trodden.store.buckets import Bucket, ForEachBucket
from trodden.store.budget import Budget
from trodden.store.parts import Log, Part, Share, as_parquet, ranks

Result = TypeVar("Result")


class Machines(Protocol):
    def read(self, files: Sequence[str], options: ReadOptions) -> list[Log | NotALogError]: ...

    def on_logs(self, work: Callable[[Log, Any], Result], tasks: Sequence[tuple[Log, Any]]) -> list[Result]: ...

    def buckets(self, logs: list[Log], key: str) -> ForEachBucket: ...


def here(work: Callable[[Log, Any], Result], tasks: Sequence[tuple[Log, Any]]) -> list[Result]:
    return [work(log, extra) for log, extra in tasks]


class ThisMachine:
    on_logs = staticmethod(here)

    def __init__(self, budget: Budget, cleanup: ExitStack) -> None:
        self.budget, self.cleanup = budget, cleanup
        self.resident: list[Part] = []
        self.rows = self.spilled = 0
        self.folder: Path | None = None

    def read(self, files: Sequence[str], options: ReadOptions) -> list[Log | NotALogError]:
        return read_logs(files, options, None, self.budget.block_rows, self._keep)

    def _keep(self, requests: pl.DataFrame) -> list[Part]:
        self.resident.append(part := Part.of(requests))
        self.rows += part.rows
        while self.resident and self.rows > self.budget.resident_rows:
            self._spill(self.resident.pop())
        return [part]

    def _spill(self, part: Part) -> None:
        self.spilled += 1
        try:
            self.folder = self.folder or Path(
                self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trodden-"))
            )
            (path := self.folder / f"{self.spilled}.parquet").write_bytes(as_parquet(part.scan().collect()))
        except OSError as error:
            raise TroddenError(
                f"The input outgrows --memory, and cannot be spilled to {tempfile.gettempdir()}: {error.strerror}. "
                "Make room there, point TMPDIR elsewhere, or raise --memory."
            ) from error
        part.data = path

    def buckets(self, logs: list[Log], key: str) -> ForEachBucket:
        rows = sum(log.rows for log in logs)
        fits = rows <= self.budget.resident_rows
        count = 1 if fits else -(-rows // self.budget.bucket_rows)
        ranked = list(zip(logs, ranks(logs), strict=True))

        def bucket(number: int) -> Bucket:
            share = Share(number, count, key)
            requests = pl.concat(share.of(log, rank, log.copied_lines) for log, rank in ranked)
            return Bucket(requests, None if fits else self.budget.slice_rows)

        def for_each(work: Callable[[Bucket, Any], Result], extras: Callable[[int], Any]) -> list[Result]:
            results = []
            for number in range(count):
                if count > 1:
                    announce("Making visits, a bucket at a time", number / count)
                results.append(work(bucket(number), extras(number)))
            return results

        return for_each
