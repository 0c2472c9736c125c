"""STING, WaveCluster and CLIQUE: clusters as connected dense cells of a grid over the embedding.

Each tries a few grids and thresholds of density, and keeps those whose clusters are clearest.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.stats import poisson

from trodden.arrays import Array
from trodden.segments.methods.base import NOISE, Fit, Settings
from trodden.segments.methods.embedding import Embedded, Embedding
from trodden.segments.storage import saved_as
from trodden.segments.validity import clearest
from trodden.sessions import Sessions

_DIMENSIONS, _CLIQUE_DIMENSIONS = (2, 3, 4), (3, 6)
_MAX_CELLS = 1 << 22
_JUDGED = 1000
_DENSITIES = (0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032)  # a cell's share of the sessions
_LEAST_SHARE = 0.01
_CONFIDENCE = 0.05
_LOW_PASS = np.array([-1, 2, 6, 2, -1]) / 8  # of the Cohen-Daubechies-Feauveau (2, 2) wavelet
Axes = tuple[int, ...]
Dense = Iterator[tuple[float, Axes, Array]]  # a threshold, a subspace, and which of its cells pass


@saved_as("Grid")
@dataclass(frozen=True)
class Grid(Embedded):
    """`cells` holds the cluster of each cell of a grid over the embedding's `axes`."""

    axes: Array
    cells: Array

    @property
    def has_noise(self) -> bool:
        return True

    def place(self, sessions: Sessions) -> Array:
        return self.cells[tuple(_intervals(self.embedding(sessions), len(self.cells))[self.axes])]


def _intervals(points: Array, bins: int) -> Array:
    """For each axis, the interval of -1 to 1 that each point falls in."""
    return np.clip((points + 1) / 2 * bins, 0, bins - 1).astype(np.intp).T


class _Space:
    """Sessions, counted in the cells of one grid."""

    def __init__(self, embedding: Embedding, points: Array, bins: int) -> None:
        self.embedding, self.bins, self.size = embedding, bins, len(points)
        self.intervals = _intervals(points, bins)
        self.axes = tuple(range(len(self.intervals)))
        self.thresholds = np.unique(np.maximum(2, np.array(_DENSITIES) * len(points)))

    def counts(self, axes: Axes) -> Array:
        shape = (self.bins,) * len(axes)
        cells = np.ravel_multi_index(self.intervals[list(axes)], shape)
        return np.bincount(cells, minlength=self.bins ** len(axes)).reshape(shape)

    def clusters(self, axes: Axes, dense: Array) -> tuple[Grid, Array]:
        """Dense cells that share a face are one cluster. Gives the grid, and the sessions' labels."""
        regions, points = ndimage.label(dense)[0], tuple(self.intervals[list(axes)])
        large = np.bincount(regions[points], minlength=regions.max() + 1) >= _LEAST_SHARE * self.size
        large[0] = False
        cells = np.where(large, np.cumsum(large) - 1, NOISE).astype(np.int16)[regions]
        return Grid(self.embedding, np.array(axes), cells), cells[points]


def _fit(
    sessions: Sessions,
    settings: Settings,
    dimensions: Sequence[int],
    bins: Sequence[int],
    search: Callable[[_Space], Dense],
) -> Fit:
    whole = Embedding.of(sessions, settings.seed)
    judged = whole(sessions[:_JUDGED])

    def candidates() -> Iterator[tuple[Fit, Array]]:
        for count, side in product(dimensions, [settings.bins] if settings.bins else bins):
            embedding = whole.leading(count)
            space = _Space(embedding, embedding(sessions), side)
            for threshold, axes, dense in search(space):
                grid, labels = space.clusters(axes, dense)
                chosen = {"dimensions": len(axes), "bins": side, "density": threshold / space.size}
                yield Fit(grid, space.size, chosen), labels[:_JUDGED]

    return clearest(cdist(judged, judged).astype(np.float32), candidates())[0]


def fit_sting(sessions: Sessions, settings: Settings) -> Fit:
    """Wang, Yang and Muntz (1997): go down a hierarchy of grids, into those cells only that may hold a dense one."""

    def search(space: _Space) -> Dense:
        layers = [space.counts(space.axes)]
        while len(coarser := layers[0]) > 1:
            for axis in space.axes:
                coarser = np.add.reduceat(coarser, np.arange(0, coarser.shape[axis], 2), axis)
            layers.insert(0, coarser)
        for threshold in space.thresholds:
            relevant, least = np.ones_like(layers[0], bool), max(1, poisson.ppf(_CONFIDENCE, threshold))
            for layer in layers[1:]:
                relevant = _spread(relevant, len(layer))
                relevant[relevant] = layer[relevant] >= least
            yield threshold, space.axes, relevant

    return _fit(sessions, settings, _DIMENSIONS, (5, 9, 15), search)


def fit_wavecluster(sessions: Sessions, settings: Settings) -> Fit:
    """Sheikholeslami, Chatterjee and Zhang (1998): dense regions of the counts' low-pass wavelet band."""

    def search(space: _Space) -> Dense:
        band = space.counts(space.axes).astype(float)
        for axis in space.axes:
            band = ndimage.convolve1d(band, 2 * _LOW_PASS, axis).take(np.arange(0, space.bins, 2), axis)
        for threshold in space.thresholds:
            yield threshold, space.axes, _spread(band >= threshold, space.bins)

    return _fit(sessions, settings, _DIMENSIONS, (9, 17, 25), search)


def fit_clique(sessions: Sessions, settings: Settings) -> Fit:
    """Agrawal, Gehrke, Gunopulos and Raghavan (1998). A session gets one label, so one subspace's clusters are kept.

    Dense units are the frequent itemsets of (axis, interval) items. As in Apriori, a subspace is searched only if each
    of its parts has one.
    """

    def search(space: _Space) -> Dense:
        fullest: dict[Axes, float] = {(): np.inf}
        for axes in (axes for size in space.axes for axes in combinations(space.axes, size + 1)):
            bound = min(fullest.get(part, 0) for part in combinations(axes, len(axes) - 1))
            if bound >= space.thresholds[0] and space.bins ** len(axes) <= _MAX_CELLS:
                counts = space.counts(axes)
                fullest[axes] = counts.max()
                for threshold in space.thresholds:
                    if threshold <= fullest[axes] or len(axes) == 1:
                        yield threshold, axes, counts >= threshold

    return _fit(sessions, settings, _CLIQUE_DIMENSIONS, (5, 9), search)


def _spread(cells: Array, size: int) -> Array:
    """Give each cell of the finer grid the value of the cell that it lies in."""
    return cells[np.ix_(*[np.arange(size) // 2] * cells.ndim)]
