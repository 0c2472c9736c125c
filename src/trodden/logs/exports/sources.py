"""Delimited text, JSON Lines, Parquet, workbooks and frames as one kind of table, read a part at a time."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl

from trodden.errors import TroddenError
from trodden.logs.chunks import Chunk
from trodden.logs.columns import assign, complaint, lacking, names_events, plain
from trodden.logs.exports.vendors import SNOWPLOW_PLACES, SNOWPLOW_WIDTH
from trodden.logs.json_lines import Objects
from trodden.logs.tables import LINES_ABOVE_HEADER, Delimited, find_header, parquet_parts, whole_rows

FIRST_ROWS = 20_000
NESTED_ROWS = 50_000


class Part(NamedTuple):
    """Some rows: their `cells` by column, their `line` and their `raw` text.

    `lines` has the `line`, `text` and `comment` of all that was read, rows or not.
    """

    cells: Mapping[int, pl.Series]
    line: pl.Series
    raw: pl.Series
    lines: pl.DataFrame
    done: float | None = None
    data: bytes = b""


PartMaker = Callable[[], Part]


class Table(NamedTuple):
    """The `first` part has every column, and the `later` ones at least those at the places asked for."""

    form: str
    names: Sequence[str]
    first: Part
    later: Callable[[Collection[int]], Iterable[PartMaker]]


def frame_part(frame: pl.DataFrame, places: Iterable[int] | None = None, done: float | None = None) -> Part:
    text = [pl.lit(column).cast(pl.String, strict=False).fill_null("") for column in _scalars(frame)]
    raw = pl.select(pl.concat_str(text, separator=",")).to_series() if text else pl.repeat("?", len(frame), eager=True)
    lines = raw.to_frame("text").with_row_index("line").with_columns(comment=False)
    cells = dict(zip(places or range(frame.width), (column.alias("") for column in frame), strict=True))
    return Part(cells, lines["line"], raw, lines, done)


def _scalars(frame: pl.DataFrame) -> Iterator[pl.Series]:
    for column in frame:
        if column.dtype == pl.Struct:
            yield from _scalars(column.struct.unnest())
        elif not column.dtype.is_nested() and column.dtype not in (pl.Object, pl.Binary, pl.Duration):
            yield column.alias("")


def of_frame(frame: pl.DataFrame) -> Table:
    return Table("table", frame.columns, frame_part(frame), lambda _: ())


def of_parquet(path: str, table: pl.LazyFrame) -> Table:
    first, _ = next(parquet_parts(path, table.head(FIRST_ROWS)))

    def later(wanted: Collection[int]) -> Iterator[PartMaker]:
        if first.height < FIRST_ROWS:
            return
        places = [place for place, kind in enumerate(first.dtypes) if place in wanted or kind not in (pl.List, pl.Map)]
        rows = [NESTED_ROWS] * any(first.dtypes[place].is_nested() for place in places)
        for frame, done in parquet_parts(path, table.select(pl.nth(places)).slice(FIRST_ROWS), *rows):
            yield partial(frame_part, frame, places, done)

    return Table("Parquet", first.columns, frame_part(first), later)


def of_sheets(sheets: Iterable[pl.DataFrame], chosen: Mapping[str, str]) -> Table:
    """The first sheet that has a header of events, and any others with the same: a long table overflows."""
    found: dict[tuple[str, ...], list[pl.DataFrame]] = {}
    fullest: tuple[str, ...] = ()
    for sheet in sheets:
        for number, row in enumerate(sheet.head(LINES_ABOVE_HEADER).iter_rows()):
            names = tuple((cell or "").strip() for cell in row)
            fullest = max(fullest, names, key=lambda each: sum(map(bool, each)))
            if names_events(names, chosen):
                found.setdefault(names, []).append(sheet[number + 1 :])
                break
    if not fullest:
        raise TroddenError("this workbook has no sheet with any cells. Give one with a table of events.")
    if not found:
        raise TroddenError(complaint(fullest, lacking(assign(fullest, chosen), chosen) or "usable header"))
    names, (first, *others) = next(iter(found.items()))
    return Table("workbook", names, frame_part(first), lambda _: [partial(frame_part, each) for each in others])


def of_json(chunks: Iterable[Chunk]) -> Table:
    def part(chunk: Chunk) -> Part:
        objects = Objects(lines := chunk.lines())
        text = objects.text.str.strip_chars_end(" ,\r\t")
        if text.str.ends_with(",}").any():
            text = text.str.replace(r",\}$", "}")
        return Part({0: text}, objects.line, text, lines.with_columns(comment=False), chunk.done, chunk.data)

    chunks = iter(chunks)
    return Table("JSON", [""], part(next(chunks)), lambda _: (partial(part, chunk) for chunk in chunks))


def snowplow_layout(text: pl.Series) -> Delimited | None:
    if text[0].count("\t") != SNOWPLOW_WIDTH - 1 or text[0].lower().startswith("app_id"):
        return None
    if not re.match(r"\d{4}-\d\d-\d\d", text[0].split("\t")[SNOWPLOW_PLACES["collector_tstamp"]]):
        return None
    names = {place: name for name, place in SNOWPLOW_PLACES.items()}
    return Delimited("\t", tuple(names.get(place, "") for place in range(SNOWPLOW_WIDTH)), -1, False, has_quotes=False)


def find_layout(text: pl.Series, chosen: Mapping[str, str]) -> Delimited | None:
    """The separator and header of an event table. One whose columns are given by number may have no header."""
    layout = snowplow_layout(text) or find_header(text, lambda names: names_events(names, chosen))
    if layout and layout.has_names and chosen and all(map(str.isdigit, chosen.values())):
        telling = [int(chosen[role]) - 1 for role in ("time", "page") if role in chosen]
        if telling and telling[0] < len(layout.names) and re.search("[0-9/]", layout.names[telling[0]]):
            return replace(layout, names=("",) * len(layout.names), header=layout.header - 1, has_names=False)
    return layout


def of_delimited(chunks: Iterable[Chunk], layout: Delimited) -> Table:
    chunks = whole_rows(chunks)
    first = _delimited_part(next(chunks), layout, range(len(layout.names)), layout.header + 1)

    def later(places: Collection[int]) -> Iterator[PartMaker]:
        return (partial(_delimited_part, chunk, layout, places, 0) for chunk in chunks)

    return Table("table", layout.names, first, later)


def _delimited_part(chunk: Chunk, layout: Delimited, places: Collection[int], start: int) -> Part:
    lines, width = chunk.lines(), len(layout.names)
    rows, continued = layout.rows(lines[start:], [*places, width], with_text=True)
    # A cell too many is an unquoted separator in the page, or has moved the cells after it.
    rows = rows.filter(pl.col(str(width)).is_null()) if rows[str(width)].count() else rows
    headers = pl.Series(dtype=pl.UInt32)
    if named := [place for place in places if plain(layout.names[place])][:3] * layout.has_names:
        is_header = pl.all_horizontal(pl.col(str(place)).str.ends_with(layout.names[place]) for place in named[:1])
        is_header &= pl.all_horizontal(True, *(pl.col(str(place)) == layout.names[place] for place in named[1:]))
        if len(headers := rows.filter(is_header)["line"]):
            rows = rows.filter(~is_header.fill_null(False))
    comment = (pl.col("line") < start) | pl.col("line").is_in(pl.concat([continued, headers]).implode())
    cells = {place: rows[str(place)] for place in places}
    return Part(cells, rows["line"], rows["text"], lines.with_columns(comment=comment), chunk.done, chunk.data)
