"""Writing results: whole or not at all, and with log text kept as text."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from trodden.errors import FileError

TABLE_SUFFIXES = (".csv", ".parquet", ".json")
_FORMULA_START = r"^([=+\-@\t\r])"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path beside `path` to write to, and rename it into place if the block ends well."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror or error}") from error
    finally:
        if draft.exists():
            draft.unlink()


def write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write CSV, Parquet or JSON, by the path's suffix."""
    suffix = path.suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise FileError(path, f"the name must end in one of {', '.join(TABLE_SUFFIXES)}")
    with replacing(path) as draft:
        if suffix == ".csv":
            for_spreadsheet(table).write_csv(draft, datetime_format="%Y-%m-%dT%H:%M:%S%.f%:z")
        elif suffix == ".json":
            table.write_json(draft)
        else:
            table.write_parquet(draft)


def for_spreadsheet(table: pl.DataFrame) -> pl.DataFrame:
    """Flatten lists, and put an apostrophe before text that a spreadsheet would run as a formula."""
    flat = table.with_columns(pl.selectors.list().cast(pl.List(pl.String)).list.join(" | "))
    text = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
    return flat.with_columns(text.cast(pl.String).str.replace(_FORMULA_START, "'$1"))
