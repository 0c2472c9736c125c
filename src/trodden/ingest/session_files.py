"""What `trodden sessions` writes. The Parquet form holds all of a `Sessions`; the CSV form holds its views."""

import base64
import io
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import polars as pl

from trodden.errors import FileError
from trodden.output import PARQUET_MARK, check_table_name, replacing, unguarded, write_table
from trodden.sessions import Account, Bot, Sessions
from trodden.sessions.events import TIME, VIEW_SCHEMA

FORMAT_VERSION = 1
SUFFIXES = (".parquet", ".csv")
_CSV_HEADER = ",".join(VIEW_SCHEMA).encode()


def write_sessions(sessions: Sessions, path: str | Path) -> None:
    check_table_name(path := Path(path), SUFFIXES)
    if path.suffix.lower() == ".csv":
        write_table(sessions.views.select(list(VIEW_SCHEMA)), path)
        return
    sessions.others.write_parquet(others := io.BytesIO())
    metadata = {
        PARQUET_MARK: "sessions",
        "trodden.version": str(FORMAT_VERSION),
        "trodden.account": json.dumps(vars(replace(sessions.account, samples=[]))),
        "trodden.others": base64.b64encode(others.getvalue()).decode(),
    }
    with replacing(path) as draft:
        sessions.views.write_parquet(draft, metadata=metadata, compression="lz4", statistics=False)


def open_sessions(path: str) -> Sessions | None:
    """The sessions that a file holds, or None for a file of another kind."""
    if not Path(path).is_file():
        return None
    try:
        with Path(path).open("rb") as file:
            head = file.readline(len(_CSV_HEADER) + 2)
        if head.rstrip(b"\r\n") == _CSV_HEADER:
            return _from_csv(Path(path))
        return _from_parquet(Path(path)) if head.startswith(b"PAR1") else None
    except OSError as error:
        raise FileError(path, f"cannot be read: {error.strerror or error}") from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise FileError(path, f"is damaged or cut off: {str(error).splitlines()[0]}") from error


def _from_parquet(path: Path) -> Sessions | None:
    metadata = pl.read_parquet_metadata(path)
    if metadata.get(PARQUET_MARK) != "sessions":
        return None
    if int(metadata["trodden.version"]) > FORMAT_VERSION:
        raise FileError(path, "was written by a newer Trodden. Upgrade to open it.")
    account = Account(
        **{"bots" if name == "robots" else name: each for name, each in json.loads(metadata["trodden.account"]).items()}
    )
    others = pl.read_parquet(base64.b64decode(metadata["trodden.others"])).rename({"kind": "type"}, strict=False)
    return Sessions(
        pl.read_parquet(path, glob=False), others, replace(account, bots=[Bot(*each) for each in account.bots])
    )


def _from_csv(path: Path) -> Sessions | None:
    """None if the file has been edited or saved another way, and so is now an event table like any other."""
    text = [name for name, kind in VIEW_SCHEMA.items() if kind == pl.Categorical]
    try:
        views = pl.read_csv(path, glob=False, schema={**VIEW_SCHEMA, **dict.fromkeys([*text, "time"], pl.String)})
        views = views.with_columns(
            pl.col("time").str.to_datetime("%+", time_zone="UTC").cast(TIME),
            unguarded(pl.col(text)),
        )
    except pl.exceptions.PolarsError:
        return None
    if any(views[name].has_nulls() for name in ("session", "visitor", "page")):
        return None
    return Sessions(views.sort("session", maintain_order=True).with_columns(pl.col("session").rle_id()))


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
        bots=[robot for each in accounts for robot in each.bots],
        unconfirmed=sum(each.unconfirmed for each in accounts),
        warnings=[
            *dict.fromkeys(warning for each in accounts for warning in each.warnings),
            "Someone who appears in several files of saved sessions counts once in each. A store keeps them as one.",
        ],
    )
    return Sessions(pl.concat(views), pl.concat(others), account)
