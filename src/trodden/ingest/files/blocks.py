"""Raw requests are cleaned a block at a time, while the next block is being parsed."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import polars as pl

from trodden import logs
from trodden.ingest.lines.cleaning import Cleaner, encoded
from trodden.store.machines import Keep
from trodden.store.parts import Part

Style = tuple[str, str, bool]


class Blocks:
    """Gathers batches of one format, from one file or many, and cleans them together."""

    def __init__(self, cleaner: Cleaner, fingerprints: bool, rows: int, keep: Keep, worker: ThreadPoolExecutor) -> None:
        self.cleaner, self.fingerprints, self.rows, self.keep, self.worker = cleaner, fingerprints, rows, keep, worker
        self.words = pl.Categorical(pl.Categories.random())
        self.held: list[pl.DataFrame] = []
        self.encoded_rows = 0
        self.style: Style = ("", "", False)
        self.cleaning: Future[None] | None = None
        self.parts: list[Part] = []

    def encode(self, batch: logs.Batch) -> logs.Batch:
        """Runs on the parser's threads."""
        requests = batch.requests
        if self.fingerprints:
            requests = requests.with_columns(fingerprint=self.cleaner.identities.pseudonyms(batch.raw()))
        words = next((each for each in requests.dtypes if isinstance(each, pl.Categorical)), self.words)
        return replace(batch, requests=encoded(requests.drop("raw"), words), chunk=None)

    def add(self, batch: logs.Batch, requests: pl.DataFrame) -> None:
        """Take an encoded batch's requests, each with its `log`."""
        style = batch.kind, batch.format, batch.folds_case
        if self.held and (style != self.style or requests.schema != self.held[0].schema):
            self._flush()
        if requests.height:
            self.style = style
            self.held.append(requests)
        self.encoded_rows += requests.height
        distinct_texts = requests["target"].to_physical().max() or 0
        is_current = requests["target"].dtype == self.words
        if is_current and (self.encoded_rows >= self.rows or distinct_texts >= self.rows // 5):  # type: ignore[operator]
            # Batches that are being parsed still have the old dictionary. The block ends when the new one arrives.
            self.words, self.encoded_rows = pl.Categorical(pl.Categories.random()), 0

    def finish(self) -> list[Part]:
        self._flush()
        self._flush()
        return self.parts

    def _flush(self) -> None:
        """Wait for the block before, and start on this one."""
        if self.cleaning:
            self.cleaning.result()
        if self.held:
            self.cleaning, self.held = self.worker.submit(self._clean, self.held, self.style), []

    def _clean(self, held: list[pl.DataFrame], style: Style) -> None:
        raw = pl.concat(held, rechunk=len(held) > 100)
        held.clear()
        clean = self.cleaner.clean(raw.drop("log"), *style).with_columns(raw["log"].rechunk())
        del raw
        if style[0] == "lists":
            # A list's session is its line number, which another file has too.
            clean = clean.with_columns(pl.col("address", "visitor", "visit") ^ pl.col("log").cast(pl.UInt64))
        self.parts.append(self.keep(clean))
