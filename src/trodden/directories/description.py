"""Communities as tables that people read: names, sizes and trees."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.directories.tree import Tree
from trodden.segments.features import by_label
from trodden.segments.names import Nodes, name_groups


def category_shares(sets: csr_array, groups: NDArray[np.int64], count: int) -> NDArray[np.float64]:
    """Groups by categories: the share of each group's sessions that have the category."""
    sizes = np.maximum(np.bincount(groups, minlength=count), 1)
    return (by_label(groups, count) @ sets).toarray() / sizes[:, None]


def tree_table(
    tree: Tree, kept: NDArray[np.integer], shares: NDArray[np.float64], overall: NDArray[np.float64]
) -> pl.DataFrame:
    """A directory: `path`, `parent` (null at the top), `label`, `share` and `lift`, the most visited first.

    A category's label is its path below its closest kept ancestor, and its lift is its share over everyone's.
    A parent comes before its children.
    """
    kept = kept[np.lexsort((kept, -shares[kept]))]
    above = tree.closest(np.isin(np.arange(len(tree)), kept))[kept]
    table = pl.DataFrame({"path": tree.paths.gather(kept), "parent": tree.paths.gather(above), "share": shares[kept]})
    parent = pl.when(pl.lit(pl.Series(above > 0))).then("parent")
    label = pl.col("path").str.strip_prefix(parent.fill_null("")).str.strip_chars_start("/")
    return table.select("path", parent=parent, label=label, share="share", lift=shares[kept] / overall[kept])


def name_communities(tree: Tree, sets: csr_array, labels: NDArray[np.int64], titles: pl.Series | None) -> list[str]:
    """`labels` has each session's community, and `titles` each category's title or null."""
    if not labels.any():
        return ["Everyone"]
    is_folder = np.bincount(tree.parents[1:], minlength=len(tree)) > 0
    return name_groups(Nodes(tree.paths, is_folder, titles), sets, labels, labels.max() + 1)
