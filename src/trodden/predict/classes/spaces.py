"""Known sessions, ready to be measured against others. Identical sessions are measured once."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.sessions import Sessions
from trodden.sessions.url_tree import UrlTree
from trodden.similarity import PageNorms, Vectors, between

COUNT_MEASURES = ("euclidean", "manhattan", "minkowski", "canberra")
_EXACT_BITS = 50


class Queries(NamedTuple):
    """Sessions to measure: each one's variant, and a function from a range of variants to rows of distances."""

    variants: Array
    measure: Callable[[int, int], Array]


class MeasureSpace:
    """One of the session measures."""

    def __init__(self, sessions: Sessions, measure: str) -> None:
        self.norms = PageNorms.of(sessions)
        vectors = Vectors.of(sessions, measure, self.norms)
        first, self.variants, _ = vectors.distinct()
        self.known = vectors[first]

    def queries(self, sessions: Sessions) -> Queries:
        vectors = Vectors.of(sessions, self.known.measure, self.norms)
        first, variants, _ = vectors.distinct()
        tree = UrlTree(pl.concat([self.known.tree.pages, vectors.tree.pages]).unique().sort())
        known, asked = self.known.on(tree), vectors[first].on(tree)
        return Queries(variants, lambda start, stop: between(known, asked[start:stop]).T.astype(np.float64, order="C"))

    def finish(self, distances: Array) -> Array:
        return distances


class CountSpace:
    """Minkowski distance of order `p` between counts of views by page, or Canberra distance if `p` is None."""

    def __init__(self, sessions: Sessions, p: float | None) -> None:
        self.p, self.pages = p, sessions.pages
        self.variants, offsets, pages, counts = self._distinct(sessions)
        order = np.argsort(pages, kind="stable")
        self.index = np.searchsorted(pages[order], np.arange(len(self.pages) + 2))
        self.holders = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[order]
        self.held = counts[order]
        self.alone = np.add.reduceat(counts ** float(p or 0), offsets[:-1])

    def _distinct(self, sessions: Sessions) -> tuple[Array, Array, Array, Array]:
        """Each session's variant, and each variant's pages and counts. An unknown page has the id after the last."""
        vectors = replace(Vectors.of(sessions, "cosine"), weights=sessions.matrix().data)
        first, variants, _ = vectors.distinct()
        vectors = vectors[first]
        ids = np.empty(len(sessions.pages), np.int64)
        ids[sessions.page_ids] = sessions.page_ids_in(self.pages) % (len(self.pages) + 1)
        most = 2 ** (_EXACT_BITS / (self.p or 1))  # larger powers would drown the other pages' terms
        return variants, vectors.offsets, ids[vectors.page_ids], vectors.weights.clip(max=most).astype(np.int64)

    def queries(self, sessions: Sessions) -> Queries:
        from trodden.predict.classes.loops import sum_terms

        variants, offsets, pages, counts = self._distinct(sessions)
        powers = np.arange(max(counts.max(), self.held.max()) + 1.0) ** self.p if self.p else np.empty(0)

        def measure(start: int, stop: int) -> Array:
            out = np.empty((stop - start, len(self.alone)))
            sum_terms(offsets[start:], pages, counts, self.index, self.holders, self.held, self.alone, powers, out)
            return out

        return Queries(variants, measure)

    def finish(self, sums: Array) -> Array:
        """Take the root. Counts are whole, so a sum below one half is rounding error."""
        return np.where(sums < 0.5, 0, sums) ** (1 / self.p) if self.p else sums.clip(0)
