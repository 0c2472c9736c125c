"""A bucket in pieces that fit in memory, each with the whole of its visitors' requests where that is possible."""

from collections.abc import Iterator, Sequence

import polars as pl

from trodden.store.buckets import Bucket


def slices(bucket: Bucket, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Only a visitor who alone outgrows the limit, as a proxy may, is cut into spans of time."""
    requests = bucket.requests.select(columns)
    if bucket.limit is None or (bucket.rows is not None and bucket.rows <= bucket.limit):
        yield requests.collect(engine="in-memory" if bucket.limit is None else "auto")
        return
    for least, greatest in _visitor_ranges(bucket.requests, bucket.limit):
        own = requests.filter(pl.col("visitor").is_between(pl.lit(least, pl.UInt64), pl.lit(greatest, pl.UInt64)))
        if least == greatest:
            yield from _spans(own, bucket.limit)
        else:
            yield own.collect(engine="streaming")


def _visitor_ranges(requests: pl.LazyFrame, limit: int) -> list[tuple[int, int]]:
    sizes = requests.group_by("visitor").len().sort("visitor").collect(engine="streaming")
    if sizes["len"].sum() <= limit:
        return [(0, 2**64 - 1)]
    half, is_large = max(1, limit // 2), pl.col("len") > limit // 2
    starts = (
        is_large | is_large.shift(fill_value=False) | ((pl.col("len").cum_sum() // half).diff() > 0).fill_null(True)
    )
    ranges = sizes.group_by(starts.cum_sum().alias("range")).agg(least=pl.min("visitor"), greatest=pl.max("visitor"))
    return ranges.sort("range").drop("range").rows()


def _spans(requests: pl.LazyFrame, limit: int) -> Iterator[pl.DataFrame]:
    time = pl.col("time")
    seconds = requests.group_by(time.dt.truncate("1s")).len().drop_nulls().sort("time").collect(engine="streaming")
    before = pl.col("len").cum_sum() - pl.col("len")
    borders = seconds.filter((before // limit).diff() > 0)["time"].to_list()
    for start, stop in zip([None, *borders], [*borders, None], strict=True):
        is_within = (time >= start if start else pl.lit(True)) & (time < stop if stop else pl.lit(True))
        yield requests.filter(is_within.fill_null(start is None)).collect(engine="streaming")
