"""Values out of lines of `key=value` pairs (logfmt), or of `key:value` between tabs (LTSV)."""

import re
from dataclasses import dataclass

import polars as pl

from trodden.logs.json_lines import LINES_FOR_KEYS
from trodden.logs.layout import QUOTED

KEY = r"[A-Za-z_@][0-9A-Za-z_.-]*"


@dataclass(frozen=True)
class Pairs:
    """`between` separates the pairs, and `sign` a key from its value."""

    name: str
    between: str
    sign: str

    def has(self, text: pl.Series, key: str) -> pl.Series:
        return text.str.contains(f"(?:^|{self.between}){pl.escape_regex(key)}{self.sign}")

    def keys(self, text: pl.Series) -> list[str]:
        pair = re.compile(rf"(?:^|{self.between})({KEY}){self.sign}")
        lines = (self._unquoted(line) for line in text.head(LINES_FOR_KEYS))
        return list(dict.fromkeys(key for line in lines for key in pair.findall(line)))

    def _unquoted(self, line: str) -> str:
        return re.sub(f'"{QUOTED}"', "", line[:20_000])

    def records(self, lines: pl.DataFrame) -> "Records":
        return Records(lines, self)


LOGFMT = Pairs("logfmt", " ", "=")
LTSV = Pairs("LTSV", "\t", ":")


class Records:
    """Those of the lines whose quotes close."""

    def __init__(self, lines: pl.DataFrame, pairs: Pairs) -> None:
        self.pairs, text = pairs, lines["text"]
        if pairs is LOGFMT:
            lines = lines.filter(text.str.contains(f'^(?:[^"]*="{QUOTED}")*[^"]*$'))
        self.line, self.text = lines.select("line", "text")
        self._padded = pairs.between + self.text
        # A quoted value may hold an escaped quote, or what looks like a pair.
        self._awkward = self.text.str.contains(r'\\"|="[^"]* [^" ]*=').arg_true()

    def value(self, key: str) -> pl.Series:
        """The text under `key`, with its escapes left in."""
        between = self.pairs.between
        opening = between + key + self.pairs.sign
        rest = _part(self._padded, opening, 1)
        if self.pairs is LTSV:
            return _part(rest, between, 0)
        quoted = rest.str.starts_with('"')
        value = _part(rest, between, 0)
        if quoted.any():
            value = _part(rest.str.slice(1), '"', 0).zip_with(quoted, value)
        if len(places := self._awkward):
            pattern = f'^(?:[^"]|"{QUOTED}")*?{pl.escape_regex(opening)}("{QUOTED}"|[^ ]*)'
            matched = self._padded.gather(places).str.extract(pattern)
            value.scatter(places, matched.str.strip_prefix('"').str.strip_suffix('"'))
        return value


def _part(text: pl.Series, separator: str, number: int) -> pl.Series:
    return text.str.splitn(separator, 2).struct.field(f"field_{number}")
