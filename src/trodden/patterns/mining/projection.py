"""The kernel for all patterns: prefix projection (Pei and others, 2001), reduced as in LCM (Uno and others, 2004).

A *row* is a run of items in `cells` that ends with 0, and stands for as many sessions as its weight says. A pattern's
*places* are the cells that follow it, each with its row. Growing a pattern copies what follows it into new rows,
without the items that have become rare, and merges rows that come out equal. All of it lives on stacks.

Indices are unsigned in the hot loops, which spares Numba's test for negative ones.
"""

from numpy import uint32

from trodden.arrays import Array
from trodden.kernels import kernel

OUT_OF_ROOM, OVER_BUDGET = -1, -2
PATTERNS, PAGES, STEPS = range(3)
"""A budget: patterns found, the sum of their lengths, and cells read."""
ITEM, LENGTH, WEIGHT, FIRST_PLACE, LAST_PLACE, FREE_CELL, FREE_PLACE, FREE_ROW = range(8)
"""The columns of the stack of patterns that are still to be grown."""
SUM, SEEN_IN, SIZE, NEXT_PLACE, TOUCHED = range(5)
"""The rows of the tallies by item: its weight, its last row plus one, its places, and where its next place goes.
The last row lists the items that have tallies."""
_KEPT = 1
"""As a next place: the item stays in the rows, but is not added to the pattern here."""


@kernel
def grow(  # noqa: C901
    pending: int,
    stack: Array,
    needed: Array,
    contiguous: bool,
    parts: int,
    part: int,
    cells: Array,
    places: Array,
    rows: Array,
    twins: Array,
    tallies: Array,
    budget: Array,
    found: Array,
) -> int:
    """Find every pattern that begins with one of the first `pending` on the stack, and give their number.

    A pattern of length n needs a weight of `needed[n - 1]`, and `needed` ends with a weight that none has. `found` gets
    each one's last item, length and weight, depth first. `rows` holds each row's weight and first cell, `twins` is a
    hash table of rows, and `tallies` starts at zero. `budget` is counted down. The pairs of first items are dealt into
    `parts`, and only one `part` is searched.
    """
    count = 0
    while pending:
        pending -= 1
        length, first, last = stack[pending, LENGTH], stack[pending, FIRST_PLACE], stack[pending, LAST_PLACE]
        free_cell, free_place, free_row = (
            stack[pending, FREE_CELL],
            stack[pending, FREE_PLACE],
            stack[pending, FREE_ROW],
        )
        if count == found.shape[1]:
            return OUT_OF_ROOM
        own_item, own_weight = stack[pending, ITEM], stack[pending, WEIGHT]
        found[0, count], found[1, count], found[2, count] = own_item, length, own_weight
        count += 1

        # Weigh the items that follow.
        touched = read = 0
        for place in range(first, last):
            cell, row = places[uint32(place), 0], places[uint32(place), 1]
            weight = rows[row, 0]
            while cells[cell]:
                item = cells[cell]
                size = tallies[SIZE, item]
                tallies[SUM, item] += weight * (tallies[SEEN_IN, item] != row + 1)
                tallies[SEEN_IN, item], tallies[SIZE, item], tallies[TOUCHED, uint32(touched)] = row + 1, size + 1, item
                touched += size == 0
                cell = uint32(cell + 1)
                read += 1
                if contiguous:
                    break
        read += last - first

        budget[PATTERNS] -= 1
        budget[PAGES] -= length
        dealt = parts if length == 1 else 1
        budget[STEPS] -= read // dealt
        if budget[PATTERNS] < 0 or budget[PAGES] < 0 or budget[STEPS] < 0:
            return OVER_BUDGET
        if max(free_cell, free_place, free_row) + read >= len(cells) or pending + touched > len(stack):
            return OUT_OF_ROOM

        # Push the frequent ones, and set places aside for those that can grow further.
        children, first_place = pending, free_place
        for index in range(touched):
            item = uint32(tallies[TOUCHED, index])
            weight, size = tallies[SUM, item], tallies[SIZE, item]
            tallies[SUM, item] = tallies[SEEN_IN, item] = tallies[SIZE, item] = 0
            elsewhere = dealt > 1 and (own_item + item) % dealt != part
            if weight >= needed[length] and elsewhere:
                tallies[NEXT_PLACE, item] = _KEPT
            elif weight >= needed[length]:
                stack[pending, ITEM], stack[pending, LENGTH], stack[pending, WEIGHT] = item, length + 1, weight
                stack[pending, FIRST_PLACE] = free_place
                pending += 1
                if weight >= needed[length + 1]:
                    tallies[NEXT_PLACE, item] = free_place
                    free_place += size

        # Hand them their places, in new rows unless the patterns are contiguous.
        first_row = free_row
        for place in range(first, last if free_place > first_place else first):
            start, row = places[uint32(place), 0], places[uint32(place), 1]
            stop = uint32(start + 1)
            if not contiguous:
                cell, start, stop, digest = start, uint32(free_cell), uint32(free_cell), 0
                while cells[cell]:
                    item = cells[stop] = cells[cell]
                    kept = tallies[NEXT_PLACE, item] != 0
                    digest = (digest + item) * 0x2545F4914F6CDD1D if kept else digest
                    cell, stop = uint32(cell + 1), uint32(stop + kept)
                if stop == start:
                    continue
                cells[stop] = 0
                slot = uint32((digest >> 40) & (len(twins) - 1))
                twin = twins[slot]
                if first_row <= twin < free_row:
                    cell, other = start, uint32(rows[twin, 1])
                    while cell <= stop and cells[cell] == cells[other]:
                        cell, other = uint32(cell + 1), uint32(other + 1)
                    if cell > stop:
                        rows[twin, 0] += rows[row, 0]
                        continue
                twins[slot] = free_row
                rows[free_row, 0], rows[free_row, 1] = rows[row, 0], start
                row, free_cell, free_row = uint32(free_row), stop + 1, free_row + 1
            for cell in range(start, stop):
                item = cells[cell]
                target = uint32(tallies[NEXT_PLACE, item])
                if target > _KEPT and (contiguous or tallies[SEEN_IN, item] != row + 1):
                    places[target, 0], places[target, 1] = cell + 1, row
                    tallies[SEEN_IN, item], tallies[NEXT_PLACE, item] = row + 1, target + 1

        for child in range(children, pending):
            item = uint32(stack[child, ITEM])
            stack[child, LAST_PLACE] = max(stack[child, FIRST_PLACE], tallies[NEXT_PLACE, item])
            stack[child, FREE_CELL], stack[child, FREE_PLACE], stack[child, FREE_ROW] = free_cell, free_place, free_row
            tallies[SEEN_IN, item] = tallies[NEXT_PLACE, item] = 0
        for index in range(touched * (dealt > 1)):
            tallies[NEXT_PLACE, tallies[TOUCHED, index]] = 0
    return count
