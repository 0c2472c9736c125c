"""Sessions as points of a few dimensions, for the methods that need coordinates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from trodden.arrays import Array
from trodden.segments.features import Features, in_parts, rarities, unit_rows
from trodden.segments.methods.base import Placer
from trodden.segments.storage import saved_as
from trodden.sessions import Sessions

_DIMENSIONS = 10


@saved_as("Embedding")
@dataclass(frozen=True)
class Embedding:
    """Latent semantic analysis of pages and folders: tf-idf, its leading singular vectors, then unit length."""

    features: Features
    projection: Array

    @classmethod
    def of(cls, sessions: Sessions, seed: int) -> "Embedding":
        features = Features.of(sessions)
        rows = features.rows(sessions)
        weights = rarities(rows)
        weighted = unit_rows(rows.multiply(weights).tocsr())
        _, strengths, axes = randomized_svd(weighted, min(_DIMENSIONS, *rows.shape), random_state=seed)
        return cls(features, (axes[strengths > 1e-6 * strengths[0]] * weights).T.astype(np.float32, order="C"))

    def without_names(self) -> "Embedding":
        return Embedding(self.features.without_names(), self.projection)

    def leading(self, dimensions: int) -> "Embedding":
        return Embedding(self.features, np.ascontiguousarray(self.projection[:, :dimensions]))

    def __call__(self, sessions: Sessions) -> Array:
        points = in_parts(lambda rows: rows @ self.projection, self.features.rows(sessions))
        return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)


@dataclass(frozen=True)
class Embedded(Placer):
    """A placer that goes by sessions' points."""

    embedding: Embedding

    def without_names(self) -> Self:
        return replace(self, embedding=self.embedding.without_names())
