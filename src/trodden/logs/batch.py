"""What every kind of input becomes: requests in one schema, and an account of the other lines."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from trodden.logs.chunks import Chunk
from trodden.logs.coded import Coded, Column
from trodden.logs.samples import hidden
from trodden.logs.samples import shortened as shortened
from trodden.rows import gathered, padded

Kind = Literal["server", "proxy", "events", "lists"]

REQUEST_SCHEMA: dict[str, pl.DataType] = {
    "line": pl.UInt32(),
    "time": pl.Datetime("us", "UTC"),
    "utc_offset": pl.Int16(),
    "client": pl.String(),
    "forwarded_for": pl.String(),
    "user": pl.String(),
    "session": pl.String(),
    "method": pl.String(),
    "host": pl.String(),
    "target": pl.String(),
    "status": pl.Int16(),
    "bytes": pl.Int64(),
    "seconds": pl.Float32(),
    "logged_at_end": pl.Boolean(),
    "referrer": pl.String(),
    "agent": pl.String(),
    "purpose": pl.String(),
    "content_type": pl.String(),
    "device": pl.String(),
    "protocol": pl.String(),
    "country": pl.String(),
    "anonymous": pl.String(),
    "event": pl.String(),
    "value": pl.Float64(),
    "title": pl.String(),
    "raw": pl.String(),
}
TEXT = pl.String()
OWN = "own."
"""The prefix of a table's other columns, which follow those of the schema."""


@dataclass
class Batch:
    """One chunk of a file. Each of its lines is a row of `requests` or of `skipped`, numbered from 0.

    A text column is null where the format has no such field; a logged `-` or empty value stays as it is.
    `logged_at_end` is true where `time` is the response's end, so that the request began `seconds` earlier.
    `samples` quotes unreadable lines. `columns` names the
    column or key that was taken for each role, where that had to be worked out.
    """

    requests: pl.DataFrame
    skipped: pl.DataFrame
    kind: Kind
    format: str
    folds_case: bool = False
    samples: list[str] = field(default_factory=list)
    done: float | None = None
    columns: dict[str, str] = field(default_factory=dict)
    unfinished: bool = False
    """Whether the last line gave a request but has no line end, so that it may be half written."""
    chunk: Chunk | None = None
    """Where the lines' text is, if `requests` has no `raw`."""

    def raw(self) -> pl.Series:
        """Each request's own line, before any unwrapping."""
        text = self.chunk.lines()["text"] if self.chunk else self.requests["raw"]
        return (text if len(text) == self.requests.height else text.gather(self.requests["line"])).alias("raw")

    @property
    def lines(self) -> int:
        return self.requests.height + self.skipped.height


Words = Callable[[], pl.DataType]
"""Gives the type that text may have in place of `String`, where it is quicker to make."""
Job = Callable[[], Batch]
"""The parsing of one chunk, which may run on any thread."""


def request_table(
    columns: Mapping[str, Column], fields: Collection[str] = (), words: pl.DataType = TEXT
) -> pl.DataFrame:
    """Put columns into the schema of requests, with nulls for those that are missing.

    Columns named `own.*`, and those among `fields`, follow as text. Coded text gets the type `words`.
    """

    def typed(column: Column, kind: pl.DataType) -> pl.Series:
        if not isinstance(column, Coded):
            return column.cast(kind, strict=False)
        return gathered(column.values.cast(words if kind == pl.String else kind, strict=False), column.rows)

    others = (name for name in columns if name.startswith(OWN) or (name in fields and name not in REQUEST_SCHEMA))
    schema = REQUEST_SCHEMA | dict.fromkeys(others, pl.String())
    given = {name: typed(columns[name], kind) for name, kind in schema.items() if name in columns}
    return padded(given, schema, len(given["line"]))


def as_text(requests: pl.DataFrame) -> pl.DataFrame:
    return requests.with_columns(each.cast(pl.String) for each in requests if isinstance(each.dtype, pl.Categorical))


def in_line_order(parts: list[pl.DataFrame]) -> pl.DataFrame:
    filled = [part for part in parts if part.height] or [pl.DataFrame(schema=REQUEST_SCHEMA)]
    return filled[0] if len(filled) == 1 else pl.concat(map(as_text, filled), how="diagonal").sort("line")


def without(lines: pl.DataFrame, taken: pl.DataFrame) -> pl.DataFrame:
    """The lines that gave no row of `taken`."""
    if taken.height == lines.height:
        return lines.clear()
    left = pl.repeat(True, lines["line"][-1] + 1, eager=True).scatter(taken["line"], False)
    return lines.filter(left.gather(lines["line"]))


def account_for(left: pl.DataFrame, is_comment: pl.Series) -> tuple[pl.DataFrame, list[str]]:
    """Give a reason to each of the lines (`line`, `text`) that hold no request, and quote the first unreadable ones."""
    reason = pl.when(is_comment).then(pl.lit("comment")).otherwise(pl.lit("unreadable"))
    samples = [shortened(hidden(text)) for text in left["text"].filter(~is_comment).head(3)]
    return left.select("line", reason=reason), samples
