"""Writing a store's files so that they survive a power cut, and are no more open than the store's folder."""

import os
import stat
from pathlib import Path

PRIVATE = 0o700


def mode_of(folder: Path) -> int:
    return stat.S_IMODE(folder.stat().st_mode)


def write_durably(path: Path, content: bytes, mode: int) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode & 0o666)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Make a folder's new names survive a power cut. Windows has no such call, and journals them itself."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
