"""Finding files and opening them, wherever they are and however they are compressed."""

import codecs
import glob
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import ModuleType
from typing import IO, NamedTuple, TextIO, cast

from xopen import xopen

from trodden.errors import FileError, TroddenError, import_extra
from trodden.output import is_our_folder

KEEP_BYTES = "trodden.percent"


class NotALogError(FileError):
    """A file with no requests in it at all, which a run may pass over when it has others."""

    def __init__(self, path: object, cause: str, empty: bool = False) -> None:
        super().__init__(path, cause)
        self.empty = empty


def _percent_escapes(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return "".join(f"%{byte:02X}" for byte in error.object[error.start : error.end]), error.end


codecs.register_error(KEEP_BYTES, _percent_escapes)


def is_url(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9+]+://", path) is not None


def find_files(inputs: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Expand folders, globs and URLs into files, in the order given. Hidden files and results are left out."""
    found = []
    for given in [os.fspath(each) for each in inputs]:
        with blamed_on(given):
            found += [given] if given == "-" else _remote_files(given) if is_url(given) else _local_files(given)
    return found


def _local_files(given: str) -> list[str]:
    path = os.path.expanduser(given)  # noqa: PTH111 (the name stays as it was typed)
    matches = [path] if os.path.exists(path) else sorted(glob.glob(path, recursive=True))  # noqa: PTH110, PTH207
    if not matches:
        raise FileError(given, "there is no such file or folder. Check the path.")
    files = [file for match in matches for file in (_files_in(Path(match)) if Path(match).is_dir() else [match])]
    if not files:
        raise FileError(given, "this folder is empty. Give a log file, or a folder that holds some.")
    return list(dict.fromkeys(files))


def _files_in(folder: Path) -> Iterator[str]:
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or is_our_folder(entry):
            continue
        if entry.is_file():
            yield str(entry)
        elif entry.is_dir() and not entry.is_symlink():
            yield from _files_in(entry)


def _fsspec(url: str) -> ModuleType:
    if url.startswith("s3://"):
        import_extra("s3fs", "s3")
    return import_extra("fsspec", "cluster")


def _remote_files(url: str) -> list[str]:
    system, path = _fsspec(url).core.url_to_fs(url)
    files = []
    for match in system.glob(path) if glob.has_magic(path) else [path]:
        inside = [match] if system.isfile(match) else sorted(system.find(match))
        files += [file for file in inside if "/." not in file[len(match.rstrip("/")) :] and not file.endswith("/")]
    if not files:
        raise FileError(url, "there is no such file or folder. Check the address.")
    return [system.unstrip_protocol(file) for file in files]


@contextmanager
def blamed_on(path: str) -> Iterator[None]:
    """Name the file in whatever the system, a remote store or a decompressor raises: they share no base class."""
    try:
        yield
    except (TroddenError, MemoryError):
        raise
    except EOFError as error:
        raise FileError(path, "this archive is cut off. Fetch it again, or leave it out.") from error
    except PermissionError as error:
        cause = "you have no permission to read it. Use an account that has (on Debian, one in the group 'adm')."
        raise FileError(path, cause) from error
    except Exception as error:
        reason = getattr(error, "strerror", None) or error
        raise FileError(path, f"it cannot be read ({reason}). Mend it, or leave it out.") from error


class _Content(io.RawIOBase):
    """A stream whose failures are `FileError`s, and which is not closed with this one."""

    def __init__(self, path: str, stream: IO[bytes]) -> None:
        self.path, self.stream = path, stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        with blamed_on(self.path):
            return self.stream.readinto(buffer)  # type: ignore[attr-defined]


class Opened(NamedTuple):
    """A file's decompressed `content`, and the bytes as `stored`, whose position tells the progress."""

    content: io.BufferedReader
    stored: IO[bytes]
    size: int | None
    in_place: bool
    """Whether this is a plain local file, so that it may be read at any offset."""

    def done(self) -> float | None:
        return min(self.stored.tell() / self.size, 1.0) if self.size else None


@contextmanager
def open_file(path: str, content: bytes | None = None) -> Iterator[Opened]:
    """Open a file, a URL or `-`; or `content`, which `path` then only names."""
    with ExitStack() as stack:
        stored: IO[bytes]
        with blamed_on(path):
            if content is not None:
                stored, size = io.BytesIO(content), len(content) or None
            elif path == "-":
                stored, size = sys.stdin.buffer, None
            elif is_url(path):
                stored = stack.enter_context(_fsspec(path).open(path))
                size = getattr(stored, "size", None)
            else:
                stored = stack.enter_context(Path(path).open("rb"))
                size = os.fstat(stored.fileno()).st_size if stored.seekable() else None
        yield stack.enter_context(open_stream(path, stored, size, is_local=content is None and not is_url(path)))


@contextmanager
def open_stream(path: str, stored: IO[bytes], size: int | None, is_local: bool = False) -> Iterator[Opened]:
    # xopen trusts a name before the contents, and browsers unpack a download but keep its `.gz`.
    nameless = io.BufferedReader(_Content(path, stored))
    with blamed_on(path):
        unpacked = xopen(nameless, "rb", threads=0)
    with unpacked:
        in_place = is_local and bool(size) and unpacked is nameless
        yield Opened(io.BufferedReader(_Content(path, unpacked)), stored, size, in_place)


@contextmanager
def open_bytes(path: str | os.PathLike[str]) -> Iterator[io.BufferedReader]:
    """Open a file, a URL or `-`, and undo gzip, bzip2, xz or Zstandard."""
    with open_file(os.fspath(path)) as opened:
        yield opened.content


@contextmanager
def open_text(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """Like `open_bytes`, for UTF-8, UTF-16 or UTF-32 text. A byte that is none of these reads as `%XX`."""
    with open_bytes(path) as content:
        yield cast("TextIO", io.TextIOWrapper(content, encoding_of(content), KEEP_BYTES))


def encoding_of(content: io.BufferedReader) -> str:
    """The encoding that the first bytes show. NULs there are the hole that rotation leaves, or damage."""
    start = content.peek(64)[:64]
    is_stray = 0 in start[:4] and 4 * start.count(0) < len(start) and start[0] < 128
    return (
        "utf-8" if is_stray or not (any(start[:2]) or start[:4] == codecs.BOM_UTF32_BE) else json.detect_encoding(start)
    )
