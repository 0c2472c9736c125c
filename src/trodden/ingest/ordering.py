"""Requests in the order of each visitor's doings."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Rows = NDArray[np.intp]


def stable_order(keys: NDArray[np.uint64]) -> Rows:
    """A stable argsort of keys whose high bits differ, as those of hashes do.

    NumPy sorts values several times faster than it sorts indices, so each row's number rides in its key's low bits.
    """
    low = np.uint64(2 ** len(keys).bit_length() - 1)
    packed = keys & ~low
    packed |= np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    packed &= low
    order = packed.view(np.intp)
    in_order = keys[order]
    return order[np.argsort(in_order, kind="stable")] if (in_order[1:] < in_order[:-1]).any() else order


def visit_order(rows: pl.DataFrame, *between: str) -> pl.Series:
    """The row numbers by visitor and time, with ties in file order."""
    places = rows.select("visitor", *between, "time", "order").with_row_index()
    for name in ("order", "time", *between):
        if not places[name].is_sorted():
            places = places.sort(name, maintain_order=True)
        places = places.drop(name)
    visitors = places["visitor"] if places["visitor"].dtype == pl.UInt64 else places["visitor"].hash()
    return pl.Series(places["index"].to_numpy()[stable_order(visitors.to_numpy())])


def changes(name: str) -> pl.Expr:
    """True for the first row, and wherever a column differs from the row before."""
    return pl.col(name).ne_missing(pl.col(name).shift()) | (pl.int_range(pl.len()) == 0)
