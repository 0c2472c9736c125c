"""Finding lines that were given twice: in a copy, a file that has grown, a merged log, or exports that overlap.

A line is known by its fingerprint. It counts as often as the one log that has it most, so equal lines within a log
stay apart. The longer log keeps the line, since it best knows the order within a second.

Two servers behind a load balancer now and then log the same bytes for two requests. They are told from copies by how
rarely: of the lines that both logged in the same seconds, hardly any are equal.
"""

from collections.abc import Collection
from functools import partial

import numpy as np
import polars as pl

from trodden.ingest.files.overlaps import (
    Pair,
    chances,
    collected,
    in_both,
    is_among,
    numbered,
    pair_counts,
    shared_rows,
)
from trodden.store.log_sets import LogSet
from trodden.store.machines import Machines
from trodden.store.parts import PLACE, Part

COINCIDENCE_SHARE = 1 / 100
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
    shared = shared_rows(found, machines, pl.col("fingerprint"), source)
    copies, related = _settled(shared, found, machines)
    return pl.concat([copies, _half_lines(found, machines, shared, related)])


def _settled(shared: pl.DataFrame, found: LogSet, machines: Machines) -> tuple[pl.Series, set[Pair]]:
    """The copies among the shared rows, and the pairs of logs that they came from."""
    best_first = sorted(found.logs, key=lambda number: (-found.logs[number].requests, number))
    rank = pl.col("log").replace_strict(best_first, list(range(len(best_first))), return_dtype=pl.UInt32)
    rows, copies, related = shared.sort(rank, "line"), [found.copies], set[Pair]()
    while rows.height:
        rows = numbered(rows).with_columns(original=pl.first("log").over("key", "nth"))
        losers = rows.filter(pl.col("log") != pl.col("original"))
        counts = pair_counts(losers)
        apart = _coincidences(counts, shared, found, machines)
        related |= counts.keys() - apart
        copies.append(losers.filter(~is_among(apart)).select(PLACE).to_series())
        # A line that only happens to equal the best log's may still be a copy of the next one's.
        unmet = pl.len().over("key", "nth") == 1
        rows = rows.filter(is_among(apart).any().over("key"), is_among(apart) | unmet) if apart else rows.clear()
    return pl.concat(copies), related


def _coincidences(counts: dict[Pair, int], shared: pl.DataFrame, found: LogSet, machines: Machines) -> set[Pair]:
    """The pairs of logs that have too few equal lines to be copies. Some may be missing from their `counts`."""
    doubtful = [
        pair for pair, n in counts.items() if n < COINCIDENCE_SHARE * min(found.logs[each].requests for each in pair)
    ]
    equal, possible = in_both(shared.with_columns(len=1), doubtful), chances(doubtful, found, machines)
    return {pair for pair in doubtful if equal[pair] < COINCIDENCE_SHARE * possible[pair]}


def _half_lines(found: LogSet, machines: Machines, shared: pl.DataFrame, related: set[Pair]) -> pl.Series:
    """The unfinished last lines that a fuller copy of their log has whole."""
    pairs = [(a, b) for pair in related for a, b in (pair, pair[::-1]) if found.logs[a].unfinished]
    ends = {log: end for log, _ in pairs if (end := found.logs[log].unfinished)}
    places = set()
    if ends:
        at_ends = partial(_rows_at, [time for _, time in ends.values()])
        rows = collected(found, machines, {number for pair in pairs for number in pair}, at_ends)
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
