"""Some rows of some columns of a wide table, without Polars copying the rest.

Requests come in many chunks, and many of their columns are empty. Polars joins up every column of a table whose chunks
do not line up, and gathers from a column in chunks several times more slowly than it joins it up.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import polars as pl

from trodden.rows import gathered

_WORTH_THREADS = 50_000


def picked(table: pl.DataFrame, names: Iterable[str], rows: pl.Series | None = None) -> pl.DataFrame:
    """The named columns, each in one chunk. `rows` is a mask or row numbers, and None for all."""
    is_mask = rows is not None and rows.dtype == pl.Boolean
    rows = None if rows is None else rows.rechunk()
    height = table.height if rows is None else int(rows.sum()) if is_mask else len(rows)

    def pick(name: str) -> pl.Series:
        column = table.get_column(name)
        if column.null_count() == len(column):
            return column.clear(height)
        if rows is None:
            return column.rechunk()
        if is_mask:
            return column.filter(rows).rechunk()
        return gathered(column, rows)

    if table.height < _WORTH_THREADS:
        return pl.DataFrame(list(map(pick, names)))
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        return pl.DataFrame(list(threads.map(pick, names)))


def overlaid(table: pl.DataFrame, *columns: pl.Series) -> pl.DataFrame:
    """`table` with other or further columns, cut into the chunks that it has."""
    lengths = table.to_series().chunk_lengths()
    spans = list(zip(accumulate(lengths, initial=0), lengths, strict=False))
    cut = (pl.concat([each.slice(*span) for span in spans], rechunk=False) for each in columns)
    return pl.DataFrame(table.to_dict() | {each.name: each for each in cut})
