"""The W3C extended format of IIS and CloudFront, whose `#Fields` lines name the columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from trodden.logs.batch import Kind, in_line_order
from trodden.logs.coded import Column, converted
from trodden.logs.directives import HEADERS
from trodden.logs.fields import FIELDS, METHOD, Field, Texts, checked
from trodden.logs.layout import Token
from trodden.logs.text_format import TextFormat
from trodden.logs.times import Clock
from trodden.logs.vendors import cloudfront_decoded, w3c_decoded

DIRECTIVE = "#Fields:"
FIELDS_LINE = re.compile(rb"(?:\0+|\xef\xbb\xbf)?#Fields:([^\r\n]*)")
# Where two columns have one role, the earlier here is the better.
ROLES = {
    "date": "date",
    "time": "clock",
    "date_local": "date",
    "time_local": "clock",
    "c_ip": "client",
    "cs_method": "method",
    "cs_uri": "target",
    "cs_uri_stem": "path",
    "cs_uri_query": "query",
    "sc_status": "status",
    "sc_bytes": "bytes",
    "bytes": "bytes",
    "time_taken": "milliseconds",
    "timetakenms": "milliseconds",
    "x_host_header": "host",
    "cs_host": "host",
    "sc_content_type": "content_type",
    "sc(content_type)": "content_type",
    "cs_protocol_version": "protocol",
    "x_h(protocol)": "protocol",
    "cs_version": "protocol",
    "c_country": "country",
    "originalip": "forwarded_for",
    **HEADERS,
    **{f"cs({header})": role for header, role in HEADERS.items()},
}
STRICT = {
    "date": FIELDS["date"],
    "clock": FIELDS["clock"],
    "method": checked("method", f"{METHOD}|-"),
    "status": Field("status", "[0-9]{1,3}|-"),
}


@dataclass(frozen=True)
class Section(TextFormat):
    """The lines under one `#Fields`."""

    in_utc: bool = True

    def parse(self, lines: pl.DataFrame, clock: Clock) -> pl.DataFrame:
        return super().parse(lines, Clock() if self.in_utc else clock)

    def match(self, lines: pl.DataFrame, keep_all: bool = False) -> Texts:
        texts = super().match(lines, keep_all)
        return {role: text if role == "line" else text.str.replace('^"(.*)"$', "$1") for role, text in texts.items()}

    def decoded(self, texts: dict[str, Column]) -> dict[str, Column]:
        texts = dict(texts)
        for role in list(texts):
            texts |= converted(texts, cloudfront_decoded if self.name == "CloudFront" else _standard_decoded, role)
        return texts


def _standard_decoded(texts: Texts) -> Texts:
    """The standard, and Tomcat, have seconds with a fraction. IIS has whole milliseconds."""
    if (taken := texts.get("milliseconds")) is not None and (exact := taken.str.contains(".", literal=True)).any():
        texts = texts | {"milliseconds": (taken + "s").zip_with(exact, taken)}
    return w3c_decoded(texts)


def section(fields: str) -> Section | None:
    """The format that a list of column names describes, if they are enough for a request."""
    names = fields.lower().replace("-", "_").split()
    cloudfront = "\t" in fields.strip() or any(name.startswith("x_edge_") or name == "x_host_header" for name in names)
    roles = ROLES | {"time_taken": "seconds"} if cloudfront else ROLES
    best = {roles[name]: names.index(name) for name in reversed(roles) if name in names}
    if not ({"date", "clock"} <= best.keys() and {"path", "target"} & best.keys()):
        return None
    role_at = {place: role for role, place in best.items()}
    value, check = ("[^\t]*", None) if cloudfront else ('"[^"]*"|[^ \t]+', '[^"].*')
    tokens: list[Token] = []
    for place, column in enumerate(names):
        role = role_at.get(place)
        field = Field(role, value, '[^",]+' if role == "client" else check, name=column)
        tokens += [STRICT.get(role or "", field), "\t" if cloudfront else " "]
    tomcat = any(name in ("cs_uri", "bytes") or name.startswith("x_h(") for name in names)
    name = "CloudFront" if cloudfront else "W3C" if tomcat else "IIS W3C"
    found = Section(name, tuple(tokens[:-1]), folds_case=name == "IIS W3C", backslashes=False, in_utc="time" in names)
    return replace(found, logged_at_end=name != "W3C", clue="\t" * cloudfront)


def headless(fields: str) -> Section:
    """A vendor's default columns, for lines that have lost their header. These must fit exactly."""
    found = section(fields)
    assert found
    ports = {2 * place for place, name in enumerate(fields.split()) if name == "s-port"}
    tokens = tuple(checked(None, "[0-9]+") if place in ports else token for place, token in enumerate(found.tokens))
    return replace(found, tokens=tokens, rest=found.rest if found.name == "CloudFront" else "")


def last_fields(data: bytes) -> str | None:
    """The columns that hold at the end of a chunk, if it names any."""
    end = len(data)
    # Looking for one rare byte is many times quicker than looking for the word.
    while (mark := data.rfind(b"#", 0, end)) >= 0:
        end = data.rfind(b"\n", 0, mark) + 1
        if found := FIELDS_LINE.match(data, end):
            return found[1].decode(errors="replace")
    return None


@dataclass(frozen=True)
class W3CFormat:
    """A chunk of a W3C log, with the `fields` that hold at its start."""

    name: str
    folds_case: bool
    fields: str = ""
    kind: Kind = "server"
    asked: tuple[str, ...] = ()
    has_time = True
    aside = ""

    @property
    def columns(self) -> dict[str, str]:
        return {}

    def keeping(self, fields: Sequence[str]) -> Self:
        return replace(self, asked=tuple(fields))

    def parse(self, lines: pl.DataFrame, clock: Clock) -> pl.DataFrame:
        text = lines["text"]
        starts = (text.str.starts_with(DIRECTIVE) | text.str.starts_with("\ufeff" + DIRECTIVE)).arg_true()
        named = [self.fields, *text.gather(starts).str.replace(f"^.?{DIRECTIVE}", "")]
        if len(set(named)) > 1:
            number = pl.Series([0, *starts]).search_sorted(pl.int_range(len(text), eager=True), "right") - 1
            parts = lines.with_columns(fields=pl.Series(named).gather(number)).partition_by("fields", as_dict=True)
        else:
            parts = {(self.fields,): lines}
        sections = [(found, part) for (key,), part in parts.items() if (found := section(key))]
        return in_line_order([found.keeping(self.asked).parse(part, clock) for found, part in sections])
