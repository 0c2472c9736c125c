"""Keeping up with logs that grow and are rotated, and with a store that is added to."""

import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any

from trodden import logs
from trodden.errors import TroddenError
from trodden.ingest.reading import read
from trodden.options import ADD_OPTIONS
from trodden.output import STORE_MANIFEST
from trodden.sessions import Sessions
from trodden.cli.commands.add.py src.trodden.ingest.adding import add
from trodden.store.manifest import is_store

_POLL_SECONDS, _LONGEST_REST = 1.0, 3.0
_ROTATED = r"(?:[.-]\d[\d_T.:-]*)?"
_COMPRESSED = r"(?:\.(?:gz|bz2|xz|zst))?"

Marks = dict[str, tuple[int, int]]
"""The size and the time of last change of each file."""


class Follower:
    """Reads the inputs again when they change.

    Server logs are added to a private store in `folder`, which takes each line once and keeps it when rotation moves,
    compresses or deletes its file. The last lines before a rotation are found under the log's new name.
    """

    def __init__(self, inputs: Sequence[str], options: Mapping[str, Any], folder: Path) -> None:
        self.inputs, self.options, self.store = inputs, options, folder / "store"
        self.given = [each for each in inputs if each != "-" and "://" not in each]
        self.logs = set(self._files())
        self.seen = self._marks()
        self.is_followed = len(self.given) == len(inputs)

    def first(self) -> Sessions:
        sessions = read(*self.inputs, **self.options)
        is_stored = any(is_store(Path(each)) for each in self.given)
        is_saved = any(path.endswith((".parquet", ".csv")) for path in self.logs)
        self.keeps_lines = not (is_stored or is_saved) and set(sessions.account.origins) <= {"server", "proxy"}
        return sessions

    def follow(self, stop: Event, arrived: Callable[[Sessions], None], failed: Callable[[str], None]) -> None:
        waiting, rest = sorted(self.logs), 0.0
        is_stale = False
        while self.is_followed and not stop.wait(rest):
            began, marks = time.monotonic(), self._marks()
            changed = [path for path, mark in marks.items() if mark[0] and mark not in self.seen.values()]
            self.seen, is_stale = marks, is_stale or bool(changed)
            waiting = [path for path in dict.fromkeys([*waiting, *changed]) if path in marks and marks[path][0]]
            try:
                if self.keeps_lines and waiting:
                    add(self.store, *waiting, **{n: value for n, value in self.options.items() if n in ADD_OPTIONS})
                waiting = []
                if is_stale:
                    arrived(self._again())
                is_stale = False
            except (TroddenError, OSError) as error:  # a file may be caught while it is being written or moved
                failed(str(error))
            rest = min(max(time.monotonic() - began, _POLL_SECONDS), _LONGEST_REST)

    def _again(self) -> Sessions:
        return read(self.store, **self.options) if self.keeps_lines else read(*self.inputs, **self.options)

    def _files(self) -> Iterator[str]:
        for given in self.given:
            with suppress(TroddenError):  # between two steps of a rotation there may be no such file
                yield from [str(Path(given, STORE_MANIFEST))] if is_store(Path(given)) else logs.find_files([given])

    def _marks(self) -> Marks:
        """Of the inputs and their rotated copies. Compressing a copy that was never given does not make it new."""
        self.logs |= set(self._files())
        marks = {}
        for path in {*self.logs, *_rotated(self.logs)}:
            with suppress(OSError):
                status = Path(path).stat()
                marks[path] = status.st_size, status.st_mtime_ns
        if not hasattr(self, "oldest"):
            self.oldest = max((mark[1] for path, mark in marks.items() if path not in self.logs), default=0)
        return {path: mark for path, mark in marks.items() if path in self.logs or mark[1] > self.oldest}


def _rotated(paths: set[str]) -> Iterator[str]:
    """Files named as logrotate, Caddy and their like name these: `access.log.1.gz`, `access-2026-01-31.log`."""
    for folder in {Path(path).parent for path in paths}:
        own = [Path(path) for path in paths if Path(path).parent == folder]
        names = "|".join(f"{re.escape(each.stem)}{_ROTATED}{re.escape(each.suffix)}{_ROTATED}" for each in own)
        with suppress(OSError):
            yield from (
                str(folder / name) for name in os.listdir(folder) if re.fullmatch(f"(?:{names}){_COMPRESSED}", name)
            )  # noqa: PTH208
