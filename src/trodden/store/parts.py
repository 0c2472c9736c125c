"""A part: some clean requests, in memory, spilled, or as Parquet."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from trodden.store.schema import CLEAN_SCHEMA

DAY = 86_400 * 10**6
VERSION_1 = 0
"""The layout of format 1, whose parts hold one log each and have no column for it."""
PLACE = pl.col("log").cast(pl.UInt64) * 2**32 + pl.col("line")
"""One number for a row's log and its line there."""
_SCHEMA = CLEAN_SCHEMA | {"log": pl.UInt32()}


@dataclass(eq=False)
class Part:
    """Requests of one log or many. Each has its `log`'s number and its `line` there."""

    data: pl.DataFrame | pl.LazyFrame | Path | bytes
    logs: dict[int, int]
    """The rows of each log."""
    start: int | None
    end: int | None
    """Times are microseconds since 1970."""
    layout: int
    """Equal for parts with the same columns, which can be scanned together."""
    lines_before: int = 0
    """What `line` is counted from, in a piece of a file that was read before the earlier pieces were counted."""
    copied_lines: int = 0
    """In format 1, the lines before this one are in the file but belong to another log."""

    @classmethod
    def of(cls, requests: pl.DataFrame) -> "Part":
        log, times = requests["log"], requests["time"].to_physical()
        logs = {log[0]: len(log)} if log.min() == log.max() else dict(log.value_counts().iter_rows())
        start, end = times.min(), times.max()
        return cls(requests, logs, start, end, layout=1 + zlib.crc32(repr(requests.schema).encode()))  # type: ignore[arg-type]

    @property
    def rows(self) -> int:
        return sum(self.logs.values())

    @property
    def day(self) -> date:
        return day_of(self.start or 0)

    def overlaps(self, start: int, end: int) -> bool:
        return self.start is not None and self.end is not None and self.start <= end and start <= self.end


def day_of(time: int) -> date:
    """The day in UTC. A clock that is wrong beyond the calendar gets its first or last day."""
    epoch = date(1970, 1, 1)
    return epoch + timedelta(min(max(time // DAY, (date.min - epoch).days), (date.max - epoch).days))


def is_at(places: pl.Series) -> pl.Expr:
    """Whether a row's `PLACE` is one of these. `is_in` would hash them all again for every scan."""
    if places.is_empty():
        return pl.lit(False)
    listed = pl.lit(places.sort())
    return listed.gather(listed.search_sorted(PLACE).clip(upper_bound=len(places) - 1)) == PLACE


def scan(parts: Iterable[Part]) -> pl.LazyFrame:
    """The parts' rows with today's columns, whichever release wrote them. Columns of their own follow."""
    alike = defaultdict[Any, list[Part]](list)
    for part in parts:
        only_log = part.layout == VERSION_1 and min(part.logs) + 1
        alike[type(part.data), part.layout, part.lines_before, only_log].append(part)
    scans = [_scan_alike(each) for each in alike.values()]
    return pl.concat(scans or [pl.LazyFrame(schema=_SCHEMA)], how="diagonal_relaxed")


def in_groups(parts: Iterable[Part], rows: int) -> Iterator[list[Part]]:
    """Neighbouring parts, about so many rows at a time."""
    group: list[Part] = []
    held = 0
    for part in parts:
        if group and held + part.rows > rows:
            yield group
            group, held = [], 0
        group.append(part)
        held += part.rows
    if group:
        yield group


def _scan_alike(parts: list[Part]) -> pl.LazyFrame:
    first = parts[0]
    sources: list[Any] = [part.data for part in parts]
    if isinstance(first.data, pl.DataFrame | pl.LazyFrame):
        requests = pl.concat(frame.lazy() for frame in sources)
    else:
        requests = pl.scan_parquet(sources, glob=False, hive_partitioning=False)
    if first.layout == VERSION_1:
        requests = requests.filter(pl.col("line") >= first.copied_lines).rename({"robot": "bot"})
        requests = requests.with_columns(log=pl.lit(min(first.logs), pl.UInt32))
    if first.lines_before:
        requests = requests.with_columns(pl.col("line") + first.lines_before)
    return _with_todays_columns(requests)


def _with_todays_columns(requests: pl.LazyFrame) -> pl.LazyFrame:
    found = requests.collect_schema()

    def converted(name: str, kind: pl.DataType) -> pl.Expr:
        if name not in found:
            return pl.lit(None, kind).alias(name)
        # An Enum is matched by its names, since their numbers change when one is added.
        column = pl.col(name).cast(pl.String) if isinstance(kind, pl.Enum | pl.Categorical) else pl.col(name)
        return column.cast(kind, strict=False)

    return requests.with_columns(converted(name, kind) for name, kind in _SCHEMA.items() if found.get(name) != kind)
