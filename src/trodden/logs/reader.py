"""One file to batches of requests: find what kind it is, then parse its chunks on a few threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice
from typing import TypeVar

import polars as pl

from trodden.errors import FileError, TroddenError
from trodden.logs import events, lists, refusals, w3c
from trodden.logs.access import AccessLog
from trodden.logs.archives import open_log
from trodden.logs.batch import Batch, Job, Words
from trodden.logs.bundles import bundled_chunks
from trodden.logs.chunks import Chunk, read_chunks, spread
from trodden.logs.columns import parse_columns
from trodden.logs.detection import Reading, detect, falls_short, work_out
from trodden.logs.exports.documents import record_chunks
from trodden.logs.files import Opened
from trodden.logs.formats import FORMATS, Format, compile_format, short_name
from trodden.logs.times import Clock
from trodden.logs.usual_keys import DIALECTS
from trodden.options import ReadOptions

Digested = TypeVar("Digested")
MOST_THREADS = 8
CHUNKS_SEARCHED = 8  # for a log that starts after other programs' lines
TABLE_NAMES = ("events", "csv", "tsv")
LIST_NAMES = ("lists", "spmf")
OTHER_NAMES = {"iis": "iis-w3c", "w3c": "iis-w3c", "clf": "common", "main": "nginx-main", "vhost": "vhost-combined"}


def read_log(
    path: str,
    options: ReadOptions,
    digest: Callable[[Batch], Digested],
    fields: Sequence[str] = (),
    content: bytes | None = None,
    words: Words = pl.String,
) -> Iterator[Digested]:
    """Stream a file, and yield `digest` of each batch in the file's order. Parsing and `digest` run on threads.

    Each of `fields`, such as `accept_language`, becomes a column of that name where an access log has it.
    `content` is read in place of the file, which `path` then only names.
    """
    clock = Clock(options.timezone, options.date_order)
    formats = _formats_named(options.format)
    parse_columns(options.columns)
    threads = min(pl.thread_pool_size(), MOST_THREADS)
    with open_log(path, content) as opened, ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Digested]] = deque()
        for job in _blamed_on(path, lambda: _jobs(path, opened, options, formats, clock, fields, words)):
            running.append(pool.submit(lambda job: digest(job()), job))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _blamed_on(path: str, jobs: Callable[[], Iterator[Job]]) -> Iterator[Job]:
    try:
        yield from jobs()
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
    known = dict.fromkeys(short_name(each.name) for each in (*FORMATS, *DIALECTS))
    names = [*known, "nginx-json", "logfmt", "ltsv", *TABLE_NAMES, *LIST_NAMES]
    if name not in names:
        raise TroddenError(
            f"--format '{given}' is neither a LogFormat or log_format string (put that in single quotes, so that the"
            f" shell keeps it) nor one of: {', '.join(names)}."
        )
    return [each for each in FORMATS if short_name(each.name) == name]


def _jobs(
    path: str,
    opened: Opened,
    options: ReadOptions,
    formats: Sequence[Format] | None,
    clock: Clock,
    fields: Sequence[str],
    words: Words,
) -> Iterator[Job]:
    """Find the file's kind from its first chunk. `formats` is None where `--format` rules out an access log."""
    if jobs := events.binary_jobs(path, opened, options, clock, fields):
        return jobs
    refusals.refuse_archive_or_workbook(path, opened.content.peek(512))
    later = bundled_chunks(path, opened) or record_chunks(path, opened) or read_chunks(path, opened)
    first = next(later, Chunk(b"\n"))
    chunks, text = chain([first], later), first.lines()["text"]
    sample = spread(text)
    if short_name(options.format or "") in LIST_NAMES:
        return lists.jobs(chunks, sample)

    def access_log(main: Reading | None) -> Iterator[Job]:
        return _checked(path, first, later, AccessLog(main, formats or (), clock, fields, words), may_work_out)

    may_be_table = formats is None or not options.format
    may_work_out = not options.format and not options.columns
    if formats is not None and not (may_be_table and events.is_export(text, options)):
        if main := detect(sample, formats):
            return access_log(main)
        if w3c.section(w3c.last_fields(first.data) or ""):
            return access_log(None)
    if may_be_table and (jobs := events.text_jobs(chunks, text, options, clock, fields, path=path)):
        return jobs
    if not options.format and lists.looks_like_lists(sample):
        return lists.jobs(chunks, sample)
    if may_work_out and (main := work_out(sample)):
        return access_log(main)
    if formats is not None and (main := detect(text, formats)):
        return access_log(main)
    held = [first]
    for chunk in islice(later, CHUNKS_SEARCHED) if formats is not None else ():
        held.append(chunk)
        if main := detect(spread(chunk.lines()["text"]), formats or ()):
            return AccessLog(main, formats or (), clock, fields, words).jobs(chain(held, later))
    chosen = parse_columns(options.columns) if may_be_table else None
    raise refusals.not_a_log(path, first, FORMATS if formats is None else formats, chosen)


def _checked(path: str, first: Chunk, later: Iterable[Chunk], log: AccessLog, may_work_out: bool) -> Iterator[Job]:
    """Read the first chunk at once, so that a file is refused before any of it is yielded."""
    batch = next(log.jobs([first]))()
    if may_work_out and log.main and falls_short(batch) and (main := work_out(spread(first.lines()["text"]), log.main)):
        log = replace(log, main=main)
        batch = next(log.jobs([first]))()
    if batch.requests.is_empty() and batch.samples:
        raise refusals.not_a_log(path, first, log.formats)
    refusals.refuse_mostly_unread(path, first, batch, log.formats)
    return chain([lambda: batch], islice(log.jobs(chain([first], later)), 1, None))
