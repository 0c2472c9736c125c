"""Writing results: whole or not at all, never over someone else's file, and with log text kept as text."""

import csv
import json
import secrets
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain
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
_TELLING_COLUMNS = 5
_MARKED = "Parquet: "

Content = str | pl.DataFrame | pl.LazyFrame | Callable[[Path], object]
"""Text, a table, a lazy one for a Parquet file, or a function that writes to the path that it is given."""
Index = dict[str, dict[str, list[int]]]
"""For each set of results in a folder, its files, with the checksums that they may have."""


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Give a path beside `path` to write to, and rename it into place if the block ends well.

    A file that it replaces hands on its mode, and a link keeps pointing where it did.
    """
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if replaces := target.is_file():
            draft.touch(0o600)
        yield draft
        if replaces:
            shutil.copymode(target, draft)
        draft.replace(target)
    except (OSError, pl.exceptions.ComputeError) as error:
        raise FileError(path, f"cannot be written: {getattr(error, 'strerror', None) or error}") from error
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def replacing(path: Path, columns: Sequence[str] | None = None) -> Iterator[Path]:
    """Like `drafting`, but a file that is already there must be a result of the same kind. A table gives `columns`."""
    with drafting(path) as draft:
        yield draft
        if path.exists() and (theirs := _signature(path, path.suffix)):
            ours = _signature(draft, path.suffix) or list(columns or ())
            if not _is_earlier(theirs, ours):
                raise FileError(path, _NOT_OURS)


def check_kind(path: Path, *kinds: str) -> None:
    """Refuse before the work what `replacing` surely would after it. A kind is a mark, or a table's first column."""
    if path.is_file() and (theirs := _signature(path, path.suffix)) and theirs[0].removeprefix(_MARKED) not in kinds:
        raise FileError(path, _NOT_OURS)


def _is_earlier(theirs: list[str], ours: list[str]) -> bool:
    """An earlier release may have written fewer columns. A column that we do not write is someone's own work."""
    return theirs[:1] == ours[:1] and set(theirs) <= set(ours) and len(theirs) >= min(len(ours), _TELLING_COLUMNS)


def _signature(path: Path, suffix: str) -> list[str]:
    """What results of one kind have in common: a mark, columns, keys or a first line. It is empty for an empty file."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    try:
        if head.startswith(b"PAR1"):
            mark = pl.read_parquet_metadata(path).get(PARQUET_MARK, "")
            return list(pl.read_parquet_schema(path)) if mark == "table" else [_MARKED + mark]
        if head.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive:
                header = archive.read("trodden.npy")
            return [f"model: {json.loads(header[header.index(b'{', 11) :])['kind']}"]
        if suffix.lower() == ".json" and head.strip() not in (b"", b"[]"):
            return list(json.JSONDecoder().raw_decode(head.decode(errors="replace").lstrip("[ \n"))[0].keys())
        first_line = head.decode().lstrip().partition("\n")[0].strip()
    except (pl.exceptions.PolarsError, zipfile.BadZipFile, ValueError, LookupError, AttributeError):
        return [repr(head[:20])]
    return (
        [] if first_line in ("", "[]") else next(csv.reader([first_line])) if suffix.lower() == ".csv" else [first_line]
    )


def write_text(text: str, path: Path) -> None:
    with replacing(path) as draft:
        _write(text, draft, path.suffix)


def check_table_name(path: Path, suffixes: tuple[str, ...] = TABLE_SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise FileError(path, f"the name must end in one of {', '.join(suffixes)}")


def write_table(table: pl.DataFrame, path: Path) -> None:
    """Write CSV, Parquet or JSON, by the path's suffix."""
    check_table_name(path)
    with replacing(path, table.columns) as draft:
        _write(table, draft, path.suffix)


def write_csv(pieces: Iterable[pl.DataFrame], path: Path) -> None:
    """Write a table that comes in one or more pieces."""
    first = next(pieces := iter(pieces))
    with replacing(path, first.columns) as draft:
        _write_csv(chain([first], pieces), draft)


def _write_csv(pieces: Iterable[pl.DataFrame], draft: Path) -> None:
    with draft.open("wb") as file:
        for number, piece in enumerate(pieces):
            for_spreadsheet(piece).write_csv(file, include_header=not number, datetime_format="%Y-%m-%dT%H:%M:%S%.f%:z")


def write_folder(folder: Path, files: Mapping[str, Content]) -> None:
    """Write a set of results, in place of the set that the same command left.

    An index of checksums tells that set from other commands' results, and from files that someone made or edited.
    """
    index, owner = _read_index(folder), _main_file(files)
    earlier = {name: sums for name, sums in index.get(owner, {}).items() if _is_as_written(folder, name, sums)}
    for name in files.keys() - earlier.keys():
        if (folder / name).exists():
            raise FileError(folder / name, _NOT_OURS)
    written = {}
    with ExitStack() as drafts:
        for name, content in files.items():
            _write(content, draft := drafts.enter_context(drafting(folder / name)), Path(name).suffix)
            written[name] = [_checksum(draft)]
        both = {name: [*earlier.get(name, ()), *written.get(name, ())] for name in earlier | written}
        _write_index(folder, index | {owner: both})
    for name in earlier.keys() - files.keys():
        (folder / name).unlink()
    _write_index(folder, index | {owner: written})


def _main_file(names: Iterable[str]) -> str:
    """A set of results goes by the name of its page or script."""
    return min(names, key=lambda name: (Path(name).suffix not in (".html", ".js"), name), default="")


def _is_as_written(folder: Path, name: str, checksums: list[int]) -> bool:
    path = folder / name
    return Path(name).name == name and path.is_file() and _checksum(path) in checksums


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _read_index(folder: Path) -> Index:
    path = folder / FOLDER_INDEX
    try:
        index = json.loads(path.read_bytes()) if path.exists() else {}
        if isinstance(index, list):  # version 0.1 listed the last command's files, with no checksums
            names = [name for name in index if (folder / name).is_file()]
            return {_main_file(names): {name: [_checksum(folder / name)] for name in names}}
        return {owner: {name: list(sums) for name, sums in own.items()} for owner, own in index.items()}
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise FileError(
            path, "is damaged, so earlier results cannot be told from your own files. Choose a new or empty folder."
        ) from error


def _write_index(folder: Path, index: Index) -> None:
    with drafting(folder / FOLDER_INDEX) as draft:
        draft.write_text(json.dumps(index), encoding="utf-8")


def is_our_folder(path: Path) -> bool:
    """Whether this is a folder of results or a store, whose tables must not be read as logs."""
    return path.is_dir() and any((path / name).exists() for name in (FOLDER_INDEX, STORE_MANIFEST))


def _write(content: Content, draft: Path, suffix: str) -> None:
    if isinstance(content, str):
        draft.write_text(content, encoding="utf-8", newline="\n")
    elif isinstance(content, pl.LazyFrame):
        content.sink_parquet(draft, compression_level=1, metadata={PARQUET_MARK: "table"})
    elif not isinstance(content, pl.DataFrame):
        content(draft)
    elif suffix.lower() == ".csv":
        _write_csv([content], draft)
    elif suffix.lower() == ".json":
        content.write_json(draft)
    else:
        content.write_parquet(draft, compression_level=1, metadata={PARQUET_MARK: "table"})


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
