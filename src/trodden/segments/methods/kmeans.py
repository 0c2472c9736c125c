"""K-means on sessions' page counts: under cosine, and with a threshold that finds k under city-block distance."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from trodden.arrays import Array
from trodden.kernels import in_threads, kernel
from trodden.segments.features import in_parts, places, unit_rows
from trodden.segments.lloyd import cosines, lloyd
from trodden.segments.methods.base import Fit, Placer, Settings
from trodden.segments.storage import digests, saved_as
from trodden.sessions import Sessions

_RESTARTS = 6
_MAX_SEEDS = 200
_THRESHOLDS = (1.98, 1.95, 1.9, 1.8, 1.7, 1.65, 1.6, 1.55, 1.5, 1.4, 1.2, 1.0, 0.5)
_LARGEST_SHARE = 2 / 3


@saved_as("Centres")
@dataclass(frozen=True)
class Centres(Placer):
    """`centres` has a row a page and a column a cluster. `order` is 2 for cosine and 1 for city-block distance."""

    pages: pl.Series
    centres: Array
    order: int

    def without_names(self) -> "Centres":
        return Centres(digests(self.pages), self.centres, self.order)

    def place(self, sessions: Sessions) -> Array:
        rows, known = _unit_counts(sessions, self.order), places(sessions.pages, self.pages)
        centres = np.where(known[:, None] >= 0, self.centres[known], 0)
        closeness = cosines if self.order == 2 else _overlaps
        return in_parts(lambda part: closeness(part, centres).argmax(1), rows)


def fit_cosine(sessions: Sessions, settings: Settings) -> Fit:
    """The best of several starts, each from a random partition."""
    rows, k = _unit_counts(sessions, 2), settings.n_clusters or 1

    def attempt(rng: np.random.Generator) -> tuple[tuple[int, float], Array]:
        centres, _ = lloyd(rows, rng.permutation(len(sessions)) % k)
        while centres.shape[1] < k and (fits := cosines(rows, centres)).max(1).min() < 1 - 1e-5:
            centres = np.column_stack((centres, rows[[fits.max(1).argmin()]].toarray().T))
        return (centres.shape[1], cosines(rows, centres).max(1).sum()), centres

    _, centres = max(in_threads(attempt, settings.rng.spawn(_RESTARTS)), key=lambda each: each[0])
    return Fit(Centres(sessions.pages, centres, 2), len(sessions))


def fit_threshold(sessions: Sessions, settings: Settings) -> Fit:
    """The enhanced k-means of Chitraa and Thanamani, on each session's shares of its views.

    The default threshold is the widest at which no cluster swallows two thirds of the sessions.
    """
    rows, tried = _unit_counts(sessions, 1), []
    for threshold in [settings.threshold] if settings.threshold else _THRESHOLDS:
        centres, labels = _seed_and_merge(rows, least_overlap=1 - threshold / 2)
        tried.append((np.bincount(labels).max(), threshold, centres))
        if tried[-1][0] <= _LARGEST_SHARE * len(sessions):
            break
    _, threshold, centres = min(tried, key=lambda each: each[0])
    return Fit(Centres(sessions.pages, centres, 1), len(sessions), {"threshold": threshold})


def _seed_and_merge(rows: sparse.csr_array, least_overlap: float) -> tuple[Array, Array]:
    """Between shares, city-block distance is 2 less twice their overlap."""
    labels = _seed(rows, least_overlap)
    while True:
        centres, labels = lloyd(rows, labels, closeness=_overlaps, order=1)
        merged = _merge(centres.T.copy(), np.bincount(labels), least_overlap)
        if len(np.unique(merged)) == len(merged):
            return centres, labels
        labels = merged[labels]


def _unit_counts(sessions: Sessions, order: int) -> sparse.csr_array:
    return unit_rows(sessions.matrix(), order).astype(np.float32)


def _seed(rows: sparse.csr_array, least_overlap: float) -> Array:
    """One pass in order: a session that is too far from every centre becomes one. Gives each one's nearest."""
    best, labels, session = np.full(rows.shape[0], -1.0), np.zeros(rows.shape[0], int), 0
    for label in range(_MAX_SEEDS):
        overlaps = _overlaps(rows, np.ascontiguousarray(rows[[session]].toarray().T))[:, 0]
        labels[overlaps > best], best = label, np.maximum(best, overlaps)
        session = int((best < least_overlap - 1e-6).argmax())
        if best[session] >= least_overlap - 1e-6:
            break
    return labels


def _merge(centres: Array, sizes: Array, least_overlap: float) -> Array:
    """Merge the closest two centres for as long as they are within the threshold. Gives each one's new cluster."""
    clusters = np.arange(len(centres))
    overlaps = _overlaps(sparse.csr_array(centres), np.ascontiguousarray(centres.T))
    np.fill_diagonal(overlaps, -1)
    while overlaps.max() >= least_overlap:
        kept, gone = np.unravel_index(overlaps.argmax(), overlaps.shape)
        centres[kept] = np.average(centres[[kept, gone]], 0, sizes[[kept, gone]])
        sizes[kept] += sizes[gone]
        clusters[clusters == gone] = kept
        overlaps[gone] = overlaps[:, gone] = -1
        anew = np.where(overlaps[kept] < 0, -1, np.minimum(centres, centres[kept]).sum(1))
        overlaps[kept] = overlaps[:, kept] = anew
    return clusters


def _overlaps(rows: sparse.csr_array, centres: Array) -> Array:
    out = np.zeros((rows.shape[0], centres.shape[1]), np.float32)
    _add_overlaps(rows.indptr.astype(np.int64), rows.indices.astype(np.int64), rows.data, centres, out)
    return out


@kernel
def _add_overlaps(starts: Array, pages: Array, shares: Array, centres: Array, out: Array) -> None:
    for session in range(len(out)):
        sums = out[session]
        for entry in range(starts[session], starts[session + 1]):
            share, row = shares[entry], centres[pages[entry]]
            for centre in range(len(sums)):
                sums[centre] += share if share < row[centre] else row[centre]
