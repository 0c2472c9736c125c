"""The measures on weighted pages, without a page-by-page matrix.

USS and HSS both count two pages' shared ancestors and divide by a function of the deeper page's depth. So a session's
*profile*, its similarity to every page, comes from adding its weights at its pages' ancestors and summing down the
tree. Profiles are filled for `LANES` sessions at once, side by side, and the other sessions are swept against them.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from trodden.arrays import Array
from trodden.kernels import kernel

if TYPE_CHECKING:
    from trodden.similarity.vectors import Vectors

LANES = 64
# Whether each of ASS, AUSS and AHSS takes part.
_PARTS = {"auss": (0, 1, 0), "ahss": (0, 0, 1), "iass": (1, 1, 1)}


class Layout(NamedTuple):
    """The rows of a profile: one for each swept page, and one for each folder and depth of a swept page under it."""

    node_starts: Array
    depths: Array
    parents: Array
    page_rows: Array
    entry_rows: Array


def lay_out(swept: "Vectors") -> Layout:
    tree = swept.tree
    pages = np.flatnonzero(np.bincount(swept.page_ids, minlength=len(tree.pages)))
    depths, paths, levels = tree.page_depths[pages], tree.paths[pages], tree.paths.shape[1]
    above = (np.arange(levels) < depths[:, None]) & (swept.measure in _PARTS)
    folders = np.unique((paths.astype(np.int64) * levels + depths[:, None])[above])
    keys = np.concatenate((folders, tree.page_nodes[pages].astype(np.int64) * levels + depths))
    order = np.argsort(keys, kind="stable")
    nodes, row_depths = np.divmod(keys[order], levels)
    parents = np.searchsorted(keys[order], tree.parents[nodes].astype(np.int64) * levels + row_depths)
    page_rows = np.full(len(tree.pages), -1, np.int32)
    page_rows[pages] = np.argsort(order)[len(folders) :]
    node_starts = np.searchsorted(nodes, np.arange(len(tree) + 1))
    return Layout(node_starts, row_depths, np.where(nodes > 0, parents, -1), page_rows, page_rows[swept.page_ids])


def fill(swept: "Vectors", others: "Vectors", rows: tuple[int, int], columns: tuple[int, int], out: Array) -> None:
    """Write the squared distances for a range of `swept` and at most `LANES` of `others` into their place in `out`."""
    (start, stop), layout, tree = columns, swept.layout, swept.tree
    parts = np.array(_PARTS.get(swept.measure, (1, 0, 0)), np.float32)
    planes = 3 if swept.measure in _PARTS else 1
    is_jaccard = swept.measure == "jaccard"
    profile = np.zeros((len(layout.depths), planes, stop - start), np.float32)
    _profile(
        others.offsets[start : stop + 1],
        others.page_ids,
        others.weights,
        np.ones(stop - start, np.float32) if is_jaccard else parts[0] / others.magnitudes[start:stop],
        parts[1:, None] / others.totals[start:stop],
        tree.paths,
        tree.page_depths,
        *layout[:4],
        profile,
    )
    _sweep(
        profile.reshape(len(profile), -1),
        swept.offsets,
        layout.entry_rows,
        swept.weights,
        swept.magnitudes,
        swept.totals,
        swept.keys,
        others.keys[start:stop],
        others.totals[start:stop],
        is_jaccard,
        *rows,
        start,
        np.empty(planes * (stop - start), np.float32),
        out,
    )


@kernel
def _profile(
    offsets: Array,
    page_ids: Array,
    weights: Array,
    cosine_scales: Array,
    tree_scales: Array,
    paths: Array,
    page_depths: Array,
    node_starts: Array,
    row_depths: Array,
    row_parents: Array,
    page_rows: Array,
    profile: Array,
) -> None:
    """Fill `profile[row, plane, lane]`. The planes are for the cosine, USS and HSS."""
    rows, planes, lanes = profile.shape
    for lane in range(lanes):
        for entry in range(offsets[lane], offsets[lane + 1]):
            page, weight = page_ids[entry], weights[entry]
            if page_rows[page] >= 0:
                profile[page_rows[page], 0, lane] = weight * cosine_scales[lane]
            if planes == 1:
                continue
            for level in range(page_depths[page] + 1):
                node = paths[page, level]
                for row in range(node_starts[node], node_starts[node + 1]):
                    deeper = page_depths[page] if page_depths[page] > row_depths[row] else row_depths[row]
                    # USS counts edges, so not the root; a page's last edge would take its own USS past 1.
                    if deeper <= 1 and level == deeper:
                        profile[row, 1, lane] += weight * tree_scales[0, lane]
                    elif 0 < level < deeper:
                        profile[row, 1, lane] += weight * tree_scales[0, lane] / (deeper - 1)
                    profile[row, 2, lane] += weight * tree_scales[1, lane] / (deeper + 1)
    for row in range(rows):
        if row_parents[row] >= 0:
            for plane in range(1, planes):
                own, inherited = profile[row, plane], profile[row_parents[row], plane]
                for lane in range(lanes):
                    own[lane] += inherited[lane]


@kernel
def _sweep(
    profile: Array,
    offsets: Array,
    entry_rows: Array,
    weights: Array,
    magnitudes: Array,
    totals: Array,
    keys: Array,
    lane_keys: Array,
    lane_totals: Array,
    is_jaccard: bool,
    start: int,
    stop: int,
    column: int,
    sums: Array,
    out: Array,
) -> None:
    lanes, width, zero, one = len(lane_keys), len(sums), np.float32(0), np.float32(1)
    cosine, uss, hss = sums[:lanes], sums[lanes : 2 * lanes], sums[2 * lanes :]
    for session in range(start, stop):
        for place in range(width):
            sums[place] = zero
        for entry in range(offsets[session], offsets[session + 1]):
            row, weight = entry_rows[entry], weights[entry]
            for place in range(width):
                sums[place] += weight * profile[row, place]
        total, key = totals[session], keys[session]
        cosine_scale, tree_scale = one / magnitudes[session], one / total
        if is_jaccard:
            for lane in range(lanes):
                cosine[lane] /= total + lane_totals[lane] - cosine[lane]
            cosine_scale = one
        for lane in range(lanes):
            cosine[lane] *= cosine_scale
        for lane in range(len(hss)):
            tree = (uss[lane] if uss[lane] > hss[lane] else hss[lane]) * tree_scale
            cosine[lane] = tree if tree > cosine[lane] else cosine[lane]
        target = out[session, column : column + lanes]
        for lane in range(lanes):
            gap = one - cosine[lane]
            target[lane] = zero if lane_keys[lane] == key else gap * gap
