"""Apache's LogFormat and nginx's log_format, as a server's config has them, to layouts."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from trodden.errors import TroddenError
from trodden.logs.fields import FIELDS, PADDING, Field
from trodden.logs.layout import Token
from trodden.logs.times import strftime_pattern

ANYTHING = Field()
SPACED = Field(holds=" ")
HEADERS = {
    "user_agent": "agent",
    "referer": "referrer",
    "referrer": "referrer",
    "host": "host",
    "x_forwarded_for": "forwarded_for",
    "x_real_ip": "real_ip",
    "cf_connecting_ip": "real_ip",
    "true_client_ip": "real_ip",
    "fastly_client_ip": "real_ip",
    "sec_purpose": "purpose",
    "purpose": "purpose",
    "x_sec_purpose": "purpose",
    "x_moz": "purpose",
    "cf_ipcountry": "country",
    "cloudfront_viewer_country": "country",
}
# Where two variables have one role, the earlier here is the better.
NGINX_VARIABLES = {
    "remote_addr": "client",
    "proxy_protocol_addr": "real_ip",
    "realip_remote_addr": "client",
    "time_local": "common_time",
    "time_iso8601": "iso_time",
    "msec": "epoch",
    "request": "request",
    "request_method": "method",
    "request_uri": "target",
    "uri": "path",
    "document_uri": "path",
    "args": "query",
    "query_string": "query",
    "status": "status",
    "body_bytes_sent": "bytes",
    "bytes_sent": "bytes",
    "request_time": "seconds",
    "host": "host",
    **{f"http_{header}": role for header, role in HEADERS.items()},
    "proxy_add_x_forwarded_for": "forwarded_for",
    "server_name": "host",
    "sent_http_content_type": "content_type",
    "server_protocol": "protocol",
    "geoip2_data_country_code": "country",
    "geoip2_country_code": "country",
    "geoip_country_code": "country",
}
APACHE_LETTERS = {
    "a": "remote_addr",
    "h": "realip_remote_addr",
    "l": "ident",
    "u": "remote_user",
    "r": "request",
    "H": "server_protocol",
    "m": "request_method",
    "U": "uri",
    "q": "args",
    "s": "status",
    "b": "body_bytes_sent",
    "B": "body_bytes_sent",
    "O": "bytes_sent",
    "T": "request_time",
    "D": "microseconds",
    "V": "host",
    "v": "server_name",
}
APACHE_IGNORED = {*"ACefIkLnopPRSXxc", "^ti", "^to", "^FB"}
WITH_QUERY = "query"
APACHE_PREFIXES = {"C": "cookie_"}
APACHE_UNITS = {"s": "request_time", "ms": "milliseconds", "us": "microseconds"}
APACHE_TIMES = {"sec": "%s", "msec": "%s", "usec": "%s", "msec_frac": "%3f", "usec_frac": "%6f"}
APACHE_DIRECTIVE = re.compile(r"%[<>]?(?:!?[0-9]{3}(?:,[0-9]{3})*)?[<>]?(?:\{([^}]*)\})?[<>]?(\^[a-zA-Z]{2}|.?)", re.S)
NGINX_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))", re.ASCII)
APACHE_LINE = re.compile(r'(?:LogFormat\s+|CustomLog\s+\S+\s+)"(.*)"(?:\s+\S+)?', re.S | re.I)
QUOTED_FORMAT = re.compile(r'"((?:[^"\\]|\\.)*)"(?:\s+[\w-]+)?', re.S)
NGINX_LINE = re.compile(r"(?:log_format\s+\S+\s+(?:escape=\w+\s+)?|(?='.*'\s*;?$))(.*?)\s*;?", re.S)
VARIABLES = {
    "milliseconds": FIELDS["milliseconds"],
    "microseconds": FIELDS["microseconds"],
    **{name: FIELDS[role] for name, role in NGINX_VARIABLES.items()},
    **{role: FIELDS[role] for role in ("time", "date", "clock")},
    "padding": PADDING,
    "ident": Field(pattern="[^ .:]+"),
    "remote_user": Field(pattern=r'[^ ]*|[^"\[ -][^"\[]*(?:[^"\[-]|\[[^"\[\]]*\])', holds=" "),
}


def config_string(given: str) -> str:
    """The format itself, from either it or the whole directive, with the config file's quoting undone."""
    given = given.strip("\r\n ")
    if found := APACHE_LINE.fullmatch(given) or QUOTED_FORMAT.fullmatch(given):
        given = found[1]
    elif found := NGINX_LINE.fullmatch(given):
        strings = re.findall(r"""'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|(\S+)""", found[1], re.S)
        given = "".join(map("".join, strings))
    meanings = {"t": "\t", "\n": "", "n": "", "r": ""}
    return re.sub(r"""\\(["'\\tnr\n])""", lambda escape: meanings.get(escape[1], escape[1]), given)


