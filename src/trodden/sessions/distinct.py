"""Work on text is done once for each distinct value, and then spread over the rows."""

from collections.abc import Callable

import numpy as np
import polars as pl


def describe_each(column: pl.Series, describe: Callable[[pl.Series], pl.DataFrame]) -> pl.DataFrame:
    """Give `describe` the distinct strings of a categorical column, null among them, and each row its answer."""
    if column.null_count() == len(column):
        return _repeated(describe(pl.Series(column.name, [None], pl.String)), len(column))
    codes = (column.to_physical() + 1).fill_null(0).to_numpy()
    is_used = np.zeros(codes.max() + 1, bool)
    is_used[codes] = True
    used = pl.Series(column.name, np.flatnonzero(is_used)).replace(0, None) - 1
    answers = describe(used.cast(pl.UInt32).cat.to(column.dtype).cast(pl.String))
    if answers.height == 1:
        return _repeated(answers, len(column))
    rows = pl.Series((np.cumsum(is_used, dtype=np.uint32) - 1).take(codes))
    return pl.DataFrame([gathered(each, rows) for each in answers])


def gathered(column: pl.Series, rows: pl.Series) -> pl.Series:
    """Most logs leave many columns empty, and those need no gathering."""
    return column.rechunk().gather(rows) if column.null_count() < len(column) else column.clear(len(rows))


def map_each(column: pl.Series, expression: pl.Expr) -> pl.Series:
    """Evaluate an expression over a categorical column, which it names and sees as strings."""
    return describe_each(column, lambda values: values.to_frame().select(expression)).to_series()


def map_some(values: pl.Series, pattern: str, change: Callable[[str], str]) -> pl.Series:
    """Run a Python function on only those strings that contain `pattern`."""
    places = values.str.contains(pattern).arg_true()
    return values.clone().scatter(places, [change(text) for text in values[places]]) if len(places) else values


def _repeated(row: pl.DataFrame, times: int) -> pl.DataFrame:
    return row.select(pl.repeat(pl.first(name), times).alias(name) for name in row.columns)
