"""Finding how some lines are to be read: their wrappers, and a format from the table or one that is worked out."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import polars as pl

from trodden.logs import inference
from trodden.logs.batch import Batch
from trodden.logs.chunks import spread
from trodden.logs.formats import FORMATS, Format, worked_out
from trodden.logs.json_lines import JSON
from trodden.logs.text_format import TextFormat
from trodden.logs.times import AmbiguousDatesError, Clock
from trodden.logs.usual_keys import by_usual_keys
from trodden.logs.w3c import W3CFormat
from trodden.logs.wrappers import WRAPPERS, Wrapper

COMMENT = r"^[\s\x{feff}\x1a]*(?:#|$)|^==> .* <==$"
ERROR_LOG = r"\[(?:[a-z_]+:)?(?:emerg|alert|crit|error|warn|notice|info|debug)\]|PHP (?:Warning|Notice|Fatal)"
CLEARLY_MORE = 1.2
BROWSER = "Mozilla/"


class Reading(NamedTuple):
    """A format, and the wrappers to take off first."""

    format: Format | W3CFormat
    wrappers: tuple[Wrapper, ...] = ()

    def parse(self, lines: pl.DataFrame, clock: Clock, asked: Sequence[str] = ()) -> pl.DataFrame:
        lines = lines if self.format.has_time else lines.with_columns(stamp=pl.lit(None, pl.String))
        for wrapper in self.wrappers:
            if "stamp" in lines:
                lines = lines.with_columns(stamp=wrapper.stamp(lines["text"]).fill_null(lines["stamp"]))
            lines = lines.with_columns(text=wrapper.unwrap(lines["text"]))
        return self.format.keeping(asked).parse(lines, clock)

    @property
    def aside(self) -> str:
        """The pattern of the lines that belong with this reading, but hold no request."""
        return "|".join(each.aside for each in (self.format, *self.wrappers) if each.aside)

    def parse_sample(self, text: pl.Series) -> pl.DataFrame:
        lines = text.to_frame("text").with_row_index("line")
        try:
            return self.parse(lines, Clock())
        except AmbiguousDatesError:  # the whole file may settle it, or an option
            return self.parse(lines, Clock(date_order="day-first"))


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
        # What a first reading leaves is mostly damage, which one pattern rules out sooner than thirty.
        text = text.filter(text.str.contains(_any_of(tuple(formats)))) if tried and formats else text
        for candidate, count in _claims(text, formats):
            reading = Reading(candidate, wrappers)
            if count and not candidate.has_time:
                count = reading.parse_sample(sample).height
            if count and candidate.aside and reading not in tried:
                return reading  # its other lines may repeat the requests, as an app's do behind Heroku's router
            if count > most and reading not in tried:
                best, most = reading, count
            if 2 * most > len(sample):
                return best
    return best


@cache
def _any_of(formats: tuple[Format, ...]) -> str:
    patterns = [
        each.pattern if isinstance(each, TextFormat) else r"^\{" if each.syntax is JSON else pl.escape_regex(each.clue)
        for each in formats
    ]
    return re.sub(r"\(\?P<\w+>", "(?:", "|".join(dict.fromkeys(patterns)))


def _claims(text: pl.Series, formats: Sequence[Format]) -> Iterator[tuple[Format, int]]:
    """Each format with the number of lines that fit it and no format before it."""
    for candidate in formats:
        if text.is_empty():
            return
        matches = candidate.matches(text)
        yield candidate, int(matches.sum())
        text = text.filter(~matches) if matches.any() else text
    if (formats is FORMATS or not formats) and len(text) and (usual := by_usual_keys(text)):
        yield usual, int(usual.matches(text).sum())


def falls_short(batch: Batch) -> bool:
    """Whether a stock layout missed most lines, or took another field for their agents."""
    if batch.skipped.height > batch.requests.height:
        return True
    columns = batch.requests["agent"], batch.raw()
    browsers = [spread(each).cast(pl.String).str.contains(BROWSER, literal=True).sum() for each in columns]
    return 2 * browsers[0] < browsers[1]


def work_out(sample: pl.Series, known: Reading | None = None) -> Reading | None:
    """A reading for an unknown layout, if one fits most requests and clearly beats the `known`."""
    if known and not isinstance(known.format, TextFormat):
        return None
    requests = sample.filter(sample.str.contains("/", literal=True) & ~sample.str.contains(f"{COMMENT}|{ERROR_LOG}"))
    best, most = None, _yield_of(known, requests) if known else 0
    for text, wrappers in reversed(list(unwrapped(requests))):
        for layout in inference.layouts(text.to_list()):
            reading = Reading(worked_out(layout), wrappers)
            if (found := _yield_of(reading, requests)) > most * CLEARLY_MORE and 2 * found > len(requests):
                best, most = reading, found
    return best


def _yield_of(reading: Reading, text: pl.Series) -> int:
    """The requests that a reading gets, with those whose browser it finds counted twice."""
    found = reading.parse_sample(text) if len(text) else None
    return 0 if found is None else found.height + int(found["agent"].str.contains(BROWSER, literal=True).sum())
