"""Reading a chunk of an access log, which may mix several formats."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from trodden.logs import w3c
from trodden.logs.batch import Batch, Job, Words, account_for, in_line_order, without
from trodden.logs.chunks import Chunk, spread
from trodden.logs.detection import COMMENT, Reading, detect
from trodden.logs.formats import FORMATS, Format
from trodden.logs.text_format import TextFormat
from trodden.logs.times import Clock

MOST_FORMATS_A_CHUNK = 12


def _without_stumps(found: dict[Reading, pl.DataFrame], reading: Reading, requests: pl.DataFrame) -> pl.DataFrame:
    """A rare, lone line in a format that the main one begins with, as Combined does with Common, was cut off."""
    main = next(iter(found), None)
    if not (main and isinstance(reading.format, TextFormat) and reading.format.begins(main.format)):
        return requests
    if requests.height * 10 > found[main].height:
        return requests
    follows = (pl.col("line").diff() == 1).fill_null(False)
    return requests.filter(follows | follows.shift(-1, fill_value=False))


def _bare_format(queue: list[Reading], chunk: Chunk) -> TextFormat | None:
    """The first reading's format, if that can take the chunk's bytes as they are."""
    if not queue or queue[0].wrappers or type(first := queue[0].format) is not TextFormat:
        return None
    return first if first.splits(len(chunk.data)) and first.has_time and b"\0" not in chunk.data else None


@dataclass(frozen=True)
class AccessLog:
    """`main` reads most lines, and the rest may be in any of `formats`."""

    main: Reading | None
    formats: Sequence[Format]
    clock: Clock
    asked: Sequence[str] = ()
    words: Words = pl.String

    def jobs(self, chunks: Iterable[Chunk]) -> Iterator[Job]:
        fields = ""
        for chunk in chunks:
            latest = w3c.last_fields(chunk.data)
            yield partial(self.read, chunk, fields, latest)
            fields = latest or fields

    def read(self, chunk: Chunk, fields: str = "", latest_fields: str | None = None) -> Batch:
        """`fields` are the W3C columns that hold at the chunk's start, and `latest_fields` those at its end."""
        queue = [self.main] if self.main else []
        if section := w3c.section(latest_fields or fields):
            queue.insert(0, Reading(w3c.W3CFormat(section.name, section.folds_case, fields)))
        found: dict[Reading, pl.DataFrame] = {}
        if bare := _bare_format(queue, chunk):
            found[queue.pop(0)], left = bare.keeping(self.asked).parse_bytes(chunk.data, self.clock, self.words())
        else:
            left = chunk.lines()
        comment, aside = COMMENT, []
        while left.height and len(found) < MOST_FORMATS_A_CHUNK:
            reading = queue.pop(0) if queue else self._detect_in(left["text"], found)
            if reading is None:
                break
            found[reading] = _without_stumps(found, reading, reading.parse(left, self.clock, self.asked))
            left = without(left, found[reading])
            if reading.aside:
                comment += f"|{reading.aside}"
                aside.append(left.filter(is_aside := left["text"].str.contains(comment)))
                left = left.filter(~is_aside)
        left = pl.concat([left, *aside]).sort("line") if aside else left
        skipped, samples = account_for(left, left["text"].str.contains(comment))
        main = max(found, key=lambda reading: found[reading].height).format if found else FORMATS[0]
        requests = in_line_order(list(found.values()))
        batch = Batch(requests, skipped, main.kind, main.name, main.folds_case, samples, chunk.done, main.columns)
        batch.unfinished = not chunk.data.endswith(b"\n") and requests["line"].last() == batch.lines - 1
        batch.chunk = chunk
        return batch

    def _detect_in(self, text: pl.Series, tried: Collection[Reading]) -> Reading | None:
        text = text.filter(~text.str.contains(COMMENT))
        if len(text) > 2_000 and (reading := detect(spread(text), self.formats, tried)):
            return reading
        return detect(text, self.formats, tried) if len(text) else None
