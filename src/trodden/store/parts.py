"""A log as it is kept: parts of clean requests, each in memory or as Parquet sorted by visitor bucket."""

import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from trodden.store.schema import CLEAN_SCHEMA


@dataclass
class Part:
    """Requests from one log. Lines are numbered within that log, and times are microseconds since 1970."""

    first_line: int
    last_line: int
    start: int | None
    end: int | None
    rows: int
    data: pl.DataFrame | Path | bytes

    @classmethod
    def of(cls, requests: pl.DataFrame) -> "Part":
        line, time = pl.col("line"), pl.col("time").cast(pl.Int64)
        bounds = requests.select(a=line.min(), b=line.max(), c=time.min(), d=time.max()).row(0)
        return cls(*bounds, rows=requests.height, data=requests)  # type: ignore[misc]

    def scan(self) -> pl.LazyFrame:
        if isinstance(self.data, pl.DataFrame):
            return self.data.lazy()
        return pl.scan_parquet(self.data, glob=False, hive_partitioning=False)

    def overlaps(self, start: int, end: int) -> bool:
        return self.start is not None and self.end is not None and self.start <= end and start <= self.end


def as_parquet(requests: pl.DataFrame, small: bool = False) -> bytes:
    """Sorted by visitor bucket, in row groups that let a reader of one bucket skip the others."""
    bucket = (pl.col("visitor") // 2**48).cast(pl.UInt16)
    file = io.BytesIO()
    requests.sort(bucket, maintain_order=True).write_parquet(
        file, compression="zstd" if small else "lz4", row_group_size=max(8192, requests.height // 64)
    )
    return file.getvalue()


@dataclass(eq=False)
class Log:
    name: str
    parts: list[Part] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    formats: list[str] = field(default_factory=list)
    clocks: list[tuple[int, int]] = field(default_factory=list)
    """Some moments, with the offset from UTC in minutes that the log wrote them in."""
    copied_lines: int = 0
    """The lines before this one are in another log too."""
    copied_rows: int = 0
    samples: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def lines(self) -> int:
        return self.rows + self.skipped.total()

    @property
    def opening(self) -> Part:
        """The part that holds the first request."""
        return min(self.parts, key=lambda part: part.first_line)

    @property
    def span(self) -> tuple[int, int] | None:
        times = [time for part in self.parts for time in (part.start, part.end) if time is not None]
        return (min(times), max(times)) if times else None

    @property
    def is_copy(self) -> bool:
        return 0 < self.rows == self.copied_rows


def scan(parts: Iterable[Part]) -> pl.LazyFrame:
    """Files are scanned together, which is far quicker than one by one."""
    parts = list(parts)
    if parts and all(isinstance(part.data, Path) for part in parts):
        return pl.scan_parquet([str(part.data) for part in parts], glob=False, hive_partitioning=False)
    return pl.concat([part.scan() for part in parts] or [pl.LazyFrame(schema=CLEAN_SCHEMA)])


def ranks(logs: list[Log]) -> list[int]:
    """Each log's place when they are ordered by their contents, whatever their names and the order given."""
    keys = [(*log.span, log.lines) if log.span else (2**63, 0, 0) for log in logs]
    in_order = sorted(range(len(logs)), key=keys.__getitem__)
    return sorted(range(len(logs)), key=in_order.__getitem__)


class Share(NamedTuple):
    """Bucket `number` of `count`: an equal range of the pseudonyms in the column `key`."""

    number: int = 0
    count: int = 1  # type: ignore[assignment]
    key: str = "visitor"

    def of(self, log: Log, rank: int, copied_lines: int) -> pl.LazyFrame:
        requests = scan(log.parts)
        if self.count > 1:
            low, high = (pl.lit(2**64 * (self.number + end) // self.count - end, pl.UInt64) for end in (0, 1))
            requests = requests.filter(pl.col(self.key).is_between(low, high))
        if copied_lines:
            requests = requests.filter(pl.col("line") >= copied_lines)
        return requests.with_columns(order=pl.col("line").cast(pl.UInt64) + rank * 2**32)
