"""Tables as spreadsheets and databases export them: delimited text, JSON Lines, Parquet and workbooks."""

import csv
import io
import os
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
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
LINES_IN_A_ROW = 5_000
LONGEST_HEADER = 1_000_000
_DAY_BEFORE_A_WORKBOOKS_FIRST = datetime(1899, 12, 31)
LARGEST_WORKBOOK = 1 << 30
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
    has_quotes: bool = True

    def rows(
        self, lines: pl.DataFrame, wanted: Sequence[int], with_text: bool = False
    ) -> tuple[pl.DataFrame, pl.Series]:
        """The `line` and the `wanted` cells of each whole row, and the numbers of the lines that continue a cell.

        One more cell, past the header's last, may be asked for.
        """
        continued = pl.Series(dtype=pl.UInt32)
        if self.has_quotes and lines["text"].str.contains('"', literal=True).any():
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
            quote_char='"' if self.has_quotes else None,
        )
        return _tidied(table).hstack(lines.select("line", *["text"] * with_text)), continued

    def _well_quoted(self, lines: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
        """Mend or leave out each line whose quotes are not as RFC 4180 has them, so that none swallows the next."""
        cell = f'(?:"(?:[^"]|"")*"|[^"{self.separator}]*)'
        well_formed = f"^{cell}(?:[{self.separator}]{cell})*$"
        text = lines["text"].clone()
        odd = (~text.str.contains(well_formed)).arg_true().to_list()
        if odd and (joined := self._joined(lines, well_formed)) is not None:
            return joined, lines.join(joined, on="line", how="anti", maintain_order="left")["line"]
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

    def _joined(self, lines: pl.DataFrame, well_formed: str) -> pl.DataFrame | None:
        """A line for each row, if every open quote is that of a cell with line breaks, such as indented JSON."""
        quotes = pl.col("text").str.count_matches('"', literal=True)
        starts_row = (quotes.cum_sum() - quotes) % 2 == 0
        rows = lines.group_by(row=starts_row.cum_sum(), maintain_order=True).agg(
            pl.first("line"),
            pl.col("text").str.join(" "),
            lines=pl.len(),
            later=pl.col("text").slice(1, pl.len().cast(pl.Int64).sub(2).clip(0)),
        )
        broken = rows.filter(pl.col("lines") > 1)
        separators = pl.first().str.replace_all('"[^"]*"', "").str.count_matches(self.separator, literal=True)
        is_full = separators == len(self.names) - 1
        hides_rows = broken.select(pl.col("later").explode()).select(is_full.any()).item()
        is_right = rows["text"].str.contains(well_formed).all() and broken.select("text").select(is_full.all()).item()
        return rows.select("line", "text") if is_right and not hides_rows else None

    def _closes(self, text: pl.Series) -> bool:
        """Whether these lines are one row with a line break in a cell, and not good rows between two broken ones."""
        widths = [len(cells(line, self.separator)) for line in (" ".join(text), *text[1:-1])]
        return widths[0] == len(self.names) and len(self.names) not in widths[1:]


def whole_rows(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Move the lines of a row whose quote is open at a chunk's end to the next chunk."""
    rest = b""
    for chunk in chunks:
        data, rest = rest + chunk.data, b""
        if data.count(b'"') % 2:
            start = _open_row(data)
            data, rest = data[:start], data[start:]
        yield chunk._replace(data=data)
    if rest:
        yield Chunk(rest, 1.0)


def _open_row(data: bytes) -> int:
    """Where the last row starts, if its cell stays open: before it, the quotes are even."""
    end, quotes = len(data), 0
    for _ in range(LINES_IN_A_ROW):
        start = data.rfind(b"\n", 0, end - 1) + 1
        quotes += data.count(b'"', start, end)
        if not start or quotes % 2:
            return start or len(data)
        end = start
    return len(data)


def find_header(text: pl.Series, accepts: Callable[[list[str]], bool] | None = None) -> Delimited | None:
    """The first row that `accepts` takes for column names; without it, the first as full as the rows usually are.

    Of several separators that give such a row, the one wins that cuts most lines into as many cells.
    """
    head = [line[:LONGEST_HEADER] for line in text.head(2 * LINES_ABOVE_HEADER)]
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


def split_rows(
    sample: Sequence[str], is_row: Callable[[list[str]], bool], separators: str = SEPARATORS
) -> tuple[str, list[list[str]]]:
    """For a table that may have no header: the separator under which most lines are rows, and every line's cells."""
    readings = {separator: [cells(line, separator) for line in sample] for separator in separators}
    return max(readings.items(), key=lambda reading: sum(map(is_row, reading[1])))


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


def parquet_parts(path: str, table: pl.LazyFrame, rows: int = PARQUET_ROWS) -> Iterator[tuple[pl.DataFrame, float]]:
    """Each slice of the rows, with the share of them that is then read."""
    try:
        height = table.select(pl.len()).collect().item()
        for start in range(0, height or 1, rows):
            yield table.slice(start, rows).collect(), min((start + rows) / (height or 1), 1.0)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise FileError(path, "this Parquet file is damaged or cut off. Fetch it again, or leave it out.") from error


def is_workbook(start: bytes) -> bool:
    """Whether these first bytes are a workbook's: a ZIP archive of certain files, or Excel's older container."""
    marks = (b"[Content_Types].xml", b"xl/", b"_rels/.rels", b"docProps/", b"mimetypeapplication/vnd.oasis")
    return start.startswith(b"\xd0\xcf\x11\xe0") or (start.startswith(b"PK\x03\x04") and start[30:].startswith(marks))


def read_sheets(path: str, opened: Opened) -> Iterator[pl.DataFrame]:
    """Each sheet of a workbook as text, header and all."""
    import python_calamine as calamine

    data = opened.content.read()
    try:
        members = zipfile.ZipFile(io.BytesIO(data)).infolist() if data.startswith(b"PK") else []
        if sum(member.file_size for member in members) > LARGEST_WORKBOOK:
            raise FileError(path, "this workbook unpacks to more than 1 GB. Save the sheet as CSV.")
        book = calamine.load_workbook(io.BytesIO(data))
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(empty_as_none=True)
            columns = zip(*rows, strict=True)
            yield pl.DataFrame([pl.Series(values=list(map(_cell_text, each)), dtype=pl.String) for each in columns])
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise NotALogError(path, "it is no workbook that can be opened. Save the sheet as CSV.") from error


def _cell_text(cell: object) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return f"{cell:.9f}".rstrip("0").rstrip(".")
    if isinstance(cell, timedelta):
        return str(_DAY_BEFORE_A_WORKBOOKS_FIRST + cell)
    return f"{cell} 00:00:00" if type(cell) is date else str(cell).lower()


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
