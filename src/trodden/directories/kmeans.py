"""A careful start for k-means of thematic sessions under cosine."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.segments.features import by_label, unit_rows
from trodden.segments.lloyd import lloyd

SAMPLE = 2_000
CANDIDATES = 4
ROUNDS = 4


def kmeans(sets: csr_array, clusters: int, seed: int) -> NDArray[np.int64]:
    """Each session's cluster, by centres that are fitted on an even sample.

    K-means cannot undo a start that joins two groups, so it starts with twice the clusters and merges the closest.
    """
    rows = unit_rows(sets).astype(np.float32)
    sample = rows[:: -(-rows.shape[0] // SAMPLE)]
    _, labels = lloyd(sample, _start(sample, 2 * clusters, np.random.default_rng(seed)), ROUNDS)
    sums = _merged((by_label(labels, labels.max() + 1) @ sample).toarray(), clusters)
    closest = (sample @ sums.T / np.maximum(np.linalg.norm(sums, axis=1), 1e-9)).argmax(axis=1)
    centres, _ = lloyd(sample, closest, ROUNDS - 1)
    return (rows @ centres).argmax(axis=1)


def _merged(sums: NDArray[np.float32], clusters: int) -> NDArray[np.float32]:
    """A cluster's cosines add up to the length of its sum, so join in turn the two sums that lose least length."""
    products = (csr_array(sums) @ sums.T).astype(np.float64)
    left = list(range(len(sums)))
    while len(left) > clusters:
        among, squares = products[np.ix_(left, left)], products[left, left]
        losses = np.add.outer(np.sqrt(squares), np.sqrt(squares)) - np.sqrt(np.add.outer(squares, squares) + 2 * among)
        np.fill_diagonal(losses, np.inf)
        kept, gone = (left[place] for place in divmod(losses.argmin(), len(left)))
        for table in (sums, products, products.T):
            table[kept] += table[gone]
        left.remove(gone)
    return sums[left]


def _start(rows: csr_array, clusters: int, random: np.random.Generator) -> NDArray[np.int64]:
    """For each centre, draw sessions that are far from those so far, and take the one that brings the rest closest."""
    best, labels = np.zeros(rows.shape[0]), np.zeros(rows.shape[0], np.int64)
    for cluster in range(clusters):
        far = (1 - best) ** 2 + 1e-9
        cosines = rows @ rows[random.choice(len(far), CANDIDATES, p=far / far.sum())].toarray().T
        cosines = cosines[:, np.maximum(cosines, best[:, None]).sum(axis=0).argmax()]
        labels[cosines > best] = cluster
        best = np.maximum(best, cosines)
    return labels
