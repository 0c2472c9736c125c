"""Finding lines that were given twice: in a copy, a file that has grown, a merged log, or exports that overlap.

A line is known by its fingerprint. It counts as often as the one log that has it most, so equal lines within a log
stay apart. The longer log keeps the line, since it best knows the order within a second.

Two servers behind a load balancer now and then log the same bytes for two requests. They are told from copies by how
rarely: of the lines that both logged in the same seconds, hardly any are equal.
"""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from trodden.store.buckets import Bucket
from trodden.store.log_sets import LogSet
from trodden.store.machines import Machines
from trodden.store.parts import PLACE, Part

Pair = tuple[int, int]
COINCIDENCE_SHARE = 1 / 100
COINCIDENCE_SHARE_IN_VERSION_1 = 1 / 2
_SHORTEST_OVERLAP_IN_VERSION_1 = 3
_STORED = 2**32 - 1


def contested_parts(found: LogSet) -> list[Part]:
    """The parts that reach into a time that several logs cover."""
    spans = sorted((log.start, log.end) for log in found.logs.values() if log.start is not None)
    if len(spans) < 2:
        return []
    starts, ends = np.array(spans).T
    starts, ends = starts[1:], np.minimum(ends[1:], np.maximum.accumulate(ends)[:-1])
    starts, ends = starts[starts <= ends], ends[starts <= ends]
    return [
        part for part in found.parts if part.start is not None and ((starts <= part.end) & (part.start <= ends)).any()
    ]


def find_copies(found: LogSet, machines: Machines, stored: Collection[int] = ()) -> pl.Series:
    """The `PLACE` of each row that another log has too. The `stored` logs hold no copies of one another."""
    if not found.parts:
        return found.copies
    source = pl.when(pl.col("log").is_in(list(stored))).then(_STORED).otherwise("log").alias("source")
    shared = _shared_rows(found, machines, pl.col("fingerprint"), source)
    copies, related = _settled(shared, found, machines)
    return pl.concat([copies, _half_lines(found, machines, shared, related)])


def _shared_rows(found: LogSet, machines: Machines, key: pl.Expr, source: pl.Expr) -> pl.DataFrame:
    """The rows whose `key` comes from more than one `source`."""
    for_each = machines.buckets(found.parts, partial(_keyed, key, source), "key", narrow=True)
    return pl.concat(for_each(_shared_in_bucket, lambda _: None))


def _keyed(key: pl.Expr, source: pl.Expr, requests: pl.LazyFrame) -> pl.LazyFrame:
    return requests.drop_nulls("time").select("log", "line", source, key=key).drop_nulls()


def _shared_in_bucket(bucket: Bucket, _: Any) -> pl.DataFrame:
    rows = bucket.requests.collect()
    keys = rows["key"].sort()
    repeated = rows.filter(pl.col("key").is_in(keys.filter(keys == keys.shift()).implode()))
    return repeated.filter((pl.min("source") != pl.max("source")).over("key"))


def _numbered(rows: pl.DataFrame) -> pl.DataFrame:
    """Number the equal lines of each source, so that the second in one log meets the second in another."""
    return rows.with_columns(nth=pl.int_range(pl.len(), dtype=pl.UInt32).over("key", "source"))


def _settled(shared: pl.DataFrame, found: LogSet, machines: Machines) -> tuple[pl.Series, set[Pair]]:
    """The copies among the shared rows, and the pairs of logs that they came from."""
    best_first = sorted(found.logs, key=lambda number: (-found.logs[number].requests, number))
    rank = pl.col("log").replace_strict(best_first, list(range(len(best_first))), return_dtype=pl.UInt32)
    rows, copies, related = shared.sort(rank, "line"), [found.copies], set[Pair]()
    while rows.height:
        rows = _numbered(rows).with_columns(original=pl.first("log").over("key", "nth"))
        losers = rows.filter(pl.col("log") != pl.col("original"))
        counts = {(log, original): n for log, original, n in losers.group_by("log", "original").len().iter_rows()}
        apart = _coincidences(counts, shared, found, machines, COINCIDENCE_SHARE)
        related |= counts.keys() - apart
        copies.append(losers.filter(~_is_among(apart)).select(PLACE).to_series())
        # A line that only happens to equal the best log's may still be a copy of the next one's.
        unmet = pl.len().over("key", "nth") == 1
        rows = rows.filter(_is_among(apart).any().over("key"), _is_among(apart) | unmet) if apart else rows.clear()
    return pl.concat(copies), related


