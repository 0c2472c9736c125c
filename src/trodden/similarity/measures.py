"""Squared distances between sessions."""

import os
from itertools import product

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.errors import LimitError, TroddenError
from trodden.sessions import Sessions
from trodden.sessions.url_tree import UrlTree
from trodden.similarity.relevance import PageNorms
from trodden.similarity.vectors import WEIGHTED, Vectors, check_measure

_ROWS_A_TASK = 1 << 17


def dissimilarity(sessions: Sessions, others: Sessions | None = None, *, measure: str = "iass") -> NDArray[np.float32]:
    """(1 − similarity)², with a row for each of `sessions` and a column for each of `others` (or of `sessions`).

    `measure` is `ass`, `auss`, `ahss` or `iass` (equations 7 to 13 of the intuitive-dissimilarity paper), binary
    `cosine`, `jaccard`, or `alignment`. Identical sessions are at distance 0, which AUSS and AHSS alone would not give.
    """
    sets = [sessions] if others is None else [sessions, others]
    if not all(isinstance(each, Sessions) for each in sets):
        raise TroddenError("dissimilarity takes Sessions, as from Sessions.from_lists, and measure=NAME by keyword.")
    measure = check_measure(measure)
    _require_room(len(sessions), len(sets[-1]))
    norms = PageNorms.of(*sets) if measure in WEIGHTED and any(each.has_times for each in sets) else None
    return between(*(Vectors.of(each, measure, norms) for each in sets))


def between(rows: Vectors, columns: Vectors | None = None) -> NDArray[np.float32]:
    """`dissimilarity` for prepared sessions. Parts of one `Vectors` share a tree, which makes repeated calls cheap."""
    from trodden.kernels import blocks, in_threads
    from trodden.similarity import alignment, profiles

    if columns is not None and columns.tree is not rows.tree:
        tree = UrlTree(pl.concat([rows.tree.pages, columns.tree.pages]).unique().sort())
        rows, columns = rows.on(tree), columns.on(tree)
    if columns is not None and len(columns) > 8 * len(rows) > 0:
        return between(columns, rows).T
    others = rows if columns is None else columns
    out = np.empty((len(rows), len(others)), np.float32)
    if not out.size:
        return out
    fill = alignment.fill if rows.measure == "alignment" else profiles.fill
    lanes = blocks(len(others), profiles.LANES)
    _ = rows.layout, rows.keys, others.keys  # worked out once, before the threads start

    def fill_triangle(band: tuple[int, int]) -> None:
        fill(rows, rows, (band[0], len(rows)), band, out)
        profiles.mirror(out, *band)

    if columns is None:
        in_threads(fill_triangle, lanes)
    else:
        in_threads(
            lambda task: fill(rows, others, task[0], task[1], out), product(blocks(len(rows), _ROWS_A_TASK), lanes)
        )
    return out


def _require_room(rows: int, columns: int) -> None:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 16 << 30
    if (needed := 4 * rows * columns) > memory // 2:
        raise LimitError(
            f"{rows:,} by {columns:,} distances would take {needed / 2**30:,.1f} GB, over half of this machine's "
            f"memory. Use sessions.sample(10_000), measure a slice at a time with dissimilarity(sessions[:1000], "
            f"sessions), or cluster with Segments(method='kmedoids'), which holds no matrix."
        )
