"""The measures on weighted pages, without a page-by-page matrix.

USS and HSS both count two pages' shared ancestors and divide by a function of the deeper page's depth. So a session's
*profile*, its similarity to every page, comes from adding its weights at its pages' ancestors and summing down the
tree. Profiles are filled for `LANES` sessions at once, side by side, and the other sessions are swept against them.
A row that none of them adds to equals its parent, and shares its *slot*, which keeps the profiles small.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy import uint64

from trodden.arrays import Array
from trodden.kernels import kernel

if TYPE_CHECKING:
    from trodden.similarity.vectors import Vectors

LANES = 128
_TILE = 64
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
    profile = np.empty((len(layout.depths) + 1, planes, stop - start), np.float32)
    slots = np.zeros(len(layout.depths), np.uint32)
    _profile(
        others.offsets[start : stop + 1],
        others.page_ids,
        others.weights,
        np.ones(stop - start, np.float32) if is_jaccard else parts[0] / others.magnitudes[start:stop],
        parts[1:, None] / others.totals[start:stop],
        tree.paths,
        tree.page_depths,
        *layout[:4],
        slots,
        profile,
    )
    _sweep(
        profile.reshape(len(profile), -1),
        swept.offsets,
        layout.entry_rows,
        slots,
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
    slots: Array,
    profile: Array,
) -> None:
    """Fill `profile[slots[row], plane, lane]`. The planes are for the cosine, USS and HSS, and slot 0 is blank."""
    _, planes, lanes = profile.shape
    used = _deal_slots(page_ids[offsets[0] : offsets[lanes]], planes > 1, paths, node_starts, page_rows, slots)
    cells = profile.reshape(-1)
    for cell in range(used * planes * lanes):
        cells[cell] = 0
    for lane in range(lanes):
        for entry in range(offsets[lane], offsets[lane + 1]):
            page, weight = page_ids[entry], weights[entry]
            if page_rows[page] >= 0:
                profile[slots[page_rows[page]], 0, lane] = weight * cosine_scales[lane]
            if planes == 1:
                continue
            for level in range(page_depths[page] + 1):
                node = paths[page, level]
                for row in range(node_starts[node], node_starts[node + 1]):
                    deeper = page_depths[page] if page_depths[page] > row_depths[row] else row_depths[row]
                    # USS counts edges, so not the root; a page's last edge would take its own USS past 1.
                    if deeper <= 1 and level == deeper:
                        profile[slots[row], 1, lane] += weight * tree_scales[0, lane]
                    elif 0 < level < deeper:
                        profile[slots[row], 1, lane] += weight * tree_scales[0, lane] / (deeper - 1)
                    profile[slots[row], 2, lane] += weight * tree_scales[1, lane] / (deeper + 1)
    for row in range(len(slots) if planes > 1 else 0):
        above = slots[row_parents[row]] if row_parents[row] >= 0 else 0
        if not slots[row]:
            slots[row] = above
        elif above:
            own, inherited = uint64(slots[row] * planes * lanes), uint64(above * planes * lanes)
            for place in range(uint64(lanes), uint64(planes * lanes)):
                cells[own + place] += cells[inherited + place]


@kernel
def _deal_slots(pages: Array, has_tree: bool, paths: Array, node_starts: Array, page_rows: Array, slots: Array) -> int:
    """Give each row that these pages add to a slot of its own, and say how many slots that makes."""
    used = 1
    for page in pages:
        if page_rows[page] >= 0 and not slots[page_rows[page]]:
            slots[page_rows[page]], used = used, used + 1
        for level in range(paths.shape[1] if has_tree else 0):
            node = paths[page, level]
            if node < 0:
                break
            for row in range(node_starts[node], node_starts[node + 1]):
                if not slots[row]:
                    slots[row], used = used, used + 1
    return used


@kernel
def _sweep(
    profile: Array,
    offsets: Array,
    entry_rows: Array,
    slots: Array,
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
    lanes, width, zero, one = uint64(len(lane_keys)), uint64(len(sums)), np.float32(0), np.float32(1)
    uss, hss = (lanes, lanes + lanes) if width > lanes else (uint64(0), uint64(0))
    for session in range(start, stop):
        first, last = offsets[session], offsets[session + 1]
        row, weight = slots[entry_rows[first]], weights[first] if (last - first) % 2 else zero
        for place in range(width):
            sums[place] = weight * profile[row, place]
        for entry in range(first + (last - first) % 2, last, 2):  # two at a time halves the trips through `sums`
            row, next_row = slots[entry_rows[entry]], slots[entry_rows[entry + 1]]
            weight, next_weight = weights[entry], weights[entry + 1]
            for place in range(width):
                sums[place] += weight * profile[row, place] + next_weight * profile[next_row, place]
        total, key = totals[session], keys[session]
        cosine_scale, tree_scale = one / magnitudes[session], one / total if width > lanes else zero
        if is_jaccard:
            for lane in range(lanes):
                sums[lane] /= total + lane_totals[lane] - sums[lane]
            cosine_scale = one
        target, left = uint64(session), uint64(column)
        for lane in range(lanes):
            cosine = sums[lane] * cosine_scale
            tree = (sums[uss + lane] if sums[uss + lane] > sums[hss + lane] else sums[hss + lane]) * tree_scale
            gap = one - (tree if tree > cosine else cosine)
            out[target, left + lane] = zero if lane_keys[lane] == key else gap * gap


@kernel
def mirror(square: Array, start: int, stop: int) -> None:
    """Copy some columns of the lower triangle to their rows, in tiles that stay in the cache."""
    for column in range(start, stop):
        square[column, column] = 0
        for row in range(column + 1, stop):
            square[column, row] = square[row, column]
    for top in range(stop, len(square), _TILE):
        for column in range(uint64(start), uint64(stop)):
            for row in range(uint64(top), uint64(min(top + _TILE, len(square)))):
                square[column, row] = square[row, column]
