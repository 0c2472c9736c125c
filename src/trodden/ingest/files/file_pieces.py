"""Sharing files out among a cluster's workers: small ones several to a task, and a huge one in pieces."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from trodden import logs
from trodden.errors import TroddenError, import_extra
from trodden.logs.archives import INSIDE
from trodden.logs.files import is_url
from trodden.options import ReadOptions

PIECE_BYTES = 64 << 20
_HEAD_BYTES = 1 << 16


class Piece(NamedTuple):
    """The file of log `number`, or those of its lines that begin in `size` bytes from `start`."""

    number: int
    path: str
    start: int = 0
    size: int | None = None

    def content(self) -> bytes | None:
        if self.size is None:
            return None
        fsspec = import_extra("fsspec", "cluster")
        with fsspec.open(self.path, expand=False) as file:
            return fsspec.utils.read_block(file, self.start, self.size, delimiter=b"\n")


def shared_out(files: Sequence[Piece], options: ReadOptions, threads: int) -> Iterator[list[Piece]]:
    """The pieces for each task."""
    if any(file.path == "-" for file in files):
        raise TroddenError("Workers cannot read standard input. Give --cluster files on a shared path or a URL.")
    paths = [file.path if is_url(file.path) else os.path.join(Path.cwd(), file.path) for file in files]  # noqa: PTH118
    sizes = [_size(path) for path in paths]
    enough = min(PIECE_BYTES // 4, sum(sizes) // threads)
    task, held = list[Piece](), 0
    for (number, *_), path, size in zip(files, paths, sizes, strict=True):
        if size > PIECE_BYTES and INSIDE not in path and _has_independent_lines(path, options):
            yield from ([Piece(number, path, start, PIECE_BYTES)] for start in range(0, size, PIECE_BYTES))
            continue
        task.append(Piece(number, path))
        if (held := held + size) >= enough:
            yield task
            task, held = [], 0
    if task:
        yield task


def _size(path: str) -> int:
    with logs.open_log(path) as opened:
        return opened.size or 0


def _has_independent_lines(path: str, options: ReadOptions) -> bool:
    """Whether this is an access log in plain UTF-8, with no header that its later lines need."""
    with logs.files.open_file(path) as opened:
        head = opened.content.read(_HEAD_BYTES)
        opened.stored.seek(0)
        if opened.stored.read(_HEAD_BYTES) != head or b"\0" in head or b"\n" not in head or b"#Fields:" in head:
            return False
    try:
        with closing(logs.read_log(path, options, lambda batch: batch.kind, content=head)) as kinds:  # type: ignore[type-var]
            return next(kinds) in ("server", "proxy")
    except logs.NotALogError:
        return False
