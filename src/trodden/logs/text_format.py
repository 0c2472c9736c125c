"""A format whose lines follow a layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import polars as pl

from trodden.logs.batch import Kind
from trodden.logs.escapes import without_backslashes
from trodden.logs.fields import ASKED, FREE_TEXT, HOP, PER_SECOND, Field, Texts, asked_as, only, to_requests
from trodden.logs.layout import REST, Split, Token, UnsplittableError, patterns
from trodden.logs.times import Clock
from trodden.logs.vendors import haproxy_captures

TIME_ROLES = {"common_time", "iso_time", "epoch", "time", "date"}
ANY_REST = "[ \t].*"
PURPOSE = r'(?:^|[ "=])(prefetch(?:;[a-z;-]+)?)(?:[ "]|$)'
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
        return "^" + "".join(patterns(self.tokens)) + rf"(?P<rest>{self.rest}|)\s*$"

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

    def parse(self, lines: pl.DataFrame, clock: Clock) -> pl.DataFrame:
        """The requests on those of the lines that are in this format."""
        texts, fits = self.split(lines["text"])
        if not fits.any():
            texts = self.match(lines)
        elif fits.all():
            texts["line"] = lines["line"]
        else:
            others = (~fits).arg_true()
            texts = _patched(texts, others, self.match(lines[others], keep_all=True)) | {"line": lines["line"]}
        strftime = next((each.strftime for each in fields_of(self.tokens) if each.role == "time"), None)
        if "stamp" in lines:
            texts["time"] = lines["stamp"].gather(lines["line"].search_sorted(texts["line"]))
        decoded = self.decoded(texts)
        is_labelled = "seconds" in decoded.keys() - texts  # `rt=` is nginx's, whose clock is that of the end
        return to_requests(decoded, clock, strftime, self.logged_at_end or is_labelled)

    def split(self, text: pl.Series) -> tuple[Texts, pl.Series]:
        """The quick way: the fields, and which lines they are right for."""
        try:
            split = Split(text, (*self.tokens, REST))
        except UnsplittableError:
            return {}, text.is_null()
        fits, rest = split.fits, split.texts["rest"]
        if (rest != "").any():
            fits &= rest.str.contains(f"^(?:{self.rest})?$")
        if self.backslashes:
            fits &= ~text.str.contains("\\", literal=True)
        return split.texts, fits.fill_null(False)

    def match(self, lines: pl.DataFrame, keep_all: bool = False) -> Texts:
        """The careful way: the fields with their escapes undone. With `keep_all`, nulls for a line that fails."""
        lines = lines if keep_all else lines.filter(self.matches(lines["text"]))
        texts = lines["text"].str.extract_groups(self.pattern).struct.unnest().to_dict() | {"line": lines["line"]}
        if self.backslashes:
            texts |= {role: without_backslashes(texts[role]) for role in FREE_TEXT if role in texts}
        if "client" in texts and (chained := texts["client"].str.contains(",", literal=True)).any():
            chain = texts["client"]
            texts["forwarded_for"] = chain.zip_with(chained, texts.get("forwarded_for", chain.clear(len(chain))))
            texts["client"] = chain.str.replace("^.*, ?", "")
        return texts

    def decoded(self, texts: Texts) -> Texts:
        """The fields once the habits of this format are undone."""
        texts, rest = dict(texts), texts["rest"]
        if isinstance(end := self.tokens[-1], Field) and end.role and " " in end.holds:
            texts[end.role] = texts[end.role].str.strip_chars_end()
        if "captures" in texts:
            texts |= haproxy_captures(texts["captures"])
        if not texts.keys() & PER_SECOND and (rest != "").any():
            texts["seconds"] = _labelled_seconds(rest)
        if (last := texts.get("maybe_forwarded")) is not None:
            texts["forwarded_for"] = only(last, last.str.contains(f"^(?:-?$|{HOP}(?:[ ,]|$))|, ?{HOP}$"))
        for tail in (rest, last):
            if tail is not None and "purpose" not in texts and tail.str.contains("prefetch", literal=True).any():
                texts["purpose"] = tail.str.extract(PURPOSE)
        return texts


def _patched(texts: Texts, places: pl.Series, patch: Texts) -> Texts:
    height = len(next(iter(texts.values())))
    texts = {role: patch[role].clear(height) for role in patch.keys() - texts.keys() - {"line"}} | texts
    return {role: text.scatter(places, patch[role]) for role, text in texts.items()}


def _labelled_seconds(rest: pl.Series) -> pl.Series:
    """The time to serve, where it follows the format's own fields as `rt=0.123`."""
    seconds = rest.str.strip_prefix(" rt=")
    alone = rest.str.starts_with(" rt=") & seconds.cast(pl.Float32, strict=False).is_not_null()
    return seconds if alone.all() else only(seconds, alone).fill_null(only(rest, ~alone).str.extract(TIMED))


def fields_of(tokens: Sequence[Token]) -> list[Field]:
    return [token for token in tokens if isinstance(token, Field)]
