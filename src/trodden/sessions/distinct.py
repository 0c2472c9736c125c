"""Work on text is done once for each distinct value, and then spread over the rows."""

from collections.abc import Callable

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.rows import gathered


def describe_each(column: pl.Series, describe: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    """Give `describe` the distinct strings of a categorical column, null among them, and each row its answer."""
    if column.null_count() == len(column):
        return _repeated(describe(pl.Series(column.name, [None], pl.String)), len(column))
    codes, is_used = _codes(column)
    answers = describe(_values(is_used, column).cast(pl.String))
    if answers.height == 1:
        return _repeated(answers, len(column))
    rows = pl.Series(np.cumsum(is_used, dtype=np.uint32) - 1)[codes]
    return pl.DataFrame([gathered(each, rows) for each in answers])


def distinct_values(column: pl.Series) -> pl.Series:
    """A categorical column's values, found by marking its codes, which is quicker than hashing them."""
    return _values(_codes(column)[1], column)


def places_among(column: pl.Series, values: pl.Series) -> Array:
    """Each row's place among some distinct values, or -1. Both are categorical, so no text is compared."""
    codes, rows = values.to_physical().to_numpy(), column.to_physical()
    beyond = int(codes.max(initial=0)) + 1
    places = np.full(beyond + 1, -1, np.int32)
    places[codes] = np.arange(len(codes))
    return places.take(rows.fill_null(beyond).to_numpy(), mode="clip")


def codes_of(column: pl.Series) -> pl.Series:
    """Each row's code in a categorical column, with 0 for null."""
    return (column.to_physical() + 1).fill_null(0).rechunk()


def _codes(column: pl.Series) -> tuple[pl.Series, Array]:
    """`codes_of`, and whether each code is used."""
    codes = codes_of(column)
    places = codes.to_numpy()
    is_used = np.zeros(places.max(initial=0) + 1, bool)
    is_used.put(places, True)
    return codes, is_used


def _values(is_used: Array, column: pl.Series) -> pl.Series:
    used = pl.Series(column.name, np.flatnonzero(is_used)).replace(0, None) - 1
    return used.cast(pl.UInt32).cat.to(column.dtype)


def map_each(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """Evaluate an expression over a categorical column, which it names and sees as strings."""
    return describe_each(column, lambda values: values.to_frame().select(expression)).to_series()


def changed_where(values: pl.Series, pattern: str, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Give `change` only those strings that contain `pattern`. A search costs a fraction of a replacement."""
    places = values.str.contains(pattern).arg_true()
    return values.clone().scatter(places, change(values[places])) if len(places) else values


def map_some(values: pl.Series, pattern: str, change: Callable[[str], str]) -> pl.Series:
    """Run a Python function on only those strings that contain `pattern`."""
    return changed_where(values, pattern, lambda some: pl.Series([change(text) for text in some.to_list()]))


def _repeated(row: pl.DataFrame, times: int) -> pl.DataFrame:
    return row.select(pl.repeat(pl.first(name), times).alias(name) for name in row.columns)
