"""Indices of how well labels fit distances. Noise, labelled -1, belongs to no cluster."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from trodden.arrays import Array
from trodden.segments.features import by_label

_ROUNDING = 1e-5
Candidate = TypeVar("Candidate")


class Validity(NamedTuple):
    """Higher is better for `silhouette` and `dunn`, and lower for the other two. `None` means not defined."""

    silhouette: float | None = None
    dunn: float | None = None
    davies_bouldin: float | None = None
    davies_bouldin_printed: float | None = None


def validity(squared: Array, labels: Array) -> Validity:
    """The indices, from squared distances as `dissimilarity` gives them.

    `dunn` and `davies_bouldin_printed` are equations 16 and 17 of the intuitive-dissimilarity paper: diameters against
    the closest pair between two clusters. `davies_bouldin` is the usual form, with medoids for centres.
    """
    members = np.flatnonzero(labels >= 0)
    members = members[np.argsort(labels[members], kind="stable")]
    _, starts, clusters = np.unique(labels[members], return_index=True, return_inverse=True)
    if len(starts) < 2:
        return Validity()
    distances = np.sqrt(squared[np.ix_(members, members)])
    distances[distances < _ROUNDING] = 0
    gaps = np.minimum.reduceat(np.minimum.reduceat(distances, starts, 1), starts)
    insides = [distances[start:stop, start:stop] for start, stop in zip(starts, [*starts[1:], None], strict=True)]
    diameters = np.array([inside.max() for inside in insides])
    medoids = np.array([(inside**2).sum(1).argmin() for inside in insides])
    scatters = np.array([inside[medoid].mean() for inside, medoid in zip(insides, medoids, strict=True)])
    with np.errstate(divide="ignore", invalid="ignore"):
        found = (
            silhouettes(distances, clusters).mean(),
            gaps[np.triu_indices(len(gaps), 1)].min() / diameters.max(),
            _davies_bouldin(scatters, distances[np.ix_(starts + medoids, starts + medoids)]),
            _davies_bouldin(diameters, gaps),
        )
    return Validity(*(float(each) if np.isfinite(each) else None for each in found))


def _davies_bouldin(spreads: Array, gaps: Array) -> float:
    ratios = (spreads[:, None] + spreads) / gaps
    np.fill_diagonal(ratios, 0)
    return ratios.max(1).mean()


def silhouettes(distances: Array, labels: Array) -> Array:
    """Each point's silhouette. Unlike scikit-learn's, this takes noise (which scores 0) and any number of clusters."""
    distinct, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if (distinct >= 0).sum() < 2:
        return np.zeros(len(labels))
    sums, own = by_label(clusters, len(distinct)) @ distances, (clusters, np.arange(len(labels)))
    inside, means = sums[own] / np.maximum(sizes[clusters] - 1, 1), sums / sizes[:, None]
    means[own] = np.inf
    outside = means[distinct >= 0].min(0)
    scores = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-12)
    return np.where((labels >= 0) & (sizes[clusters] > 1), scores, 0)


def clearest(distances: Array, candidates: Iterable[tuple[Candidate, Array]]) -> tuple[Candidate, Array]:
    """Among settings and the labels that they give, the one with the best mean silhouette, then the least noise.

    The silhouette is discounted for noise, for many clusters, and for a split that leaves one giant cluster.
    """

    def merit(candidate: tuple[Candidate, Array]) -> tuple[float, float]:
        labels = candidate[1]
        largest = np.bincount(labels[labels >= 0], minlength=1).max() / len(labels)
        placed = (labels >= 0).mean()
        discount = placed * min(1, 4 * (placed - largest)) / (labels.max() + 2) ** 0.2
        return silhouettes(distances, labels).mean() * discount, placed

    return max(candidates, key=merit)
