"""What `trodden sessions` writes. The Parquet form holds all of a `Sessions`; the CSV form holds its views.

Columns and the account's fields are matched by name, so either may be added without a new format version.
"""

import base64
import csv
import io
import json
import os
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import polars as pl

from trodden.errors import FileError
from trodden.output import PARQUET_MARK, check_kind, check_table_name, replacing, unguarded, write_csv
from trodden.sessions import Account, Bot, Bucketed, Sessions
from trodden.sessions.events import OWN_IDS, TIME, view_schema
from trodden.store.in_order import all_others, views_in_order
from trodden.store.spilling import Spill

FORMAT_VERSION = 2
_SUFFIXES = (".parquet", ".csv")
_TABLES = ("others", "bots", "coverage")
_TELLTALE_COLUMNS = {"session", "visitor", "time", "page", "inferred"}
_LONGEST_HEADER = 1 << 16
Saved = dict[str, Any]
"""The `account` as JSON has it, the `views`, and each of `_TABLES`."""


def write_sessions(sessions: Bucketed, path: str | Path) -> None:
    """Save sessions as `.parquet`, which `read` opens whole, or their page views as `.csv`. Users' own ids stay out.

    trodden.write_sessions(trodden.read("access.log"), "views.parquet")
    """
    check_sessions_path(path := Path(path))
    with ExitStack() as cleanup:
        pieces = (each.drop(OWN_IDS, strict=False) for each in views_in_order(sessions, Spill(cleanup)))
        if path.suffix.lower() == ".csv":
            write_csv((each.collect() for each in pieces), path)
            return
        with replacing(path) as draft:
            pl.concat(pieces).sink_parquet(draft, metadata=_metadata(sessions), compression="lz4", statistics=False)


def check_sessions_path(path: Path) -> None:
    check_table_name(path, _SUFFIXES)
    check_kind(path, "sessions", "session")


def _metadata(sessions: Bucketed) -> dict[str, str]:
    account = vars(sessions.account) | {"samples": [], "bots": [bot._asdict() for bot in sessions.account.bots]}
    metadata = {
        PARQUET_MARK: "sessions",
        "trodden.version": str(FORMAT_VERSION),
        "trodden.account": json.dumps(account),
    }
    for name, rows in zip(_TABLES, (all_others(sessions), sessions.bots, sessions.coverage), strict=True):
        rows.drop(OWN_IDS, strict=False).write_parquet(table := io.BytesIO(), statistics=False)
        metadata[f"trodden.{name}"] = base64.b64encode(table.getvalue()).decode()
    return metadata


def open_sessions(path: str) -> Sessions | None:
    """The sessions that a file holds, or None for a file of another kind."""
    if not os.path.isfile(path):  # noqa: PTH113 (for 50,000 files)
        return None
    try:
        with open(path, "rb") as file:  # noqa: PTH123
            head = file.readline(_LONGEST_HEADER)
        if head.startswith(b"PAR1"):
            return _from_parquet(Path(path))
        return _from_csv(Path(path)) if _is_header_of_views(head) else None
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror or error}") from error
    except FileError:
        raise
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError, LookupError, TypeError) as error:
        raise FileError(path, f"is damaged or cut off: {str(error).splitlines()[0]}") from error


def _from_1(saved: Saved) -> Saved:
    bots = [dict(zip(("name", "rule", "visitors", "lines"), row, strict=True)) for row in saved["account"]["robots"]]
    return saved | {"account": saved["account"] | {"bots": bots}, "others": saved["others"].rename({"kind": "type"})}


_MIGRATIONS: dict[int, Callable[[Saved], Saved]] = {1: _from_1}


def _from_parquet(path: Path) -> Sessions | None:
    metadata = pl.read_parquet_metadata(path)
    if metadata.get(PARQUET_MARK) != "sessions":
        return None
    if (version := int(metadata["trodden.version"])) > FORMAT_VERSION:
        raise FileError(path, "was written by a newer Trodden. Upgrade to open it.")
    saved: Saved = {"views": pl.read_parquet(path, glob=False), "account": json.loads(metadata["trodden.account"])}
    for name in _TABLES:
        if table := metadata.get(f"trodden.{name}"):
            saved[name] = pl.read_parquet(base64.b64decode(table))
    for earlier in range(version, FORMAT_VERSION):
        saved = _MIGRATIONS[earlier](saved)
    account = {each.name: saved["account"][each.name] for each in fields(Account) if each.name in saved["account"]}
    account["bots"] = [Bot(**{name: bot[name] for name in bot if name in Bot._fields}) for bot in account["bots"]]
    saved["account"] = Account(**account)
    return Sessions(**saved)


def _is_header_of_views(line: bytes) -> bool:
    if b"inferred" not in line or len(line.splitlines()) > 1:
        return False
    return _TELLTALE_COLUMNS.issubset(next(csv.reader([line.decode("utf-8-sig", "replace")])))


def _from_csv(path: Path) -> Sessions | None:
    """None if the file has been saved another way, and so is now an event table like any other."""

    def typed(name: str, kind: pl.DataType | None) -> pl.Expr:
        cell = pl.col(name)
        if kind == TIME:
            return cell.str.to_datetime("%+", time_zone="UTC").cast(TIME)
        if kind == pl.Boolean:
            return cell.str.to_lowercase() == "true"
        return cell.cast(kind) if kind is not None and kind.is_numeric() else unguarded(cell)

    try:
        cells, schema = pl.read_csv(path, glob=False, infer_schema=False), view_schema()
        views = cells.select(typed(name, schema.get(name)) for name in cells.columns if name)
    except pl.exceptions.PolarsError:
        return None
    if any(views[name].has_nulls() for name in ("session", "visitor", "page")):
        return None
    return Sessions(views.sort("session", "time", maintain_order=True).with_columns(pl.col("session").rle_id()))


def joined(several: list[Sessions]) -> Sessions:
    """Several files' sessions as one. Their visitors cannot be matched, so each file's are counted apart."""
    several = sorted(several, key=lambda each: each.views["time"].to_physical().min() or 0)
    several = [
        each for n, each in enumerate(several) if not any(each.views.equals(other.views) for other in several[:n])
    ]
    if len(several) == 1:
        return several[0]
    views, others, sessions, visitors = [], [], 0, 0
    for each in several:
        shifted = pl.col("session") + sessions, pl.col("visitor") + visitors
        views.append(each.views.with_columns(shifted))
        others.append(each.others.with_columns(shifted))
        sessions += len(each)
        visitors += int(pl.concat([each.views["visitor"], each.others["visitor"]]).to_numpy().max(initial=-1)) + 1
    accounts = [each.account for each in several]
    account = replace(
        accounts[-1],
        lines=sum(each.lines for each in accounts),
        dropped=dict(sum((Counter(each.dropped) for each in accounts), Counter[str]())),
        bots=[bot for each in accounts for bot in each.bots],
        unconfirmed=sum(each.unconfirmed for each in accounts),
        warnings=[
            *dict.fromkeys(warning for each in accounts for warning in each.warnings),
            "Someone who appears in several files of saved sessions counts once in each. A store keeps them as one.",
        ],
    )
    counts = (pl.concat(getattr(each, name) for each in several) for name in ("bots", "coverage"))
    return Sessions(pl.concat(views, how="diagonal"), pl.concat(others, how="diagonal"), account, *counts)
