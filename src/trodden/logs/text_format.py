"""A format whose lines follow a layout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Self

import polars as pl

from trodden.logs.batch import TEXT, Kind, without
from trodden.logs.coded import Coded, Column, converted, patched, plain, values_of
from trodden.logs.escapes import without_backslashes
from trodden.logs.fields import (
    ASKED,
    FIELDS,
    FREE_TEXT,
    HOP,
    MINUTE_AND_SECOND,
    PER_SECOND,
    Field,
    Texts,
    asked_as,
    only,
    to_requests,
)
from trodden.logs.layout import Token, is_splittable, pattern_of
from trodden.logs.times import Clock
from trodden.logs.vendors import haproxy_captures

if TYPE_CHECKING:
    from trodden.logs.splitting import Split

TIME_ROLES = {"common_time", "iso_time", "epoch", "time", "date"}
ANY_REST = "[ \t].*"
PURPOSE = r'(?:^|[ "=])(prefetch(?:;[a-z;-]+)?)(?:[ "]|$)'
FORWARDED = f"^(?:-?$|{HOP}(?:[ ,]|$))|, ?{HOP}$"
FEWEST_BYTES_TO_SPLIT = 1 << 20
TIMED = r" (?:rt|request_time)[=:]\"?([0-9]+\.[0-9]+)"


@dataclass(frozen=True)
class TextFormat:
    """`rest` is the pattern of the fields that may follow the layout's own.

    `clue` is text that every line has: looking for it is quicker than compiling the whole pattern.
    """

    name: str
    tokens: tuple[Token, ...]
    rest: str = ANY_REST
    kind: Kind = "server"
    folds_case: bool = False
    backslashes: bool = True
    clue: str = ""
    logged_at_end: bool = False
    layout: str = ""
    """As a log_format string, if it was worked out."""
    aside = ""

    @property
    def has_time(self) -> bool:
        return any(field.role in TIME_ROLES for field in fields_of(self.tokens))

    @property
    def columns(self) -> dict[str, str]:
        return {"layout": self.layout} if self.layout else {}

    @cached_property
    def pattern(self) -> str:
        return f"^{pattern_of(self._whole_line)}$"

    @cached_property
    def _whole_line(self) -> tuple[Token, ...]:
        parts = (MINUTE_AND_SECOND if each == FIELDS["common_time"] else [each] for each in self.tokens)
        return *chain.from_iterable(parts), Field("rest", rf"(?:{self.rest}|)\s*", holds=" ")

    def begins(self, other: object) -> bool:
        """Whether a cut-off line of the `other` format could pass for one of this, and so for another visitor's."""
        if not isinstance(other, TextFormat) or other.tokens[: len(self.tokens) - 1] != self.tokens[:-1]:
            return False
        lost = {field.role for field in fields_of(other.tokens[len(self.tokens) :])}
        return bool(lost & {"agent", "maybe_forwarded"})

    def keeping(self, fields: Sequence[str]) -> Self:
        """This format, also giving these of its other fields."""
        tokens = list(self.tokens)
        for asked in fields:
            for place, token in enumerate(tokens):
                if isinstance(token, Field) and not token.role and asked_as(token.name, asked):
                    tokens[place] = replace(token, role=ASKED + asked)
                    break
        return replace(self, tokens=tuple(tokens)) if fields else self

    def matches(self, text: pl.Series) -> pl.Series:
        clued = text.str.contains(self.clue, literal=True) if self.clue else None
        return clued if clued is not None and not clued.any() else text.str.contains(self.pattern)

    def splits(self, size: int) -> bool:
        """Whether to split so many bytes of lines. Fewer are matched sooner than Numba is loaded."""
        return size >= FEWEST_BYTES_TO_SPLIT and is_splittable(self.tokens)

    def parse(self, lines: pl.DataFrame, clock: Clock) -> pl.DataFrame:
        """The requests on those of the lines that are in this format."""
        text = lines["text"]
        if self.splits(int(text.str.len_bytes().sum())):
            joined = (text.fill_null("").str.replace_all("\n", " ", literal=True).str.join("\n") + "\n").cast(pl.Binary)
            texts = self._mended(self.split(joined.item())) | {"line": lines["line"]}
        else:
            texts = dict(self.match(lines))
        if "stamp" in lines:
            stamps = lines["stamp"].gather(lines["line"].search_sorted(plain(texts["line"])))
            texts["time"] = only(stamps, plain(texts["rest"]).is_not_null())
        return self._requests(texts, clock)

    def parse_bytes(self, data: bytes, clock: Clock, words: pl.DataType) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The requests in a chunk that `splits`, and its other lines. No others are made into text."""
        split = self.split(data)
        numbers = pl.int_range(len(split.fits), dtype=pl.UInt32, eager=True).alias("line")
        requests = self._requests(self._mended(split) | {"line": numbers}, clock, words)
        return requests, split.lines(without(numbers.to_frame(), requests)["line"])

    def split(self, data: bytes) -> "Split":
        """The quick way."""
        from trodden.logs.splitting import Split

        return Split(data, self._whole_line, self.backslashes)

    def _mended(self, split: "Split") -> dict[str, Column]:
        """The fields, with those of the lines that do not fit matched instead."""
        if split.fits.all():
            return dict(split.texts)
        others = pl.Series(~split.fits).arg_true()
        patch = self.match(split.lines(others), keep_all=True)
        blank = {
            role: Coded(patch[role].clear(1), pl.zeros(len(split.fits), pl.UInt32, eager=True))
            for role in patch.keys() - split.texts.keys() - {"line"}
        }
        return {role: patched(each, others, patch[role]) for role, each in (blank | split.texts).items()}

    def _requests(self, texts: dict[str, Column], clock: Clock, words: pl.DataType = TEXT) -> pl.DataFrame:
        strftime = next((each.strftime for each in fields_of(self.tokens) if each.role == "time"), None)
        decoded = self.decoded(texts)
        is_labelled = "seconds" in decoded.keys() - texts  # `rt=` is nginx's, whose clock is that of the end
        return to_requests(decoded, clock, strftime, self.logged_at_end or is_labelled, words)

    def match(self, lines: pl.DataFrame, keep_all: bool = False) -> Texts:
        """The careful way: the fields with their escapes undone. With `keep_all`, nulls for a line that fails."""
        lines = lines if keep_all else lines.filter(self.matches(lines["text"]))
        texts = lines["text"].str.extract_groups(self.pattern).struct.unnest().to_dict() | {"line": lines["line"]}
        if self.backslashes:
            texts |= {role: without_backslashes(texts[role]) for role in FREE_TEXT if role in texts}
        if "client" in texts and (chained := texts["client"].str.contains(",", literal=True)).any():
            hops = texts["client"]
            texts["forwarded_for"] = hops.zip_with(chained, texts.get("forwarded_for", hops.clear(len(hops))))
            texts["client"] = hops.str.replace("^.*, ?", "")
        return texts

    def decoded(self, texts: dict[str, Column]) -> dict[str, Column]:
        """The fields once the habits of this format are undone."""
        texts = dict(texts)

        def derive(role: str, source: str, convert: Callable[[pl.Series], pl.Series]) -> None:
            texts.update(converted(texts, lambda each: {role: convert(each[source])}, source))

        if isinstance(end := self.tokens[-1], Field) and end.role and " " in end.holds:
            derive(end.role, end.role, lambda text: text.str.strip_chars_end())
        texts |= converted(texts, lambda each: haproxy_captures(each["captures"]), "captures")
        if not texts.keys() & PER_SECOND and (values_of(texts["rest"]) != "").any():
            derive("seconds", "rest", _labelled_seconds)
        derive("forwarded_for", "maybe_forwarded", lambda last: only(last, last.str.contains(FORWARDED)))
        for tail in (each for each in ("rest", "maybe_forwarded") if each in texts):
            if "purpose" not in texts and values_of(texts[tail]).str.contains("prefetch", literal=True).any():
                derive("purpose", tail, lambda text: text.str.extract(PURPOSE))
        return texts


def _labelled_seconds(rest: pl.Series) -> pl.Series:
    """The time to serve, where it follows the format's own fields as `rt=0.123`."""
    seconds = rest.str.strip_prefix(" rt=")
    alone = rest.str.starts_with(" rt=") & seconds.cast(pl.Float32, strict=False).is_not_null()
    return seconds if alone.all() else only(seconds, alone).fill_null(only(rest, ~alone).str.extract(TIMED))


def fields_of(tokens: Sequence[Token]) -> list[Field]:
    return [token for token in tokens if isinstance(token, Field)]
