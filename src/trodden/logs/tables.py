"""Tables as spreadsheets and databases export them: delimited text, JSON Lines and Parquet."""

import csv
import io
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import polars as pl

from trodden.errors import FileError
from trodden.logs.chunks import Chunk, read_chunks
from trodden.logs.escapes import without_backslashes
from trodden.logs.fields import only
from trodden.logs.files import NotALogError, Opened, open_file
from trodden.logs.json_lines import Objects, keys_of

SEPARATORS = ",\t;|"
LINES_ABOVE_HEADER = 50
LINES_IN_A_CELL = 20
PARQUET_ROWS = 250_000


def cells(line: str, separator: str) -> list[str]:
    """One line's cells, or none if its quotes do not close."""
    try:
        return [
            cell.strip()
            for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True), [])
        ]
    except csv.Error:
        return []


@dataclass(frozen=True)
class Delimited:
    """`header` is the number of the last line above the rows, which holds the column `names` if `has_names`."""

    separator: str
    names: tuple[str, ...]
    header: int
    has_names: bool = True

    def rows(self, lines: pl.DataFrame, wanted: Sequence[int]) -> tuple[pl.DataFrame, pl.Series]:
        """The `line` and the `wanted` cells of each whole row, and the numbers of the lines that continue a cell.

        One more cell, past the header's last, may be asked for.
        """
        continued = pl.Series(dtype=pl.UInt32)
        if lines["text"].str.contains('"', literal=True).any():
            lines, continued = self._well_quoted(lines)
        names = [str(place) for place in range(max(wanted) + 1)]
        # The row in front fixes the width, and keeps an empty first row from being passed over.
        data = pl.concat([pl.Series([self.separator.join(names)]), lines["text"], pl.Series([""])]).str.join("\n")
        table = pl.read_csv(
            data.cast(pl.Binary).item(),
            separator=self.separator,
            infer_schema=False,
            columns=sorted(set(wanted)),
            truncate_ragged_lines=True,
        )
        return _tidied(table).with_columns(lines["line"]), continued

    def _well_quoted(self, lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
        """Mend or leave out each line whose quotes are not as RFC 4180 has them, so that none swallows the next."""
        cell = f'(?:"(?:[^"]|"")*"|[^"{self.separator}]*)'
        text = lines["text"].clone()
        odd = (~text.str.contains(f"^{cell}(?:[{self.separator}]{cell})*$")).arg_true().to_list()
        mended: dict[int, str | None] = {}
        continued: list[int] = []
        for start, end in zip(odd, [*odd[1:], None], strict=False):
            if start in mended:
                continue
            row = cells(text[start], self.separator)
            if not row and end is not None and end - start < LINES_IN_A_CELL and self._closes(text[start : end + 1]):
                row = cells(" ".join(text[start : end + 1]), self.separator)
                continued += range(start + 1, end + 1)
                mended |= dict.fromkeys(range(start + 1, end + 1))
            mended[start] = self.separator.join('"' + each.replace('"', '""') + '"' for each in row) or None
        if mended:
            places = sorted(mended)
            text.scatter(places, pl.Series([mended[place] for place in places], dtype=pl.String))
        return lines.with_columns(text).drop_nulls("text"), lines["line"].gather(pl.Series(continued, dtype=pl.UInt32))

    def _closes(self, text: pl.Series) -> bool:
        """Whether these lines are one row with a line break in a cell, and not good rows between two broken ones."""
        widths = [len(cells(line, self.separator)) for line in (" ".join(text), *text[1:-1])]
        return widths[0] == len(self.names) and len(self.names) not in widths[1:]


def find_header(text: pl.Series, accepts: Callable[[list[str]], bool] | None = None) -> Delimited | None:
    """The first row that `accepts` takes for column names; without it, the first as full as the rows usually are."""
    head = [line[:20_000] for line in text.head(2 * LINES_ABOVE_HEADER)]
    choices = []
    for separator in SEPARATORS:
        rows = [cells(line, separator) for line in head]
        filled = [sum(map(bool, row)) for row in rows]
        usual, count = max(Counter(filter(None, filled)).items(), key=lambda each: each[::-1], default=(0, 0))
        for number, row in enumerate(rows[:LINES_ABOVE_HEADER]):
            if (
                filled[number]
                and not row[0].startswith("sep=")
                and (accepts(row) if accepts else filled[number] >= usual)
            ):
                choices.append(((usual > 1, count, usual), Delimited(separator, tuple(row), number)))
                break
    return max(choices, key=lambda choice: choice[0])[1] if choices else None


def json_rows(lines: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """The `line` of each whole object, and its values as text, in columns named by their place."""
    objects = Objects(lines)
    values = pl.DataFrame({str(place): without_backslashes(objects.value(key)) for place, key in enumerate(keys)})
    return _tidied(values).with_columns(objects.line)


def _tidied(table: pl.DataFrame) -> pl.DataFrame:
    """Cells without the space around them, and null where that leaves nothing."""
    stripped = [column.str.strip_chars() for column in table]
    return pl.DataFrame([only(column, column != "").alias(column.name) for column in stripped])


def is_parquet(opened: Opened) -> bool:
    return opened.content.peek(4)[:4] == b"PAR1"


def scan_parquet(path: str, opened: Opened) -> pl.LazyFrame:
    """Parquet keeps its index at the end, so a pipe, an archive or a remote file is read into memory first."""
    source: str | IO[bytes] = path if opened.in_place else io.BytesIO(opened.content.read())
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)


def parquet_parts(path: str, table: pl.LazyFrame) -> Iterator[tuple[pl.DataFrame, float]]:
    """Each slice of the rows, with the share of them that is then read."""
    try:
        height = table.select(pl.len()).collect().item()
        for start in range(0, height or 1, PARQUET_ROWS):
            yield table.slice(start, PARQUET_ROWS).collect(), min((start + PARQUET_ROWS) / (height or 1), 1.0)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise FileError(path, "this Parquet file is damaged or cut off. Fetch it again, or leave it out.") from error


def read_table(path: str | os.PathLike[str]) -> pl.DataFrame:
    """A whole table, with its column names in lower case. A text file gives text columns."""
    path = os.fspath(path)
    with open_file(path) as opened:
        if is_parquet(opened):
            table = pl.concat(part for part, _ in parquet_parts(path, scan_parquet(path, opened)))
            return _named(table, table.columns)
        lines = Chunk(b"".join(chunk.data for chunk in read_chunks(path, opened)) or b"\n").lines()
    if keys := keys_of(lines["text"]):
        return _named(json_rows(lines, keys), keys)
    layout = find_header(lines["text"])
    if layout is None:
        raise NotALogError(path, "it is empty. Give a table with a header row.", empty=True)
    body = lines[layout.header + 1 :]
    rows, continued = layout.rows(body, range(len(layout.names)))
    if len(broken := body.filter(~pl.col("line").is_in(pl.concat([rows["line"], continued]).implode()))):
        raise FileError(path, f"line {broken['line'][0] + 1} has a quote that does not close. Mend that line.")
    return _named(rows.drop("line").filter(pl.any_horizontal(pl.all().is_not_null())), layout.names)


def _named(table: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """Columns without a name, or with one that is taken, are left out."""
    first = {name.strip().lower(): table.to_series(place) for place, name in reversed(list(enumerate(names)))}
    return pl.DataFrame({name: first[name] for name in dict.fromkeys(each.strip().lower() for each in names) if name})
