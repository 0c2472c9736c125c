"""Lloyd's k-means on sparse rows, under cosine or another closeness. scikit-learn's has only Euclidean distance."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from trodden.arrays import Array
from trodden.segments.features import by_label

_SETTLED = 0.001


def cosines(rows: sparse.csr_array, centres: Array) -> Array:
    return rows @ centres


def lloyd(
    rows: sparse.csr_array,
    labels: Array,
    rounds: int = 50,
    closeness: Callable[[sparse.csr_array, Array], Array] = cosines,
    order: int = 2,
) -> tuple[Array, Array]:
    """From a first partition: the centres, as columns of length one in the norm `order`, and the labels that made them.

    A cluster that loses all its rows is dropped.
    """
    moved = labels
    for _ in range(rounds):
        labels = np.unique(moved, return_inverse=True)[1]
        sums = (by_label(labels, labels.max() + 1) @ rows).toarray().T
        centres = np.ascontiguousarray(sums / np.maximum(np.linalg.norm(sums, order, axis=0), 1e-12), np.float32)
        moved = closeness(rows, centres).argmax(1)
        if (moved != labels).mean() <= _SETTLED:
            break
    return centres, labels
