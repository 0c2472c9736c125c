"""Adding up what is counted in each bucket."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import polars as pl

from trodden.sessions.spread import Spread

Counted = TypeVar("Counted")
_FAR_LARGER = 4


class Sum:
    """Values `added` as they come. A small sum waits beside a far larger one, which is so not copied each time."""

    def __init__(self, values: Iterable[Any] = ()) -> None:
        self._sums: list[Any] = []
        for value in values:
            self.add(value)

    def add(self, value: Any) -> None:
        sums = self._sums
        sums.append(value)
        while sums[1:] and _size(sums[-1]) * _FAR_LARGER >= _size(sums[-2]):
            sums[-2:] = [added(*sums[-2:])]

    def result(self) -> Any:
        return reduce(added, self._sums)


def _size(counted: object) -> int:
    if isinstance(counted, dict | tuple | list):
        return sum(map(_size, counted.values() if isinstance(counted, dict) else counted))
    return counted.keys.height + _size(counted.spreads) if isinstance(counted, Counts) else getattr(counted, "size", 0)


def added(first: Counted, second: Counted) -> Counted:
    """Numbers, arrays, `Counts` and `Spread`s add up, sets unite, and tuples, lists and dicts do so item by item."""
    ours: Any = first
    theirs: Any = second
    if isinstance(ours, dict):
        ours = ours | {name: added(ours.get(name), each) for name, each in theirs.items()}
    elif isinstance(ours, tuple | list):
        items = [added(*pair) for pair in zip(ours, theirs, strict=True)]
        ours = getattr(ours, "_make", type(ours))(items)
    elif ours is None or theirs is None:
        ours = theirs if ours is None else ours
    else:
        ours = ours | theirs if isinstance(ours, set) else ours + theirs
    return ours


class Counts:
    """A row of `table`, and a group of each spread, for each row of `keys`. Keys are distinct, and not categorical.

    In a sum the keys are sorted, with nulls last. Columns add up, unless one of the aggregations in `rules` gives them.
    """

    def __init__(
        self,
        keys: pl.DataFrame,
        table: pl.DataFrame | Mapping[str, Any] | None = None,
        spreads: Mapping[str, Spread] | None = None,
        rules: Sequence[pl.Expr] = (),
    ) -> None:
        self.keys, self.table, self.spreads, self.rules = keys, pl.DataFrame(table), dict(spreads or {}), rules

    @classmethod
    def by(cls, table: pl.DataFrame, *keys: str, rules: Sequence[pl.Expr] = ()) -> "Counts":
        """From a table that has its keys among its columns, in any order of rows."""
        table = table.with_columns(pl.col(pl.Categorical).cast(pl.String))
        return cls(table.select(keys), table.drop(keys), rules=rules)

    @property
    def rows(self) -> pl.DataFrame:
        return self.keys.hstack(self.table)

    def __add__(self, other: "Counts") -> "Counts":
        keys = pl.concat([self.keys, other.keys], how="vertical_relaxed")
        order = keys.select(pl.arg_sort_by(keys.get_columns(), nulls_last=True)).to_series()
        keys = keys[order]
        is_new = keys.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()), pl.int_range(pl.len()) == 0))
        keys, in_order = keys.filter(is_new.to_series()), is_new.to_series().cum_sum() - 1
        table = pl.concat([self.table, other.table], how="diagonal_relaxed")
        if names := table.columns:
            ruled = [rule.meta.output_name() for rule in self.rules]
            groups = table[order].group_by(in_order.set_sorted().alias(""), maintain_order=True)
            table = groups.agg(*(pl.nth(n).sum() for n, name in enumerate(names) if name not in ruled), *self.rules)
            table = table.drop("")[names]
        places = np.empty(len(order), np.int32)
        places[order.to_numpy()] = in_order.to_numpy()
        ours, theirs = np.split(places, [self.keys.height])
        spreads = {
            name: spread.regrouped(ours, keys.height) + other.spreads[name].regrouped(theirs, keys.height)
            for name, spread in self.spreads.items()
        }
        return Counts(keys, table, spreads, self.rules)
