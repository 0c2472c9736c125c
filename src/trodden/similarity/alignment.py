"""Global alignment of two sessions' views: two pages score their HSS, and a gap scores 0."""

import numpy as np

from trodden.arrays import Array
from trodden.kernels import kernel
from trodden.similarity.vectors import Vectors


def fill(swept: Vectors, others: Vectors, rows: tuple[int, int], columns: tuple[int, int], out: Array) -> None:
    """Write the squared distances for a range of `swept` and a range of `others` into their place in `out`."""
    tree, layout = swept.tree, swept.layout
    pages = np.flatnonzero(layout.page_rows >= 0)
    pages = pages[np.argsort(layout.page_rows[pages])]
    paths, depths = tree.paths[pages], tree.page_depths[pages]
    for column in range(*columns):
        views = others.page_ids[others.offsets[column] : others.offsets[column + 1]]
        scores = np.empty((len(pages), len(views)), np.float32)
        _score_pages(paths, depths, tree.paths[views], tree.page_depths[views], scores)
        _align(scores, swept.offsets, layout.entry_rows, *rows, column, np.empty(len(views), np.float32), out)


@kernel
def _score_pages(paths: Array, depths: Array, view_paths: Array, view_depths: Array, scores: Array) -> None:
    for page in range(len(depths)):
        for view in range(len(view_depths)):
            shared = 1
            while shared <= depths[page] and paths[page, shared] == view_paths[view, shared]:
                shared += 1
            scores[page, view] = shared / (max(depths[page], view_depths[view]) + 1)


@kernel
def _align(
    scores: Array, offsets: Array, entry_rows: Array, start: int, stop: int, column: int, best: Array, out: Array
) -> None:
    for session in range(start, stop):
        for view in range(len(best)):
            best[view] = 0
        for entry in range(offsets[session], offsets[session + 1]):
            row = entry_rows[entry]
            diagonal = left = np.float32(0)
            for view in range(len(best)):
                above = best[view]
                left = max(left, max(above, diagonal + scores[row, view]))
                diagonal, best[view] = above, left
        gap = 1 - best[-1] / max(len(best), offsets[session + 1] - offsets[session])
        out[session, column] = gap * gap
