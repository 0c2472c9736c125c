"""`trodden.read`: any input to `Sessions`."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from trodden import logs
from trodden.errors import TroddenError
from trodden.ingest.files.duplicates import contested_parts, find_copies
from trodden.ingest.files.inputs import Input, usable
from trodden.ingest.files.intake import read_files
from trodden.ingest.files.session_files import joined, open_sessions
from trodden.ingest.files.time_zones import zone_of_logs
from trodden.ingest.history.store_options import check_for_reading
from trodden.ingest.lines.stitching import Stitches, sign_ins
from trodden.ingest.pipeline import prepare
from trodden.ingest.rules import Rules, checked
from trodden.ingest.visits.resessionising import prepare_again
from trodden.sessions import Account, Sessions
from trodden.sessions.bucketed import Bucketed
from trodden.store.buckets import Bucket
from trodden.store.budget import Budget
from trodden.store.cluster import Cluster, connected
from trodden.store.history import key_of
from trodden.store.log_sets import LogSet, Step
from trodden.store.machines import Machines, ThisMachine
from trodden.store.manifest import MANIFEST, Store, is_store
from trodden.store.per_bucket import PerBucket


class Requests(NamedTuple):
    """An input's clean requests, ready to become sessions."""

    buckets: PerBucket[Bucket]
    intake: Account
    key: bytes | None
    """What their pseudonyms were made with. A store's is read only where an option needs it."""


def read(*inputs: Input, **options: Any) -> Sessions:
    """Turn logs, event tables, session lists, saved sessions or a store into people's visits.

    Inputs are files, folders, fsspec URLs, or `-` for standard input. The options are the command line's, with
    underscores: `since="2025-01-01"`, `exclude=["/private/*"]`, `preset="chitraa"`.
    """
    with read_bucketed(*inputs, **options) as sessions:
        return sessions.whole()


@contextmanager
def read_bucketed(*inputs: Input, **options: Any) -> Iterator[Bucketed]:
    """Like `read`, within `memory`. Visits that outgrow it wait on disk or on the cluster until the block ends."""
    rules = Rules.of(checked(**options))
    with ExitStack() as cleanup:
        if store := _store_among(inputs):
            sessions = _from_store(store, rules, cleanup)
            sessions.store = store
        elif saved := _saved_among(files := logs.find_logs(inputs)):
            sessions = prepare_again(joined(saved), rules)
            del saved
        else:
            sessions = _sessions(partial(_of_files, files, inputs, rules), rules, cleanup)
        sessions.cluster = rules.options.cluster
        yield sessions


@contextmanager
def opened(inputs: Sequence[Input], rules: Rules) -> Iterator[Requests]:
    """The clean requests of logs or of a store, for work other than making sessions."""
    store = _store_among(inputs)
    if _saved_among(files := [] if store else logs.find_logs(inputs)):
        raise TroddenError("Saved sessions no longer hold the requests that this needs. Give the log or a store.")
    with _machines(rules) as machines:
        yield _of_store(store, rules, machines, True) if store else _of_files(files, inputs, rules, machines)


def _store_among(inputs: Sequence[Input]) -> Path | None:
    if not inputs or not all(isinstance(each, str) or hasattr(each, "__fspath__") for each in inputs):
        raise TroddenError("Give one or more paths: trodden.read('access.log'), or trodden.read(*paths) for a list.")
    store = next((Path(each) for each in inputs if is_store(Path(each))), None)
    if store and len(inputs) > 1:
        raise TroddenError(f"A store is read alone. Add the logs to it first: trodden add {store} LOG...")
    return store


def _saved_among(files: list[str]) -> list[Sessions]:
    saved = [sessions for sessions in map(open_sessions, files) if sessions is not None]
    if saved and len(saved) < len(files):
        raise TroddenError("Saved sessions cannot be mixed with logs. Give one kind, or keep the logs in a store.")
    return saved


@contextmanager
def _machines(rules: Rules) -> Iterator[Machines]:
    budget, address = Budget.of(rules.options.memory), rules.options.cluster
    with ExitStack() as cleanup:
        yield Cluster(cleanup.enter_context(connected(address)), budget) if address else ThisMachine(budget, cleanup)


def _from_store(folder: Path, rules: Rules, cleanup: ExitStack) -> Bucketed:
    """Readers take no lock, so a writer may replace a part while they read. They then begin again."""

    def last_commit() -> int:
        return (folder / MANIFEST).stat().st_mtime_ns if (folder / MANIFEST).is_file() else 0

    while True:
        commit = last_commit()
        try:
            return _sessions(partial(_of_store, folder, rules, needs_key=bool(rules.options.as_person)), rules, cleanup)
        except (OSError, TroddenError):
            if last_commit() == commit:
                raise


def _of_store(folder: Path, rules: Rules, machines: Machines, needs_key: bool) -> Requests:
    store = Store.open(folder.resolve())
    if not store.parts:
        raise TroddenError(f"The store {folder} is empty. Add logs to it: trodden add {folder} LOG...")
    warnings = check_for_reading(store, rules.options)
    store.verify(store.parts)
    intake = replace(_intake(store.held, store.held.lines(), rules), warnings=warnings)
    return Requests(_buckets(store.held, rules, machines), intake, key_of(store) if needs_key else None)


def _of_files(files: list[str], inputs: Sequence[Input], rules: Rules, machines: Machines) -> Requests:
    # A keyed pseudonym is the same on every worker, whatever its processor and version of Polars.
    key = secrets.token_bytes(32) if rules.options.cluster else None
    outcomes, parts = read_files(files, rules.options, key, machines, fingerprints=len(files) > 1)
    read, notes = usable(outcomes, files, inputs)
    found = LogSet(read, parts)
    found = found.without(find_copies(replace(found, parts=contested_parts(found)), machines))
    intake = replace(_intake(found, sum(log.lines for log in read.values()), rules), notes=notes)
    return Requests(_buckets(found, rules, machines), intake, key)


def _intake(found: LogSet, lines: int, rules: Rules) -> Account:
    every = found.logs.values()
    return Account(
        lines=lines,
        dropped=dict(found.skipped(), duplicate=lines - found.lines()),
        formats=sorted({name for log in every for name in log.formats}),
        columns={role: name for log in every for role, name in log.columns.items()},
        timezone=rules.options.timezone or zone_of_logs(every),
        samples=[sample for log in every for sample in log.samples][:3],
    )


def _buckets(found: LogSet, rules: Rules, machines: Machines) -> PerBucket[Bucket]:
    stitches = Stitches.of(machines.on_parts(sign_ins, found.parts_of_tables()))
    step = partial(_one_after_another, found.in_order(), stitches.apply)
    return machines.buckets(found.parts, step, "address" if rules.by_address else "visitor")


def _one_after_another(first: Step, second: Step, requests: pl.LazyFrame) -> pl.LazyFrame:
    return second(first(requests))


def _sessions(requests_on: Callable[[Machines], Requests], rules: Rules, cleanup: ExitStack) -> Bucketed:
    """The machines are kept until `cleanup` only if the visits stay on them."""
    with ExitStack() as own:
        buckets, intake, key = requests_on(own.enter_context(_machines(rules)))
        sessions = prepare(buckets, rules, intake, key)
        if not isinstance(sessions, Sessions):
            cleanup.enter_context(own.pop_all())
    return sessions
