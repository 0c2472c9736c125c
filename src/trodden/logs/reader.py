"""One file to batches of requests: find what kind it is, then parse its chunks on a few threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain
from typing import TypeVar

import polars as pl

from trodden.errors import FileError, TroddenError
from trodden.logs import events, lists, refusals, w3c
from trodden.logs.access import AccessLog, detect
from trodden.logs.batch import Batch, Job
from trodden.logs.chunks import Chunk, read_chunks, spread
from trodden.logs.columns import assign, lacking, parse_columns
from trodden.logs.files import Opened, open_file
from trodden.logs.formats import FORMATS, Format, compile_format, short_name
from trodden.logs.json_format import keys_of
from trodden.logs.tables import Delimited, find_header, is_parquet, scan_parquet
from trodden.logs.times import Clock
from trodden.options import ReadOptions

Digested = TypeVar("Digested")
MOST_THREADS = 8
TABLE_NAMES = ("events", "csv", "tsv")
LIST_NAMES = ("lists", "spmf")
OTHER_NAMES = {"iis": "iis-w3c", "w3c": "iis-w3c", "clf": "common", "main": "nginx-main", "vhost": "vhost-combined"}


def read_log(path: str, options: ReadOptions, digest: Callable[[Batch], Digested]) -> Iterator[Digested]:
    """Stream a file, and yield `digest` of each batch in the file's order. Parsing and `digest` run on threads."""
    clock = Clock(options.timezone, options.date_order)
    formats = _formats_named(options.format)
    parse_columns(options.columns)
    threads = min(pl.thread_pool_size(), MOST_THREADS)
    with open_file(path) as opened, ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Digested]] = deque()
        for job in _blamed_on(path, _jobs(path, opened, options, formats, clock)):
            running.append(pool.submit(lambda job: digest(job()), job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _blamed_on(path: str, jobs: Iterator[Job]) -> Iterator[Job]:
    try:
        yield from jobs
    except FileError:
        raise
    except TroddenError as error:
        raise FileError(path, str(error)) from error


def _formats_named(given: str | None) -> Sequence[Format] | None:
    """The access log formats that `--format` allows, or None if it names another kind of input."""
    if not given:
        return FORMATS
    if "%" in given or "$" in given:
        return [compile_format(given)]
    name = OTHER_NAMES.get(short_name(given), short_name(given))
    if name in TABLE_NAMES + LIST_NAMES:
        return None
    names = [*dict.fromkeys(short_name(each.name) for each in FORMATS), "nginx-json", *TABLE_NAMES, *LIST_NAMES]
    if name not in names:
        raise TroddenError(
            f"--format '{given}' is neither a LogFormat or log_format string (put that in single quotes, so that the"
            f" shell keeps it) nor one of: {', '.join(names)}."
        )
    return [each for each in FORMATS if short_name(each.name) == name]


def _jobs(
    path: str, opened: Opened, options: ReadOptions, formats: Sequence[Format] | None, clock: Clock
) -> Iterator[Job]:
    if is_parquet(opened):
        yield from _event_jobs(events.parquet_makers(path, scan_parquet(path, opened), options), "Parquet", clock)
        return
    refusals.refuse_binary(path, opened.content.peek(512))
    later = read_chunks(path, opened)
    first = next(later, Chunk(b"\n"))
    chunks = chain([first], later)
    text = first.lines()["text"]
    named = short_name(options.format or "")

    if named not in LIST_NAMES and (not named or formats is None) and (layout := _event_layout(text, options)):
        yield from _event_jobs(events.delimited_makers(chunks, layout, options), "event table", clock)
    elif formats is not None and (log := _access_log(first, text, formats, clock)):
        jobs = log.jobs(chunks)
        batch = next(jobs)()
        if batch.requests.is_empty() and batch.samples:
            raise refusals.not_a_log(path, first, formats)
        refusals.refuse_mostly_unread(path, first, batch, formats)
        yield from chain([lambda: batch], jobs)
    elif named in LIST_NAMES or (not named and lists.looks_like_lists(spread(text))):
        yield from lists.jobs(chunks, spread(text))
    else:
        if (not named or formats is None) and (names := _table_names(first, text, options)):
            yield from _event_jobs(events.json_makers(chunks, names, options), "JSON Lines events", clock)
            return
        raise refusals.not_a_log(path, first, formats or FORMATS)


def _access_log(first: Chunk, text: pl.Series, formats: Sequence[Format], clock: Clock) -> AccessLog | None:
    if w3c.section(w3c.last_fields(first.data) or ""):
        return AccessLog(None, formats, clock)
    main = detect(spread(text), formats) or detect(text, formats)
    return AccessLog(main, formats, clock) if main else None


def _event_layout(text: pl.Series, options: ReadOptions) -> Delimited | None:
    chosen = parse_columns(options.columns)
    if text.head(1).str.starts_with("{").any():
        return None
    layout = find_header(text, lambda names: len(names) > 1 and not lacking(assign(names, chosen), chosen))
    if layout and chosen and all(name.isdigit() for name in chosen.values()):
        place = assign(layout.names, chosen).get("time")
        if place is None or any(map(str.isdigit, layout.names[place])):
            return Delimited(layout.separator, layout.names, layout.header - 1, False)
    return layout


def _table_names(first: Chunk, text: pl.Series, options: ReadOptions) -> list[str]:
    """The keys of JSON Lines. A delimited table that has come this far is refused for the columns that it lacks."""
    if keys := keys_of(text):
        return keys
    layout = None if refusals.is_binary(first) else find_header(text)
    if layout and len(layout.names) > 1 and not any(len(name) > 40 or "/" in name for name in layout.names):
        events.roles_in(layout.names, options)
    return []


def _event_jobs(makers: Iterable[events.PartMaker], name: str, clock: Clock) -> Iterator[Job]:
    jobs = events.jobs(makers, name, clock)
    batch = next(jobs)()
    unread = (batch.skipped["reason"] == "unreadable").sum()
    if unread > batch.requests.height:
        line = batch.skipped.filter(pl.col("reason") == "unreadable")["line"][0] + 1
        raise TroddenError(
            f"most rows lack a user, a page or a time that can be read, as on line {line}:\n  {batch.samples[0]}\n"
            "Check that --columns and --date-order are right, or write times as 2025-12-31 23:59:59."
        )
    yield from chain([lambda: batch], jobs)
