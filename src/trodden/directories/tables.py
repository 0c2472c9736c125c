"""Plain tables of URLs or domains and their categories, with or without a header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import polars as pl

from trodden.directories.listings import LISTINGS
from trodden.errors import FileError, TroddenError

SAMPLE_CHARACTERS = 100_000
_ADDRESS = re.compile(r"(?i)(?:[a-z]+://)?[*.]*[\w-]+(?:\.[\w-]+)+\.?(?::\d+)?(?:[/?#]\S*)?|/\S*")
_ADDRESS_NAME = re.compile(r"(?i)(?:web ?)?(?:url|uri|domain|host|site|page|link|address)(?:[ _]?name)?s?")
_CATEGORY_NAME = re.compile(r"(?i)(?:categor(?:y|ies)|topics?|subjects?|sections?)(?:[ _]?(?:path|name|\d+))?")
_LOWER_LEVEL_NAME = re.compile(r"(?i)(?:sub[ _-]?)+(?:category|topic|subject|section)")
_ASK_FOR_HEADER = "Add a first line that names the columns url and category."


class _Columns(NamedTuple):
    """Where the address is, the categories (None for all the other columns), and further levels of those."""

    address: int
    categories: list[int] | None
    levels: list[int]


def listings_in_frame(frame: pl.DataFrame) -> pl.DataFrame:
    columns = _named_columns(frame.columns)
    if columns is None:
        raise TroddenError(f"A directory's table needs the columns url and category, not {', '.join(frame.columns)}.")
    return _listings(frame.cast(pl.String).fill_null("").iter_rows(), columns)


def listings_in_text(file: str, first: str, later: Iterable[str]) -> Iterator[pl.DataFrame]:
    """Rows without an address, such as a title, the header and comments, are passed over."""
    sample = first if len(first) <= SAMPLE_CHARACTERS else first[:SAMPLE_CHARACTERS].rpartition("\n")[0]
    try:
        separator = max("\t,;| ", key=lambda each: len(_with_address(_rows(sample, each))))
        columns = _columns(file, list(_rows(sample, separator)), separator)
        for piece in chain([first], later):
            yield _listings(_rows(piece, separator), columns)
    except csv.Error as error:
        raise FileError(
            file, f"it cannot be read as a table ({error}). Look for a quote that is not closed."
        ) from error


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    quoting = csv.QUOTE_MINIMAL if re.search(rf'(?m)"[ ]*(?:[{separator}]|$)', text) else csv.QUOTE_NONE
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, quoting=quoting)


def _is_address(cell: str) -> bool:
    return _ADDRESS.fullmatch(cell.strip()) is not None


def _with_address(rows: Iterable[list[str]]) -> list[list[str]]:
    """The rows with an address and something else."""
    return [row for row in rows if any(map(_is_address, row)) and sum(map(bool, row)) > 1]


def _named_columns(header: Sequence[str]) -> _Columns | None:
    def named(pattern: re.Pattern[str]) -> list[int]:
        return [place for place, name in enumerate(header) if pattern.fullmatch(name.strip())]

    addresses, categories = named(_ADDRESS_NAME), named(_CATEGORY_NAME)
    address = min(addresses, key=lambda place: "url" not in header[place].lower(), default=None)
    return _Columns(address, categories, named(_LOWER_LEVEL_NAME)) if address is not None and categories else None


def _columns(file: str, sample: list[list[str]], separator: str) -> _Columns:
    for row in sample[:20]:
        if (named := _named_columns(row)) and not any(map(_is_address, row)):
            return named
    rows, written = _with_address(sample), [row for row in sample if any(row) and not row[0].startswith("#")]
    if not rows or len(rows) < len(written) / 2 - 3:
        raise FileError(
            file, "it is not a web directory. Give DMOZ's or Curlie's dump, or rows of a URL and a category."
        )
    # A category may begin with a slash too, so an address with a host counts for more.
    votes: Counter[int] = Counter()
    for row in rows:
        votes.update({place: 1 if cell[0] == "/" else 2 for place, cell in enumerate(row) if _is_address(cell)})
    address = votes.most_common(1)[0][0]
    filled = Counter(place for row in rows for place, cell in enumerate(row) if cell and place != address)
    full = [place for place, count in filled.items() if count > 0.9 * len(rows)]
    if separator == " " and (words := next((row for row in rows if {"&", ">", "and", "-"} & set(row)), None)):
        raise FileError(file, f"in '{' '.join(words)[:80]}', a space may end a category or not. Separate with tabs.")
    if len(full) <= 1 or (separator == " " and len(rows) < 10):
        return _Columns(address, None, [])
    paths = [
        place for place in full if sum(map(_is_path, (row[place] for row in rows if place < len(row)))) > len(rows) / 2
    ]
    if not paths:
        raise FileError(file, f"it is not clear which column holds the category. {_ASK_FOR_HEADER}")
    return _Columns(address, paths, [])


def _is_path(cell: str) -> bool:
    return ("/" in cell or ">" in cell) and "://" not in cell


def _listings(rows: Iterable[Sequence[str]], columns: _Columns) -> pl.DataFrame:
    urls, categories = [], []
    for row in rows:
        if len(row) > columns.address and _is_address(url := row[columns.address]) and not row[0].startswith("#"):
            below = "".join(f"/{row[place]}" for place in columns.levels if place < len(row))
            for place in columns.categories or range(len(row)):
                if place != columns.address and place < len(row) and row[place]:
                    urls.append(url)
                    categories.append(row[place] + below)
    return pl.DataFrame([urls, categories], LISTINGS, orient="col")
