"""Plain tables of URLs or domains and their categories, with or without a header."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import polars as pl

from trodden.errors import FileError, TroddenError
from trodden.logs.chunks import read_chunks
from trodden.logs.files import open_file
from trodden.logs.tables import LINES_ABOVE_HEADER, SEPARATORS, Delimited, split_rows

SAMPLE_LINES = 500
MOST_COLUMNS = 32
_ADDRESS = r"(?i)^(?:(?:[a-z]+://)?[*.]*[\w-]+(?:\.[\w-]+)+\.?(?::\d+)?(?:[/?#].*)?|/.*)$"
_ADDRESS_NAME = r"(?i)(?:web ?)?(?:url|uri|domain|host|site|page|link|address)(?:[ _]?name)?s?"
_CATEGORY_NAME = r"(?i)(?:categor(?:y|ies)|topics?|subjects?|sections?)(?:[ _]?(?:path|name|\d+))?"
_LOWER_LEVEL_NAME = r"(?i)(?:sub[ _-]?)+(?:category|topic|subject|section)"


class _Columns(NamedTuple):
    """The places of the address, of its categories, and of further levels below those."""

    address: int
    categories: list[int]
    levels: list[int]

    def listings(self, table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        """Rows without an address, such as a title, the header and comments, are passed over."""
        text = [pl.col(name).cast(pl.String) for name in names]
        listed = table.filter(text[self.address].str.strip_chars().str.contains(_ADDRESS))
        below = [text[place] for place in self.levels]
        return pl.concat(
            listed.filter(text[place].is_not_null()).select(
                url=text[self.address], category=pl.concat_str(text[place], *below, separator="/", ignore_nulls=True)
            )
            for place in self.categories
        )


def listings_in_frame(frame: pl.DataFrame) -> pl.DataFrame:
    columns = _named_columns(frame.columns)
    if columns is None:
        raise TroddenError(f"A directory's table needs the columns url and category, not {', '.join(frame.columns)}.")
    lists = [frame.columns[place] for place in columns.categories if frame.dtypes[place] == pl.List]
    return columns.listings(frame.explode(lists) if lists else frame, frame.columns)


def listings_in_text(file: str) -> Iterator[pl.DataFrame]:
    with open_file(file) as opened:
        parts = (_without_comments(chunk.lines()) for chunk in read_chunks(file, opened))
        if (first := next(parts, None)) is None:
            return
        layout, columns = _layout(file, first["text"].head(SAMPLE_LINES).str.slice(0, 5_000).to_list())
        wanted = [columns.address, *columns.categories, *columns.levels]
        for lines in chain([first], parts):
            rows, continued = layout.rows(lines, wanted)
            broken = lines.filter(~pl.col("line").is_in(pl.concat([rows["line"], continued]).implode()))
            if broken.height:
                raise FileError(file, f"a quote does not close in the line {broken['text'][0][:80]}. Mend that line.")
            yield columns.listings(rows, [str(place) for place in range(max(wanted) + 1)])


def _without_comments(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.filter(pl.col("text").str.contains(r"^\s*[^#\s]"))


def _layout(file: str, sample: list[str]) -> tuple[Delimited, _Columns]:
    separator, lines = split_rows(sample, _is_listing, SEPARATORS + " ")
    rows = list(filter(_is_listing, lines))
    for row in lines[:LINES_ABOVE_HEADER]:
        if (named := _named_columns(row)) and row not in rows:
            return Delimited(separator, tuple(row), 0), named
    if not rows or len(rows) < len(sample) / 2 - 3:
        raise FileError(file, "it is no web directory. Give DMOZ's or Curlie's dump, or rows of a URL and a category.")
    return Delimited(separator, ("",) * len(rows[0]), 0), _guessed_columns(file, rows, separator)


def _named_columns(header: Sequence[str]) -> _Columns | None:
    def named(pattern: str) -> list[int]:
        return [place for place, name in enumerate(header) if re.fullmatch(pattern, name.strip())]

    addresses, categories = named(_ADDRESS_NAME), named(_CATEGORY_NAME)
    if not (addresses and categories):
        return None
    address = min(addresses, key=lambda place: not re.search("(?i)ur[li]|domain|host", header[place]))
    return _Columns(address, categories, named(_LOWER_LEVEL_NAME))


def _guessed_columns(file: str, rows: list[list[str]], separator: str) -> _Columns:
    """Beside the address, either all is categories, or those columns are that hold paths such as `Arts/Music`."""
    cells_by_place = [(place, cell) for row in rows for place, cell in enumerate(row) if cell]
    # A category may begin with a slash too, so an address with a host counts for more.
    votes: Counter[int] = Counter()
    for place, cell in cells_by_place:
        votes[place] += 0 if not re.match(_ADDRESS, cell) else 1 if cell.startswith("/") else 2
    address = votes.most_common(1)[0][0]
    if separator == " " and (words := next((row for row in rows if {"&", ">", "and", "-"} & set(row)), None)):
        raise FileError(file, f"in '{' '.join(words)[:80]}', a space may end a category or not. Separate with tabs.")
    filled = Counter(place for place, _ in cells_by_place if place != address)
    if separator == " " or sum(count > 0.9 * len(rows) for count in filled.values()) <= 1:
        return _Columns(address, [place for place in range(MOST_COLUMNS) if place != address], [])
    paths = Counter(place for place, cell in cells_by_place if re.search("[/>]", cell) and "://" not in cell)
    if categories := [place for place in filled if paths[place] > len(rows) / 2]:
        return _Columns(address, categories, [])
    raise FileError(file, "it is not clear which column is the category. Add a header that names url and category.")


def _is_listing(row: list[str]) -> bool:
    """Whether a row has an address, in a cell of its own, and something else."""
    return sum(map(bool, row)) > 1 and any(map(_is_address, row))


def _is_address(cell: str) -> bool:
    return re.match(_ADDRESS, cell) is not None and not re.search(r"\s", cell)