def _is_among(pairs: Iterable[Pair]) -> pl.Expr:
    numbers = pl.Series([log << 32 | original for log, original in pairs], dtype=pl.UInt64)
    return (pl.col("log").cast(pl.UInt64) * 2**32 + pl.col("original")).is_in(numbers.implode())


def _coincidences(
    counts: dict[Pair, int], shared: pl.DataFrame, found: LogSet, machines: Machines, share: float
) -> set[Pair]:
    """The pairs of logs whose equal lines are under a `share` of those that both logged in the same seconds."""
    doubtful = [pair for pair, n in counts.items() if n < share * min(found.logs[each].requests for each in pair)]
    if not doubtful:
        return set()
    numbers = list({number for pair in doubtful for number in pair})
    seconds = _collected(found, machines, numbers, partial(_lines_by_second, numbers))
    lines_by_second = _by_log(seconds, "second")
    lines_by_key = _by_log(shared.filter(pl.col("log").is_in(numbers)).with_columns(len=1), "key")
    return {pair for pair in doubtful if _in_both(lines_by_key, pair) < share * _in_both(lines_by_second, pair)}


def _collected(
    found: LogSet, machines: Machines, numbers: Collection[int], work: Callable[[pl.LazyFrame], pl.DataFrame]
) -> pl.DataFrame:
    wanted = set(numbers)
    return pl.concat(machines.on_parts(work, [part for part in found.parts if not wanted.isdisjoint(part.logs)]))


def _lines_by_second(numbers: list[int], requests: pl.LazyFrame) -> pl.DataFrame:
    chosen = requests.filter(pl.col("log").is_in(numbers)).drop_nulls("time")
    return chosen.group_by("log", second=pl.col("time").to_physical() // 10**6).len().collect()


def _by_log(rows: pl.DataFrame, column: str) -> dict[int, pl.DataFrame]:
    counts = rows.group_by("log", value=column).agg(pl.sum("len"))
    return {own["log"][0]: own for own in counts.partition_by("log")}


def _in_both(counts: dict[int, pl.DataFrame], pair: Pair) -> int:
    both = counts[pair[0]].join(counts[pair[1]], on="value")
    return both.select(pl.min_horizontal("len", "len_right").sum()).item()


def _half_lines(found: LogSet, machines: Machines, shared: pl.DataFrame, related: set[Pair]) -> pl.Series:
    """The unfinished last lines that a fuller copy of their log has whole."""
    pairs = [(a, b) for pair in related for a, b in (pair, pair[::-1]) if found.logs[a].unfinished]
    ends = {log: end for log, _ in pairs if (end := found.logs[log].unfinished)}
    places = set()
    if ends:
        at_ends = partial(_rows_at, [time for _, time in ends.values()])
        rows = _collected(found, machines, {number for pair in pairs for number in pair}, at_ends)
        for log, other in pairs:
            line, time = ends[log]
            ours, theirs = (rows.filter(log=number, time=time) for number in (log, other))
            is_held, is_shared = line in ours["line"], shared.filter(log=log, line=line).height
            if is_held and not is_shared and set(theirs["fingerprint"]) - set(ours["fingerprint"]):
                places.add(log << 32 | line)
    return pl.Series(sorted(places), dtype=pl.UInt64)


def _rows_at(times: list[int], requests: pl.LazyFrame) -> pl.DataFrame:
    rows = requests.select("log", "line", "fingerprint", pl.col("time").to_physical())
    return rows.filter(pl.col("time").is_in(times)).collect()


def find_superseded(found: LogSet, machines: Machines, new: Collection[int]) -> pl.Series:
    """The `PLACE` of each row of a version 1 store that a `new` log brings again.

    Such rows have no fingerprint, and their page names are no longer ours. They are known by what no rule changes.
    """
    is_old, is_new = pl.col("fingerprint").is_null(), pl.col("log").is_in(list(new))
    source = pl.when(is_old).then(1).when(is_new & ~PLACE.is_in(found.copies.implode())).then(0).alias("source")
    key = pl.struct("time", "address", "status", "bytes").hash()
    shared = _shared_rows(found, machines, key, source)
    rows = _numbered(shared.sort("log", "line"))
    twins = rows.filter(source=1).join(rows.filter(source=0).select("key", "nth", original="log"), on=["key", "nth"])
    counts = {(log, original): n for log, original, n in twins.group_by("log", "original").len().iter_rows()}
    apart = _coincidences(counts, shared, found, machines, COINCIDENCE_SHARE_IN_VERSION_1) | {
        pair
        for pair, count in counts.items()
        if count < min(_SHORTEST_OVERLAP_IN_VERSION_1, *(found.logs[each].requests for each in pair))
    }
    return twins.filter(~_is_among(apart)).select(PLACE).to_series()
