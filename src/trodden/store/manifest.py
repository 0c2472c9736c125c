"""A store on disk. Parts are written once and never changed, so replacing the manifest is the only commit.

STORE/trodden-store.json                      which parts make up which logs, with their checksums
STORE/trodden-store.key                       the key of the pseudonyms, readable by its owner alone
STORE/requests/day=2025-01-31/NAME.parquet    one log's requests of one day, sorted by visitor bucket
"""

import json
import os
import re
import secrets
import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from trodden.errors import FileError
from trodden.output import STORE_MANIFEST
from trodden.store.parts import Log, Part

FORMAT_VERSION = 1
MANIFEST, KEY, LOCK = STORE_MANIFEST, "trodden-store.key", "trodden-store.lock"
_PART_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{8}\.parquet")


class DamagedStoreError(FileError):
    def __str__(self) -> str:
        return (
            f"The store {self.path} is damaged: {self.cause}. Restore it from a backup, or add the logs to a new store."
        )


def is_store(path: str | Path) -> bool:
    return any((Path(path) / name).is_file() for name in (MANIFEST, KEY))


@dataclass
class Store:
    folder: Path
    logs: list[Log] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    """The options that were fixed by the first addition."""
    sealed: str = ""
    """The excluded networks, which only the key opens."""
    key_checksum: int | None = None
    kept_from: str | None = None
    """Days before this one were dropped, and are not taken in again."""

    @classmethod
    def open(cls, folder: Path) -> "Store":
        try:
            saved = json.loads((folder / MANIFEST).read_bytes())
            if saved["version"] > FORMAT_VERSION:
                raise FileError(folder, "is a store from a newer Trodden. Upgrade to open it.")
            if saved["checksum"] != _checksum(saved["store"]):
                raise DamagedStoreError(folder, f"{MANIFEST} does not match its checksum")
        except FileError:
            raise
        except PermissionError as error:
            raise FileError(folder, f"cannot be read: {error.strerror}") from error
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise DamagedStoreError(folder, f"{MANIFEST} is missing or unreadable") from error
        return cls(folder, **saved["store"] | {"logs": [_log(folder, each) for each in saved["store"]["logs"]]})

    def commit(self) -> None:
        store = {name: value for name, value in vars(self).items() if name != "folder"}
        store["logs"] = [_record(self.folder, log) for log in self.logs]
        draft = self.folder / f"{MANIFEST}.part"
        write_durably(
            draft, json.dumps({"version": FORMAT_VERSION, "checksum": _checksum(store), "store": store}).encode()
        )
        draft.replace(self.folder / MANIFEST)
        sync_folder(self.folder)

    def write_part(self, day: date, content: bytes) -> Path:
        path = self.folder / f"requests/day={day}/{secrets.token_hex(8)}-{zlib.crc32(content):08x}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_durably(path, content)
        for folder in path.parents[:2]:
            sync_folder(folder)
        return path

    def verify(self, parts: list[Part], contents: bool = True) -> None:
        for path in (part.data for part in parts if isinstance(part.data, Path)):
            name = path.relative_to(self.folder).as_posix()
            if not path.is_file():
                raise DamagedStoreError(self.folder, f"{name} is missing")
            if contents and not path.stem.endswith(f"{zlib.crc32(path.read_bytes()):08x}"):
                raise DamagedStoreError(self.folder, f"{name} does not match its checksum")

    def sweep(self) -> None:
        """Remove the parts that the manifest does not name: replaced, dropped, or left by a run that was killed."""
        named = {part.data for log in self.logs for part in log.parts if isinstance(part.data, Path)}
        for day in self.folder.glob("requests/day=*"):
            paths = set(day.iterdir())
            unwanted = {path for path in paths - named if _PART_NAME.fullmatch(path.name)}
            for path in unwanted:
                path.unlink()
            if paths == unwanted:
                day.rmdir()


def write_durably(path: Path, content: bytes, mode: int = 0o666) -> None:
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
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


def _checksum(store: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(store, sort_keys=True).encode())


def _record(folder: Path, log: Log) -> dict[str, Any]:
    parts = [vars(part) | {"data": Path(str(part.data)).relative_to(folder).as_posix()} for part in log.parts]
    return vars(log) | {"name": Path(log.name).name, "parts": parts, "samples": []}


def _log(folder: Path, record: dict[str, Any]) -> Log:
    parts = [Part(**part | {"data": folder / part["data"]}) for part in record["parts"]]
    return replace(Log(**record), parts=parts, skipped=Counter(record["skipped"]))
