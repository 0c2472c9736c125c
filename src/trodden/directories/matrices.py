"""Sparse matrices of ones."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def ones(matrix: csr_array) -> csr_array:
    """A one wherever the matrix is not zero."""
    return (matrix != 0).astype(np.float32)


def rows_of(matrix: csr_array) -> NDArray[np.int64]:
    """The row of each stored cell."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
