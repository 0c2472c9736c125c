"""Changing a store: one writer at a time adds and removes rows, and nothing counts until it commits."""

import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

from trodden.errors import FileError
from trodden.logs.files import is_url
from trodden.progress import announce
from trodden.store.disk import PRIVATE, mode_of, write_durably
from trodden.store.manifest import KEY, LOCK, MANIFEST, DamagedStoreError, Store
from trodden.store.parts import Part, scan

WAIT_SECONDS = 600
SMALL_PART_ROWS = 8192
LARGE_PART_ROWS = 250_000


def folder_of(store: str | os.PathLike[str]) -> Path:
    if is_url(name := os.fspath(store)):
        raise FileError(
            name, "a store must be a folder on a disk, which can lock it. Copy it there after each addition."
        )
    return Path(name).expanduser()


@contextmanager
def writing(folder: Path) -> Iterator[Store]:
    """Lock the store, making it if there is none. Commit if all goes well, and sweep away what it does not name."""
    from filelock import FileLock, Timeout

    try:
        names = {path.name for path in folder.iterdir()} - {"lost+found"} if folder.is_dir() else set()
        if folder.is_file() or (names and not names & {MANIFEST, KEY, LOCK}):
            raise FileError(
                folder, "is not a store. Give the store first, as a new or empty folder: trodden add STORE LOG..."
            )
        if not names:
            folder.mkdir(PRIVATE, parents=True, exist_ok=True)
            with suppress(PermissionError):  # a folder of someone else's stays as they shared it
                folder.chmod(PRIVATE)
        announce("Waiting for another writer of the store")
        (folder / LOCK).touch(mode_of(folder) & 0o666)
        with FileLock(folder / LOCK, timeout=WAIT_SECONDS):
            if not any((folder / name).exists() for name in (MANIFEST, KEY, "requests")):
                Store(folder).commit()
            store = Store.open(folder)
            try:
                yield store
                store.commit()
            except BaseException:
                Store.open(folder).sweep()
                raise
            store.sweep()
    except Timeout:
        raise FileError(folder, f"has been held by another writer for {WAIT_SECONDS // 60} minutes.") from None
    except OSError as error:
        raise FileError(folder, f"cannot be written: {error.strerror}. The store is as it was.") from error


def key_of(store: Store) -> bytes:
    path = store.folder / KEY
    if store.key_checksum is None:
        path.unlink(missing_ok=True)
        write_durably(path, key := secrets.token_bytes(32), PRIVATE)
        store.key_checksum = zlib.crc32(key)
    elif path.exists() and not os.access(path, os.R_OK):
        raise FileError(path, "this needs the store's key, which you have no permission to read. Ask its owner.")
    elif not path.exists() or zlib.crc32(key := path.read_bytes()) != store.key_checksum:
        raise DamagedStoreError(store.folder, f"{KEY} is missing or changed")
    return key


def append(store: Store, requests: pl.DataFrame) -> None:
    """Write requests by day. Each day's smaller parts join them, so that frequent additions leave few files."""
    by_day = requests.with_columns(day=pl.col("time").dt.date()).partition_by("day", include_key=False)
    for rows in by_day:
        day, most = Part.of(rows).day, min(max(SMALL_PART_ROWS, 2 * rows.height), LARGE_PART_ROWS)
        if smaller := [part for part in store.parts if part.rows <= most and part.day == day]:
            store.verify(smaller)
            rows = pl.concat([scan(smaller).collect(), rows], how="diagonal_relaxed")
        store.parts = [*(part for part in store.parts if part not in smaller), store.write_part(rows)]


def remove(store: Store, parts: list[Part], unwanted: pl.Expr) -> None:
    """Write these parts again without some rows."""
    store.verify(parts)
    for part in parts:
        if gone := scan([part]).filter(unwanted).select(pl.len()).collect().item():
            store.parts.remove(part)
            if gone < part.rows:
                store.parts.append(store.write_part(scan([part]).filter(~unwanted).collect()))


def give_up(store: Store, lost: list[Part]) -> None:
    """Stop expecting some parts, and let the files that filled them be read again."""
    gone = set(lost)
    store.parts = [part for part in store.parts if part not in gone]
    store.known_files = {stamp: file for stamp, file in store.known_files.items() if not file.fed(lost)}
