"""Fuzzy c-means and Gaussian mixtures, on the embedding. Both give each session a share in every cluster."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from trodden.arrays import Array
from trodden.segments.holdout import MAX_CHOSEN
from trodden.segments.methods.base import Fit, Settings, SoftPlacer, softmax
from trodden.segments.methods.embedding import Embedded, Embedding
from trodden.segments.storage import saved_as
from trodden.sessions import Sessions

_FUZZINESS = 1.5
_MAX_ROUNDS, _SETTLED = 100, 1e-4
_LEAST_VARIANCE = 0.03
_SHAPES = ("spherical", "diag", "tied", "full")


class SoftlyEmbedded(Embedded, SoftPlacer):
    def rows(self, sessions: Sessions) -> Array:
        return self.embedding(sessions)


@saved_as("FuzzyCentres")
@dataclass(frozen=True)
class FuzzyCentres(SoftlyEmbedded):
    centres: Array
    fuzziness: float

    def scores(self, rows: Array) -> Array:
        return _log_closeness(rows, self.centres, self.fuzziness)


def fit_fuzzy(sessions: Sessions, settings: Settings) -> Fit:
    """Bezdek's fuzzy c-means, started from k-means."""
    embedding, fuzziness = Embedding.of(sessions, settings.seed), settings.fuzziness or _FUZZINESS
    points = embedding(sessions).astype(float)
    centres = KMeans(settings.n_clusters, n_init=3, random_state=settings.seed).fit(points).cluster_centers_
    for _ in range(_MAX_ROUNDS):
        pulls = softmax(_log_closeness(points, centres, fuzziness)) ** fuzziness + 1e-300
        centres, before = pulls.T @ points / pulls.sum(0)[:, None], centres
        if np.abs(centres - before).max() < _SETTLED:
            break
    return Fit(FuzzyCentres(embedding, centres, fuzziness), len(sessions), {"fuzziness": fuzziness})


def _log_closeness(points: Array, centres: Array, fuzziness: float) -> Array:
    return np.log(cdist(points, centres, "sqeuclidean") + 1e-12) / (1 - fuzziness)


@saved_as("Gaussians")
@dataclass(frozen=True)
class Gaussians(SoftlyEmbedded):
    weights: Array
    means: Array
    covariances: Array

    def scores(self, rows: Array) -> Array:
        normals = map(multivariate_normal, self.means, self.covariances)
        return np.column_stack([each.logpdf(rows) for each in normals]) + np.log(self.weights)


def fit_gaussian(sessions: Sessions, settings: Settings) -> Fit:
    """As MCLUST does, choose the number of components and the shape of their covariance by BIC."""
    embedding = Embedding.of(sessions, settings.seed)
    points = embedding(sessions).astype(float)
    counts = (
        [settings.n_clusters] if settings.n_clusters else range(1, min(MAX_CHOSEN, len(np.unique(points, axis=0))) + 1)
    )
    models = (
        GaussianMixture(k, covariance_type=shape, reg_covar=_LEAST_VARIANCE, tol=0.01, random_state=settings.seed)
        for k, shape in product(counts, _SHAPES)
    )
    best = min((model.fit(points) for model in models), key=lambda model: model.bic(points))
    k, dimensions = best.means_.shape
    covariances = best.covariances_
    if best.covariance_type in ("spherical", "diag"):
        covariances = covariances.reshape(k, -1, 1) * np.eye(dimensions)
    placer = Gaussians(embedding, best.weights_, best.means_, np.broadcast_to(covariances, (k, dimensions, dimensions)))
    return Fit(placer, len(sessions), {"bic": best.bic(points)})
