"""Communities as tables that people read: names, sizes and trees."""

from itertools import takewhile

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.directories.matrices import members_of
from trodden.directories.tree import Tree

NAME_LENGTH = 40


def category_shares(sets: csr_array, groups: NDArray[np.int64], count: int) -> NDArray[np.float64]:
    """Groups by categories: the share of each group's sessions that have the category."""
    sizes = np.maximum(np.bincount(groups, minlength=count), 1)
    return (members_of(groups, count) @ sets).toarray() / sizes[:, None]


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


def name_communities(tree: Tree, shares: NDArray[np.float64], overall: NDArray[np.float64]) -> list[str]:
    """Name each after a category that is common in it and rare outside, or more if that is unclear or taken."""
    names: list[str] = []
    for own in shares:
        telling = own * (1 + np.log(np.maximum(own, 1e-9) / np.maximum(overall, 1e-9)))
        chosen: list[int] = []
        # Of a heading and its only visited child, the child says more.
        for category in np.lexsort((-tree.depths, -telling))[:30].tolist():
            name = _joined(tree, chosen)
            if chosen and name not in names and (len(chosen) > 1 or telling[category] < 0.6 * telling[chosen[0]]):
                break
            if own[category] and not any(tree.related(category, other) for other in chosen):
                chosen.append(category)
        name = _joined(tree, chosen[:3]) or "Others"
        names.append(f"{name} ({len(names)})" if name in names else name)
    return names


def _joined(tree: Tree, categories: list[int]) -> str:
    """Such as `Arts/Music + Games`, `Arts: Music + Movies`, or `…/Genres/Jazz` for a long one."""
    paths = [tree.paths[category].split("/") for category in categories]
    alike = takewhile(lambda steps: len(steps) > 1 and len(set(steps)) == 1, zip(*paths, strict=False))
    shared = [steps[0] for steps in alike]
    below = " + ".join(_short(steps[len(shared) :] if any(shared) else steps) for steps in paths)
    return f"{_short(shared)}: {below}" if any(shared) else below


def _short(steps: list[str]) -> str:
    whole = "/".join(steps)
    return whole if len(whole) <= NAME_LENGTH or len(steps) <= 2 else "/".join(["…", *steps[-2:]])
