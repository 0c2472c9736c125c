"""Finding the same data given twice: a copy, a file that has grown, or exports that overlap.

A log copies another when its first request appears there, and the two agree line for line until one of them ends.
So equal lines within one log stay apart, and so do two servers' logs that happen to share a line.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import polars as pl

from trodden.store.parts import Log, scan

Result = TypeVar("Result")
_SAME_REQUEST = ("time", "address", "status", "bytes", "page")
_PLACES_TRIED = 8
_SHORTEST_OVERLAP = 3


class OnLogs(Protocol):
    def __call__(self, work: Callable[[Log, Any], Result], tasks: Sequence[tuple[Log, Any]]) -> list[Result]:
        """Call `work(log, extra)` for each log, wherever its requests are."""


class Overlap(NamedTuple):
    """`length` lines from `line` of log `copy` may be those from `original_line` of log `original`."""

    copy: int
    line: int
    original: int
    original_line: int
    length: int


class _Stretch(NamedTuple):
    rows: int
    checksum: int
    """Of all but the last line, which may have been cut short while it was written."""
    last: tuple[Any, ...] | None


def mark_copies(logs: list[Log], on_logs: OnLogs, first_new: int = 0) -> None:
    """Set each log's `copied_lines` and `copied_rows`. Logs before `first_new` are already marked among themselves."""
    overlaps = _candidates(logs, on_logs, first_new)
    ours = on_logs(_stretch, [(logs[each.copy], (each.line, each.length)) for each in overlaps])
    theirs = on_logs(_stretch, [(logs[each.original], (each.original_line, each.length)) for each in overlaps])
    for overlap, our, their in zip(overlaps, ours, theirs, strict=True):
        log = logs[overlap.copy]
        if our == their and our.rows > log.copied_rows:
            log.copied_lines, log.copied_rows = overlap.line + overlap.length, our.rows


def _candidates(logs: list[Log], on_logs: OnLogs, first_new: int) -> list[Overlap]:
    spans = {number: log.span for number, log in enumerate(logs) if log.span}
    openings = {number: logs[number].opening for number in spans}
    numbers, (starts, ends) = np.array(list(spans)), np.array(list(spans.values())).reshape(-1, 2).T
    holders = {
        number: numbers[
            (starts <= part.end)
            & (part.start <= ends)
            & (numbers != number)
            & (np.maximum(numbers, number) >= first_new)
        ]
        for number, part in openings.items()
    }
    sought = [number for number in holders if len(holders[number])]
    if not sought:
        return []
    heads = pl.concat(on_logs(_head, [(logs[number], number) for number in sought]))
    searched = np.unique(np.concatenate(list(holders.values()))).tolist()
    places = on_logs(_places, [(logs[other], heads.filter(pl.col("log") != other)) for other in searched])

    def extent(number: int) -> tuple[int, int]:
        return openings[number].first_line, max(part.last_line for part in logs[number].parts)

    overlaps = []
    for original, found in zip(searched, places, strict=True):
        for copy, place in found.iter_rows():
            (first, last), (their_first, their_last) = extent(copy), extent(original)
            length = min(last - first, their_last - place) + 1
            is_shorter = (last - first, -copy) < (their_last - their_first, -original)
            if is_shorter if place == their_first else length >= _SHORTEST_OVERLAP:
                overlaps.append(Overlap(copy, first, original, place, length))
    return overlaps


def _head(log: Log, number: int) -> pl.DataFrame:
    part = log.opening
    return part.scan().filter(line=part.first_line).select(*_SAME_REQUEST, log=pl.lit(number)).collect()


def _places(log: Log, heads: pl.DataFrame) -> pl.DataFrame:
    """The lines of this log at which other logs' first requests appear."""
    times = heads["time"].to_physical().unique()
    parts = [part for part in log.parts if times.is_between(part.start, part.end).any()]
    near = scan(parts).filter(pl.col("time").to_physical().is_in(times.implode())).select("line", *_SAME_REQUEST)
    found = near.collect().join(heads, on=_SAME_REQUEST, nulls_equal=True).sort("line")
    return found.group_by("log", maintain_order=True).head(_PLACES_TRIED).select("log", "line")


def _stretch(log: Log, lines: tuple[int, int]) -> _Stretch:
    first, last, line = lines[0], sum(lines) - 1, pl.col("line")
    parts = [part for part in log.parts if part.first_line <= last and first <= part.last_line]
    requests = scan(parts).filter(line.is_between(first, last))
    fingerprint = pl.struct(line - first, *_SAME_REQUEST[:-1], pl.col("page").cast(pl.String)).hash()
    totals = requests.select(pl.len(), checksum=pl.when(line < last).then(fingerprint).otherwise(0).bitwise_xor())
    sums, ending = pl.collect_all([totals, requests.filter(line == last).select("time", "address")])
    return _Stretch(*sums.row(0), last=next(ending.iter_rows(), None))  # type: ignore[misc]
