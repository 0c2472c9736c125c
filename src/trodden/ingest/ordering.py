"""Requests in the order of each visitor's doings."""

import secrets

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.lazy import kernel_when_long

Rows = NDArray[np.uint32]


def grouped_order(keys: NDArray[np.uint64]) -> Rows:
    """The row numbers with equal keys together, and otherwise as they came, so that gathering them stays in cache."""
    order, groups, ends = (
        np.empty(len(keys), np.uint32),
        np.empty(len(keys), np.uint32),
        np.zeros(len(keys) + 1, np.uint32),
    )
    bits = len(keys).bit_length() + 1
    # With an unknown multiplier, nobody can write lines that crowd one part of the table.
    slots = (keys * np.uint64(secrets.randbits(64) | 1)) >> np.uint64(64 - bits)
    _group(keys, slots.view(np.int64), np.zeros(1 << bits, np.uint32), groups, ends, order)
    return order


@kernel_when_long
def _group(
    keys: NDArray[np.uint64], slots: NDArray[np.int64], table: Rows, groups: Rows, ends: Rows, order: Rows
) -> None:
    """A counting sort. `table` holds the first row of each key, plus one."""
    count = 0
    for row in range(len(keys)):
        slot = slots[row]
        while table[slot] and keys[table[slot] - 1] != keys[row]:
            slot = (slot + 1) & (len(table) - 1)
        if not table[slot]:
            table[slot], groups[row] = row + 1, count
            count += 1
        groups[row] = groups[table[slot] - 1]
        ends[groups[row] + 1] += 1
    for group in range(count):
        ends[group + 1] += ends[group]
    for row in range(len(keys)):
        order[ends[groups[row]]] = row
        ends[groups[row]] += 1


def visit_order(rows: pl.DataFrame, *between: str) -> pl.Series:
    """The row numbers by visitor and time, with ties in file order."""
    places = rows.select("visitor", *between, "time", "order").with_row_index()
    for name in ("order", "time", *between):
        if not places[name].is_sorted():
            places = places.sort(name, maintain_order=True)
        places = places.drop(name)
    visitors = places["visitor"] if places["visitor"].dtype == pl.UInt64 else places["visitor"].hash()
    return places["index"][pl.Series(grouped_order(visitors.to_numpy()))]


def changes(name: str) -> pl.Expr:
    """True for the first row, and wherever a column differs from the row before."""
    return pl.col(name).ne_missing(pl.col(name).shift()) | (pl.int_range(pl.len()) == 0)
