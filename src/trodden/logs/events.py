"""Event tables: a user or session, a time and a page on each row."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import polars as pl

from trodden.errors import TroddenError
from trodden.logs.batch import Batch, Job, account_for, request_table, shortened, without
from trodden.logs.chunks import Chunk
from trodden.logs.columns import assign, complaint, lacking, names_events, parse_columns
from trodden.logs.fields import only
from trodden.logs.tables import Delimited, find_header, json_rows, parquet_parts
from trodden.logs.times import Clock, Times, date_orders
from trodden.options import DateOrder, ReadOptions

MISSING = ["", "-", "NA", "N/A", "#N/A", "NULL", "null", "None", "nan", "NaN", "\\N", "(not set)"]
EMPTY_ROW = r'^[\s,;|"\x1a]*$|^#'
MOST_PARTS_HELD = 64
SPREADSHEET_DAYS = (30_000, 80_000)


class Part(NamedTuple):
    """Some of a table: `rows` has `line` and a column for each role, and `lines` has `line`, `text` and `comment`."""

    rows: pl.DataFrame
    lines: pl.DataFrame
    done: float | None = None


PartMaker = Callable[[], Part]


def roles_in(names: Sequence[str], options: ReadOptions) -> dict[str, int]:
    chosen = parse_columns(options.columns)
    roles = assign(names, chosen)
    if lack := lacking(roles, chosen):
        raise TroddenError(complaint(names, lack))
    return roles


def events_from_frame(frame: pl.DataFrame, options: ReadOptions) -> Batch:
    """A table in memory, with its columns found as those of a file are."""
    roles = roles_in(frame.columns, options)
    part = partial(_frame_part, frame, roles, None)
    return next(jobs([part], "event table", Clock(options.timezone, options.date_order)))()


def parquet_makers(path: str, table: pl.LazyFrame, options: ReadOptions) -> Iterator[PartMaker]:
    names = next(parquet_parts(path, table.head(0)))[0].columns
    roles = roles_in(names, options)
    wanted = table.select(pl.nth(place).alias(role) for role, place in roles.items())
    for frame, done in parquet_parts(path, wanted):
        yield partial(_frame_part, frame, {role: place for place, role in enumerate(roles)}, done)


def _frame_part(frame: pl.DataFrame, roles: dict[str, int], done: float | None) -> Part:
    rows = pl.DataFrame({role: _as_text(frame.to_series(place), role) for role, place in roles.items()})
    empty = pl.all_horizontal(pl.exclude("line").is_null())
    rows = rows.with_row_index("line")
    return Part(rows, rows.select("line", text=pl.lit("a row without a user, a time or a page"), comment=empty), done)


def _as_text(column: pl.Series, role: str) -> pl.Series:
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise TroddenError(f"the column '{column.name}' holds {column.dtype}, not one {role} a row. Flatten it first.")
    if role == "time" and column.dtype == pl.Datetime:
        return column
    text = column.cast(pl.String, strict=False)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text.str.strip_chars().replace("", None)


def find_layout(text: pl.Series, chosen: dict[str, str]) -> Delimited | None:
    """The separator and header of an event table. One whose columns are given by number may have no header."""
    layout = None if text[0].startswith("{") else find_header(text, lambda names: names_events(names, chosen))
    if layout and chosen and all(map(str.isdigit, chosen.values())):
        roles = assign(layout.names, chosen)
        if re.search("[0-9/]", layout.names[roles.get("time", roles["page"])]):
            return replace(layout, header=layout.header - 1, has_names=False)
    return layout


def delimited_makers(chunks: Iterable[Chunk], layout: Delimited, options: ReadOptions) -> Iterator[PartMaker]:
    roles = roles_in(layout.names, options)
    for number, chunk in enumerate(chunks):
        yield partial(_delimited_part, chunk, layout, roles, 0 if number else layout.header + 1)


def _delimited_part(chunk: Chunk, layout: Delimited, roles: dict[str, int], start: int) -> Part:
    lines, width = chunk.lines(), len(layout.names)
    rows, continued = layout.rows(lines[start:], [*roles.values(), width])
    # A cell too many is an unquoted separator in the page, or has moved the cells after it.
    rows = rows.filter(pl.col(str(width)).is_null()) if rows[str(width)].count() else rows
    rows = rows.select("line", **{role: str(place) for role, place in roles.items()})
    _refuse_code_page(chunk, rows["page"])
    headers = pl.Series(dtype=pl.UInt32)
    if layout.has_names:
        is_header = pl.all_horizontal(pl.col(role) == layout.names[place] for role, place in roles.items())
        if len(headers := rows.filter(is_header)["line"]):
            rows = rows.filter(~is_header.fill_null(False))
    comment = (pl.col("line") < start) | pl.col("line").is_in(pl.concat([continued, headers]).implode())
    return Part(rows, lines.with_columns(comment=comment), chunk.done)


def _refuse_code_page(chunk: Chunk, pages: pl.Series) -> None:
    """Spreadsheets save in a code page that the file does not name. Its bytes have become escapes that it lacks."""
    if chunk.data.isascii():
        return
    escape = pages.str.extract("(%[89A-F][0-9A-F])")
    for each in escape.drop_nulls().unique(maintain_order=True):
        if each.encode() not in chunk.data:
            raise TroddenError(
                f"its text is not UTF-8, as in the page '{shortened(pages.filter(escape == each)[0])}'."
                " Save it again with the encoding UTF-8 (in Excel, as 'CSV UTF-8')."
            )


def json_makers(chunks: Iterable[Chunk], keys: Sequence[str], options: ReadOptions) -> Iterator[PartMaker]:
    roles = {role: keys[place] for role, place in roles_in(keys, options).items()}

    def part(chunk: Chunk) -> Part:
        lines = chunk.lines()
        rows = json_rows(lines, list(roles.values())).select("line", **{r: pl.nth(n) for n, r in enumerate(roles)})
        return Part(rows, lines.with_columns(comment=False), chunk.done)

    return (partial(part, chunk) for chunk in chunks)


def jobs(makers: Iterable[PartMaker], name: str, clock: Clock) -> Iterator[Job]:
    """Hold the first parts back until their dates show whether the day or the month comes first."""
    makers = iter(makers)
    held: list[Part] = []
    order, doubtful = clock.date_order, None
    for make in makers:
        held.append(make())
        text = _time_text(held[-1].rows)
        if text is None or not text.head(1000).str.contains(r"^[^0-9]*[0-9]{1,2}[-/. ]+[0-9]{1,2}[-/. ]").any():
            break
        proofs, doubt = date_orders(text)
        order, doubtful = _proven(proofs, order), doubtful or doubt
        if order or len(held) == MOST_PARTS_HELD:
            break
    if doubtful and not order:
        raise TroddenError(
            f"dates such as {doubtful} are ambiguous: they read both day first and month first."
            " Add --date-order day-first or --date-order month-first."
        )
    reader = _EventReader(name, replace(clock, date_order=order), _counts_days(_time_text(held[0].rows)))
    first = reader.read(held[0])
    reader.refuse_if_misread(held[0], first)
    yield lambda: first
    yield from (partial(reader.read, part) for part in held[1:])
    yield from (partial(reader.make_and_read, make) for make in makers)


def _proven(proofs: dict[DateOrder, str], given: DateOrder | None) -> DateOrder | None:
    if len(proofs) > 1:
        raise TroddenError(
            f"its dates are ambiguous: {proofs['day-first']} is day first and {proofs['month-first']} is month first."
            " Write them all one way."
        )
    proven = next(iter(proofs), given)
    if given and proven and proven != given:
        raise TroddenError(f"{proofs[proven]} is {proven.replace('-', ' ')}, against --date-order. Leave that out.")
    return proven


def _time_text(rows: pl.DataFrame) -> pl.Series | None:
    """The times as text, joined to their dates where those have a column of their own."""
    if "time" not in rows or rows["time"].dtype != pl.String:
        return None
    if "date" in rows and rows["time"].head(1000).str.contains("^[0-9]{1,2}:[0-9]{2}").any():
        return rows["date"].str.replace("[T ]00:00:00[.0]*$", "") + " " + rows["time"]
    return rows["time"]


def _counts_days(text: pl.Series | None) -> bool:
    """Whether times are a spreadsheet's day numbers. Those that it has rounded are refused."""
    if text is None:
        return False
    text = text.drop_nulls().head(1000)
    if len(rounded := text.filter(text.str.contains(r"^[0-9][.,][0-9]{1,6}[eE]\+?(?:09|1[0-9])$"))) > len(text) / 2:
        raise TroddenError(f"a spreadsheet has rounded its times, as in {rounded[0]}. Export that column as text.")
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    return bool(number.is_between(*SPREADSHEET_DAYS).all() and (number % 1 > 0).any())


