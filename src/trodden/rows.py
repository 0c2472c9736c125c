"""Choosing rows of long columns, by the ways that Polars is quickest at."""

import polars as pl

_WORTH_A_DETOUR = 20_000


def gathered(column: pl.Series, rows: pl.Series) -> pl.Series:
    """`column.gather(rows)`, which is four times slower where there are nulls, as most columns have."""
    if column.null_count() == len(column):
        return column.clear(len(rows))
    if len(rows) < len(column) / 8:
        return column[rows].rechunk()
    column = column.rechunk()
    if not column.has_nulls() or len(rows) < _WORTH_A_DETOUR or rows.has_nulls() or column.dtype == pl.String:
        return column[rows]
    is_known = column.is_not_null()
    first = is_known.arg_max() or 0
    filled = column.zip_with(is_known, column.slice(first, 1))
    return filled[rows].zip_with(is_known.cast(pl.UInt8)[rows].cast(pl.Boolean), column.clear(1))


def rows_where(mask: pl.Series) -> pl.Series:
    """`mask.arg_true()`, which is twenty times slower where many are true."""
    return pl.int_range(len(mask), dtype=pl.UInt32, eager=True).filter(mask.rechunk()).alias(mask.name)
