"""Sparse matrices of ones."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def incidence(rows: NDArray[np.integer], columns: NDArray[np.integer], shape: tuple[int, int]) -> csr_array:
    """A matrix with a one at each (row, column), however often the pair is given."""
    places = rows.astype(np.int32), columns.astype(np.int32)
    return ones(csr_array((np.ones(len(rows), np.float32), places), shape=shape))


def ones(matrix: csr_array) -> csr_array:
    """A one wherever the matrix is not zero."""
    return (matrix != 0).astype(np.float32)


def rows_of(matrix: csr_array) -> NDArray[np.int64]:
    """The row of each stored cell."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def members_of(groups: NDArray[np.int64], count: int) -> csr_array:
    """Groups by rows. Its product with a matrix adds up the rows of each group."""
    return incidence(groups, np.arange(len(groups)), (count, len(groups)))
