"""The kernel for closed and maximal itemsets, which steps from one closed set to the next (Uno and others, 2004).

An item that all of a set's rows hold is *perfect*, and joins the set at once. An item that an earlier branch has tried
is *passed*: where one is perfect, that branch has found all that lies here. A closed set is maximal if no other item,
passed or not, is frequent in its rows.

Sparse rows are read item by item. Where it is cheaper, a branch goes on with a bit for each row of each frequent item.
"""

from typing import Any, NamedTuple

import numba
from numba.extending import intrinsic
from numpy import int64, uint32, uint64

from trodden.arrays import Array
from trodden.kernels import kernel
from trodden.patterns.mining.projection import OUT_OF_ROOM, OVER_BUDGET, PAGES, PATTERNS, STEPS

ITEM, SMALLER, FIRST_PLACE, LAST_PLACE, FREE_PLACE = range(5)
"""The columns of the stack of sets to grow. `SMALLER` counts the parent's items that are below the new one."""
FIRST, NEXT, LAST, LENGTH = range(4)
"""The columns of a frame: its part of `lists`, in which the items before `NEXT` are passed, and its set's length."""
SETS, ITEMS = range(2)
_STEPS_A_TEST, _WORDS_A_STEP = 4, 4
_STEPS_A_CELL = 3


class Space(NamedTuple):
    """What a search works in. A *place* is the first cell of a row. `counts` and `slots` start at zero."""

    stack: Array
    places: Array
    counts: Array
    slots: Array
    touched: Array
    path: Array
    bits: Array
    lists: Array
    frames: Array


class Harvest(NamedTuple):
    """The sets found: their `items` end to end, each one's length and count in `sets`, and how much of both is used."""

    items: Array
    sets: Array
    used: Array


class Wanted(NamedTuple):
    """The pairs of first items are dealt into `parts`, and only one `part` is searched."""

    least: int
    longest: int
    is_maximal: bool
    parts: int
    part: int


@kernel
def close(pending: int, cells: Array, wanted: Wanted, space: Space, budget: Array, harvest: Harvest) -> int:  # noqa: C901
    """Find the sets whose lowest item is one of the first `pending` on the stack, and give their number.

    `budget` is counted down.
    """
    stack, places, counts, slots, touched, path, bits, lists, _ = space
    first_items = pending
    while pending:
        pending -= 1
        own, first, last = stack[pending, ITEM], stack[pending, FIRST_PLACE], stack[pending, LAST_PLACE]
        parts, first_items = wanted.parts if pending < first_items else 1, min(pending, first_items)
        rows, met, read = last - first, 0, 0
        for place in range(first, last):
            cell = start = places[uint32(place)]
            while cells[cell]:
                item = cells[cell]
                count = counts[item]
                counts[item], touched[uint32(met)] = count + 1, item
                met += count == 0
                cell = uint32(cell + 1)
            read += int64(cell - start) + 1  # type: ignore[assignment]

        length = smaller = frequent = ahead = rows_ahead = 0
        for index in range(met):
            item = touched[index]
            count, counts[item] = counts[item], 0
            if count == rows:
                path[length] = item
                length += 1
                smaller += item < own
            elif count >= wanted.least:
                lists[frequent, 0], lists[frequent, 1] = item, count
                frequent += 1
                ahead += item > own
                rows_ahead += count * (item > own)
        budget[STEPS] -= read // parts
        if smaller > stack[pending, SMALLER] or length > wanted.longest:
            continue
        is_kept = not (wanted.is_maximal and frequent) and (parts == 1 or wanted.part == 0)
        trouble = _record(path, length, rows, is_kept, budget, harvest)
        if trouble:
            return trouble
        if not ahead or length == wanted.longest:
            continue

        words = (rows + 63) // 64
        fits = (frequent + ahead + 2) * words <= len(bits) and frequent * (ahead + 2) <= len(lists)
        if fits and ahead * frequent * _test_steps(words) <= _STEPS_A_CELL * rows_ahead * read // rows:
            _lay_out_bits(cells, places[first:last], own, frequent, space)
            frame = frequent, ahead, length, words
            trouble = _close_by_bits(own, frame, parts, wanted, space, budget, harvest)
            if trouble:
                return trouble
            continue

        free = stack[pending, FREE_PLACE]
        if free + rows_ahead > len(places) or pending + ahead > len(stack):
            return OUT_OF_ROOM
        children = pending
        for index in range(frequent):
            item = lists[index, 0]
            if item > own and (own + item) % parts == wanted.part % parts:
                smaller = 0
                for position in range(length):
                    smaller += path[position] < item
                stack[pending, ITEM], stack[pending, SMALLER], stack[pending, FIRST_PLACE] = item, smaller, free
                slots[item], free = free, free + lists[index, 1]
                stack[pending, LAST_PLACE] = free
                pending += 1
        for place in range(first, last):
            cell = start = places[uint32(place)]
            while cells[cell]:
                item = cells[cell]
                slot = slots[item]
                places[slot], slots[item] = start, slot + (slot != 0)  # place 0 takes what no child wants
                cell = uint32(cell + 1)
        for child in range(children, pending):
            stack[child, FREE_PLACE], slots[stack[child, ITEM]] = free, 0
    return OVER_BUDGET if budget[STEPS] < 0 else int(harvest.used[SETS])


