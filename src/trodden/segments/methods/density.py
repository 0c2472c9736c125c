"""scikit-learn's DBSCAN and OPTICS, on any measure. A radius is a squared distance, as `dissimilarity` gives."""

import numpy as np
from sklearn.cluster import DBSCAN, cluster_optics_dbscan, cluster_optics_xi, compute_optics_graph

from trodden.arrays import Array
from trodden.segments.methods.base import Fit, Settings
from trodden.segments.methods.exemplars import Exemplars
from trodden.segments.validity import clearest
from trodden.sessions import Sessions
from trodden.similarity import PageNorms, Vectors, between

_CORE_SHARES = np.linspace(0.1, 0.9, 9)
_STEEPNESSES = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2)
_ALIGNED_VIEWS, _LEAST_ALIGNED = 5000, 50


class _Neighbourhoods:
    """A sample's distances, and the radius within which each session has `min_samples` neighbours."""

    def __init__(self, sessions: Sessions, settings: Settings) -> None:
        self.norms = PageNorms.of(sessions)
        affordable = max(_LEAST_ALIGNED, int(_ALIGNED_VIEWS / sessions.lengths.mean()))
        sample = sessions[:affordable] if settings.measure == "alignment" else sessions
        self.vectors = Vectors.of(sample, settings.measure, self.norms)
        self.squared = between(self.vectors)
        self.min_samples = min(settings.min_samples or max(4, len(sample) // 100), len(sample))
        self.cores = np.partition(self.squared, self.min_samples - 1)[:, self.min_samples - 1].copy()
        self.radii = [settings.radius] if settings.radius else self._radii()

    def _radii(self) -> Array:
        """Radii that make from a tenth to nine tenths of the sessions cores. At 1, strangers would be neighbours."""
        return np.unique(np.minimum(np.quantile(self.cores, _CORE_SHARES) + 1e-6, 0.99))

    def fit(self, kept: Array, labels: Array, reaches: Array, **chosen: float) -> Fit:
        """Keep one of each variant among the `kept` sessions, or a single noise session if there are none."""
        kept = np.flatnonzero(kept) if kept.any() else np.zeros(1, int)
        kept = kept[np.sort(self.vectors[kept].distinct()[0])]
        placer = Exemplars(self.vectors[kept].compact(), self.norms, labels[kept], reaches[kept])
        return Fit(placer, len(labels), {"min_samples": self.min_samples, **chosen})


def fit_dbscan(sessions: Sessions, settings: Settings) -> Fit:
    """A new session joins its nearest core session's cluster, if that lies within the radius."""
    near = _Neighbourhoods(sessions, settings)
    first, variants, counts = near.vectors.distinct()
    squared = near.squared[np.ix_(first, first)]

    def cluster(radius: float) -> Array:
        model = DBSCAN(radius, min_samples=near.min_samples, metric="precomputed")
        return model.fit_predict(squared, sample_weight=counts)[variants]

    radius, labels = clearest(np.sqrt(near.squared), ((float(each), cluster(each)) for each in near.radii))
    return near.fit(near.cores <= radius, labels, np.full(len(labels), radius), radius=radius)


def fit_optics(sessions: Sessions, settings: Settings) -> Fit:
    """The reachability plot is cut at its steep points or at one radius, whichever gives the clearest clusters.

    A new session takes its nearest sampled session's label, if it lies within that one's core distance.
    """
    near = _Neighbourhoods(sessions, settings)
    # Identical sessions would give reachabilities of 0, whose ratios the steepness test cannot take.
    ordering, cores, reachability, predecessor = compute_optics_graph(
        near.squared + 1e-9,
        min_samples=near.min_samples,
        max_eps=np.inf,
        metric="precomputed",
        p=2,
        metric_params=None,
        algorithm="brute",
        leaf_size=30,
        n_jobs=None,
    )
    plot = {"reachability": reachability, "ordering": ordering}
    cuts = [
        ({"radius": float(each)}, cluster_optics_dbscan(**plot, core_distances=cores, eps=each)) for each in near.radii
    ]
    for xi in () if settings.radius else _STEEPNESSES:
        labels, _ = cluster_optics_xi(**plot, predecessor=predecessor, min_samples=near.min_samples, xi=xi)
        cuts.append(({"xi": xi}, labels))
    chosen, labels = clearest(np.sqrt(near.squared), cuts)
    return near.fit(np.ones(len(labels), bool), labels, near.cores, **chosen)
