"""Sessions as sparse rows of the pages and folders that they touched."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from trodden.arrays import Array
from trodden.sessions import Sessions
from trodden.sessions.url_tree import UrlTree

_ROWS_AT_A_TIME = 50_000


@dataclass(frozen=True)
class Features:
    """The columns that a model knows, pages first. A page that it has not seen still counts for its folders."""

    pages: pl.Series
    folders: pl.Series

    @classmethod
    def of(cls, sessions: Sessions, folders: bool = True) -> "Features":
        tree = UrlTree(sessions.pages)
        return cls(sessions.pages, tree.names.filter(tree.is_folder & (tree.depths > 0) & folders))

    def __len__(self) -> int:
        return len(self.pages) + len(self.folders)

    def rows(self, sessions: Sessions) -> sparse.csr_array:
        """A one for each known page and folder that each session touched."""
        tree = UrlTree(sessions.pages)
        folders = places(tree.names, self.folders)
        above = np.where((tree.paths >= 0) & (folders[tree.paths] >= 0), folders[tree.paths] + len(self.pages), -1)
        return touching(sessions, np.column_stack((places(sessions.pages, self.pages), above)), len(self))


def places(names: pl.Series, known: pl.Series) -> Array:
    return names.replace_strict(known, pl.int_range(len(known), eager=True), default=-1).cast(pl.Int32).to_numpy()


def touching(sessions: Sessions, columns: Array, width: int) -> sparse.csr_array:
    """Ones for the columns that each session's pages stand for. `columns` has a row a page, padded with -1."""
    used = columns >= 0
    starts = np.concatenate(([0], np.cumsum(used.sum(1)))).astype(np.int32)
    spread = sparse.csr_array((np.ones(starts[-1], np.float32), columns[used], starts), shape=(len(columns), width))
    views = (np.ones(len(sessions.page_ids), np.float32), sessions.page_ids, sessions.offsets.astype(np.int32))
    rows = sparse.csr_array(views, shape=(len(sessions), len(columns))) @ spread
    rows.data[:] = 1
    return rows


def rarities(rows: sparse.csr_array) -> Array:
    """The inverse document frequency of each column."""
    return np.log((1 + rows.shape[0]) / rows.sum(0, dtype=float))


def unit_rows(rows: sparse.csr_array, order: int = 2) -> sparse.csr_array:
    """Scale each row to a length of one, in the given norm."""
    lengths = np.maximum(rows.power(order).sum(1) ** (1 / order), 1e-12)
    return sparse.csr_array(
        (rows.data / np.repeat(lengths, np.diff(rows.indptr)), rows.indices, rows.indptr), rows.shape
    )


def by_label(labels: Array, count: int) -> sparse.csr_array:
    """The matrix whose product with rows adds up the rows of each label."""
    cells = (np.ones(len(labels), np.float32), (labels.astype(np.int32), np.arange(len(labels), dtype=np.int32)))
    return sparse.csr_array(cells, shape=(count, len(labels)))


def in_parts(work: Callable[[Any], Array], rows: Any, size: int = _ROWS_AT_A_TIME) -> Array:
    """Run `work` on one slice of the rows after another, so that its scratch memory stays small."""
    count = rows.shape[0] if hasattr(rows, "shape") else len(rows)
    return np.concatenate([work(rows[start : start + size]) for start in range(0, max(count, 1), size)])


def has_one_page(sessions: Sessions) -> NDArray[np.bool_]:
    starts = sessions.offsets[:-1]
    return np.minimum.reduceat(sessions.page_ids, starts) == np.maximum.reduceat(sessions.page_ids, starts)


def draw(sessions: Sessions, among: NDArray[np.bool_], size: int, rng: np.random.Generator) -> Sessions:
    """At most `size` of the chosen sessions, in random order."""
    return sessions[rng.permutation(np.flatnonzero(among))[:size]]
