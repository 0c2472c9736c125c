"""What every method is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.segments.features import in_parts
from trodden.sessions import Sessions

NOISE = -1


@dataclass(frozen=True)
class Settings:
    """The estimator's options, checked. `None` leaves a value to be chosen from the data."""

    n_clusters: int | None
    measure: str
    algorithm: str
    threshold: float | None
    radius: float | None
    min_samples: int | None
    fuzziness: float | None
    bins: int | None
    sample_size: int
    seed: int

    @property
    def rng(self) -> np.random.Generator:
        """A generator in its first state."""
        return np.random.default_rng(self.seed)


class Placed(NamedTuple):
    """Each session's cluster, and whether the session says too little for that to be more than a guess."""

    clusters: Array
    says_little: Array


class Placer(ABC):
    """A fitted method: a dataclass of arrays, which is all that a saved model needs to place new sessions."""

    @property
    def has_noise(self) -> bool:
        return False

    @abstractmethod
    def place(self, sessions: Sessions) -> Array:
        """Each session's cluster, or `NOISE`."""

    def placed(self, sessions: Sessions) -> Placed:
        return Placed(self.place(sessions), np.zeros(len(sessions), bool))

    def without_names(self) -> "Placer":
        """The same, for saving: the names that it only looks up are replaced by their digests."""
        return self


class SoftPlacer(Placer):
    @abstractmethod
    def rows(self, sessions: Sessions) -> Any:
        """The sessions as `scores` takes them."""

    @abstractmethod
    def scores(self, rows: Any) -> Array:
        """The logarithm of each row's share in each cluster, give or take a constant."""

    def place(self, sessions: Sessions) -> Array:
        return self.place_rows(self.rows(sessions))

    def place_rows(self, rows: Any) -> Array:
        return in_parts(lambda part: self.scores(part).argmax(1), rows)

    def memberships(self, sessions: Sessions) -> Array:
        return softmax(self.scores(self.rows(sessions)))


@dataclass
class Fit:
    """`fitted_on` counts the sessions that shaped the clusters, and `chosen` holds the values taken from the data.

    `asked_for` is the number of clusters that the method was to find. With `sets_apart`, items that say little are
    left out of the segments.
    """

    placer: Placer
    fitted_on: int
    chosen: dict[str, float] = field(default_factory=dict)
    curve: pl.DataFrame | None = None
    asked_for: int | None = None
    sets_apart: bool = False
    notes: list[str] = field(default_factory=list)


def softmax(scores: Array) -> Array:
    """As SciPy's, whose module takes longer to import than a small log takes to segment."""
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)
