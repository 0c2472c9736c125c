"""ZIP and tar archives, read as folders without unpacking them. A member's name is `ARCHIVE::MEMBER`."""

import os
import re
import tarfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO

from trodden.errors import FileError
from trodden.logs import files
from trodden.logs.files import Opened, blamed_on, is_url

INSIDE = "::"
MOST_MEMBERS = 100_000
MOST_GROWTH = 500
"""How many times its own size an archive may unpack to. Logs reach 10 to 50."""
ALWAYS_UNPACKED = 100 << 20
REMOTE_ARCHIVE = r"\.(?:zip|tgz|tar(?:\.\w+)?)$"
OFFICE_MARKS = {"[Content_Types].xml", "mimetype"}


def is_archive(start: bytes) -> bool:
    return start.startswith(b"PK\x03\x04") or start[257:262] == b"ustar"


def find_logs(inputs: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Like `files.find_files`, with the members of each archive in its place."""
    return [member for path in files.find_files(inputs) for member in _members(path) or [path]]


def _members(path: str) -> list[str]:
    """Nothing for a plain file or a workbook. A pipe can be read only once, and a look at a remote file is slow."""
    if not (re.search(REMOTE_ARCHIVE, path) if is_url(path) else Path(path).is_file()):
        return []
    start = b""
    with suppress(FileError), files.open_file(path) as opened:  # reading the file will say what is wrong with it
        start = opened.content.peek(512)
    if not is_archive(start):
        return []
    with blamed_on(path):
        archive = _Archive(path)
        names = archive.names()
    if archive.is_zip and OFFICE_MARKS & set(names):
        return []
    shown = [name for name in names if not any(map(_is_hidden, PurePosixPath(name).parts))]
    return [path + INSIDE + name for name in dict.fromkeys(shown)]


def _is_hidden(part: str) -> bool:
    return part.startswith(".") or part == "__MACOSX"


class _Archive:
    """An open archive. A compressed tar can only be read forwards, so it keeps its place between members."""

    def __init__(self, path: str) -> None:
        self.path, stack = path, ExitStack()
        weakref.finalize(self, stack.close)
        self.opened = stack.enter_context(files.open_file(path))
        self.is_zip = self.opened.content.peek(4).startswith(b"PK\x03\x04")
        if self.is_zip:
            self.zip = stack.enter_context(zipfile.ZipFile(self.opened.stored))
        else:
            self.tar = stack.enter_context(tarfile.open(fileobj=self.opened.content, mode="r|"))  # noqa: SIM115

    def _tar_files(self) -> Iterator[tarfile.TarInfo]:
        return (entry for entry in iter(self.tar.next, None) if entry.isfile())

    def names(self) -> list[str]:
        """The files inside. Limits are checked on the sizes that are declared, as reading never passes those."""
        if self.is_zip:
            if any(entry.flag_bits & 1 for entry in self.zip.infolist()):
                raise FileError(self.path, "this ZIP archive has a password. Unpack it, and give the folder.")
            sizes = ((each.filename, each.file_size) for each in self.zip.infolist() if not each.is_dir())
        else:
            sizes = ((each.name, each.size) for each in self._tar_files())
        names, room = [], max(ALWAYS_UNPACKED, MOST_GROWTH * (self.opened.size or 0))
        for name, size in sizes:
            names.append(name)
            if (room := room - size) < 0 or len(names) > MOST_MEMBERS:
                excess = f"unpacks to over {MOST_GROWTH} times its size" if room < 0 else "holds too many files"
                raise FileError(self.path, f"this archive {excess}. If you trust it, unpack it and give the folder.")
        while not self.is_zip and self.opened.content.read(1 << 20):
            pass  # the checksum of a compressed tar is at its very end
        return names

    def member(self, name: str) -> tuple[IO[bytes], int] | None:
        if self.is_zip:
            return self.zip.open(name), self.zip.getinfo(name).file_size
        entry = next((each for each in self._tar_files() if each.name == name), None)
        stream = entry and self.tar.extractfile(entry)
        return (stream, entry.size) if entry and stream else None


_resting: dict[tuple[str, int], _Archive] = {}
"""The archive read last, by its path and the time of its last change. A reader takes it out while using it."""


@contextmanager
def open_log(path: str, content: bytes | None = None) -> Iterator[Opened]:
    """Open a file or an archive's member; or `content`, which `path` then only names."""
    outer, _, name = path.partition(INSIDE)
    if content is not None or not name or not (re.search(REMOTE_ARCHIVE, outer) or Path(outer).is_file()):
        with files.open_file(path, content) as opened:
            yield opened
        return
    with blamed_on(path):
        key = (outer, 0 if is_url(outer) else Path(outer).stat().st_mtime_ns)
        archive = _resting.pop(key, None)
        member = archive and archive.member(name)
        if not (archive and member):
            archive = _Archive(outer)
            member = archive.member(name)
    if not member:
        raise FileError(path, "the archive has no such file. Check the name.")
    with member[0] as stream, files.open_stream(path, stream, member[1]) as opened:
        yield opened
    _resting.clear()
    _resting[key] = archive
