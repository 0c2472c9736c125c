"""k nearest neighbours between sessions."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from trodden.arrays import Array
from trodden.errors import LimitError, TooLittleDataError, TroddenError
from trodden.estimator import Estimator
from trodden.predict.classes.spaces import COUNT_MEASURES, CountSpace, MeasureSpace
from trodden.sessions import Sessions, require_sessions
from trodden.similarity import MEASURES

MAX_CLASSES = 100
_MAX_P = 10
_MOST_BY_DEFAULT = 50
_CELLS_A_TASK = 500_000
_LANES = 32


class _Found(NamedTuple):
    """For each variant of query: the nearest known variants, their distances, and its neighbours' classes."""

    variants: Array
    nearest: Array
    distances: Array
    votes: Array


class NearestNeighbours(Estimator):
    """Gives a session the commonest class among the `n_neighbors` known sessions that are most like it.

    `measure` is `euclidean`, `manhattan`, `minkowski` (of order `p`) or `canberra`, on counts of views by page, or any
    measure of `trodden.dissimilarity`. Many sessions are alike, so all that tie with the last neighbour vote too. By
    default `n_neighbors` is half the square root of the number of known sessions, up to 50.
    """

    def __init__(self, n_neighbors: int | None = None, measure: str = "cosine", p: float = 3) -> None:
        self.n_neighbors, self.measure, self.p = n_neighbors, measure, p

    def fit(self, sessions: Sessions, labels: ArrayLike) -> Self:
        labels, measure = np.asarray(labels), self.measure.lower().replace("cityblock", "manhattan")
        if measure not in (known := (*COUNT_MEASURES, *MEASURES)):
            raise TroddenError(f"There is no measure {self.measure!r}. Choose one of: {', '.join(known)}.")
        if not 1 <= self.p <= _MAX_P:
            raise TroddenError(f"Minkowski's p must be from 1 to {_MAX_P}, not {self.p}.")
        if self.n_neighbors is not None and self.n_neighbors < 1:
            raise TroddenError(f"n_neighbors must be 1 or more, not {self.n_neighbors}.")
        if labels.shape != (len(require_sessions(sessions)),):
            raise TroddenError(f"Give one label for each of the {len(sessions):,} sessions, not {labels.size:,}.")
        if not len(sessions):
            raise TooLittleDataError("There are no sessions to learn from.")
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) > MAX_CLASSES:
            raise LimitError(
                f"There are {len(classes):,} different labels, and the limit is {MAX_CLASSES}. Merge some."
            )

        orders = dict(zip(COUNT_MEASURES, (2, 1, self.p, None), strict=True))
        self._space = CountSpace(sessions, orders[measure]) if measure in orders else MeasureSpace(sessions, measure)
        self._members = np.zeros((self._space.variants.max() + 1, len(classes)), np.int64)
        np.add.at(self._members, (self._space.variants, codes), 1)
        self.classes_ = classes
        usual = min(_MOST_BY_DEFAULT, math.ceil(math.sqrt(len(sessions)) / 2))
        self.n_neighbors_ = min(self.n_neighbors or usual, len(sessions))
        return self

    def predict_proba(self, sessions: Sessions) -> Array:
        """The share of each session's neighbours in each of `classes_`."""
        found = self._search(sessions)
        return (found.votes / found.votes.sum(axis=1, keepdims=True))[found.variants]

    def predict(self, sessions: Sessions) -> Array:
        found = self._search(sessions)
        return self.classes_[found.votes.argmax(axis=1)][found.variants]

    def score(self, sessions: Sessions, labels: ArrayLike) -> float:
        """The share of right predictions."""
        return float(np.mean(self.predict(sessions) == np.asarray(labels)))

    def kneighbors(self, sessions: Sessions) -> tuple[Array, Array]:
        """The distances to each session's neighbours, nearest first, and their numbers among the known sessions."""
        found, wanted = self._search(sessions), self.n_neighbors_
        sizes = self._members.sum(axis=1)
        reached = sizes[found.nearest].cumsum(axis=1).clip(max=wanted)
        taken = np.diff(reached, prepend=0).ravel()
        within = np.arange(taken.sum()) - np.repeat(taken.cumsum() - taken, taken)
        places = np.repeat((sizes.cumsum() - sizes)[found.nearest].ravel(), taken) + within
        numbers = np.argsort(self._space.variants, kind="stable")[places].reshape(-1, wanted)
        distances = np.repeat(self._space.finish(found.distances).ravel(), taken).reshape(-1, wanted)
        return distances[found.variants], numbers[found.variants]

    def _search(self, sessions: Sessions) -> _Found:
        from trodden.kernels import blocks, in_threads
        from trodden.predict.classes.loops import vote

        self.require_fit()
        queries = self._space.queries(sessions) if len(sessions) else None
        variants = queries.variants if queries else np.empty(0, int)
        count = variants.max(initial=-1) + 1
        nearest, votes = np.zeros((count, self.n_neighbors_), np.int32), np.zeros((count, len(self.classes_)), np.int64)
        distances = np.empty(nearest.shape)
        if queries:

            def work(block: tuple[int, int]) -> None:
                rows, measured = slice(*block), queries.measure(*block)
                vote(measured, self._members, nearest[rows], votes[rows])
                distances[rows] = np.take_along_axis(measured, nearest[rows], axis=1)

            in_threads(work, blocks(count, _LANES * max(1, _CELLS_A_TASK // len(self._members) // _LANES)))
        return _Found(variants, nearest, distances, votes)
