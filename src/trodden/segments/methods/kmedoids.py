"""K-medoids on any measure. Identical sessions merge into weights, and distances are worked out a block at a time.

`alternate` is algorithm 2 of the intuitive-dissimilarity paper. `fasterpam` is the swap of Schubert and Rousseeuw
(2021), made for the best candidate of each block.
"""

import numpy as np

from trodden.arrays import Array
from trodden.kernels import blocks, in_threads, kernel
from trodden.progress import announce
from trodden.segments.features import in_parts
from trodden.segments.methods.base import Fit, Settings
from trodden.segments.methods.exemplars import Exemplars
from trodden.sessions import Sessions
from trodden.similarity import PageNorms, Vectors, between

_SEARCHED = 20_000
_SEARCHED_ENTRIES, _ALIGNED_VIEWS = 400_000, 20_000
_BLOCK, _LARGE_BLOCK = 256, 64
_SHORTLIST = 256
_ROWS_A_TASK = 8192
_MAX_ROUNDS = 30
_TOLERANCE = 1e-6


def fit(sessions: Sessions, settings: Settings) -> Fit:
    norms, rng = PageNorms.of(sessions), settings.rng
    vectors = Vectors.of(sessions, settings.measure, norms)
    first, variants, counts = vectors.distinct()
    distinct, weights = vectors[first], counts.astype(np.float32)
    entries = _ALIGNED_VIEWS if settings.measure == "alignment" else _SEARCHED_ENTRIES
    limit = min(_SEARCHED, max(_SHORTLIST, int(entries / vectors.lengths.mean())))
    sample, drawn = np.arange(len(first)), counts
    if len(first) > limit:
        sample, drawn = np.unique(rng.choice(variants, limit, replace=False), return_counts=True)
    searched, k = distinct[sample], min(settings.n_clusters or 1, len(sample))
    start, fitted_on = rng.choice(len(sample), k, replace=False, p=drawn / drawn.sum()), int(drawn.sum())
    if settings.algorithm == "alternate":
        medoids = sample[alternate(searched, drawn.astype(np.float32), start)]
    else:
        search = Swaps(searched, drawn.astype(np.float32), start)
        search.improve(rng.permutation(len(sample)), _BLOCK)
        medoids = sample[search.medoids]
        if len(sample) < len(first):
            refined = Swaps(distinct, weights, medoids)
            refined.improve(sample[search.shortlist()], _LARGE_BLOCK, rounds=2)
            medoids, fitted_on = refined.medoids, len(sessions)
    centres = distinct[medoids]
    loss = in_parts(lambda part: between(part, centres).min(1), distinct, 1 << 18) @ counts
    return Fit(Exemplars(centres.compact(), norms, np.arange(k), np.full(k, np.inf)), fitted_on, {"loss": float(loss)})


def alternate(vectors: Vectors, weights: Array, medoids: Array) -> Array:
    """Put each session with its nearest medoid, then make each cluster's most central session its medoid."""
    for _ in range(_MAX_ROUNDS):
        labels = between(vectors, vectors[medoids]).argmin(1)
        labels[medoids] = np.arange(len(medoids))
        clusters = [np.flatnonzero(labels == label) for label in range(len(medoids))]
        moved = np.array([members[_most_central(vectors[members], weights[members])] for members in clusters])
        if (moved == medoids).all():
            break
        medoids = moved
    return medoids


def _most_central(members: Vectors, weights: Array) -> int:
    return int(in_parts(lambda part: np.einsum("i,ij", weights, between(members, part)), members, 4 * _BLOCK).argmin())


class Swaps:
    """Medoids, each session's distances to them, and the swaps that lower the total."""

    def __init__(self, vectors: Vectors, weights: Array, medoids: Array) -> None:
        self.vectors, self.weights, self.medoids = vectors, weights, medoids.copy()
        self.distances = np.ascontiguousarray(between(vectors, vectors[medoids]))
        self.nearest, self.two_least = np.empty(len(vectors), np.int64), np.empty((len(vectors), 2), np.float32)
        self.last_changes: dict[int, Array] = {}
        _rank(self.distances, self.nearest, self.two_least)

    def improve(self, candidates: Array, block: int, rounds: int = _MAX_ROUNDS) -> None:
        """Go round the candidates until a whole round brings no swap."""
        parts, quiet = [candidates[start:stop] for start, stop in blocks(len(candidates), block)], 0
        for step in range(rounds * len(parts)):
            announce("Swapping medoids", step % len(parts) / len(parts))
            quiet = 1 if self._swap_among(parts[step % len(parts)]) else quiet + 1
            if quiet == len(parts):
                break

    def shortlist(self) -> Array:
        """The sessions that came closest to replacing each medoid, best first."""
        others = np.setdiff1d(list(self.last_changes), self.medoids)
        changes = np.array([self.last_changes[each] for each in others])
        runners_up = others[np.argsort(changes, axis=0, kind="stable").ravel()[: 4 * _SHORTLIST]]
        return runners_up[np.sort(np.unique(runners_up, return_index=True)[1])][:_SHORTLIST]

    def _swap_among(self, candidates: Array) -> bool:
        distances, swapped = np.ascontiguousarray(between(self.vectors, self.vectors[candidates])), False
        least_gain = _TOLERANCE * (1 + self.two_least[:, 0].sum(dtype=float))
        while True:
            changes = self.changes(distances)
            medoid, candidate = np.unravel_index(changes.argmin(), changes.shape)
            if changes[medoid, candidate] > -least_gain:
                self.last_changes.update(zip(candidates.tolist(), changes.T, strict=True))
                return swapped
            self.medoids[medoid], self.distances[:, medoid] = candidates[candidate], distances[:, candidate]
            _rank(self.distances, self.nearest, self.two_least)
            swapped = True

    def changes(self, distances: Array) -> Array:
        """The change in the loss from swapping each medoid for each candidate."""

        def part(rows: tuple[int, int]) -> Array:
            sums = np.zeros((len(self.medoids) + 1, distances.shape[1]))
            _add_changes(distances, self.weights, self.nearest, self.two_least, *rows, sums)
            return sums

        sums = np.sum(in_threads(part, blocks(len(distances), _ROWS_A_TASK)), axis=0)
        return sums[:-1] + sums[-1]


@kernel
def _rank(distances: Array, nearest: Array, two_least: Array) -> None:
    for session in range(len(nearest)):
        least = second = np.float32(np.inf)
        for medoid in range(distances.shape[1]):
            distance = distances[session, medoid]
            if distance < least:
                least, second, nearest[session] = distance, least, medoid
            elif distance < second:
                second = distance
        two_least[session, 0], two_least[session, 1] = least, second


@kernel
def _add_changes(
    distances: Array, weights: Array, nearest: Array, two_least: Array, start: int, stop: int, sums: Array
) -> None:
    """The last row gathers what adding a candidate saves, and each other row what then removing its medoid costs."""
    saved = sums[-1]
    for session in range(start, stop):
        row, lost = distances[session], sums[nearest[session]]
        weight, least, second = weights[session], two_least[session, 0], two_least[session, 1]
        for candidate in range(len(row)):
            distance = row[candidate]
            kept = distance if distance < least else least
            saved[candidate] += weight * (kept - least)
            lost[candidate] += weight * ((distance if distance < second else second) - kept)
