"""Visits and visitors are numbered by when they began, across every bucket."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.rows import gathered, rows_of_runs, rows_where
from trodden.store.per_bucket import PerBucket

Numbers = NDArray[np.int32]
_FAR = 2**61
_TIME = pl.col("time").to_physical().clip(1 - _FAR, _FAR - 1).fill_null(-_FAR).cast(pl.Int128)
_MOMENT = _TIME * pl.lit(2**64, pl.Int128) + pl.col("order").cast(pl.Int128)
"""One number that sorts as `time` and `order` do."""


class Sessionised(NamedTuple):
    """Views and named events in session order, with what is the same throughout a session kept once, in `firsts`."""

    rows: pl.DataFrame
    firsts: pl.DataFrame

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Sessionised":
        """From the result of `cut_sessions`."""
        starts = rows_where(rows["first"]).cast(pl.Int32)
        firsts = rows.select("time", "order", "visitor").filter(rows["first"])
        lengths = starts.shift(-1, fill_value=rows.height) - starts
        return cls(rows.drop("first", "order", "visitor"), firsts.with_columns(start=starts, length=lengths))


def by_start(visits: Sessionised) -> pl.DataFrame:
    """The `firsts` in the order of their time, each with whether it `is_new`: its visitor's first."""
    return visits.firsts.sort("time", "order").with_columns(is_new=pl.col("visitor").is_first_distinct())


def visitor_numbers(starts: PerBucket[pl.DataFrame], others: PerBucket[pl.DataFrame]) -> PerBucket[pl.DataFrame]:
    """Each `visitor` and its `number`. Those who made no visit come last."""

    def arrivals(starts: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
        names = ("visitor", "time", "order")
        viewers = starts.select(*names, is_late=False).filter(starts["is_new"])
        rest = others.select(*names, is_late=True).filter(~pl.col("visitor").is_in(viewers["visitor"].implode()))
        rest = rest.sort("time", "order").filter(pl.col("visitor").is_first_distinct())
        return pl.concat([viewers, rest], how="vertical_relaxed")

    everyone = starts.map(arrivals, others)
    ranks = everyone.ranks(pl.col("is_late").cast(pl.Int128) * pl.lit(2**126, pl.Int128) + _MOMENT)
    return everyone.map(lambda own, numbers: own.select("visitor", number=numbers), ranks)


def with_visitor_numbers(rows: pl.DataFrame, visitors: pl.DataFrame) -> pl.DataFrame:
    numbers = rows.select("visitor").join(visitors, on="visitor", how="left", maintain_order="left")["number"]
    return rows.with_columns(visitor=numbers)


def laid_out(rows: pl.DataFrame, starts: pl.DataFrame, visitors: pl.DataFrame) -> pl.DataFrame:
    """The rows in the order of their sessions' `starts`, with those numbered from 0."""
    lengths = starts["length"].to_numpy()
    session = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    places = rows_of_runs(starts["start"].to_numpy(), lengths)
    visitor = with_visitor_numbers(starts, visitors)["visitor"].to_numpy().repeat(lengths)
    rows = pl.DataFrame([gathered(column, places) for column in rows]).with_columns(session=session, visitor=visitor)
    if "returning" not in rows.columns:
        returning = pl.Series(["returning", "new"], dtype=pl.Categorical).gather(starts["is_new"].cast(pl.UInt8))
        rows = rows.with_columns(returning=returning.gather(session))
    return rows if "inferred" in rows.columns else rows.with_columns(inferred=False)


def visit_numbers(starts: PerBucket[pl.DataFrame]) -> list[Numbers]:
    return starts.ranks(_MOMENT)
