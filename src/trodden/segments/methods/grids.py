"""STING, WaveCluster and CLIQUE: clusters as connected dense cells of a grid over the embedding.

Each tries a few thresholds of density, and keeps the one whose clusters are clearest.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.stats import poisson

from trodden.segments.features import Array
from trodden.segments.methods.base import NOISE, Fit, Placer, Settings
from trodden.segments.methods.embedding import Embedding
from trodden.segments.validity import clearest
from trodden.visits import Sessions

_DIMENSIONS, _CLIQUE_DIMENSIONS = 4, 6
_JUDGED = 1500
_DENSITIES = (0.0005, 0.001, 0.002, 0.004, 0.008, 0.016, 0.032)  # a cell's share of the sessions
_LEAST_SHARE = 0.01
_CONFIDENCE = 0.05
_LOW_PASS = np.array([-1, 2, 6, 2, -1]) / 8  # of the Cohen-Daubechies-Feauveau (2, 2) wavelet


@dataclass(frozen=True)
class Grid(Placer):
    """`cells` holds the cluster of each cell of a grid over the embedding's `axes`."""

    embedding: Embedding
    lows: Array
    widths: Array
    axes: Array
    cells: Array

    @property
    def has_noise(self) -> bool:
        return True

    def place(self, sessions: Sessions) -> Array:
        return self.cells[
            tuple(_intervals(self.embedding(sessions), self.lows, self.widths, len(self.cells))[self.axes])
        ]


def _intervals(points: Array, lows: Array, widths: Array, bins: int) -> Array:
    """For each axis, the interval that each point falls in."""
    return np.clip((points - lows) / widths * bins, 0, bins - 1).astype(np.intp).T


class _Space:
    def __init__(self, sessions: Sessions, settings: Settings, dimensions: int, bins: int) -> None:
        self.embedding, self.bins = Embedding.of(sessions, settings.seed, dimensions), bins
        self.points = self.embedding(sessions)
        self.lows, self.widths = self.points.min(0), np.maximum(np.ptp(self.points, axis=0), 1e-3)
        self.intervals = _intervals(self.points, self.lows, self.widths, bins)
        self.axes = tuple(range(len(self.intervals)))
        self.thresholds = np.unique(np.maximum(2, np.array(_DENSITIES) * len(sessions)))

    def counts(self, axes: tuple[int, ...]) -> Array:
        shape = (self.bins,) * len(axes)
        return np.bincount(np.ravel_multi_index(self.intervals[list(axes)], shape), minlength=np.prod(shape)).reshape(
            shape
        )

    def best(self, candidates: Iterable[tuple[float, tuple[int, ...], Array]]) -> Fit:
        """Each candidate is a threshold, a subspace and its dense cells. Those that share a face are one cluster."""

        def labelled() -> Iterator[tuple[tuple[float, Grid], Array]]:
            for threshold, axes, dense in candidates:
                regions, points = ndimage.label(dense)[0], tuple(self.intervals[list(axes)])
                large = np.bincount(regions[points], minlength=regions.max() + 1) >= _LEAST_SHARE * len(self.points)
                large[0] = False
                cells = np.where(large, np.cumsum(large) - 1, NOISE).astype(np.int16)[regions]
                grid = Grid(self.embedding, self.lows, self.widths, np.array(axes), cells)
                yield (threshold, grid), cells[points][:_JUDGED]

        (threshold, grid), _ = clearest(cdist(self.points[:_JUDGED], self.points[:_JUDGED]), labelled())
        return Fit(grid, len(self.points), {"bins": self.bins, "density": threshold / len(self.points)})


def _bins(sessions: Sessions) -> int:
    return 8 if len(sessions) >= 200 else 4


def _spread(cells: Array, size: int) -> Array:
    """Give each cell of the finer grid the value of the cell that it lies in."""
    return cells[np.ix_(*[np.arange(size) // 2] * cells.ndim)]


def fit_sting(sessions: Sessions, settings: Settings) -> Fit:
    """Wang, Yang and Muntz (1997): go down a hierarchy of grids, into those cells only that may hold a dense one."""
    space = _Space(sessions, settings, _DIMENSIONS, settings.bins or _bins(sessions))
    layers = [space.counts(space.axes)]
    while len(layers[0]) > 1:
        coarser = layers[0]
        for axis in space.axes:
            coarser = np.add.reduceat(coarser, np.arange(0, coarser.shape[axis], 2), axis)
        layers.insert(0, coarser)

    def dense(threshold: float) -> Array:
        relevant, least = np.ones_like(layers[0], bool), max(1, poisson.ppf(_CONFIDENCE, threshold))
        for layer in layers[1:]:
            relevant = _spread(relevant, len(layer))
            relevant[relevant] = layer[relevant] >= least
        return relevant

    return space.best((threshold, space.axes, dense(threshold)) for threshold in space.thresholds)


def fit_wavecluster(sessions: Sessions, settings: Settings) -> Fit:
    """Sheikholeslami, Chatterjee and Zhang (1998): dense regions of the counts' low-pass wavelet band."""
    space = _Space(sessions, settings, _DIMENSIONS, settings.bins or 2 * _bins(sessions))
    band = space.counts(space.axes).astype(float)
    for axis in space.axes:
        band = ndimage.convolve1d(band, 2 * _LOW_PASS, axis, mode="reflect").take(np.arange(0, space.bins, 2), axis)
    return space.best((threshold, space.axes, _spread(band >= threshold, space.bins)) for threshold in space.thresholds)


def fit_clique(sessions: Sessions, settings: Settings) -> Fit:
    """Agrawal, Gehrke, Gunopulos and Raghavan (1998). A session gets one label, so one subspace's clusters are kept."""
    space = _Space(sessions, settings, _CLIQUE_DIMENSIONS, min(settings.bins or _bins(sessions), 12))
    counted = {axes: space.counts(axes) for size in space.axes for axes in combinations(space.axes, size + 1)}
    return space.best(
        (threshold, axes, units)
        for threshold in space.thresholds
        for axes, units in dense_units(counted, threshold).items()
    )


def dense_units(counted: dict[tuple[int, ...], Array], threshold: float) -> dict[tuple[int, ...], Array]:
    """The frequent itemsets of (axis, interval) items, in each subspace that has any."""
    dense = {axes: counts >= threshold for axes, counts in counted.items()}
    return {axes: units for axes, units in dense.items() if units.any() or len(axes) == 1}
