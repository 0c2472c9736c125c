"""What a category is worth in a directory: how often it is sought, against what it costs those who seek others."""

import numpy as np
from numpy.typing import NDArray

from trodden.directories.tree import ROOT, Tree

PRICE_OF_SIZE = 5


def worth(tree: Tree, chances: NDArray[np.float32]) -> NDArray[np.float32]:
    """Score categories from their chances of being sought, in each column. Any cut keeps whole branches.

    One more choice at step j costs j to every search that passes there, so a rare category is dear at the top of the
    tree and cheap under a quiet heading. Every category also pays a flat price, which keeps directories small.
    """
    best_below = tree.with_headings(chances)
    reached = np.flatnonzero(best_below[1:].any(axis=1)) + 1
    step_costs = tree.depths * np.bincount(tree.parents[reached], minlength=len(tree))[tree.parents]
    path_costs = np.maximum(step_costs + tree.ancestors @ step_costs, 1).astype(np.float32)
    ending = chances / path_costs[:, None]
    passing = ending + tree.ancestors.T @ ending
    passing[ROOT] = ending.sum(axis=0)
    scores = best_below / (
        tree.depths[:, None].astype(np.float32) * passing[tree.parents] + PRICE_OF_SIZE / len(reached)
    )
    for level in tree.levels[2:]:
        scores[level] = np.minimum(scores[level], scores[tree.parents[level]])
    # Of those that their heading holds down to one score, the likelier come first.
    return tree.with_headings(scores * (chances > 0) * (1 + chances / 100))
