"""Values out of lines that each hold a JSON object.

A value is found by its key and cut out. That is quicker than decoding whole objects, and a damaged line cannot fail
the others.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

VALUE = r'[ \[]*("(?:[^"\\]|\\.)*"|[-0-9][-+.0-9eE]*)'
HALF_LINE_THEN_WHOLE = r'(?:[^:\[, ]|[^}],)\{"[A-Za-z@_]+":'
LINES_FOR_KEYS = 50


class Objects:
    """Those of the lines that hold one whole object."""

    def __init__(self, lines: pl.DataFrame) -> None:
        text = lines["text"]
        whole = text.str.starts_with("{") & text.str.strip_chars_end(" ,\r\t").str.ends_with("}")
        opening = text.head(LINES_FOR_KEYS).str.extract(r'^\{ *"[^"]*"', 0).drop_nulls().mode().sort()
        if len(opening) and len(twice := text.str.slice(1).str.contains(opening[0], literal=True).arg_true()):
            whole.scatter(twice, whole.gather(twice) & ~text.gather(twice).str.contains(HALF_LINE_THEN_WHOLE))
        self.line, self.text = lines.filter(whole).select("line", "text")
        # Cutting stops at the first quote, wants no space before a colon, and counts characters, not bytes.
        awkward = self.text.str.contains('\\"', literal=True) | self.text.str.contains('" :', literal=True)
        awkward |= self.text.str.len_chars() != self.text.str.len_bytes()
        self._awkward = awkward.arg_true()

    def value(self, key: str) -> pl.Series:
        """The text or number under `key`, which may be `parent>key`. Of a list, the first. Escapes are left in."""
        values = _cut(self.text, key.split(">"))
        if len(self._awkward):
            path = ".*?".join(f'"{pl.escape_regex(name)}" *:' for name in key.split(">"))
            matched = self.text.gather(self._awkward).str.extract(path + VALUE)
            values.scatter(self._awkward, matched.str.strip_prefix('"').str.strip_suffix('"'))
        return values


class Json:
    """The syntax of JSON Lines, as `pairs.Pairs` is that of logfmt."""

    name = "JSON"
    records = Objects

    def has(self, text: pl.Series, key: str) -> pl.Series:
        return text.str.starts_with("{") & text.str.contains(f'"{key}"', literal=True)

    def keys(self, text: pl.Series) -> list[str]:
        return keys_of(text)


JSON = Json()


def _cut(text: pl.Series, path: list[str]) -> pl.Series:
    for name in path:
        start = text.str.find(f'"{name}":', literal=True)
        if not start.count():
            return text.clear(len(text))
        text = text.str.slice(start + len(name) + 3)
    return _first_value(text if text.str.starts_with('"').all() else text.str.strip_chars_start(" ["))


def _first_value(rest: pl.Series) -> pl.Series:
    quoted = rest.str.starts_with('"')
    if not quoted.all():
        number = rest.str.extract("^[-0-9][-+.0-9eE]*", 0)
        if not quoted.any():
            return number
    inside = rest.str.slice(1)
    text = inside.str.head(inside.str.find('"', literal=True))
    return text if quoted.all() else text.zip_with(quoted, number)


def keys_of(text: pl.Series) -> list[str]:
    """The keys of the objects on the first lines, nested ones as `parent>key`."""
    keys: dict[str, None] = {}
    for line in text.filter(text.str.starts_with("{")).head(LINES_FOR_KEYS):
        try:
            keys |= dict.fromkeys(_leaves(json.loads(line.rstrip(" ,").replace("\\x", "%"), strict=False)))
        except (ValueError, RecursionError):
            continue
    return [key for key in keys if key.isprintable() and len(key) < 200]


def _leaves(record: Mapping[str, Any]) -> Iterator[str]:
    for key, value in record.items():
        yield from (f"{key}>{inner}" for inner in _leaves(value)) if isinstance(value, dict) else [key]
