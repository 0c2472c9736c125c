"""A value for each bucket, which stays with it. Only counts come together."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from operator import attrgetter, itemgetter
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.store.buckets import shares_of

Value = TypeVar("Value")
Result = TypeVar("Result")
_FEWEST_TO_MERGE = 200_000
_BORDERS_IN_A_SHARE = 1000


class PerBucket(ABC, Generic[Value]):
    """Work is given a bucket's value, and then that bucket's own of each of `more`, which may also be plain lists.

    It may run on another machine, so it holds no `PerBucket`, and it leaves what it is given unchanged.
    """

    share_rows = 2**62
    """How many rows of a few columns may come together at once."""

    @abstractmethod
    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Value]:
        return self.each(lambda own: own)

    @abstractmethod
    def each(self, work: Callable[..., Result], *more: Any) -> Iterator[Result]:
        """Bring the results here, one at a time and in order."""

    @abstractmethod
    def map(self, work: Callable[..., Result], *more: Any) -> "PerBucket[Result]":
        """Leave each result with its bucket."""

    def pick(self, work: Callable[[Value], Result]) -> "PerBucket[Result]":
        """Like `map`, for work so slight that it may be done again whenever its result is wanted."""
        return self.map(work)

    def field(self, name: str | int) -> "PerBucket[Any]":
        """One part of named tuples, or of lists."""
        return self.pick(getter(name))

    def lazy(self) -> "PerBucket[Any]":
        """With LazyFrames for tables, so that only the columns that are used are read."""
        return self.pick(partial(within, change=pl.DataFrame.lazy))

    def sums(self: "PerBucket[pl.DataFrame]", *columns: pl.Expr, **named: pl.Expr) -> dict[str, Any]:
        """The sum of each expression over every bucket's rows."""
        sums = [*(each.sum() for each in columns), *(each.sum().alias(name) for name, each in named.items())]
        return pl.concat(self.lazy().each(lambda rows: rows.select(sums).collect())).sum().row(0, named=True)

    def summed(self, count: Callable[[Any], pl.LazyFrame], *keys: str) -> pl.DataFrame:
        """Add up what `count` makes of each `lazy` value: a table with one row for a value of `keys`."""
        counts = self.lazy().each(lambda own: count(own).collect())
        return folded(counts, lambda tables: pl.concat(tables).group_by(keys).sum())

    def distinct(self, values: Callable[[Any], pl.Series]) -> pl.Series:
        """The distinct ones among the `values` of each `lazy` value, which are distinct themselves."""
        return folded(self.lazy().each(values), lambda several: pl.concat(several).unique())

    def heights(self: "PerBucket[pl.DataFrame]") -> Iterator[int]:
        return self.lazy().each(lambda rows: rows.select(pl.len()).collect().item())

    def in_shares(self: "PerBucket[pl.DataFrame]", key: str) -> Iterator[pl.DataFrame]:
        """Every bucket's rows, some at a time. Those with one value of `key`, a number, come together."""
        if (count := -(-sum(self.heights()) // self.share_rows)) <= 1:
            yield pl.concat(self)
            return
        number = pl.col(key).to_physical().fill_null(0) % count
        shares = self.map(lambda rows: [*shares_of(rows, number, count)])
        for place in range(count):
            yield pl.concat(shares.field(place))

    def ranks(self: "PerBucket[pl.DataFrame]", key: pl.Expr) -> list[NDArray[np.int32]]:
        """Each row's place among every bucket's. The tables are sorted by `key`, and tied rows keep their order."""
        ranks = [np.arange(height, dtype=np.int32) for height in self.heights()]
        if len(self) == 1:
            return ranks
        keys, step = (
            self.lazy().pick(lambda rows: rows.select(key=key).collect()),
            self.share_rows // _BORDERS_IN_A_SHARE + 1,
        )
        borders = pl.concat(keys.each(lambda own: own.gather_every(step)))["key"].sort()
        borders = borders.gather_every(_BORDERS_IN_A_SHARE, _BORDERS_IN_A_SHARE)
        shares = keys.map(
            lambda own: [own[a:b] for a, b in pairwise([0, *own["key"].search_sorted(borders), len(own)])]
        )
        done = np.zeros(len(self), np.int64)
        for share in range(len(borders) + 1):
            tables = [*shares.field(share)]
            order = pl.concat(tables).with_row_index().sort("key", maintain_order=True)["index"].to_numpy()
            found = np.empty(len(order), np.int32)
            found[order] = np.arange(len(order)) + done.sum()
            sizes = np.array([*map(len, tables)])
            for own, start, places in zip(ranks, done, np.split(found, sizes.cumsum()[:-1]), strict=True):
                own[start : start + len(places)] = places
            done += sizes
        return ranks


class InMemory(PerBucket[Value]):
    def __init__(self, values: Sequence[Value]) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Value]:
        return iter(self.values)

    def each(self, work: Callable[..., Result], *more: Any) -> Iterator[Result]:
        return map(work, self, *more)

    def map(self, work: Callable[..., Result], *more: Any) -> PerBucket[Result]:
        return InMemory([*self.each(work, *more)])


def getter(name: str | int) -> Callable[[Any], Any]:
    return attrgetter(name) if isinstance(name, str) else itemgetter(name)


def within(value: Any, change: Callable[[Any], Any]) -> Any:
    """A value changed, or a list or a named tuple with all that it holds changed."""
    if isinstance(value, list) or hasattr(value, "_make"):
        return getattr(value, "_make", list)(within(part, change) for part in value)
    return change(value)


def folded(values: Iterable[Value], merge: Callable[[list[Value]], Value], size: Callable[[Any], int] = len) -> Value:
    """Merge one or more values as they come. They wait until they outweigh what is merged, so the time is linear."""
    waiting: list[Value] = []
    for value in values:
        waiting.append(value)
        if sum(map(size, waiting[1:])) > max(size(waiting[0]), _FEWEST_TO_MERGE):
            waiting = [merge(waiting)]
    return merge(waiting) if len(waiting) > 1 else waiting[0]