def parse_layout(layout: str, extra: Mapping[str, Field] | None = None) -> list[Token]:
    """The tokens of a format in either server's language. `extra` defines more variables."""
    variables = VARIABLES | dict(extra or {})
    pieces = _nginx_pieces(layout) if NGINX_VARIABLE.search(layout) else _apache_pieces(layout)
    tokens: list[Token] = []
    ranks: dict[int, int] = {}
    for literal, value in pieces:
        if literal and tokens and isinstance(tokens[-1], str):
            tokens[-1] += literal
        elif literal:
            tokens.append(literal)
        if isinstance(value, str):
            ranks[len(tokens)] = list(variables).index(value) if value in variables else 0
            unknown = SPACED if value.startswith(("upstream_", "http_")) else ANYTHING
            value = variables.get(value) or replace(unknown, name=value)
        if value:
            tokens.append(value)
    return _one_field_a_role(tokens, ranks)


def _one_field_a_role(tokens: list[Token], ranks: dict[int, int]) -> list[Token]:
    taken = set()
    for place in sorted(range(len(tokens)), key=lambda place: ranks.get(place, 0)):
        token = tokens[place]
        if isinstance(token, Field) and token.role:
            if token.role in taken:
                tokens[place] = replace(token, role=None)
            taken.add(token.role)
    return tokens


Piece = tuple[str, str | Field | None]
"""Literal text, and the variable or field after it."""


def _nginx_pieces(layout: str) -> Iterator[Piece]:
    *parts, end = NGINX_VARIABLE.split(layout.replace("$is_args", ""))
    for literal, braced, bare in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        yield literal, (braced or bare).lower()
    yield end, None


def _apache_pieces(layout: str) -> Iterator[Piece]:
    *parts, end = APACHE_DIRECTIVE.split(_one_time(layout).replace("%U%q", f"%{{{WITH_QUERY}}}U"))
    for literal, argument, letter in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        name = (argument or "").lower().replace("-", "_")
        if letter == "%":
            yield literal + "%", None
        elif letter == "U" and argument == WITH_QUERY:
            yield literal, "request_uri"
        elif letter == "t" and not argument:
            yield from [(literal + "[", "time_local"), ("]", None)]
        elif letter == "t":
            yield literal, _time_field(argument)
        elif letter in ("i", "o"):
            yield literal, f"http_{name}" if letter == "i" else f"sent_http_{name}"
        elif letter == "T" and argument in APACHE_UNITS:
            yield literal, APACHE_UNITS[argument]
        elif letter in APACHE_LETTERS or letter in APACHE_IGNORED:
            yield literal, APACHE_LETTERS.get(letter, APACHE_PREFIXES.get(letter, "") + name)
        else:
            raise TroddenError(f"--format has '%{letter}', which is not one of Apache's directives. Check it.")
    yield end, None


def _one_time(layout: str) -> str:
    """Join a time that is written in parts, as in `%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t`, into one pattern."""
    layout = re.sub(r"%\{(?:begin|end):?\}t", "%t", layout)
    layout = re.sub(
        r"%\{(?:begin:|end:)?([^}]*)\}t", lambda time: f"%{{{APACHE_TIMES.get(time[1], time[1])}}}t", layout
    )
    return re.sub(r"(%\{[^}]*\}t[^%\"]{0,2})+%\{[^}]*\}t", lambda run: re.sub(r"\}t([^%]*)%\{", r"\1", run[0]), layout)


def _time_field(strftime: str) -> Field:
    if strftime == "%s":
        return FIELDS["epoch"]
    pattern = strftime_pattern(strftime)
    if not all(re.search(f"%[s{codes}]", strftime) for codes in ("YyFD", "dejFD", "MRT")):
        raise TroddenError(f"--format has the time '{strftime}', which is not a whole date and time. Use %t.")
    return Field("time", pattern, holds=strftime + ":-/+ ", strftime=strftime)
