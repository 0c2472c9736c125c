"""A store on disk. Parts are written once and never changed, so replacing the manifest is the only commit.

STORE/trodden-store.json                      the logs that were added, and the parts with their checksums
STORE/trodden-store.key                       the key of the pseudonyms and fingerprints
STORE/requests/day=2025-01-31/NAME.parquet    requests of one day
"""

import io
import json
import re
import secrets
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from trodden.errors import FileError
from trodden.output import STORE_MANIFEST
from trodden.store.disk import mode_of, sync_folder, write_durably
from trodden.store.erasures import Erasure
from trodden.store.known_files import KnownFile
from trodden.store.log_sets import Log, LogSet, logs_in
from trodden.store.migrations import MIGRATIONS
from trodden.store.parts import Part

FORMAT_VERSION = 2
MANIFEST, KEY, LOCK = STORE_MANIFEST, "trodden-store.key", "trodden-store.lock"
_PART_NAME = re.compile(r"[0-9a-f]{16}-[0-9a-f]{8}\.parquet")


class DamagedStoreError(FileError):
    def __init__(self, path: object, cause: str, advice: str = "or add the logs to a new store.") -> None:
        super().__init__(path, cause)
        self.advice = advice

    def __str__(self) -> str:
        return f"The store {self.path} is damaged: {self.cause}. Restore it from a backup, {self.advice}"


def is_store(path: str | Path) -> bool:
    try:
        return any((Path(path) / name).is_file() for name in (MANIFEST, KEY))
    except OSError:  # whoever opens the path will say why it cannot be read
        return False


@dataclass
class Store:
    folder: Path
    logs: dict[int, Log] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    """The options that decide what is kept."""
    sealed: str = ""
    """The excluded networks, which only the key opens."""
    key_checksum: int | None = None
    kept_from: str | None = None
    """The lines of known files from before this day are not held."""
    known_files: dict[str, KnownFile] = field(default_factory=dict)
    erasures: list[Erasure] = field(default_factory=list)

    @property
    def held(self) -> LogSet:
        return LogSet(self.logs, self.parts)

    @classmethod
    def open(cls, folder: Path) -> "Store":
        try:
            saved = json.loads((folder / MANIFEST).read_bytes())
            if saved["version"] > FORMAT_VERSION:
                raise FileError(folder, "is a store from a newer Trodden. Upgrade to open it.")
            if saved["checksum"] != zlib.crc32(_spelled(store := saved["store"])):
                raise DamagedStoreError(folder, f"{MANIFEST} does not match its checksum")
            for version in range(saved["version"], FORMAT_VERSION):
                store = MIGRATIONS[version](store, folder)
        except FileError:
            raise
        except PermissionError as error:
            raise FileError(folder, f"cannot be read: {error.strerror}") from error
        except (OSError, ValueError, LookupError, TypeError, pl.exceptions.PolarsError) as error:
            raise DamagedStoreError(folder, f"{MANIFEST} is missing or unreadable") from error
        return replace(
            cls(folder, **_fields_of(cls, store)),
            logs={int(number): Log(**_fields_of(Log, log)) for number, log in store["logs"].items()},
            parts=[_part(folder, part) for part in store["parts"]],
            known_files={stamp: KnownFile(*each) for stamp, each in store.get("known_files", {}).items()},
            erasures=[Erasure(*each) for each in store.get("erasures", [])],
        )

    def commit(self) -> None:
        """Replace the manifest, if anything has changed."""
        self.logs = {number: self.logs[number] for number in sorted(logs_in(self.parts))}
        usual = vars(Log())
        store = {name: value for name, value in vars(self).items() if name != "folder"} | {
            "logs": {
                str(number): {
                    name: each for name, each in vars(log).items() if each != usual[name] and name != "samples"
                }
                for number, log in self.logs.items()
            },
            "parts": [
                vars(part) | {"data": self.name_of(part), "logs": {str(log): n for log, n in part.logs.items()}}
                for part in self.parts
            ],
        }
        spelled, draft = _spelled(store), self.folder / f"{MANIFEST}.part"
        content = b'{"version": %d, "checksum": %d, "store": %b}' % (FORMAT_VERSION, zlib.crc32(spelled), spelled)
        if (self.folder / MANIFEST).is_file() and (self.folder / MANIFEST).read_bytes() == content:
            return
        write_durably(draft, content, mode_of(self.folder))
        draft.replace(self.folder / MANIFEST)
        sync_folder(self.folder)

    def name_of(self, part: Part) -> str:
        return _path(part).relative_to(self.folder).as_posix()

    def write_part(self, requests: pl.DataFrame) -> Part:
        """Write one day's requests. They join the store when the part is committed."""
        # A visitor's rows repeat much, so they compress better together.
        requests.sort("visitor", maintain_order=True).write_parquet(file := io.BytesIO(), statistics=False)
        part, content, mode = Part.of(requests), file.getvalue(), mode_of(self.folder)
        path = self.folder / f"requests/day={part.day}/{secrets.token_hex(8)}-{zlib.crc32(content):08x}.parquet"
        for folder in path.parents[1], path.parent:
            folder.mkdir(mode, exist_ok=True)
        write_durably(path, content, mode)
        for folder in path.parents[:2]:
            sync_folder(folder)
        return replace(part, data=path)

    def missing(self) -> list[Part]:
        return [part for part in self.parts if not _path(part).is_file()]

    def verify(self, parts: Iterable[Part]) -> None:
        if lost := lost_among(parts):
            raise self.loss(lost)

    def loss(self, lost: list[Part]) -> DamagedStoreError:
        advice = f"or go on without those lines, which logs can then refill: trodden forget {self.folder} --missing"
        return DamagedStoreError(self.folder, f"{self.describe(lost)} are missing or changed", advice)

    def describe(self, parts: list[Part]) -> str:
        days = [str(day) for day in sorted({part.day for part in parts})]
        listed = ", ".join(days[:5]) + (f" and {len(days) - 5} more days" if len(days) > 5 else "")
        return f"{sum(part.rows for part in parts):,} lines of {listed} ({self.name_of(parts[0])})"

    def sweep(self) -> None:
        """Remove the parts that the manifest does not name: replaced, dropped, or left by a run that was killed."""
        named = {_path(part) for part in self.parts}
        for day in self.folder.glob("requests/day=*"):
            paths = set(day.iterdir())
            unwanted = {path for path in paths - named if _PART_NAME.fullmatch(path.name)}
            for path in unwanted:
                path.unlink()
            if paths == unwanted:
                day.rmdir()


def lost_among(parts: Iterable[Part]) -> list[Part]:
    """Those whose file is gone, or does not match the checksum in its name."""

    def is_whole(path: Path) -> bool:
        return path.is_file() and path.stem.endswith(f"{zlib.crc32(path.read_bytes()):08x}")

    return [part for part in parts if not is_whole(_path(part))]


def _path(part: Part) -> Path:
    assert isinstance(part.data, Path)
    return part.data


def _part(folder: Path, record: dict[str, Any]) -> Part:
    logs = {int(number): rows for number, rows in record["logs"].items()}
    return Part(**_fields_of(Part, record | {"data": folder / record["data"], "logs": logs}))


def _fields_of(kind: Any, record: dict[str, Any]) -> dict[str, Any]:
    """A later release may add a field without raising the format's version."""
    return {name: value for name, value in record.items() if name in kind.__dataclass_fields__}


def _spelled(store: dict[str, Any]) -> bytes:
    return json.dumps(store, sort_keys=True).encode()
