"""Logs that have been read: what is known of each, and the parts that hold their requests."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl

from trodden.store.parts import Part, is_at

Step = Callable[[pl.LazyFrame], pl.LazyFrame]
"""Row-by-row work on clean requests, which can be sent to another machine."""


@dataclass
class Log:
    """One file, as it was when it was read."""

    requests: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    """The lines that held no request, by reason."""
    start: int | None = None
    end: int | None = None
    formats: list[str] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    clocks: list[tuple[int, int]] = field(default_factory=list)
    """Some moments, with the offset from UTC in minutes that the log wrote them in."""
    unfinished: tuple[int, int] | None = None
    """The line number and time of a last request that has no line end, and so may be half written."""
    has_fingerprints: bool = True
    samples: list[str] = field(default_factory=list)

    @property
    def lines(self) -> int:
        return self.requests + sum(self.skipped.values())

    def extend(self, later: "Log") -> None:
        """Take in the file's next stretch."""
        self.unfinished = later.unfinished and (self.lines + later.unfinished[0], later.unfinished[1])
        self.requests += later.requests
        self.skipped = dict(Counter(self.skipped) + Counter(later.skipped))
        times = [time for time in (self.start, self.end, later.start, later.end) if time is not None]
        self.start, self.end = min(times, default=None), max(times, default=None)
        self.formats = [*dict.fromkeys(self.formats + later.formats)]
        self.origins = [*dict.fromkeys(self.origins + later.origins)]
        self.columns = later.columns | self.columns
        self.samples = [*self.samples, *later.samples][:3]
        for time, offset in later.clocks:
            goes_on = [each for _, each in self.clocks[-2:]] == [offset, offset]
            self.clocks[len(self.clocks) - goes_on :] = [(time, offset)]


@dataclass
class LogSet:
    logs: dict[int, Log] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)
    copies: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt64))
    """The `PLACE` of each row that is left out, since another log has it too."""

    def rows(self) -> Counter[int]:
        """The requests of each log that count."""
        held = Counter[int]()
        for part in self.parts:
            held.update(part.logs)
        return held - Counter(dict((self.copies // 2**32).value_counts().iter_rows()))

    def skipped(self) -> Counter[str]:
        """Those of a log that is wholly a copy do not count."""
        skipped = Counter[str]()
        rows = self.rows()
        for number, log in self.logs.items():
            if log.skipped and (number in rows or not log.requests):
                skipped.update(log.skipped)
        return skipped

    def lines(self) -> int:
        """The lines that count."""
        return self.rows().total() + self.skipped().total()

    def parts_of_tables(self) -> list[Part]:
        tables = {number for number, log in self.logs.items() if "events" in log.origins}
        return [part for part in self.parts if not tables.isdisjoint(part.logs)]

    def without(self, copies: pl.Series) -> "LogSet":
        """Leave out some rows, and the parts that have no others."""
        counting = replace(self, copies=copies).rows()
        parts = [part for part in self.parts if any(number in counting for number in part.logs)]
        return replace(self, parts=parts, copies=copies.filter((copies // 2**32).is_in(logs_in(parts))))

    def in_order(self) -> Step:
        """Drops the copies, and gives the rest an `order`. Only logs without times stay in the order given."""
        keys = {
            number: (2**63, number) if log.start is None else (log.start, log.end, log.lines)
            for number, log in self.logs.items()
        }
        ranks = np.zeros(max(keys, default=0) + 1, np.uint64)
        ranks[sorted(keys, key=keys.__getitem__)] = np.arange(len(keys))
        return partial(_in_order, pl.Series(ranks << 32), self.copies.sort())


def logs_in(parts: Iterable[Part]) -> list[int]:
    return list({number for part in parts for number in part.logs})


def _in_order(offsets: pl.Series, copies: pl.Series, requests: pl.LazyFrame) -> pl.LazyFrame:
    if len(copies):
        requests = requests.filter(~is_at(copies))
    order = pl.col("line").cast(pl.UInt64)
    if offsets.max():
        order += pl.col("log").replace_strict(pl.int_range(len(offsets), dtype=pl.UInt32, eager=True), offsets)
    return requests.with_columns(order=order).drop("log", "line", "fingerprint")
