"""Writing results: whole or not at all, never over someone else's file, and with log text kept as text."""

import json
import re
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from trodden.errors import FileError

TABLE_SUFFIXES = (".csv", ".parquet", ".json")
PARQUET_MARK = "trodden"
FOLDER_INDEX = ".trodden-files.json"
STORE_MANIFEST = "trodden-store.json"
_FORMULA_START = r"([=+\-@\t\r])"
_NOT_OURS = "exists and is not an earlier result of this kind, so it is left alone. Move it, or choose another name."

Content = str | pl.DataFrame | Callable[[Path], object]
"""Text, a table, or a function that writes to the path that it is given."""


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Give a path beside `path` to write to, and rename it into place if the block ends well."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except (OSError, pl.exceptions.ComputeError) as error:
        raise FileError(path, f"cannot be written: {getattr(error, 'strerror', None) or error}") from error
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Like `drafting`, but a file that is already there must be a result of the same kind."""
    with drafting(path) as draft:
        yield draft
        if path.exists() and (theirs := _kind_of(path)) and _kind_of(draft) != theirs:
            raise FileError(path, _NOT_OURS)


def _kind_of(path: Path) -> bytes:
    """What results of one kind have in common: Parquet's mark, an archive's first name, a first key or a header."""
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(b"PAR1"):
        return b"ours" if PARQUET_MARK in pl.read_parquet_metadata(path) else b"theirs"
    if head.startswith(b"PK"):
        return head[30:41]
    first_key = re.match(rb'[\[{][\[{\s]*("[^"]*"|(?=\]$))', head)
    return first_key[1] if first_key else head.lstrip().partition(b"\n")[0].strip()


def write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        _write(text, draft, path.suffix)


def check_table_name(path: Path, suffixes: tuple[str, ...] = TABLE_SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise FileError(path, f"the name must end in one of {', '.join(suffixes)}")


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write CSV, Parquet or JSON, by the path's suffix."""
    check_table_name(path)
    with replacing(path) as draft:
        _write(table, draft, path.suffix)


def write_folder(folder: Path, files: Mapping[str, Content]) -> None:
    """Write a set of results, in place of the set that an earlier run left. An index tells those from other files."""
    index = folder / FOLDER_INDEX
    earlier = set(json.loads(index.read_bytes())) if index.exists() else set()
    for name in files.keys() - earlier:
        if (folder / name).exists():
            raise FileError(folder / name, _NOT_OURS)
    with ExitStack() as drafts:
        for name, content in files.items():
            _write(content, drafts.enter_context(drafting(folder / name)), Path(name).suffix)
        _write_index(index, earlier | files.keys())
    for name in earlier - files.keys():
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    _write_index(index, set(files))


def is_our_folder(path: Path) -> bool:
    """Whether this is a folder of results or a store, whose tables must not be read as logs."""
    return path.is_dir() and any((path / name).exists() for name in (FOLDER_INDEX, STORE_MANIFEST))


def _write_index(index: Path, names: set[str]) -> None:
    with drafting(index) as draft:
        draft.write_text(json.dumps(sorted(names)), encoding="utf-8")


def _write(content: Content, draft: Path, suffix: str) -> None:
    if isinstance(content, str):
        draft.write_text(content, encoding="utf-8", newline="\n")
    elif not isinstance(content, pl.DataFrame):
        content(draft)
    elif suffix.lower() == ".csv":
        for_spreadsheet(content).write_csv(draft, datetime_format="%Y-%m-%dT%H:%M:%S%.f%:z")
    elif suffix.lower() == ".json":
        content.write_json(draft)
    else:
        content.write_parquet(draft, metadata={PARQUET_MARK: "table"})


def as_records(facts: Mapping[str, Any]) -> dict[str, Any]:
    """Facts made fit for JSON, with each table as a list of rows."""
    return {name: each.to_dicts() if isinstance(each, pl.DataFrame) else each for name, each in facts.items()}


def for_spreadsheet(table: pl.DataFrame) -> pl.DataFrame:
    """Flatten lists, and put an apostrophe before text that a spreadsheet would run as a formula."""
    flat = table.with_columns(pl.selectors.list().cast(pl.List(pl.String)).list.join(" | "))
    text = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    return flat.with_columns(text.cast(pl.String).str.replace(f"^{_FORMULA_START}", "'$1"))


def unguarded(text: pl.Expr) -> pl.Expr:
    """Text without the apostrophe that `for_spreadsheet` put before it."""
    return text.str.replace(f"^'{_FORMULA_START}", "$1")
