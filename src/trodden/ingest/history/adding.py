"""`trodden.add`: logs to a store."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import polars as pl

from trodden.errors import FileError, TroddenError
from trodden.ingest.files.duplicates import find_copies
from trodden.ingest.files.inputs import Input, present_files, usable
from trodden.ingest.files.intake import read_files
from trodden.ingest.files.session_files import open_sessions
from trodden.ingest.history.store_options import for_adding
from trodden.ingest.history.superseded import find_superseded
from trodden.ingest.rules import checked
from trodden.logs import find_logs
from trodden.options import ADD_OPTIONS, DateOrder, ReadOptions
from trodden.progress import announce
from trodden.sessions.events import OWN_IDS
from trodden.store import history
from trodden.store.budget import Budget
from trodden.store.erasures import is_erased
from trodden.store.known_files import KnownFiles
from trodden.store.log_sets import LogSet, logs_in
from trodden.store.machines import ThisMachine
from trodden.store.manifest import MANIFEST, Store
from trodden.store.parts import DAY, Part, in_groups, is_at, scan
from trodden.store.retention import drop_days_before, first_kept_day, lines_by_day, reopen_days_from
from trodden.store.schema import NEVER_STORED

_WIDEST_ZONE_SHIFT = 2 * DAY


class Addition(NamedTuple):
    lines_read: int
    """The lines of the files given, known or not."""
    lines_added: int
    lines_dropped: int
    """The lines of old days that left the store."""
    lines: int
    first_day: date | None
    last_day: date | None
    notes: list[str]


def add(
    store: Input,
    *inputs: Input,
    keep_days: int | None = None,
    format: str | None = None,
    columns: str | dict[str, str] | None = None,
    date_order: DateOrder | None = None,
    timezone: str | None = None,
    exclude_client: Sequence[str] = (),
    keep_param: Sequence[str] = (),
    keep_ids: Sequence[str] = (),
    geoip: Input | None = None,
    bot_ranges: Sequence[Input] = (),
    memory: str | None = None,
) -> Addition:
    """Add logs to a store, which is made if it does not exist. Lines that it already holds are not added again.

    With `keep_days`, only that many days are kept, counted back from the last day that surely has lines.
    The other options are those of `read`.

        trodden.add("history", "access.log", "access.log.1", keep_days=400).lines_added
    """
    options = checked(**{name: each for name, each in locals().items() if name in ADD_OPTIONS})
    if keep_days is not None and keep_days < 1:
        raise TroddenError("--keep-days must be at least 1.")
    if not inputs and keep_days is None:
        raise TroddenError("Give the store and then the logs to add: trodden add STORE LOG...")
    files, notes = present_files(inputs)
    with history.writing(history.folder_of(store)) as kept:
        key = history.key_of(kept)
        options = for_adding(kept, options, key)
        reopen_days_from(kept, first_kept_day(lines_by_day(kept.parts), keep_days))
        done = _add_files(kept, files, inputs, options, key, keep_days)
    return done._replace(notes=notes + done.notes)


def _add_files(
    store: Store, files: list[str], inputs: Sequence[Input], options: ReadOptions, key: bytes, keep_days: int | None
) -> Addition:
    missing = store.missing()
    known = KnownFiles(store.known_files, key, (options.format, options.columns, options.date_order, options.timezone))
    changed, read = known.sift(files, stale=missing)
    members = {path: find_logs([path]) for path in changed}
    unknown = [member for path in changed for member in members[path]]
    if ours := [path for path in unknown if os.path.basename(path) == MANIFEST or open_sessions(path) is not None]:  # noqa: PTH119
        raise FileError(ours[0], "is Trodden's own, and no longer has the addresses that a store needs. Add the logs.")
    with ExitStack() as cleanup:
        machine = ThisMachine(Budget.of(options.memory), cleanup)
        first_number = max(store.logs, default=-1) + 1
        found, parts = read_files(unknown, options, key, machine, first_number, fingerprints=True)
        logs, notes = usable(found, unknown, inputs, needs_a_log=not store.logs and len(changed) == len(files) > 0)
        new_days = _lines_by_day(parts, machine)
        notes += _refill(store, missing, new_days)
        first_day = first_kept_day(lines_by_day(store.parts) + new_days, keep_days)
        before = store.held.lines()
        _merge(store, LogSet(logs, parts), machine, first_day)
    added = store.held.lines() - before
    drop_days_before(store, first_day)
    by_member = {path: logs[number] for path, number in zip(unknown, found, strict=True) if number in logs}
    by_path = {path: [by_member[each] for each in own if each in by_member] for path, own in members.items()}
    store.known_files = known.with_read(by_path, store.known_files)
    days, lines = lines_by_day(store.parts), store.held.lines()
    read += sum(log.lines for log in logs.values())
    span = min(days, default=None), max(days, default=None)
    return Addition(read, added, before + added - lines, lines, *span, notes + _future_lines(store.folder, new_days))


def _lines_by_day(parts: list[Part], machine: ThisMachine) -> Counter[date]:
    lines = Counter[date]()
    for days in machine.on_parts(lambda rows: rows.group_by(pl.col("time").dt.date()).len().collect(), parts):
        if days["time"].has_nulls():
            raise TroddenError(
                "A store keeps requests by day, so it cannot take input without times, such as session lists."
            )
        lines.update(dict(days.iter_rows()))
    return lines


def _refill(store: Store, missing: list[Part], new_days: Counter[date]) -> list[str]:
    """A missing day that the logs bring is taken from them. Another is waited for, since it may be restored."""
    refilled = [part for part in missing if part.day in new_days]
    awaited = [part for part in missing if part.day not in new_days]
    history.give_up(store, refilled)
    return [
        *([f"The store had lost {store.describe(refilled)}. It now has what these logs hold."] if refilled else []),
        *([str(store.loss(awaited))] if awaited else []),
    ]


def _merge(store: Store, new: LogSet, machine: ThisMachine, first_day: date) -> None:
    """Write the new rows that count, and remove the stored rows that a fuller log takes over."""
    if not new.parts:
        return
    announce("Looking for lines that the store already has")
    store.verify(near := _parts_near(store, new))
    stored = logs_in(near)
    both = LogSet(store.logs | new.logs, near + new.parts)
    both = replace(both, copies=find_copies(both, machine, stored) if len(new.logs) + len(near) > 1 else both.copies)
    copies = both.copies
    if not all(store.logs[number].has_fingerprints for number in stored):
        copies = pl.concat([copies, find_superseded(both, machine, new.logs)])
    is_copy, losers = is_at(copies), set((copies // 2**32).unique())
    history.remove(store, [part for part in near if not losers.isdisjoint(part.logs)], is_copy)
    store.logs = both.logs
    announce("Writing the store")
    for parts in in_groups(new.without(copies).parts, machine.budget.block_rows):
        wanted = scan(parts).filter(~is_copy, ~is_erased(store.erasures), pl.col("time").dt.date() >= first_day)
        history.append(store, wanted.drop(*NEVER_STORED, *OWN_IDS, strict=False).collect())


def _parts_near(store: Store, new: LogSet) -> list[Part]:
    """Those that may hold the same lines. Options can move a log's times by a zone, and a table's anywhere."""
    missing = set(store.missing())
    parts = [part for part in store.parts if part not in missing]
    if new.parts_of_tables():
        return parts
    spans = [(each.start - _WIDEST_ZONE_SHIFT, each.end + _WIDEST_ZONE_SHIFT) for each in new.parts]  # type: ignore[operator]
    return [part for part in parts if any(part.overlaps(*span) for span in spans)]


def _future_lines(folder: Path, days: Counter[date]) -> list[str]:
    if not (future := [day for day in days if day > date.today() + timedelta(1)]):
        return []
    lines = sum(days[day] for day in future)
    return [
        f"Dated in the future, so a clock is wrong: {lines:,} of these lines. "
        f"To erase them: trodden forget {folder} --since {min(future)}"
    ]
