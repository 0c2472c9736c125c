"""A bucket holds all the clean requests of some visitors, so it becomes sessions alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Protocol, TypeVar

import polars as pl

Result = TypeVar("Result")
Period = tuple[datetime | None, datetime | None]


def within(period: Period) -> pl.Expr:
    since, until = period
    time = pl.col("time")
    return (pl.lit(True) if since is None else time >= since) & (pl.lit(True) if until is None else time < until)


@dataclass(frozen=True)
class Bucket:
    """Rows of `CLEAN_SCHEMA`, with an `order` that breaks ties in time. At most `limit` are loaded at once."""

    requests: pl.LazyFrame
    limit: int | None = None

    def slices(self, columns: Sequence[str], ahead: timedelta | None = None) -> Iterator[pl.DataFrame]:
        """The requests, in as many spans of time as the limit needs.

        With `ahead`, a slice also has that much of what follows it, marked by `is_ahead`.
        """
        requests = self.requests.select(columns)
        borders = self._borders(requests)
        for start, stop in zip([None, *borders], [*borders, None], strict=True):
            rows = requests.filter(within((start, stop))).with_columns(is_ahead=False)
            if ahead and stop and self.limit:
                following = requests.filter(within((stop, stop + ahead))).head(self.limit)
                rows = pl.concat([rows, following.with_columns(is_ahead=True)])
            yield rows.collect(engine="streaming" if self.limit else "in-memory")

    def _borders(self, requests: pl.LazyFrame) -> list[datetime]:
        if self.limit is None:
            return []
        seconds = requests.group_by(pl.col("time").dt.truncate("1s")).len().drop_nulls().sort("time").collect()
        before = pl.col("len").cum_sum() - pl.col("len")
        return seconds.filter((before // self.limit).diff() > 0)["time"].to_list()


class ForEachBucket(Protocol):
    def __call__(self, work: Callable[[Bucket, Any], Result], extras: Callable[[int], Any]) -> list[Result]:
        """Call `work(bucket, extras(number))` for each bucket, here or on other machines."""


def share_of(requests: pl.LazyFrame, key: str, number: int, count: int) -> pl.LazyFrame:
    """Bucket `number` of `count`: an equal range of the pseudonyms in the column `key`."""
    if count == 1:
        return requests
    low, high = (pl.lit(2**64 * (number + end) // count - end, pl.UInt64) for end in (0, 1))
    return requests.filter(pl.col(key).is_between(low, high))


def in_visit_order(rows: pl.DataFrame, *between: str) -> pl.DataFrame:
    """Sort by visitor and time, with ties in file order."""
    if not rows["order"].is_sorted():
        rows = rows.sort("order")
    places = rows.select("visitor", *between, "time").with_row_index()
    for name in ("time", *between, "visitor"):
        if not places[name].is_sorted():
            places = places.sort(name, maintain_order=True)
    return rows if places["index"].is_sorted() else rows[places["index"]]
