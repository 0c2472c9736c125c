"""Adding logs to a store, and dropping its old days."""

import hashlib
import json
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from trodden import logs
from trodden.errors import FileError, TroddenError
from trodden.ingest.duplicates import mark_copies
from trodden.ingest.inputs import Input, usable
from trodden.ingest.intake import read_logs
from trodden.ingest.rules import Rules, checked, flag
from trodden.ingest.session_files import open_sessions
from trodden.options import ADD_OPTIONS, ReadOptions
from trodden.progress import announce
from trodden.store.budget import Budget
from trodden.store.machines import here
from trodden.store.manifest import KEY, LOCK, MANIFEST, DamagedStoreError, Store, write_durably
from trodden.store.parts import Log, Part, as_parquet, scan

FIXED_OPTIONS = ("exclude_client", "keep_param", "keep_ids")
WAIT_SECONDS = 600
_DAY = 86_400 * 10**6
_EPOCH = date(1970, 1, 1)


class Addition(NamedTuple):
    lines_read: int
    lines_added: int
    lines_dropped: int
    """The lines of old days that left the store."""
    lines: int
    first_day: date | None
    last_day: date | None
    notes: list[str]


def add(store: Input, *inputs: Input, keep_days: int | None = None, **options: Any) -> Addition:
    """Add logs to a store, which is made if it does not exist. Lines that it already holds are not added again.

    With `keep_days`, only that many days are kept, counted back from the last day that has lines.
    """
    if misplaced := options.keys() - set(ADD_OPTIONS):
        raise TroddenError(f"{flag(min(misplaced))} belongs to the commands that read the store, not to add.")
    if keep_days is not None and keep_days < 1:
        raise TroddenError("--keep-days must be at least 1.")
    if not inputs and keep_days is None:
        raise TroddenError("Give the store and then the logs to add: trodden add STORE LOG...")
    given = checked(**options)
    budget, files = Budget.of(given.memory), logs.find_files(inputs) if inputs else []
    if made := [path for path in files if Path(path).name == MANIFEST or open_sessions(path) is not None]:
        raise FileError(made[0], "is Trodden's own, and no longer has the addresses that a store needs. Add the logs.")
    with _writing(Path(store)) as kept:
        key = _key(kept)
        given = _with_fixed_options(kept, given, key)
        before = _lines(kept.logs)
        found = read_logs(files, given, key, budget.block_rows, partial(_write_days, kept))
        new, notes = usable(found, files, inputs)
        announce("Looking for lines that the store already has")
        kept.verify([part for part in _parts(kept.logs) if any(log.span and part.overlaps(*log.span) for log in new)])
        first_new, kept.logs = len(kept.logs), kept.logs + new
        mark_copies(kept.logs, here, first_new)
        kept.logs = [log for log in kept.logs if log.parts and not log.is_copy]
        added = _lines(kept.logs) - before
        if keep_days is not None:
            _drop_old_days(kept, keep_days)
        kept.commit()
    days = [_day(part.start) for part in _parts(kept.logs)]
    lines = _lines(kept.logs)
    read = sum(log.lines for log in new)
    return Addition(read, added, before + added - lines, lines, min(days, default=None), max(days, default=None), notes)


@contextmanager
def _writing(folder: Path) -> Iterator[Store]:
    """Hold the store's lock. Whatever happens, sweep away what the manifest on disk does not name."""
    from filelock import FileLock, Timeout

    names = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    if folder.is_file() or (names - {"lost+found"} and not names & {MANIFEST, KEY, LOCK}):
        raise FileError(
            folder, "is not a store. Give the store first, as a new or empty folder: trodden add STORE LOG..."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        announce("Waiting for another writer of the store")
        with FileLock(folder / LOCK, timeout=WAIT_SECONDS):
            if not any((folder / name).exists() for name in (MANIFEST, KEY, "requests")):
                Store(folder).commit()
            store = Store.open(folder)
            store.verify(_parts(store.logs), contents=False)
            try:
                yield store
            finally:
                Store.open(folder).sweep()
    except Timeout:
        raise FileError(folder, f"has been held by another `trodden add` for {WAIT_SECONDS // 60} minutes.") from None
    except OSError as error:
        raise FileError(folder, f"cannot be written: {error.strerror}. The store is as it was.") from error


def _key(store: Store) -> bytes:
    path = store.folder / KEY
    if store.key_checksum is None:
        path.unlink(missing_ok=True)
        write_durably(path, key := secrets.token_bytes(32), mode=0o600)
        store.key_checksum = zlib.crc32(key)
    elif not path.exists() or zlib.crc32(key := path.read_bytes()) != store.key_checksum:
        raise DamagedStoreError(store.folder, f"{KEY} is missing or changed")
    return key


def _with_fixed_options(store: Store, given: ReadOptions, key: bytes) -> ReadOptions:
    """The first addition fixes the options that decide what is kept. Excluded networks are sealed with the key."""

    def sealed(text: bytes) -> bytes:
        return bytes(a ^ b for a, b in zip(text, hashlib.shake_256(key + b"options").digest(len(text)), strict=True))

    if not store.logs:
        shown = Rules(given).shown_options()
        store.options = {name: sorted(shown.get(name, [])) for name in FIXED_OPTIONS}
        store.sealed = sealed(json.dumps(given.exclude_client).encode()).hex()
    refuse_other_options(store, given)
    return replace(given, **store.options | {"exclude_client": json.loads(sealed(bytes.fromhex(store.sealed)))})


def refuse_other_options(store: Store, given: ReadOptions) -> None:
    for name, asked in Rules(given).shown_options().items():
        if name in FIXED_OPTIONS and sorted(asked) != store.options[name]:
            fixed = ", ".join(store.options[name]) or "none"
            raise TroddenError(
                f"{flag(name)} was fixed by this store's first `trodden add`: {fixed}. "
                "The store keeps no addresses, ids or dropped query values to apply another to. "
                "Leave it out, or start a new store."
            )


def _write_days(store: Store, requests: pl.DataFrame) -> list[Part]:
    if requests["time"].null_count():
        raise TroddenError(
            "A store keeps requests by day, so it cannot take input without times, such as session lists."
        )
    parts = []
    for (day,), rows in (
        requests.with_columns(day=pl.col("time").dt.date()).partition_by("day", as_dict=True, include_key=False).items()
    ):
        if store.kept_from is None or str(day) >= store.kept_from:
            parts.append(replace(Part.of(rows), data=store.write_part(day, as_parquet(rows, small=True))))
    return parts


def _drop_old_days(store: Store, keep_days: int) -> None:
    # A server's clock can jump ahead, and a line from the future must not age the whole store.
    last = min(
        max((_day(part.start) for part in _parts(store.logs)), default=date.today()), date.today() + timedelta(1)
    )
    first = max(last.toordinal() - keep_days + 1, 1)
    for log in store.logs:
        parts = [part for part in log.parts if _day(part.start).toordinal() >= first]
        if len(parts) < len(log.parts):
            store.kept_from = max(str(date.fromordinal(first)), store.kept_from or "")
            log.parts = parts
            log.copied_rows = (
                log.copied_rows and scan(parts).select((pl.col("line") < log.copied_lines).sum()).collect().item()
            )
    store.logs = [log for log in store.logs if log.parts and not log.is_copy]


def _day(time: int | None) -> date:
    return _EPOCH + timedelta((time or 0) // _DAY)


def _parts(logs: list[Log]) -> list[Part]:
    return [part for log in logs for part in log.parts]


def _lines(logs: list[Log]) -> int:
    return sum(log.lines - log.copied_rows for log in logs)
