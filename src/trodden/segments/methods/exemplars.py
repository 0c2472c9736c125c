"""Placing a session with the nearest of some real ones."""

from dataclasses import dataclass, replace

import numpy as np

from trodden.arrays import Array
from trodden.segments.features import in_parts, places
from trodden.segments.methods.base import NOISE, Placer
from trodden.segments.storage import digests, saved_as
from trodden.sessions import Sessions
from trodden.sessions.url_tree import UrlTree
from trodden.similarity import PageNorms, Vectors, between

_PAIRS_AT_A_TIME = 1 << 25


@saved_as("Exemplars")
@dataclass(frozen=True)
class Exemplars(Placer):
    """A session takes the label of its nearest exemplar, if it lies within that one's reach."""

    vectors: Vectors
    norms: PageNorms
    labels: Array
    reaches: Array

    @property
    def has_noise(self) -> bool:
        return bool(np.isfinite(self.reaches).any())

    def without_names(self) -> "Exemplars":
        """The exemplars' own pages stay, since the measures read their paths."""
        table = self.norms.table.with_columns(digests(self.norms.table["page"]))
        return replace(self, norms=replace(self.norms, table=table))

    def place(self, sessions: Sessions) -> Array:
        tree = UrlTree(sessions.pages.clone().append(self.vectors.tree.pages).unique().sort())
        rows = places(sessions.pages, self.norms.table["page"])
        usual = self.norms.table[rows[rows >= 0]].with_columns(page=sessions.pages.filter(rows >= 0))
        norms = replace(self.norms, table=usual)
        vectors, exemplars = Vectors.of(sessions, self.vectors.measure, norms).on(tree), self.vectors.on(tree)
        first, variants, _ = vectors.distinct()

        def place_part(part: Vectors) -> Array:
            distances = between(part, exemplars)
            nearest = distances.argmin(1)
            within = distances[np.arange(len(part)), nearest] <= self.reaches[nearest] + 1e-6
            return np.where(within, self.labels[nearest], NOISE)

        return in_parts(place_part, vectors[first], _PAIRS_AT_A_TIME // len(exemplars))[variants]
