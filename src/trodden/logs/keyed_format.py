"""Access logs whose lines name each value: JSON objects, logfmt and LTSV."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from trodden.logs.batch import Kind
from trodden.logs.escapes import without_backslashes
from trodden.logs.fields import ASKED, FREE_TEXT, ROLE_LABELS, Texts, asked_as, to_requests
from trodden.logs.json_lines import JSON, Json
from trodden.logs.pairs import Pairs
from trodden.logs.times import Clock

Mender = Callable[[Texts], Texts]
"""Undoes a vendor's habits. It may leave lines out."""


@dataclass(frozen=True)
class KeyedFormat:
    """`keys` pairs each role with its keys, best first. Every line of the format has the key `mark`, and any `clue`.

    `aside` is the pattern of the same program's other lines, which are not damage, and `repeats` that of a
    request's second line.
    """

    name: str
    mark: str
    keys: tuple[tuple[str, str], ...]
    syntax: Json | Pairs = JSON
    mend: Mender = dict
    clue: str = ""
    aside: str = ""
    repeats: str = ""
    logged_at_end: bool = False
    in_utc: bool = False
    is_worked_out: bool = False
    kind: Kind = "server"
    folds_case: bool = False
    fields: tuple[str, ...] = ()

    @property
    def has_time(self) -> bool:
        return any(role in ("time", "date") for role, _ in self.keys)

    @property
    def columns(self) -> dict[str, str]:
        return {ROLE_LABELS.get(role, role): key for role, key in self.keys} if self.is_worked_out else {}

    def keeping(self, fields: Sequence[str]) -> Self:
        return replace(self, fields=tuple(fields))

    def matches(self, text: pl.Series) -> pl.Series:
        fits = self.syntax.has(text, self.mark) & text.str.contains(self.clue, literal=True)
        return fits & ~text.str.contains(self.repeats) if self.repeats else fits

    def parse(self, lines: pl.DataFrame, clock: Clock) -> pl.DataFrame:
        records = self.syntax.records(lines.filter(self.matches(lines["text"])))
        texts: Texts = {"line": records.line}
        for role, key in self.keys:
            if role not in texts:
                texts[role] = records.value(key)
            elif texts[role].has_nulls():
                texts[role] = texts[role].fill_null(records.value(key))
        if "stamp" in lines:
            texts["time"] = lines["stamp"].gather(lines["line"].search_sorted(records.line))
        logged = self.syntax.keys(records.text) if self.fields else []
        for asked in self.fields:
            if key := next((each for each in logged if asked_as(each, asked)), ""):
                texts[ASKED + asked] = without_backslashes(records.value(key))
        escaped = (*FREE_TEXT, "time", "content_type", "protocol")
        texts |= {role: without_backslashes(texts[role]) for role in escaped if role in texts}
        # These formats leave out a header that was not sent, which is not the same as never logging it.
        texts |= {role: texts[role].fill_null("-") for role in ("agent", "referrer") if self._logs(texts, role)}
        if "time" in texts and texts["time"].str.starts_with("[").any():
            texts["time"] = texts["time"].str.strip_chars("[]")
        texts |= {role: texts[role].str.strip_suffix(".0") for role in ("status", "bytes") if role in texts}
        texts = self.mend(texts)
        return to_requests(
            texts, Clock(date_order=clock.date_order) if self.in_utc else clock, logged_at_end=self.logged_at_end
        )

    def _logs(self, texts: Texts, role: str) -> bool:
        return role in texts and texts[role].count() > 0


def keyed(name: str, mark: str, keys: dict[str, str], **traits: Any) -> KeyedFormat:
    """Each role's keys are separated by spaces."""
    pairs = tuple((role, key) for role, listed in keys.items() for key in listed.split())
    return KeyedFormat(name, mark, pairs, **traits)
