"""The tree that page names form."""

from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.sessions.counting import run_starts
from trodden.sessions.distinct import changed_where

MAX_DEPTH = 32


class UrlTree:
    """Pages and the folders above them. A host and a kept query are each one level.

    Node 0 is the root, `/`, and a parent always comes before its children. `names`, `parents` and `depths` have an
    entry for each node. `paths[page, depth]` is the page's ancestor at that depth, or -1 below the page itself.
    """

    def __init__(self, pages: pl.Series, max_depth: int = MAX_DEPTH) -> None:
        self.pages = pages.cast(pl.String)
        steps = _steps(self.pages, min(max_depth, MAX_DEPTH))
        self.page_depths: NDArray[np.int32] = steps.list.len().to_numpy().astype(np.int32)
        self.paths = np.full((len(pages), self.page_depths.max(initial=0) + 1), -1, np.int32)
        self.paths[:, 0] = 0
        firsts, steps = np.cumsum(self.page_depths) - self.page_depths, steps.explode().drop_nulls()
        names, parents, below = [pl.Series(["/"])], [np.array([-1], np.int32)], np.arange(len(pages))
        prefixes, known = pl.Series([""]), 1
        for depth in range(1, self.paths.shape[1]):
            below = below[self.page_depths[below] >= depth]
            above, step = self.paths[below, depth - 1], steps.gather(firsts[below] + depth - 1)
            # Sorted pages come in runs that share a node, and one of each run is enough to name it.
            begins = run_starts(above) | step.ne_missing(step.shift()).to_numpy()
            spelled = prefixes.gather(above[begins] - known + len(prefixes)) + step.filter(begins)
            nodes = spelled.rank("dense").to_numpy().astype(np.int32) - 1
            example = np.empty(nodes.max() + 1, np.int64)
            example[nodes] = np.arange(len(nodes))
            self.paths[below, depth] = nodes[np.cumsum(begins) - 1] + known
            prefixes, known = spelled.gather(example), known + len(example)
            names.append(changed_where(prefixes, r"^\?", lambda queries: "/" + queries))
            parents.append(above[begins][example])
        self.names = pl.concat(names).rename("name")
        self.parents: NDArray[np.int32] = np.concatenate(parents)
        self.depths = np.repeat(np.arange(len(parents), dtype=np.int32), list(map(len, parents)))

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def page_nodes(self) -> NDArray[np.int32]:
        return self.paths[np.arange(len(self.paths)), self.page_depths]

    @cached_property
    def is_folder(self) -> NDArray[np.bool_]:
        """For each node, whether anything lies under it."""
        return np.bincount(self.parents[1:], minlength=len(self)) > 0

    def sections(self, depth: int = 1) -> pl.Series:
        return self.names.gather(self.ancestors(depth))

    def ancestors(self, depth: int) -> NDArray[np.int32]:
        """Each page's ancestor at `depth`; a page that lies higher stands for itself."""
        return self.paths[np.arange(len(self.paths)), self.page_depths.clip(max=min(depth, MAX_DEPTH))]


def _steps(pages: pl.Series, max_depth: int) -> pl.Series:
    """Each page's levels, with the `/` or `?` that begins them. What lies below `max_depth` is one level."""
    steps = pages.str.extract_all(r"(?s)\?.*|/?[^/?]+")
    too_deep = steps.list.len() > max_depth
    if not too_deep.any():
        return steps
    folded = pl.concat_list(steps.list.head(max_depth - 1), steps.list.slice(max_depth - 1).list.join(""))
    return pl.select(pl.when(too_deep).then(folded).otherwise(steps)).to_series()
