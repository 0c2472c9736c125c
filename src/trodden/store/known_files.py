"""Knowing a file that a store has read before, without reading it again."""

import hashlib
import os
import stat
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from trodden.errors import import_extra
from trodden.logs.files import is_url
from trodden.store.log_sets import Log
from trodden.store.parts import Part

_END_BYTES = 1 << 16


class KnownFile(NamedTuple):
    name: str
    """A pseudonym of its path, by which its record is replaced when it grows."""
    lines: int
    start: int
    end: int

    def fed(self, parts: Sequence[Part]) -> bool:
        return any(part.overlaps(self.start, self.end) for part in parts)


class KnownFiles:
    """The files that were read with some options. Under other options a file may have more to give."""

    def __init__(self, records: dict[str, KnownFile], key: bytes, options: object) -> None:
        self.records, self.key = records, hashlib.blake2b(repr(options).encode(), key=key, digest_size=32).digest()
        self.stamps: dict[str, str | None] = {}

    def sift(self, files: Sequence[str], stale: Sequence[Part]) -> tuple[list[str], int]:
        """The files that need reading, and the lines of the others. Those that fed `stale` parts do need it."""
        self.stamps = {path: stamp_of(path, self.key) for path in files}
        unknown, lines = [], 0
        for path, stamp in self.stamps.items():
            if (known := self.records.get(stamp or "")) and not known.fed(stale):
                lines += known.lines
            else:
                unknown.append(path)
        return unknown, lines

    def with_read(self, logs: Mapping[str, list[Log]], records: dict[str, KnownFile]) -> dict[str, KnownFile]:
        """The `records` and those of the files just read, less those of what these paths held before."""
        present = {}
        for path, stamp in self.stamps.items():
            name = keyed(os.fsencode(os.path.abspath(path)), self.key)[:12]  # noqa: PTH100
            if stamp and (read := logs.get(path)):
                if stamp == stamp_of(path, self.key):  # else it was rotated or written to while being read
                    times = [time for log in read for time in (log.start, log.end) if time is not None] or [0]
                    present[stamp] = KnownFile(name, sum(log.lines for log in read), min(times), max(times))
            elif stamp in records:
                present[stamp] = KnownFile(name, *records[stamp][1:])
        names = {file.name for file in present.values()}
        return {stamp: file for stamp, file in records.items() if file.name not in names} | present


def stamp_of(path: str, key: bytes) -> str | None:
    """What changes when a file does, and survives its renaming. None for a pipe, or a file that cannot be opened.

    A small file is known by all of its bytes; a larger one by both ends, its size and its time of change.
    """
    try:
        if is_url(path):
            system, name = import_extra("fsspec", "cluster").core.url_to_fs(path)
            return keyed(system.ukey(name).encode(), key)
        if path == "-" or not stat.S_ISREG((status := os.stat(path)).st_mode):  # noqa: PTH116 (for 50,000 files)
            return None
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            content = file.read(2 * _END_BYTES)
            if status.st_size > len(content):
                file.seek(-_END_BYTES, os.SEEK_END)
                content += file.read(_END_BYTES) + f"{status.st_size} {status.st_mtime_ns}".encode()
    except OSError:
        return None
    return keyed(content, key)


def keyed(content: bytes, key: bytes) -> str:
    return hashlib.blake2b(content, key=key, digest_size=10).hexdigest()
