"""The clustering methods. Each is a function from sessions and `Settings` to a `Fit`, imported when it is used."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from trodden.segments.methods.base import Fit, Settings
from trodden.sessions import Sessions


class Method(NamedTuple):
    """`options` are the estimator's that it reads, and `sample_size` the most sessions that it is fitted on."""

    home: str
    options: tuple[str, ...]
    sample_size: int
    picks_own_k: bool = True

    def load(self) -> Callable[[Sessions, Settings], Fit]:
        """The method's function. Importing it also makes its parts known to `storage`."""
        module, function = self.home.split(".")
        return getattr(import_module(f"{__name__}.{module}"), function)

    def fit(self, sessions: Sessions, settings: Settings) -> Fit:
        fit = self.load()
        with threadpool_limits(1):  # BLAS and OpenMP add up in an order that depends on their threads
            return fit(sessions, settings)


METHODS = {
    "mixture": Method("mixture.fit", ("n_clusters",), 20_000),
    "kmedoids": Method("kmedoids.fit", ("n_clusters", "measure", "algorithm"), 1_000_000, picks_own_k=False),
    "threshold-kmeans": Method("kmeans.fit_threshold", ("threshold",), 20_000),
    "kmeans": Method("kmeans.fit_cosine", ("n_clusters",), 100_000, picks_own_k=False),
    "dbscan": Method("density.fit_dbscan", ("measure", "radius", "min_samples"), 4_000),
    "optics": Method("density.fit_optics", ("measure", "radius", "min_samples"), 2_000),
    "fuzzy": Method("soft.fit_fuzzy", ("n_clusters", "fuzziness"), 50_000, picks_own_k=False),
    "gaussian": Method("soft.fit_gaussian", ("n_clusters",), 5_000),
    "sting": Method("grids.fit_sting", ("bins",), 50_000),
    "wavecluster": Method("grids.fit_wavecluster", ("bins",), 50_000),
    "clique": Method("grids.fit_clique", ("bins",), 50_000),
    "som": Method("som.fit", ("n_clusters", "bins"), 20_000, picks_own_k=False),
}
