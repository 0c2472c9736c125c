"""Kohonen's self-organising map, trained in batches on the embedding. Ward's method groups its units into segments."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import pairwise_distances_argmin

from trodden.arrays import Array
from trodden.segments.features import by_label
from trodden.segments.methods.base import Fit, Settings
from trodden.segments.methods.embedding import Embedded, Embedding
from trodden.segments.storage import saved_as
from trodden.sessions import Sessions

_SIDE = 10
_ROUNDS = 25
_LAST_RADIUS = 0.4


@saved_as("Lattice")
@dataclass(frozen=True)
class Lattice(Embedded):
    """A square of units, row by row: each one's point, its cluster, and how many fitted sessions it won."""

    units: Array
    clusters: Array
    hits: Array

    def place(self, sessions: Sessions) -> Array:
        return self.clusters[pairwise_distances_argmin(self.embedding(sessions).astype(float), self.units)]


def fit(sessions: Sessions, settings: Settings) -> Fit:
    embedding, k = Embedding.of(sessions, settings.seed), settings.n_clusters or 1
    side = settings.bins or max(_SIDE, int(np.ceil(np.sqrt(3 * k))))
    points, places = embedding(sessions).astype(float), np.indices((side, side)).reshape(2, -1).T
    apart = cdist(places, places, "sqeuclidean")
    winners = settings.rng.integers(side**2, size=len(points))
    for radius in np.geomspace(side / 2, _LAST_RADIUS, _ROUNDS):
        sums = by_label(winners, side**2) @ np.column_stack((points, np.ones(len(points))))
        pooled = (np.exp(-apart / (2 * radius**2)) + 1e-12) @ sums
        units = pooled[:, :-1] / pooled[:, -1:]
        winners = pairwise_distances_argmin(points, units)
    hits = np.bincount(winners, minlength=side**2)
    busy = units[hits > 0]
    groups = AgglomerativeClustering(k).fit_predict(busy) if len(busy) > k else np.arange(len(busy))
    return Fit(
        Lattice(embedding, units, groups[pairwise_distances_argmin(units, busy)], hits), len(sessions), {"bins": side}
    )
