"""Many small access logs, joined so that they are parsed as one. A file alone costs as much as 5,000 of its lines."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from trodden import logs

SMALL_BYTES = 1 << 19
JOINED_BYTES = 3 << 20
FEWEST_FILES = 8
_W3C_FIELDS = re.compile(rb"^#Fields:.*", re.MULTILINE)
_FIRST_KEY = re.compile(rb'\{\s*"[^"]*"')


class SmallFile(NamedTuple):
    number: int
    path: str
    content: bytes


def small_content(path: str) -> bytes | None:
    """All of a small file, decompressed."""
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):  # noqa: PTH110, PTH113 (a pipe is read once)
        return None
    with logs.open_log(path) as opened:
        content = opened.content.read(JOINED_BYTES) if (opened.size or 0) <= SMALL_BYTES else None
    return content if content is not None and len(content) < JOINED_BYTES else None


def is_joinable(content: bytes) -> bool:
    """Whether these lines are plain and whole, and so mean the same after another file's."""
    return content.endswith(b"\n") and content[:1].isascii() and b"\0" not in content


def shape_of(content: bytes) -> bytes:
    """What the files of one format have in common, and those of two formats hardly ever."""
    if content.startswith(b"#") and (fields := _W3C_FIELDS.search(content)):
        return fields[0]
    if key := _FIRST_KEY.match(content):
        return key[0]
    line = content[: content.index(b"\n")]
    return b"%d %d %d" % (line.partition(b'"')[0].count(b" "), line.count(b'"'), line.count(b"\t"))


def alike(files: Iterable[SmallFile]) -> Iterator[list[SmallFile]]:
    """Files of one shape, as many as are parsed at once."""
    waiting, sizes = defaultdict[bytes, list[SmallFile]](list), defaultdict[bytes, int](int)
    for file in files:
        waiting[shape := shape_of(file.content)].append(file)
        sizes[shape] += len(file.content)
        while sum(sizes.values()) >= JOINED_BYTES:
            del sizes[fullest := max(sizes, key=sizes.__getitem__)]
            yield waiting.pop(fullest)
    yield from waiting.values()
