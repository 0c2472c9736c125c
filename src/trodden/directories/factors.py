"""Latent factors of thematic sessions: OPDM and OCPDM (Pierrakos and Paliouras), both built on Hofmann's PLSA."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.directories.kmeans import kmeans
from trodden.kernels import kernel

Matrix = NDArray[np.float32]
FIT_ROUNDS = 15
FOLD_IN_ROUNDS = 4
_TINY = np.float32(1e-12)  # keeps products of shares clear of zero, and of slow subnormal numbers


def shares(counts: NDArray[np.floating], axis: int = 1) -> Matrix:
    raised = counts.astype(np.float32, copy=False) + _TINY
    raised /= raised.sum(axis=axis, keepdims=True)
    return raised


def plsa(sets: csr_array, factors: int, seed: int) -> tuple[Matrix, Matrix]:
    """Fit by EM. Gives each factor's distribution over categories, as columns, and each session's over factors.

    From a random start EM often joins two interests and splits another, so it starts from k-means.
    """
    mixes = shares(np.eye(factors)[kmeans(sets, factors, seed)] + 0.2 / factors)
    profiles = shares(sets.T @ mixes, axis=0)
    for _ in range(FIT_ROUNDS):
        counts = np.zeros_like(profiles)
        _em_step(sets.indptr, sets.indices, profiles, mixes, np.full_like(mixes, _TINY), counts, 1)
        profiles = shares(counts, axis=0)
    return profiles, mixes


def clustered_plsa(sets: csr_array, clusters: int, factors: int, seed: int) -> tuple[Matrix, Matrix]:
    """Cluster the sessions by k-means under cosine, then fit PLSA within each cluster."""
    labels = kmeans(sets, clusters, seed)
    found = np.unique(labels)
    profiles = np.empty((sets.shape[1], len(found) * factors), np.float32)
    mixes = np.zeros((sets.shape[0], profiles.shape[1]), np.float32)
    for place, label in enumerate(found):
        members, own = np.flatnonzero(labels == label), slice(place * factors, (place + 1) * factors)
        profiles[:, own], mixes[members, own] = plsa(sets[members], factors, seed)
    return profiles, mixes


def fold_in(sets: csr_array, profiles: Matrix, prior: Matrix) -> Matrix:
    """Each row's distribution over fixed factors. `prior` holds pseudo-counts, for all rows or for each."""
    prior = np.array(np.broadcast_to(prior, (sets.shape[0], profiles.shape[1])), np.float32, order="C")
    mixes, no_counts = shares(prior), np.empty((0, 0), np.float32)
    starts, categories = sets.indptr.astype(np.int32, copy=False), sets.indices.astype(np.int32, copy=False)
    _em_step(starts, categories, np.ascontiguousarray(profiles), mixes, prior, no_counts, FOLD_IN_ROUNDS)
    return mixes


@kernel
def _em_step(
    starts: NDArray[np.int32],
    categories: NDArray[np.int32],
    profiles: Matrix,
    mixes: Matrix,
    prior: Matrix,
    counts: Matrix,
    rounds: int,
) -> None:
    """Update `mixes` in place, `rounds` times. Unless `counts` is empty, add each category's expected counts to it."""
    factors = mixes.shape[1]
    expected = np.empty(factors, np.float32)
    for row in range(len(mixes)):
        mix = mixes[row]
        for _ in range(rounds):
            for factor in range(factors):
                expected[factor] = 0
            for cell in range(starts[row], starts[row + 1]):
                profile, chance = profiles[categories[cell]], np.float32(0)
                for factor in range(factors):
                    chance += mix[factor] * profile[factor]
                scale = np.float32(1) / chance
                for factor in range(factors):
                    expected[factor] += profile[factor] * scale
                if len(counts):
                    count = counts[categories[cell]]
                    for factor in range(factors):
                        count[factor] += mix[factor] * profile[factor] * scale
            total = np.float32(0)
            for factor in range(factors):
                expected[factor] = expected[factor] * mix[factor] + prior[row, factor]
                total += expected[factor]
            for factor in range(factors):
                mix[factor] = expected[factor] / total
