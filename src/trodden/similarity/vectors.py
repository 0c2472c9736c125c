"""Sessions in the form that a measure reads."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trodden.errors import TroddenError
from trodden.sessions import Sessions
from trodden.sessions.url_tree import UrlTree
from trodden.similarity.relevance import PageNorms, touched

if TYPE_CHECKING:
    from trodden.similarity.profiles import Layout

WEIGHTED = ("ass", "auss", "ahss", "iass")
MEASURES = (*WEIGHTED, "cosine", "jaccard", "alignment")
MAX_ALIGNED_VIEWS = 1000


def check_measure(measure: str) -> str:
    if (name := str(measure).lower()) not in MEASURES:
        raise TroddenError(f"There is no measure {measure!r}. Choose one of: {', '.join(MEASURES)}.")
    return name


@dataclass(frozen=True, eq=False)
class Vectors:
    """Each session's distinct pages and their weights or, for `alignment`, its views in order."""

    measure: str
    tree: UrlTree
    offsets: NDArray[np.int64]
    page_ids: NDArray[np.int32]
    weights: NDArray[np.float32]

    @classmethod
    def of(cls, sessions: Sessions, measure: str = "iass", norms: PageNorms | None = None) -> "Vectors":
        """`norms` come from `sessions` unless given: a model passes those that it was fitted with."""
        measure, tree = check_measure(measure), sessions.url_tree
        if measure == "alignment":
            offsets, views = _gather(sessions.offsets[:-1], np.minimum(sessions.lengths, MAX_ALIGNED_VIEWS))
            return cls(measure, tree, offsets, sessions.page_ids[views], np.ones(len(views), np.float32))
        is_timed = measure in WEIGHTED and sessions.has_times
        found = touched(sessions, (norms or PageNorms.of(sessions)) if is_timed else None)
        weights = found.rop if measure in WEIGHTED else np.ones(len(found.page_ids))
        return cls(measure, tree, found.offsets, found.page_ids, weights.astype(np.float32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, chosen: slice | ArrayLike) -> "Vectors":
        chosen = chosen if isinstance(chosen, slice) else np.asarray(chosen)
        offsets, entries = _gather(self.offsets[:-1][chosen], self.lengths[chosen])
        return replace(self, offsets=offsets, page_ids=self.page_ids[entries], weights=self.weights[entries])

    def on(self, tree: UrlTree) -> "Vectors":
        """The same sessions, on a sorted tree that holds all the pages that they use."""
        places = tree.pages.search_sorted(self.tree.pages).to_numpy().astype(np.int32)
        return replace(self, tree=tree, page_ids=places[self.page_ids])

    def compact(self) -> "Vectors":
        """The same sessions, on a tree of only their own pages."""
        return self.on(UrlTree(self.tree.pages.gather(np.unique(self.page_ids))))

    def distinct(self) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
        """Identical sessions are one *variant*. Give each one's first session, each session's variant, and counts."""
        _, first, variants, counts = np.unique(self.keys, return_index=True, return_inverse=True, return_counts=True)
        return first, variants, counts

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """A hash that identical sessions on one tree share."""
        detail = self.weights.view(np.uint32)
        if self.measure == "alignment":
            detail = (np.arange(len(detail)) - np.repeat(self.offsets[:-1], self.lengths)).astype(np.uint32)
        mixed = (self.page_ids.astype(np.uint64) << np.uint64(32) | detail) + np.uint64(1)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 0x9E3779B97F4A7C15):
            mixed ^= mixed >> np.uint64(31)
            mixed *= np.uint64(multiplier)
        return np.add.reduceat(mixed, self.offsets[:-1])

    @cached_property
    def totals(self) -> NDArray[np.float32]:
        return np.add.reduceat(self.weights, self.offsets[:-1], dtype=float).astype(np.float32)

    @cached_property
    def magnitudes(self) -> NDArray[np.float32]:
        return np.sqrt(np.add.reduceat(self.weights**2, self.offsets[:-1], dtype=float)).astype(np.float32)

    @cached_property
    def layout(self) -> "Layout":
        from trodden.similarity.profiles import lay_out

        return lay_out(self)


def _gather(starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Join runs of entries end to end: give their new offsets, and where each entry comes from."""
    offsets = np.concatenate(([0], np.cumsum(lengths)))
    return offsets, np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
