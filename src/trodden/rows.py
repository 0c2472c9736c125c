"""Choosing rows of long columns, by the ways that Polars is quickest at."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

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


def rows_of_runs(starts: NDArray[np.integer[Any]], lengths: NDArray[np.integer[Any]]) -> pl.Series:
    """The rows of one run after those of another."""
    shifts = (starts - (np.cumsum(lengths) - lengths)).astype(np.int32)
    return pl.Series((np.arange(lengths.sum(), dtype=np.int32) + shifts.repeat(lengths)).view(np.uint32))


def padded(columns: Mapping[str, pl.Series], schema: Mapping[str, pl.DataType], height: int) -> pl.DataFrame:
    """The schema's columns. Those that are missing are null, and share their memory."""
    nulls = {kind: pl.Series(dtype=kind).clear(height) for kind in {schema[name] for name in schema.keys() - columns}}
    return pl.DataFrame({name: columns[name] if name in columns else nulls[kind] for name, kind in schema.items()})