@dataclass(frozen=True)
class _EventReader:
    name: str
    clock: Clock
    counts_days: bool

    def make_and_read(self, make: PartMaker) -> Batch:
        return self.read(make())

    def read(self, part: Part) -> Batch:
        rows = part.rows
        columns = rows.drop("time", "date", strict=False).rename({"page": "target"}).to_dict()
        columns |= {
            role: only(columns[role], ~columns[role].is_in(MISSING)) for role in {"user", "session"} & {*columns}
        }
        columns |= {role: columns[role].fill_null("-") for role in {"agent", "referrer"} & {*columns}}
        columns |= rows.select(method=_method(rows), status=_status(rows), line="line").to_dict()
        whole = pl.col("target").is_not_null() & pl.any_horizontal(pl.col("user", "session", "client").is_not_null())
        if "time" in rows:
            columns |= self._times(rows).to_dict()
            whole &= pl.col("time").is_not_null() | ("session" in rows and not rows["time"].count())
        requests = request_table(columns).filter(whole)
        left = without(part.lines, requests)
        skipped, samples = account_for(left, left["comment"] | left["text"].str.contains(EMPTY_ROW))
        return Batch(requests, skipped, "events", self.name, samples=samples, done=part.done)

    def refuse_if_misread(self, part: Part, batch: Batch) -> None:
        """Events without a page are usual in an export. Times that mostly cannot be read are not."""
        if len(batch.samples) == 0 or batch.requests.height * 2 > part.rows.height:
            return
        if "time" in part.rows and (text := _time_text(part.rows)) is not None:
            unread = text.filter(text.is_not_null() & self._times(part.rows)["time"].is_null())
            if len(unread) * 2 > text.count():
                raise TroddenError(
                    f"most of its times cannot be read, such as '{shortened(unread[0])}'. Write them as"
                    " 2025-12-31 23:59:59, or check --columns and --date-order."
                )
        if batch.requests.is_empty():
            raise TroddenError(
                f"no row has a user or session, a time and a page. The first is:\n  {batch.samples[0]}\n"
                "Check the table, or name other columns with --columns."
            )

    def _times(self, rows: pl.DataFrame) -> Times:
        text = _time_text(rows)
        if text is not None:
            return self.clock.serial(text) if self.counts_days else self.clock.any(text)
        time = rows["time"].dt.cast_time_unit("us")
        zone = time.dtype.time_zone  # type: ignore[attr-defined]
        if zone is None:
            return self.clock.local(time)
        offset = (time.dt.base_utc_offset() + time.dt.dst_offset()).dt.total_minutes()
        return pl.DataFrame({"time": time.dt.convert_time_zone("UTC"), "utc_offset": offset})


def _method(rows: pl.DataFrame) -> pl.Expr:
    """A column named `method` or `status` counts only where it holds HTTP's."""
    given = pl.col("method").str.to_uppercase() if "method" in rows else pl.lit("GET")
    return (
        pl.when(given.is_in(["POST", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS"])).then(given).otherwise(pl.lit("GET"))
    )


def _status(rows: pl.DataFrame) -> pl.Expr:
    given = pl.col("status").cast(pl.Float32, strict=False) if "status" in rows else pl.lit(200)
    return pl.when(given.is_between(100, 599)).then(given).otherwise(200)
