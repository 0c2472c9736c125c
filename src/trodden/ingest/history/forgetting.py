"""`trodden.forget`: erasing people or days from a store."""

import time
from collections.abc import Sequence
from datetime import date, datetime
from ipaddress import ip_address
from typing import NamedTuple

import polars as pl

from trodden.errors import FileError, TroddenError
from trodden.ingest.files.inputs import Input
from trodden.ingest.files.time_zones import zone_of_logs
from trodden.ingest.lines.addresses import Identities
from trodden.ingest.lines.stitching import Stitches, sign_ins
from trodden.ingest.lines.users import pseudonyms_of
from trodden.ingest.visits.periods import parse_period
from trodden.store import history
from trodden.store.erasures import Erasure, is_erased
from trodden.store.manifest import Store, is_store, lost_among
from trodden.store.parts import scan

_EVER = 2**62


class Forgotten(NamedTuple):
    lines_erased: int
    lines: int
    """The lines that the store still holds."""
    notes: list[str]


def forget(
    store: Input,
    *,
    client: str | Sequence[str] = (),
    user: str | Sequence[str] = (),
    since: str | date | None = None,
    until: str | date | None = None,
    timezone: str | None = None,
    missing: bool = False,
) -> Forgotten:
    """Erase the lines of some addresses or users, those of a period, or theirs within a period.

    What is erased stays out when its log is added again. Lines from after today are taken as usual.
    With `missing`, the store gives up the files that it has lost, and logs may refill those days.

        trodden.forget("history", client="203.0.113.7").lines_erased
    """
    clients, users = ([each] if isinstance(each, str) else list(each) for each in (client, user))
    is_erasure = bool(clients or users or since or until)
    if not is_erasure and not missing:
        raise TroddenError("Say what to forget: --client ADDRESS, --user ID, --since and --until, or --missing.")
    if not is_store(folder := history.folder_of(store)):
        raise FileError(folder, "is not a store. Give the folder that `trodden add` made.")
    with history.writing(folder) as kept:
        before, notes = kept.held.rows().total(), []
        if missing and (lost := lost_among(kept.parts)):
            notes.append(f"Gave up {kept.describe(lost)}. Logs that have those lines can be added again.")
            history.give_up(kept, lost)
        if is_erasure:
            zone = timezone or zone_of_logs(kept.logs.values())
            start, end = parse_period(str(since) if since else None, str(until) if until else None, None, zone)
            who = _pseudonyms(kept, clients, users) if clients or users else None
            asked = Erasure(who, _microseconds(start, -_EVER), _microseconds(end, _EVER))
            kept.verify(kept.parts if who else [])
            _erase(kept, asked, _on_their_devices(kept, asked) if users else [])
        erased = before - kept.held.rows().total()
    return Forgotten(erased, kept.held.lines(), notes)


def _microseconds(moment: datetime | None, otherwise: int) -> int:
    return round(moment.timestamp() * 1e6) if moment else otherwise


def _pseudonyms(store: Store, clients: list[str], users: list[str]) -> list[int]:
    identities = Identities(history.key_of(store))
    for text in clients:
        try:
            ip_address(text)
        except ValueError:
            raise TroddenError(
                f"--client takes one address, such as 203.0.113.7, not {text!r}. A store knows no networks."
            ) from None
    addresses = identities.of_peers(pl.Series(clients, dtype=pl.String))["address"].to_list() if clients else []
    return addresses + [each for given in users for each in pseudonyms_of(identities, given)]


def _on_their_devices(store: Store, asked: Erasure) -> list[Erasure]:
    """What the users did before signing in, but not what others did on a device that they share."""
    rows = scan(store.held.parts_of_tables()).with_columns(device="visitor")
    rows = Stitches.of([sign_ins(rows)]).apply(rows).select("device", "time", theirs=asked.covers())
    devices = rows.filter("theirs").select(pl.col("device").unique())
    turns = rows.join(devices, on="device").sort("device", "time").with_columns(pl.col("time").to_physical())
    spans = turns.group_by(turn=pl.struct("device", "theirs").rle_id(), maintain_order=True).agg(
        pl.first("device", "theirs"), start=pl.min("time"), last=pl.max("time")
    )
    theirs = spans.filter("theirs").select("device", "start", "last").collect()
    return [Erasure([device], start, last + 1) for device, start, last in theirs.iter_rows()]


def _erase(store: Store, erasure: Erasure, also: list[Erasure]) -> None:
    """The rule that is kept reaches no further than now and the last line erased, so the future stays open."""
    store.verify(parts := [part for part in store.parts if part.overlaps(erasure.start, erasure.end)])
    last = scan(parts).filter(erasure.covers()).select(pl.col("time").to_physical().max()).collect().item()
    history.remove(store, parts, is_erased([erasure, *also]))
    store.erasures += [erasure._replace(end=min(erasure.end, max(time.time_ns() // 1000, (last or 0) + 1))), *also]
