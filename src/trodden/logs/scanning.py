"""The loop over a log's bytes, which finds its lines, their fields, and the values that each field has."""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from trodden.kernels import inlined, kernel

Bytes = NDArray[np.uint8]
Places = NDArray[np.int32]
LITERAL, UP_TO_TEXT, UP_TO_BYTE, UP_TO_BLANK, UP_TO_END, SPACES, FIXED = range(7)
"""How far a step reaches. `UP_TO_TEXT` stops at the whole of the next literal, and `UP_TO_BYTE` at its first byte."""
_NEWLINE, _RETURN, _SPACE, _TAB = b"\n\r \t"
_SCATTER = np.uint64(0x9E3779B97F4A7C15)
_WORD, _CACHE_BITS, _USUAL_LINES = 8, 13, 120_000
_HELD = np.dtype([("key", "u8"), ("begin", "i4"), ("size", "i4"), ("code", "u4")], align=True)

_memchr: Any = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))
_memcpy: Any = types.ExternalFunction("memcpy", types.intp(types.intp, types.intp, types.intp))


def _loader(kind: Any) -> Any:
    """For kernels, the number of a type at any address."""

    def load(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.load(builder.inttoptr(given[0], context.get_value_type(kind).as_pointer()), align=1)

    return intrinsic(lambda _, address: (kind(types.intp), load))


_byte, _word = _loader(types.uint8), _loader(types.uint64)


class Step(NamedTuple):
    reach: int
    start: int = 0
    """Where the literal that it is, or that it runs up to, begins among the literals."""
    size: int = 0
    """That literal's length, or the fixed width."""
    field: int = -1
    """The number under which its values are kept, if they are."""


class Scan(NamedTuple):
    """What `scanned` finds."""

    bounds: Places
    """Where each line begins, and then where the next would."""
    fits: NDArray[np.bool_]
    codes: NDArray[np.uint32]
    """For each field and line, the place of its value among the field's."""
    texts: Bytes
    """The values of all fields, one to a line."""
    owners: NDArray[np.uint16]
    """The field of each of `texts`."""


def scanned(data: Bytes, steps: Places, literals: Bytes, fields: int, escape: int) -> Scan:
    """A value is listed again only when a cache has lost it, so lines that are made to collide cost no more time.

    A line with the byte `escape` in a value does not fit.
    """
    lines = _USUAL_LINES
    while True:
        room = Scan(
            np.empty(lines + 1, np.int32),
            np.empty(lines, bool),
            np.empty((fields, lines), np.uint32),
            np.empty(len(data) + 2 * fields * lines, np.uint8),
            np.empty(fields * lines, np.uint16),
        )
        cache = np.full((fields, _HELD.itemsize << _CACHE_BITS), -1, np.int8).view(_HELD)
        counts = np.zeros(fields, np.int32)
        lines, size = _scan(data, steps, literals, escape, cache, counts, *room)
        if room.bounds[lines] >= len(data):
            bounds, fits, codes, texts, owners = room
            return Scan(bounds[: lines + 1], fits[:lines], codes[:, :lines], texts[:size], owners[: counts.sum()])
        lines = int(np.count_nonzero(data == _NEWLINE)) + 1


@kernel
def _scan(
    data: Bytes,
    steps: Places,
    literals: Bytes,
    escape: int,
    cache: NDArray[Any],
    counts: Places,
    bounds: Places,
    fits: NDArray[np.bool_],
    codes: NDArray[np.uint32],
    texts: Bytes,
    owners: NDArray[np.uint16],
) -> tuple[int, int]:
    """Give the lines taken and the bytes of `texts`."""
    source: Any = np.intp(data.ctypes.data)
    wanted, target = np.intp(literals.ctypes.data), np.intp(texts.ctypes.data)
    at = line = written = values = bounds[0] = 0
    while at < len(data) and line < len(fits):
        found = _memchr(source + at, _NEWLINE, len(data) - at)
        end = found - source if found else len(data)
        bounds[line + 1] = end + 1
        end -= end > at and data[end - 1] == _RETURN
        for step in range(len(steps)):
            begin, field = at, steps[step, 3]
            stop, at = _take(source, at, end, steps[step, 0], wanted + steps[step, 1], steps[step, 2])
            if at > end:
                break
            if field < 0:
                continue
            size, key = stop - begin, _key(source + begin, stop - begin, len(data) - begin)
            slot = (key ^ key >> np.uint64(32)) * _SCATTER >> np.uint64(64 - _CACHE_BITS)
            held = cache[np.uint64(field), slot]
            if held.key != key or held.size != size or _differ(source + begin, target + held.begin, size):
                if _memchr(source + begin, escape, size):
                    at = end + 1
                    break
                held.key, held.begin, held.size, held.code = key, written, size, counts[field]
                _memcpy(target + written, source + begin, size)
                texts[written + size], texts[written + size + 1], owners[values] = _RETURN, _NEWLINE, field
                written, values = written + size + 2, values + 1
                counts[field] += 1
            codes[field, line] = held.code
        fits[line] = at == end
        if at != end:
            for field in range(len(codes)):
                codes[field, line] = 0
        line += 1
        at = bounds[line]
    return line, written


@inlined
def _take(source: int, at: int, end: int, reach: int, literal: int, size: int) -> tuple[int, int]:
    """Where a step's value stops, and where the next step begins: past `end` if the line does not fit."""
    stop = at
    if reach > UP_TO_BYTE:
        while reach == UP_TO_BLANK and stop < end and _byte(source + stop) not in (_SPACE, _TAB):
            stop += 1
        while reach == SPACES and stop < end and _byte(source + stop) == _SPACE:
            stop += 1
        stop = end if reach == UP_TO_END else stop + size
        return stop, stop
    while True:
        if reach != LITERAL:
            found = _memchr(source + stop, _byte(literal), end - stop)
            stop = found - source if found else end
        same = 0
        while same < size and stop + same < end and _byte(source + stop + same) == _byte(literal + same):
            same += 1
        if same == size or reach != UP_TO_TEXT or stop >= end:
            return stop, stop + size if same == size else end + 1
        stop += 1


@inlined
def _key(address: int, size: int, room: int) -> np.uint64:
    """A hash of some bytes. Fewer than a word's are their own. `room` bytes may be read."""
    key = np.uint64(0)
    if size < _WORD <= room:
        return _word(address) & (np.uint64(1) << np.uint64(8 * size)) - np.uint64(1)
    if size < _WORD:
        for place in range(size):
            key |= np.uint64(_byte(address + place)) << np.uint64(8 * place)
        return key
    for place in range(0, size - _WORD, _WORD):
        key = (key << np.uint64(5) | key >> np.uint64(59)) + _word(address + place)
    return key * _SCATTER + _word(address + size - _WORD)


@inlined
def _differ(first: int, second: int, size: int) -> bool:
    """For bytes with the same key. Calling memcmp would take longer than most values do."""
    if size < _WORD:
        return False
    bits = _word(first + size - _WORD) ^ _word(second + size - _WORD)
    for place in range(0, size - _WORD, _WORD):
        bits |= _word(first + place) ^ _word(second + place)
    return bits != 0
