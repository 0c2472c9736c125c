"""The tree of visited categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.directories.matrices import ones
from trodden.segments.features import incidence
from trodden.sessions.url_tree import UrlTree

ROOT = 0


def with_ancestor_paths(paths: pl.Series) -> pl.Series:
    """The distinct paths and all those above them, without the root."""
    known = fresh = paths.unique()
    while len(fresh):
        parents = _parent_paths(fresh).unique()
        fresh = parents.filter((parents != "") & ~parents.is_in(known.implode()))
        known = pl.concat([known, fresh])
    return known


def _parent_paths(paths: pl.Series) -> pl.Series:
    return paths.str.replace(r"/?[^/]*$", "")


@dataclass(frozen=True)
class Tree:
    """Categories, each after its parent. The first is the root, which is in every directory and counts in none."""

    paths: pl.Series
    parents: NDArray[np.int32]

    @classmethod
    def of_categories(cls, categories: pl.Series) -> "Tree":
        """The tree of paths such as `Arts/Music`, and of their ancestors."""
        paths = pl.concat([pl.Series([""]), with_ancestor_paths(categories.cast(pl.String))]).sort()
        return cls(paths, paths.search_sorted(_parent_paths(paths)).to_numpy().astype(np.int32))

    @classmethod
    def of_urls(cls, urls: UrlTree) -> "Tree":
        return cls(urls.names, np.maximum(urls.parents, ROOT))

    def __len__(self) -> int:
        return len(self.parents)

    def find(self, paths: pl.Series) -> NDArray[np.int32]:
        """The number of each path, or the root's for one that is not here."""
        return paths.replace_strict(self.paths, np.arange(len(self)), default=ROOT, return_dtype=pl.Int32).to_numpy()

    @cached_property
    def levels(self) -> list[NDArray[np.int64]]:
        """The categories at each depth."""
        return [np.flatnonzero(self.depths == depth) for depth in range(self.depths.max() + 1)]

    def closest(self, kept: NDArray[np.bool_]) -> NDArray[np.int32]:
        """Each category's closest kept ancestor, or the root."""
        above = self.parents.copy()
        while (climbing := ~kept[above] & (above != ROOT)).any():
            above[climbing] = self.parents[above[climbing]]
        return above

    @cached_property
    def ancestors(self) -> csr_array:
        """Row `c` marks the categories above `c`, without the root."""
        below, above = np.arange(len(self)), self.parents
        rows, columns = [], []
        while len(below):
            below, above = below[above != ROOT], above[above != ROOT]
            rows.append(below)
            columns.append(above)
            above = self.parents[above]
        return incidence(np.concatenate(rows), np.concatenate(columns), (len(self), len(self)))

    @cached_property
    def depths(self) -> NDArray[np.int32]:
        return np.diff(self.ancestors.indptr) + (np.arange(len(self)) != ROOT)

    def related(self, one: int, other: int) -> bool:
        """Whether one category lies under the other."""
        above, below = sorted((one, other))
        while below > above:
            below = self.parents[below]
        return below == above

    def with_ancestors(self, categories: csr_array) -> csr_array:
        return ones(categories + categories @ self.ancestors)

    def leaves_of(self, categories: csr_array) -> csr_array:
        """The categories of each row that have none of the row's others below them."""
        return ones(categories > categories @ self.ancestors)

    def with_headings(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        """Raise each category's scores to the best below it, so that a cut at any score keeps whole branches."""
        raised = np.array(scores.T, np.float32, order="C")
        for level in self.levels[:1:-1]:
            for column in raised:
                np.maximum.at(column, self.parents[level], column[level])
        return raised.T
