"""`trodden.read`: any input to `Sessions`."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from trodden import logs
from trodden.errors import TroddenError
from trodden.ingest.duplicates import mark_copies
from trodden.ingest.inputs import Input, usable
from trodden.ingest.pipeline import prepare
from trodden.ingest.resessionising import prepare_again
from trodden.ingest.rules import Rules, checked
from trodden.ingest.session_files import joined, open_sessions
from trodden.ingest.time_zones import zone_of
from trodden.sessions import Account, Sessions
from trodden.store.budget import Budget
from trodden.store.cluster import Cluster, connected
from trodden.store.history import refuse_other_options
from trodden.store.machines import Machines, ThisMachine
from trodden.store.manifest import Store, is_store
from trodden.store.parts import Log


def read(*inputs: Input, **options: Any) -> Sessions:
    """Turn logs, event tables, session lists, saved sessions or a store into people's visits.

    Inputs are files, folders, fsspec URLs, or `-` for standard input. The options are the command line's, with
    underscores: `since="2025-01-01"`, `exclude=["/private/*"]`, `preset="chitraa"`.
    """
    rules = Rules.of(checked(**options))
    sessions = _read(inputs, rules)
    sessions.cluster = rules.options.cluster
    return sessions


def _read(inputs: Sequence[Input], rules: Rules) -> Sessions:
    budget = Budget.of(rules.options.memory)
    if not inputs or not all(isinstance(each, str) or hasattr(each, "__fspath__") for each in inputs):
        raise TroddenError("Give one or more paths: trodden.read('access.log'), or trodden.read(*paths) for a list.")
    stores = [Path(each) for each in inputs if is_store(Path(each))]
    if stores and len(inputs) > 1:
        raise TroddenError(f"A store is read alone. Add the logs to it first: trodden add {stores[0]} LOG...")
    files = [] if stores else logs.find_files(inputs)
    saved = [sessions for sessions in map(open_sessions, files) if sessions is not None]
    if saved and len(saved) < len(files):
        raise TroddenError("Saved sessions cannot be mixed with logs. Give one kind, or keep the logs in a store.")
    if saved:
        return prepare_again(joined(saved), rules)

    with ExitStack() as cleanup:
        machines: Machines = ThisMachine(budget, cleanup)
        if rules.options.cluster:
            machines = Cluster(cleanup.enter_context(connected(rules.options.cluster)), budget)
        if stores:
            return _from_store(stores[0], rules, machines)
        found, notes = usable(machines.read(files, rules.options), files, inputs)
        mark_copies(found, machines.on_logs)
        return _sessions(
            [log for log in found if not log.is_copy], replace(_intake(found, rules), notes=notes), rules, machines
        )


def _from_store(folder: Path, rules: Rules, machines: Machines) -> Sessions:
    store = Store.open(folder.resolve())
    if not store.logs:
        raise TroddenError(f"The store {folder} is empty. Add logs to it: trodden add {folder} LOG...")
    refuse_other_options(store, rules.options)
    intake = _intake(store.logs, rules)
    intake = replace(intake, lines=intake.lines - intake.dropped.pop("duplicate"))
    needed = store.logs
    try:
        store.verify([part for log in needed for part in log.parts])
        return _sessions([log for log in needed if log.parts] or needed[:1], intake, rules, machines)
    except (OSError, TroddenError):
        # Readers take no lock, so a writer may have replaced a part since the manifest was read.
        if all(Path(str(part.data)).exists() for log in needed for part in log.parts) or _is_unchanged(store):
            raise
        return _from_store(folder, rules, machines)


def _is_unchanged(store: Store) -> bool:
    return [log.parts for log in Store.open(store.folder).logs] == [log.parts for log in store.logs]


def _intake(found: list[Log], rules: Rules) -> Account:
    dropped = sum((log.skipped for log in found if not log.is_copy), Counter[str]())
    dropped["duplicate"] = sum(log.lines if log.is_copy else log.copied_rows for log in found)
    return Account(
        lines=sum(log.lines for log in found),
        dropped=dropped,
        formats=sorted({name for log in found for name in log.formats}),
        timezone=rules.options.timezone or zone_of([clock for log in found for clock in log.clocks]),
        samples=[sample for log in found for sample in log.samples][:3],
    )


def _sessions(found: list[Log], intake: Account, rules: Rules, machines: Machines) -> Sessions:
    return prepare(machines.buckets(found, "address" if rules.by_address else "visitor"), rules, intake)
