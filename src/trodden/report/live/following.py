"""Keeping up with logs that grow and are rotated, and with a store that is added to."""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from trodden import logs
from trodden.errors import TroddenError
from trodden.ingest.files.session_files import open_sessions
from trodden.ingest.history.adding import add
from trodden.ingest.reading import read
from trodden.options import ADD_OPTIONS
from trodden.output import STORE_MANIFEST
from trodden.sessions import Sessions
from trodden.store.manifest import is_store

_POLL_SECONDS, _LONGEST_REST = 1.0, 2.0
_KEEP_SECONDS, _SHARE_FOR_KEEPING = 10, 0.03
_ROTATION = r"(?:[.-]\d[\d_T.:-]*)?"
_COMPRESSION = r"(?:\.(?:gz|bz2|xz|zst))?"


class Mark(NamedTuple):
    """A file's content at one moment. Renaming the file does not change it."""

    modified: int
    size: int
    inode: int


class Follower:
    """Reads the inputs, and reads them again when they change.

    Server logs are also added to a private store in `folder`, which takes each line once and keeps it when rotation
    moves, compresses or deletes its file. The last lines before a rotation are found under the log's new name.
    """

    def __init__(self, inputs: Sequence[str], options: Mapping[str, Any], keep: Sequence[str], folder: Path) -> None:
        """`keep` has query parameters to keep, if the inputs still have any."""
        self._inputs, self._options, self._store = inputs, dict(options), folder / "store"
        self._is_local = all(each != "-" and "://" not in each for each in inputs)
        self._files = set(self._given()) if self._is_local else set()
        # Copies that were rotated before the start, and not given, stay out even when they are renamed or compressed.
        self._floor = max((mark.modified for mark in _marks(_rotated(self._files) - self._files).values()), default=0)
        self._read, self._kept = self._watched(), dict[str, Mark]()
        self._has_rotated, self._keep_by = False, 0.0
        is_ours = any(Path(each).name == STORE_MANIFEST or open_sessions(each) for each in sorted(self._files)[:1])
        if keep and not is_ours:
            self._options["keep_param"] = [*options.get("keep_param", ()), *keep]
        self.first: Sessions | None = read(*inputs, **self._options)
        self._keeps_lines = not is_ours and set(self.first.account.origins) <= {"server", "proxy"}

    def follow(self, stop: Event, arrived: Callable[[Sessions], None], failed: Callable[[str], None]) -> None:
        self.first, rest = None, 0.0
        while self._is_local and not stop.wait(rest):
            began = time.monotonic()
            try:
                self._catch_up(arrived)
            except (TroddenError, OSError) as error:  # a file may be caught while it is being written or moved
                failed(str(error))
            rest = min(max(time.monotonic() - began, _POLL_SECONDS), _LONGEST_REST)

    def _catch_up(self, arrived: Callable[[Sessions], None]) -> None:
        """Until the first rotation the files hold every line, and reading them is quicker than adding them."""
        marks = self._watched()
        self._has_rotated |= self._keeps_lines and not _only_grew(self._read, marks)
        if self._has_rotated:
            self._keep(marks)
        if marks != self._read:
            arrived(read(*[self._store] if self._has_rotated else self._inputs, **self._options))
            self._read = self._kept if self._has_rotated else marks
        if self._keeps_lines and time.monotonic() > self._keep_by:
            self._keep(marks)

    def _keep(self, marks: dict[str, Mark]) -> None:
        began = time.monotonic()
        if new := [path for path, mark in marks.items() if mark not in self._kept.values()]:
            add(self._store, *new, **{name: each for name, each in self._options.items() if name in ADD_OPTIONS})
        self._kept = dict(marks.items() & _marks(set(marks)).items())
        self._keep_by = began + max(_KEEP_SECONDS, (time.monotonic() - began) / _SHARE_FOR_KEEPING)

    def _given(self) -> Iterator[str]:
        for given in self._inputs:
            with suppress(TroddenError):  # between two steps of a rotation there may be no such file
                files = [Path(given, STORE_MANIFEST)] if is_store(Path(given)) else logs.find_files([given])
                yield from (str(Path(file)) for file in files)

    def _watched(self) -> dict[str, Mark]:
        self._files |= set(self._given()) if self._is_local else set()
        marks = _marks(self._files | _rotated(self._files))
        return {path: mark for path, mark in marks.items() if path in self._files or mark.modified > self._floor}


def _only_grew(before: dict[str, Mark], now: dict[str, Mark]) -> bool:
    return before.keys() == now.keys() and all(
        mark.inode == now[path].inode and mark.size <= now[path].size for path, mark in before.items()
    )


def _marks(paths: set[str]) -> dict[str, Mark]:
    """Of the files that are there, and not empty."""
    marks = {}
    for path in sorted(paths):
        with suppress(OSError):
            if (status := Path(path).stat()).st_size:
                marks[path] = Mark(status.st_mtime_ns, status.st_size, status.st_ino)
    return marks


def _rotated(files: set[str]) -> set[str]:
    """Files named as logrotate, Caddy and their like rename these: `access.log.1.gz`, `access-2026-01-31.log`."""
    paths, found = list(map(Path, files)), set[str]()
    for folder in {path.parent for path in paths}:
        own = (each for each in paths if each.parent == folder)
        names = "|".join(f"{re.escape(each.stem)}{_ROTATION}{re.escape(each.suffix)}{_ROTATION}" for each in own)
        with suppress(OSError):
            found |= {str(path) for path in folder.iterdir() if re.fullmatch(f"(?:{names}){_COMPRESSION}", path.name)}
    return found
