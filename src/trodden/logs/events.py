"""Tables of events or requests, in any form: find what kind a file is, plan how to read it, and give the jobs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import polars as pl

from trodden.logs.batch import Batch, Job
from trodden.logs.chunks import Chunk
from trodden.logs.columns import IDS, assign, export_of, names_events, parse_columns, side_table
from trodden.logs.exports import matomo, sources
from trodden.logs.exports.dates import Dates
from trodden.logs.exports.nesting import discover
from trodden.logs.exports.plans import plan_for
from trodden.logs.exports.requests import Requests
from trodden.logs.exports.sources import PartMaker, Table
from trodden.logs.exports.vendors import OTHER
from trodden.logs.files import NotALogError, Opened
from trodden.logs.tables import is_parquet, is_workbook, read_sheets, scan_parquet
from trodden.logs.times import Clock
from trodden.options import ReadOptions

MOST_PARTS_HELD = 64


def events_from_frame(frame: pl.DataFrame, options: ReadOptions) -> Batch:
    """A table in memory, with its columns found as those of a file are."""
    return next(_jobs(sources.of_frame(frame), options, Clock(options.timezone, options.date_order), ()))()


def binary_jobs(
    path: str, opened: Opened, options: ReadOptions, clock: Clock, fields: Sequence[str] = ()
) -> Iterator[Job] | None:
    """The jobs for Parquet or a workbook. None for any other file, of which nothing is then read."""
    if is_parquet(opened):
        return _jobs(sources.of_parquet(path, scan_parquet(path, opened)), options, clock, fields)
    if is_workbook(opened.content.peek(4096)):
        return _jobs(
            sources.of_sheets(read_sheets(path, opened), parse_columns(options.columns)), options, clock, fields
        )
    return None


def is_export(text: pl.Series, options: ReadOptions) -> bool:
    """Whether lines that might pass for an access log are a tracker's events, or JSON that `--columns` fits."""
    if not text[0].startswith("{"):
        return sources.snowplow_layout(text) is not None
    keys, chosen = _keys(text.head(5)), parse_columns(options.columns)
    export = export_of(keys)
    if export is not OTHER:
        return not export.is_access_log
    roles = assign(keys, chosen).keys()
    is_tracked = "event" in roles and "method" not in roles and bool(roles & {*IDS})
    return (is_tracked or bool(chosen)) and names_events(keys, chosen)


def text_jobs(
    chunks: Iterable[Chunk],
    text: pl.Series,
    options: ReadOptions,
    clock: Clock,
    fields: Sequence[str] = (),
    path: str = "",
) -> Iterator[Job] | None:
    """The jobs for delimited text or JSON Lines, whose first chunk is `text`. With None, no chunk has been taken."""
    chosen = parse_columns(options.columns)
    if not text[0].startswith("{") and (layout := sources.find_layout(text, chosen)):
        if what := side_table(layout.names):
            raise NotALogError(path, f"it is {what}, which holds no events. Give the table of events.")
        return _jobs(sources.of_delimited(chunks, layout), options, clock, fields)
    if names_events(_keys(text), chosen):
        return _jobs(sources.of_json(chunks), options, clock, fields)
    return None


def _keys(text: pl.Series) -> list[str]:
    objects = text.filter(text.str.starts_with("{")).str.strip_chars_end(" ,\r\t")
    return [field.name for field in discover([""], {0: objects}).leaves if field.name]


def _jobs(table: Table, options: ReadOptions, clock: Clock, fields: Sequence[str]) -> Iterator[Job]:
    """Read the first part at once, so that a table is refused before any of it is yielded."""
    found = discover(table.names, table.first.cells)
    export = export_of([field.name for field in (*found.leaves, *found.parents)])
    if export.name == "Matomo":
        table = matomo.by_action(table, found)
        found = discover(table.names, table.first.cells)
    plan = plan_for(table, found, export, parse_columns(options.columns), fields)
    makers = iter(table.later({field.place for field in plan.fields}))
    held = [table.first]

    def first_times() -> Iterator[pl.DataFrame]:
        yield plan.times(table.first)
        for make in islice(makers, MOST_PARTS_HELD):
            held.append(make())
            yield plan.times(held[-1])

    requests = Requests(
        plan,
        Dates.shown_by(first_times(), replace(clock, zone=None) if export.in_utc else clock),
        table.form,
        tuple(fields),
    )
    first = requests.read(table.first)
    requests.refuse_if_misread(table.first, first)

    def make_and_read(make: PartMaker) -> Batch:
        return requests.read(make())

    yield lambda: first
    yield from (partial(requests.read, part) for part in held[1:])
    yield from (partial(make_and_read, make) for make in makers)
