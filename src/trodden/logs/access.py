"""Access logs: finding the format of some lines, and reading a chunk that may mix several."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import polars as pl

from trodden.logs import w3c
from trodden.logs.batch import Batch, Job, account_for, in_line_order, without
from trodden.logs.chunks import Chunk, spread
from trodden.logs.formats import FORMATS, Format
from trodden.logs.json_format import by_usual_keys
from trodden.logs.text_format import TextFormat
from trodden.logs.times import Clock
from trodden.logs.wrappers import WRAPPERS, Wrapper

COMMENT = r"^[\s\x{feff}\x1a]*(?:#|$)|^==> .* <==$"
MOST_FORMATS_A_CHUNK = 12


class Reading(NamedTuple):
    """A format, and the wrappers to take off first."""

    format: Format | w3c.W3CFormat
    wrappers: tuple[Wrapper, ...] = ()

    def parse(self, lines: pl.DataFrame, clock: Clock, asked: Sequence[str] = ()) -> pl.DataFrame:
        for wrapper in self.wrappers:
            lines = lines.with_columns(text=wrapper.unwrap(lines["text"]))
        return self.format.keeping(asked).parse(lines, clock)


def unwrapped(text: pl.Series) -> Iterator[tuple[pl.Series, tuple[Wrapper, ...]]]:
    """The lines as they are, and then after each wrapper that some of them have."""
    wrappers: tuple[Wrapper, ...] = ()
    yield text, wrappers
    for wrapper in WRAPPERS:
        if wrapper.wraps(text):
            text, wrappers = wrapper.unwrap(text), (*wrappers, wrapper)
            yield text, wrappers


def detect(sample: pl.Series, formats: Sequence[Format], tried: Collection[Reading] = ()) -> Reading | None:
    """The reading that fits the most lines, if one fits any."""
    best, most = None, 0
    for text, wrappers in unwrapped(sample):
        # What a first reading leaves is mostly damage, which one pattern rules out sooner than twenty.
        text = text.filter(text.str.contains(_any_of(tuple(formats)))) if tried and formats else text
        for candidate, count in _claims(text, formats):
            if count > most and Reading(candidate, wrappers) not in tried:
                best, most = Reading(candidate, wrappers), count
            if 2 * most > len(sample):
                return best
    return best


@cache
def _any_of(formats: tuple[Format, ...]) -> str:
    patterns = [each.pattern if isinstance(each, TextFormat) else r"^\{" for each in formats]
    return re.sub(r"\(\?P<\w+>", "(?:", "|".join(dict.fromkeys(patterns)))


def _claims(text: pl.Series, formats: Sequence[Format]) -> Iterator[tuple[Format, int]]:
    """Each format with the number of lines that fit it and no format before it."""
    for candidate in formats:
        if text.is_empty():
            return
        matches = candidate.matches(text)
        yield candidate, int(matches.sum())
        text = text.filter(~matches) if matches.any() else text
    if (formats is FORMATS or not formats) and (usual := by_usual_keys(text)):
        yield usual, int(usual.matches(text).sum())


def _without_stumps(found: dict[Reading, pl.DataFrame], reading: Reading, requests: pl.DataFrame) -> pl.DataFrame:
    """A rare, lone line in a format that the main one begins with, as Combined does with Common, was cut off."""
    main = next(iter(found), None)
    if not (main and isinstance(reading.format, TextFormat) and reading.format.begins(main.format)):
        return requests
    if requests.height * 10 > found[main].height:
        return requests
    follows = (pl.col("line").diff() == 1).fill_null(False)
    return requests.filter(follows | follows.shift(-1, fill_value=False))


@dataclass(frozen=True)
class AccessLog:
    """`main` reads most lines, and the rest may be in any of `formats`."""

    main: Reading | None
    formats: Sequence[Format]
    clock: Clock
    asked: Sequence[str] = ()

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
        left = lines = chunk.lines()
        found: dict[Reading, pl.DataFrame] = {}
        while left.height and len(found) < MOST_FORMATS_A_CHUNK:
            reading = queue.pop(0) if queue else self._detect_in(left["text"], found)
            if reading is None:
                break
            found[reading] = _without_stumps(found, reading, reading.parse(left, self.clock, self.asked))
            left = without(left, found[reading])
        skipped, samples = account_for(left, left["text"].str.contains(COMMENT))
        main = max(found, key=lambda reading: found[reading].height).format if found else FORMATS[0]
        requests = in_line_order(list(found.values()))
        raw = lines["text"] if requests.height == lines.height else lines["text"].gather(requests["line"])
        requests.replace_column(requests.get_column_index("raw"), raw.alias("raw"))
        batch = Batch(requests, skipped, main.kind, main.name, main.folds_case, samples, chunk.done)
        batch.unfinished = not chunk.data.endswith(b"\n") and requests["line"].last() == lines.height - 1
        return batch

    def _detect_in(self, text: pl.Series, tried: Collection[Reading]) -> Reading | None:
        text = text.filter(~text.str.contains(COMMENT))
        if len(text) > 2_000 and (reading := detect(spread(text), self.formats, tried)):
            return reading
        return detect(text, self.formats, tried) if len(text) else None
