"""What it costs to look for a category in a directory."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.directories.tree import ROOT, Tree
from trodden.kernels import kernel

Integers = NDArray[np.int64]


class Searches(NamedTuple):
    """For each hidden category: whether the merged directory holds it, the steps taken, their cost, and its size."""

    found: Integers
    steps: Integers
    cost: Integers
    size: Integers


def search(tree: Tree, directories: csr_array, chosen: Integers, hidden: Integers) -> Searches:
    """Look for each hidden category in the merger of its row of `chosen` directories.

    A search goes down the category's kept ancestors, and step j among b choices costs j * b.
    """
    chosen = np.sort(chosen % directories.shape[0], axis=1)
    starts, kept = directories.indptr.astype(np.int32), directories.indices.astype(np.int32)
    results = np.zeros((len(Searches._fields), len(hidden)), np.int64)
    scratch = np.full((3, len(tree)), -1, np.int64)
    _search(tree.parents, starts, kept, np.ascontiguousarray(chosen), hidden, np.lexsort(chosen.T), scratch, results)
    return Searches(*results)


@kernel
def _search(
    parents: NDArray[np.int32],
    starts: NDArray[np.int32],
    kept: NDArray[np.int32],
    chosen: Integers,
    hidden: Integers,
    order: Integers,
    scratch: Integers,
    results: Integers,
) -> None:
    """Cases with the same directories are neighbours in `order`, and the first of them names their merger."""
    merged_in, members, choices = scratch[0], scratch[1], scratch[2]
    merger, size = -1, 0
    for case in order:
        same = merger >= 0
        for slot in range(chosen.shape[1]):
            same = same and chosen[case, slot] == chosen[merger, slot]
        if not same:
            merger, size = case, 0
            merged_in[ROOT], choices[ROOT] = merger, 0
            for directory in chosen[case]:
                for cell in range(starts[directory], starts[directory + 1]):
                    if merged_in[kept[cell]] != merger:
                        merged_in[kept[cell]], choices[kept[cell]], members[size] = merger, 0, kept[cell]
                        size += 1
            for member in range(size):
                above = parents[members[member]]
                while merged_in[above] != merger:
                    above = parents[above]
                choices[above] += 1
        above, steps, cost, read = hidden[case], 0, 0, 0
        while above != ROOT:
            above = parents[above]
            if merged_in[above] == merger:
                read += choices[above]  # going up, every step counted so far moves one place later
                cost += read
                steps += 1
        results[0, case] = merged_in[hidden[case]] == merger
        results[1, case], results[2, case], results[3, case] = steps, cost, size
