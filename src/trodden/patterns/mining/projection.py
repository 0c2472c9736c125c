"""The one kernel: prefix projection (Pei and others, 2001), with the database reduction of LCM (Uno and others, 2004).

A *row* is a run of items in `cells` that ends with -1, and stands for as many sessions as its weight says. A pattern's
*places* are the cells that follow it, each with its row. Growing a pattern copies what follows it into new rows,
without the items that have become rare, and merges rows that come out equal. All of it lives on stacks.
"""

from trodden.kernels import kernel
from trodden.patterns.mining.tree import Array

OUT_OF_ROOM, OVER_BUDGET = -1, -2
PATTERNS, PAGES, STEPS = range(3)
"""The columns of a budget: patterns found, the sum of their lengths, and cells read."""
ITEM, LENGTH, WEIGHT, FIRST_PLACE, LAST_PLACE, FREE_CELL, FREE_PLACE, FREE_ROW = range(8)
"""The columns of the stack of patterns that are still to be grown."""


@kernel
def grow(  # noqa: C901
    pending: int,
    stack: Array,
    needed: Array,
    contiguous: bool,
    cells: Array,
    places: Array,
    rows: Array,
    twins: Array,
    items: Array,
    budget: Array,
    found: Array,
) -> int:
    """Find every pattern that begins with one of the first `pending` on the stack, and give their number.

    A pattern of length n needs a weight of `needed[n - 1]`, and `needed` ends with a weight that none has. `found` gets
    each one's last item, length and weight, depth first. `rows` holds each row's weight and first cell, `twins` is a
    hash table of rows, and `items` is zeroed room for four numbers an item. `budget` is counted down.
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
        if count == len(found):
            return OUT_OF_ROOM
        found[count, 0], found[count, 1], found[count, 2] = stack[pending, ITEM], length, stack[pending, WEIGHT]
        count += 1

        # Weigh the items that follow. An item's columns are its weight, its last row and its number of places.
        touched = read = 0
        for place in range(first, last):
            cell, row = places[place, 0], places[place, 1]
            weight = rows[row, 0]
            while cells[cell] >= 0:
                item = cells[cell]
                items[touched, 3] = item
                touched += items[item, 2] == 0
                items[item, 0] += weight * (items[item, 1] != row + 1)
                items[item, 1] = row + 1
                items[item, 2] += 1
                cell += 1
                if contiguous:
                    break
            read += cell + 1 - places[place, 0]

        budget[PATTERNS] -= 1
        budget[PAGES] -= length
        budget[STEPS] -= read
        if budget[PATTERNS] < 0 or budget[PAGES] < 0 or budget[STEPS] < 0:
            return OVER_BUDGET
        if max(free_cell, free_place, free_row) + read >= len(cells) or pending + touched > len(stack):
            return OUT_OF_ROOM

        # Push the frequent ones. If one can grow further, its item's third column becomes its stack entry plus one.
        children, first_place = pending, free_place
        for index in range(touched):
            item = items[index, 3]
            weight, size = items[item, 0], items[item, 2]
            items[item, 0] = items[item, 1] = items[item, 2] = 0
            if weight >= needed[length]:
                stack[pending, ITEM], stack[pending, LENGTH], stack[pending, WEIGHT] = item, length + 1, weight
                stack[pending, FIRST_PLACE] = stack[pending, LAST_PLACE] = free_place
                pending += 1
                if weight >= needed[length + 1]:
                    free_place += size
                    items[item, 2] = pending

        # Hand those their places.
        first_row = free_row
        for place in range(first, last if free_place > first_place else first):
            cell, row = places[place, 0], places[place, 1]
            stop = cell + (cells[cell] >= 0)
            if not contiguous:
                stop, digest = free_cell, 0
                while cells[cell] >= 0:
                    cells[stop] = cells[cell]
                    stop += items[cells[cell], 2] != 0
                    cell += 1
                if stop == free_cell:
                    continue
                cells[stop] = -1
                for cell in range(free_cell, stop):
                    digest = (digest + cells[cell] + 1) * 0x2545F4914F6CDD1D
                slot = (digest >> 40) & (len(twins) - 1)
                twin = twins[slot]
                if first_row <= twin < free_row:
                    cell, shift = free_cell, rows[twin, 1] - free_cell
                    while cell <= stop and cells[cell] == cells[cell + shift]:
                        cell += 1
                    if cell > stop:
                        rows[twin, 0] += rows[row, 0]
                        continue
                twins[slot] = free_row
                rows[free_row, 0], rows[free_row, 1] = rows[row, 0], free_cell
                cell, row = free_cell, free_row
                free_cell, free_row = stop + 1, free_row + 1
            for here in range(cell, stop):
                item = cells[here]
                if items[item, 2] and (contiguous or items[item, 1] != row + 1):
                    items[item, 1] = row + 1
                    child = items[item, 2] - 1
                    places[stack[child, LAST_PLACE], 0], places[stack[child, LAST_PLACE], 1] = here + 1, row
                    stack[child, LAST_PLACE] += 1

        for child in range(children, pending):
            items[stack[child, ITEM], 1] = items[stack[child, ITEM], 2] = 0
            stack[child, FREE_CELL], stack[child, FREE_PLACE], stack[child, FREE_ROW] = free_cell, free_place, free_row
    return count
