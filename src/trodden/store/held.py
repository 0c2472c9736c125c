"""Visits that stay in their buckets, on disk or on a cluster's workers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import polars as pl

from trodden.sessions import Account, Sessions
from trodden.sessions.bucketed import Bucketed
from trodden.store.per_bucket import PerBucket, Result


class Events(NamedTuple):
    """A bucket's share of a `Sessions`."""

    views: pl.DataFrame
    others: pl.DataFrame
    numbers: pl.Series


class Held(Bucketed):
    def __init__(self, buckets: PerBucket[Events], size: int, rest: Sessions) -> None:
        """`rest` gives the account, bots and coverage."""
        self._buckets, self._size = buckets, size
        self.account, self.bots, self.coverage = rest.account, rest.bots, rest.coverage

    def __len__(self) -> int:
        return self._size

    def each(self, work: Callable[[Sessions], Result]) -> Iterator[Result]:
        return self._buckets.each(partial(_on_sessions, work, self.account, self.bots.clear(), self.coverage.clear()))


def _on_sessions(
    work: Callable[[Sessions], Result], account: Account, bots: pl.DataFrame, coverage: pl.DataFrame, own: Events
) -> Result:
    bucket = Sessions(own.views, own.others, account, bots, coverage)
    bucket.numbers = own.numbers.to_numpy()
    return work(bucket)
