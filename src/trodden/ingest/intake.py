"""Files to `Log`s of clean requests. Text is classified a block at a time, while the next block is being parsed."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl

from trodden import logs
from trodden.errors import LimitError
from trodden.ingest.cleaning import Cleaner, encoded
from trodden.options import ReadOptions
from trodden.progress import announce
from trodden.sessions.dimensions import logged_fields
from trodden.store.parts import Log, Part

Keep = Callable[[pl.DataFrame], list[Part]]
"""Puts clean requests wherever they are to wait."""


def read_logs(
    files: Sequence[str], options: ReadOptions, key: bytes | None, block_rows: int, keep: Keep
) -> list[Log | logs.NotALogError]:
    """Read each file, or give the reason why it is no log."""
    cleaner = Cleaner.of(options, key)
    found: list[Log | logs.NotALogError] = []
    with ThreadPoolExecutor(1) as worker:
        blocks = _Blocks(cleaner, block_rows, keep, worker)
        for number, path in enumerate(files):
            log, lines = Log(path), 0
            try:
                for batch in logs.read_log(path, options, blocks.encode, list(logged_fields().values())):
                    announce(
                        f"Reading {Path(path).name}", None if batch.done is None else (number + batch.done) / len(files)
                    )
                    if lines + batch.lines >= 2**32:
                        raise LimitError(f"{path} has over four billion lines. Split it into smaller files.")
                    _note(log, batch)
                    blocks.add(log, batch, lines)
                    lines += batch.lines
            except logs.NotALogError as error:
                found.append(error)
            else:
                found.append(log)
        blocks.flush()
        blocks.wait()
    return found


def _note(log: Log, batch: logs.Batch) -> None:
    if batch.skipped.height:
        log.skipped += Counter(dict(batch.skipped["reason"].value_counts().iter_rows()))
        log.samples = [*log.samples, *batch.samples][:3]
    if not batch.requests.height:
        return
    if batch.format not in log.formats:
        log.formats.append(batch.format)
    for row in (0, -1):
        time, offset = batch.requests["time"].to_physical()[row], batch.requests["utc_offset"][row]
        if offset is not None:
            goes_on = [each for _, each in log.clocks[-2:]] == [offset, offset]
            log.clocks[len(log.clocks) - goes_on :] = [(time, offset)]


class _Blocks:
    """Gathers batches of one format, from one file or many, and cleans them together."""

    def __init__(self, cleaner: Cleaner, rows: int, keep: Keep, worker: ThreadPoolExecutor) -> None:
        self.cleaner, self.rows, self.keep, self.worker = cleaner, rows, keep, worker
        self.words = pl.Categorical(pl.Categories.random())
        self.held: list[tuple[Log, pl.DataFrame]] = []
        self.encoded_rows = 0
        self.style: tuple[str, str, bool] = ("", "", False)
        self.cleaning: Future[None] | None = None

    def encode(self, batch: logs.Batch) -> logs.Batch:
        return replace(batch, requests=encoded(batch.requests.drop("raw"), self.words))

    def add(self, log: Log, batch: logs.Batch, first_line: int) -> None:
        requests, style = batch.requests, (batch.kind, batch.format, batch.folds_case)
        if self.held and (style != self.style or requests["target"].dtype != self.held[0][1]["target"].dtype):
            self.flush()
        if requests.height:
            self.style = style
            self.held.append((log, requests.with_columns(requests["line"] + first_line)))
        self.encoded_rows += requests.height
        distinct_texts = requests["target"].to_physical().max() or 0
        is_current = requests["target"].dtype == self.words
        if is_current and (self.encoded_rows >= self.rows or distinct_texts >= self.rows // 2):  # type: ignore[operator]
            # Batches that are being parsed still have the old dictionary. The block ends when the new one arrives.
            self.words, self.encoded_rows = pl.Categorical(pl.Categories.random()), 0

    def flush(self) -> None:
        self.wait()
        if self.held:
            self.cleaning, self.held = self.worker.submit(self._clean, self.held, self.style), []

    def wait(self) -> None:
        if self.cleaning:
            self.cleaning.result()

    def _clean(self, held: list[tuple[Log, pl.DataFrame]], style: tuple[str, str, bool]) -> None:
        clean = self.cleaner.clean(pl.concat([requests for _, requests in held], rechunk=False), *style)
        sizes = Counter[Log]()
        for log, requests in held:
            sizes[log] += requests.height
        held.clear()
        for log, size in sizes.items():
            own, clean = clean.head(size), clean.slice(size)
            if style[0] == "lists":
                # A list's session is its line number, which another file has too.
                own = own.with_columns(pl.col("address", "visitor", "visit") ^ zlib.crc32(os.fsencode(log.name)))
            log.parts += self.keep(own)
