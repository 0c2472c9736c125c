"""A column as its distinct values and each row's place among them, so that work on text is done once a value."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import polars as pl

from trodden.rows import gathered


class Coded(NamedTuple):
    values: pl.Series
    rows: pl.Series


Column = pl.Series | Coded


def plain(column: Column) -> pl.Series:
    return gathered(*column) if isinstance(column, Coded) else column


def values_of(column: Column) -> pl.Series:
    return column.values if isinstance(column, Coded) else column


def converted(
    columns: Mapping[str, Column], convert: Callable[[dict[str, pl.Series]], Mapping[str, pl.Series]], *names: str
) -> dict[str, Column]:
    """What `convert` makes of those of the named columns that exist. Of a lone one it sees the distinct values."""
    given = {name: columns[name] for name in names if name in columns}
    if len(given) == 1 and isinstance(lone := next(iter(given.values())), Coded):
        return {name: Coded(each, lone.rows) for name, each in convert(dict.fromkeys(given, lone.values)).items()}
    return dict(convert({name: plain(each) for name, each in given.items()})) if given else {}


def patched(column: Coded, places: pl.Series, patch: pl.Series) -> Coded:
    first = len(column.values)
    rows = column.rows.scatter(places, pl.int_range(first, first + len(patch), dtype=pl.UInt32, eager=True))
    return Coded(pl.concat([column.values, patch], rechunk=True), rows)