@kernel
def _lay_out_bits(cells: Array, places: Array, own: int, frequent: int, space: Space) -> None:
    """List the passed items and then the others, rarest first, and number them from 1 with a run of words for each.

    Run 0 takes the items that are not frequent, and the run after the last is that of all rows.
    """
    lists, slots, bits, touched = space.lists, space.slots, space.bits, space.touched
    words, passed = (len(places) + 63) // 64, 0
    for index in range(frequent):
        item, count, position = lists[index, 0], lists[index, 1], index
        while position > passed and (item < own or lists[position - 1, 1] > count):
            lists[position, 0], lists[position, 1] = lists[position - 1, 0], lists[position - 1, 1]
            position -= 1
        lists[position, 0], lists[position, 1] = item, count
        passed += item < own
    for index in range(frequent):
        touched[index + 1], slots[lists[index, 0]], lists[index, 0] = lists[index, 0], (index + 1) * words, index + 1
    for word in range((frequent + 1) * words):
        bits[word] = 0
    for word in range((frequent + 1) * words, (frequent + 2) * words):
        bits[word] = ~uint64(0)
    for row in range(len(places)):
        cell, own_word, bit = places[row], uint32(row >> 6), uint64(1) << uint64(row & 63)
        while cells[cell]:
            bits[slots[cells[cell]] + own_word] |= bit
            cell = uint32(cell + 1)
    for index in range(frequent):
        slots[touched[index + 1]] = 0


@kernel
def _close_by_bits(
    own: int,
    frame: tuple[int, int, int, int],
    parts: int,
    wanted: Wanted,
    space: Space,
    budget: Array,
    harvest: Harvest,
) -> int:
    """Search below the set in `path`. Each depth has a frame, a list of its frequent items, and its rows' bits."""
    lists, frames, bits, item_of, path = space.lists, space.frames, space.bits, space.touched, space.path
    frequent, ahead, length, words = frame
    frames[0, FIRST], frames[0, NEXT], frames[0, LAST], frames[0, LENGTH] = 0, frequent - ahead, frequent, length
    depth, size = 0, uint64(words)
    while depth >= 0:
        first, chosen, last = frames[depth, FIRST], frames[depth, NEXT], frames[depth, LAST]
        if chosen == last:
            depth -= 1
            continue
        frames[depth, NEXT] += 1
        number, rows, length = lists[chosen, 0], lists[chosen, 1], frames[depth, LENGTH] + 1
        path[length - 1] = item_of[number]
        if not depth and (own + item_of[number]) % parts != wanted.part % parts:
            continue
        above, run = uint64((frequent + 1 + depth) * words), uint64(number * words)
        held = above + size
        for word in range(size):
            bits[held + word] = bits[above + word] & bits[run + word]

        # A set with nothing ahead needs only the passed items that could be perfect, or one that is frequent.
        is_leaf, free, passed, is_new, tests = chosen + 1 == last, last, last, True, 1
        for other in range(first, last):
            if other == chosen:
                passed = free
                continue
            if is_leaf and lists[other, 1] < rows and (free > last or not wanted.is_maximal):
                continue
            run, count = uint64(lists[other, 0] * words), 0
            for word in range(size):
                count += _ones(bits[held + word] & bits[run + word])  # type: ignore[call-arg]
            tests += 1
            if count < rows:
                lists[free, 0], lists[free, 1] = lists[other, 0], count
                free += count >= wanted.least
            elif other < chosen:
                is_new = False
                break
            else:
                path[length] = item_of[lists[other, 0]]
                length += 1
        budget[STEPS] -= tests * _test_steps(words)
        if not is_new or length > wanted.longest:
            continue
        is_kept = not wanted.is_maximal or free == last
        trouble = _record(path, length, rows, is_kept, budget, harvest)
        if trouble:
            return trouble
        if passed < free and length < wanted.longest:
            depth += 1
            frames[depth, FIRST], frames[depth, NEXT] = last, passed
            frames[depth, LAST], frames[depth, LENGTH] = free, length
    return 0


@kernel
def _record(path: Array, length: int, count: int, is_kept: bool, budget: Array, harvest: Harvest) -> int:
    """Pay for a closed set, and keep it in order if it `is_kept`. Give 0, or why the search must stop."""
    budget[PATTERNS] -= 1
    budget[PAGES] -= length
    if budget[PATTERNS] < 0 or budget[PAGES] < 0 or budget[STEPS] < 0:
        return OVER_BUDGET
    if not is_kept:
        return 0
    items, sets, used = harvest
    number, start = used[SETS], used[ITEMS]
    if number == len(sets) or start + length > len(items):
        return OUT_OF_ROOM
    for index in range(length):
        position = start + index
        while position > start and items[position - 1] > path[index]:
            items[position] = items[position - 1]
            position -= 1
        items[position] = path[index]
    sets[number, 0], sets[number, 1], used[SETS], used[ITEMS] = length, count, number + 1, start + length
    return 0


@kernel
def _test_steps(words: int) -> int:
    """What counting the rows that an item shares with a set costs, in cells read."""
    return _STEPS_A_TEST + words // _WORDS_A_STEP


@intrinsic
def _ones(_: Any, word: Any) -> Any:
    """The number of bits that are set, in one instruction."""
    return numba.int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])
