"""What logs have in common: rows with the same key, and seconds in which both have lines."""

from collections.abc import Callable, Collection, Iterable
from functools import partial

import polars as pl

from trodden.store.buckets import Bucket
from trodden.store.log_sets import LogSet
from trodden.store.machines import Machines

Pair = tuple[int, int]


def shared_rows(found: LogSet, machines: Machines, key: pl.Expr, source: pl.Expr) -> pl.DataFrame:
    """The rows whose `key` comes from more than one `source`."""
    buckets = machines.buckets(found.parts, partial(_keyed, key, source), "key", narrow=True)
    return pl.concat(buckets.each(_shared_in_bucket))


def _keyed(key: pl.Expr, source: pl.Expr, requests: pl.LazyFrame) -> pl.LazyFrame:
    return requests.drop_nulls("time").select("log", "line", source, key=key).drop_nulls()


def _shared_in_bucket(bucket: Bucket) -> pl.DataFrame:
    rows = bucket.requests.collect()
    keys = rows["key"].sort()
    repeated = rows.filter(pl.col("key").is_in(keys.filter(keys == keys.shift()).implode()))
    keys = repeated.select("key", "source").sort("key").filter(~_changes("key"), _changes("source"))["key"]
    return repeated.filter(pl.col("key").is_in(keys.implode()))


def numbered(rows: pl.DataFrame) -> pl.DataFrame:
    """Number the equal lines of each source, so that the second in one log meets the second in another."""
    grouped = rows.select("key", "source").with_row_index().sort("key", "source", "index")
    place, is_first = pl.int_range(pl.len(), dtype=pl.UInt32), pl.any_horizontal(_changes("key"), _changes("source"))
    nth = grouped.select(place - pl.when(is_first).then(place).forward_fill()).to_series()
    return rows.with_columns(nth=nth.clone().scatter(grouped["index"], nth))


def _changes(name: str) -> pl.Expr:
    return pl.col(name).ne_missing(pl.col(name).shift())


def is_among(pairs: Iterable[Pair]) -> pl.Expr:
    numbers = pl.Series([log << 32 | original for log, original in pairs], dtype=pl.UInt64)
    return (pl.col("log").cast(pl.UInt64) * 2**32 + pl.col("original")).is_in(numbers.implode())


def pair_counts(rows: pl.DataFrame) -> dict[Pair, int]:
    return {(log, original): n for log, original, n in rows.group_by("log", "original").len().iter_rows()}


def chances(pairs: Collection[Pair], found: LogSet, machines: Machines) -> dict[Pair, int]:
    """The most lines that each pair of logs could share, going by how many they have in each second."""
    numbers = list({number for pair in pairs for number in pair})
    return in_both(collected(found, machines, numbers, partial(_lines_by_second, numbers)), pairs) if pairs else {}


def in_both(rows: pl.DataFrame, pairs: Collection[Pair]) -> dict[Pair, int]:
    """Each `log` has each `key` `len` times. Count what the two logs of each pair have in common."""
    chosen = rows.filter(pl.col("log").is_in([number for pair in pairs for number in pair]))
    counts = chosen.group_by("log", "key").agg(pl.sum("len")).partition_by("log", as_dict=True)
    fewer = pl.min_horizontal("len", "len_right").sum()
    return {(a, b): counts[a,].join(counts[b,], on="key").select(fewer).item() for a, b in pairs}


def collected(
    found: LogSet, machines: Machines, numbers: Collection[int], work: Callable[[pl.LazyFrame], pl.DataFrame]
) -> pl.DataFrame:
    wanted = set(numbers)
    return pl.concat(machines.on_parts(work, [part for part in found.parts if not wanted.isdisjoint(part.logs)]))


def _lines_by_second(numbers: list[int], requests: pl.LazyFrame) -> pl.DataFrame:
    chosen = requests.filter(pl.col("log").is_in(numbers)).drop_nulls("time")
    return chosen.group_by("log", key=pl.col("time").to_physical() // 10**6).len().collect()
