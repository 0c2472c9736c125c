"""A bucket holds all the clean requests of some visitors, so it becomes sessions alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import polars as pl

Result = TypeVar("Result")


@dataclass(frozen=True)
class Bucket:
    """Rows of `CLEAN_SCHEMA`, with an `order` that breaks ties in time. At most `limit` are loaded at once."""

    requests: pl.LazyFrame
    limit: int | None = None


class ForEachBucket(Protocol):
    def __call__(self, work: Callable[[Bucket, Any], Result], extras: Callable[[int], Any]) -> list[Result]:
        """Call `work(bucket, extras(number))` for each bucket, here or on other machines."""


def share_of(requests: pl.LazyFrame, key: str, number: int, count: int) -> pl.LazyFrame:
    """Bucket `number` of `count`: an equal range of the pseudonyms in the column `key`."""
    if count == 1:
        return requests
    low, high = (pl.lit(2**64 * (number + end) // count - end, pl.UInt64) for end in (0, 1))
    return requests.filter(pl.col(key).is_between(low, high))
