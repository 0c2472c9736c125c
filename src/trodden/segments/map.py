"""A flat map of sessions, on which similar ones lie together.

This is t-SNE (van der Maaten and Hinton, 2008) on neighbours by pages, folders and words. scikit-learn's takes
longer to import than this takes to run, and the report draws a map every time.
"""

import numpy as np

from trodden.arrays import Array
from trodden.kernels import kernel
from trodden.segments.features import Features, rarities, unit_rows
from trodden.sessions import Sessions
from trodden.similarity import Vectors

_NEIGHBOURS = 15
_STAGES = ((8.0, 0.5, 50), (1.5, 0.8, 90))  # the pull's exaggeration, the momentum, and the number of steps


def flat_map(sessions: Sessions, seed: int) -> Array:
    """An x and a y from 0 to 1 for each session. Identical sessions form a small cloud."""
    rng, vectors = np.random.default_rng(seed), Vectors.of(sessions, "cosine")
    first, variants, counts = vectors.distinct()
    rows = Features.with_words(sessions).rows(sessions)
    rows = unit_rows(rows[first].multiply(rarities(rows)).tocsr()).astype(np.float32)
    points = _lay_out((rows @ rows.T).toarray(), rng)[variants]
    spread = 0.003 * np.sqrt(counts[variants] - 1)[:, None] * max(np.ptp(points), 1e-3)
    points = points + spread * rng.normal(size=points.shape)
    return (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-12)


def _lay_out(cosines: Array, rng: np.random.Generator) -> Array:
    count = len(cosines)
    points = rng.normal(0, 0.01, (2, count)).astype(np.float32)
    if (neighbours := min(_NEIGHBOURS, count // 3)) == 0:
        return points.T
    np.fill_diagonal(cosines, -1)
    near = np.ascontiguousarray(np.argpartition(-cosines, neighbours, axis=1)[:, :neighbours])
    closeness = np.take_along_axis(cosines, near, 1) + np.float32(0.001)
    pulls = closeness**2 / (closeness**2).sum(1, keepdims=True) / 2
    speed = np.zeros_like(points)
    for exaggeration, momentum, steps in _STAGES:
        for _ in range(steps):
            pull, push, crowding = np.zeros_like(points), np.zeros_like(points), np.zeros(count, np.float32)
            _forces(points, near, pulls, pull, push, crowding)
            speed = momentum * speed + (exaggeration * pull + push * count / (crowding.sum() - count)) / exaggeration
            points += speed
    return points.T


@kernel
def _forces(points: Array, near: Array, pulls: Array, pull: Array, push: Array, crowding: Array) -> None:
    x, y, push_x, push_y, one = points[0], points[1], push[0], push[1], np.float32(1)
    for source in range(len(x)):
        source_x, source_y = x[source], y[source]
        for point in range(len(x)):
            across, down = x[point] - source_x, y[point] - source_y
            closeness = one / (one + across * across + down * down)
            crowding[point] += closeness
            push_x[point] += closeness * closeness * across
            push_y[point] += closeness * closeness * down
        for place in range(near.shape[1]):
            point = near[source, place]
            across, down = x[point] - source_x, y[point] - source_y
            strength = pulls[source, place] / (one + across * across + down * down)
            for axis, gap in ((0, across), (1, down)):
                pull[axis, source] += strength * gap
                pull[axis, point] -= strength * gap
