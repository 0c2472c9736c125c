"""Keyed logs that no row of the table describes: the roles follow from the keys' names, and must fit their values."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

import polars as pl

from trodden.logs.directives import HEADERS, NGINX_VARIABLES
from trodden.logs.fields import CLOCK, DATE, HOP, METHOD, usual_name
from trodden.logs.json_lines import JSON, LINES_FOR_KEYS, Json
from trodden.logs.keyed_format import KeyedFormat, Mender
from trodden.logs.pairs import LOGFMT, LTSV, Pairs
from trodden.logs.vendors import cloudfront_decoded, w3c_decoded

# Keys in lower case, with `_` between words. Where two have one role, the earlier is the better.
USUAL_KEYS = {
    **{
        name: "time" if role in ("common_time", "iso_time", "epoch") else role for name, role in NGINX_VARIABLES.items()
    },
    **HEADERS,
    **{
        key: role
        for role, keys in {
            "time": "timestamp time ts datetime date_time date start_time request_timestamp time_generated",
            "client": "remote_ip client_ip c_ip cip source_ip src_ip client_addr client_address remote_address"
            " remote_host ip ip_address client remote remoteip clientip downstream_remote_address",
            "forwarded_for": "forwarded_for xff x_forward_for forwarded forwardedfor",
            "request": "req request_line first_line",
            "method": "method http_method verb cs_method",
            "target": "url_original original_request_uri_with_args request_url url full_path url_full",
            "path": "path request_path url_path uri_path cs_uri_stem x_envoy_origin_path",
            "query": "query request_query url_query uri_query cs_uri_query querystring",
            "protocol": "protocol proto http_version request_protocol cs_protocol_version",
            "status": "status_code response_status response_code http_status http_status_code sc_status response code",
            "bytes": "bytes size response_size response_bytes response_body_size body_bytes sc_bytes length",
            "seconds": "generation_time_milli reqtime duration_s",
            "milliseconds": "duration_ms latency_ms response_time_ms",
            "microseconds": "duration_us duration_usec reqtime_microsec",
            "duration": "response_time time_taken duration latency elapsed",
            "referrer": "http_referrer cs_referer request_referer request_referrer",
            "agent": "useragent agent ua user_agent_original cs_user_agent request_user_agent",
            "host": "x_host_header vhost domain authority cs_host",
            "content_type": "content_type sc_content_type",
            "country": "country_code geo_country_code country_iso_code c_country country",
        }.items()
        for key in keys.split()
    },
}
SHAPES = {
    "client": rf"[^ ]*[.:][^ ]*|{HOP}(?:, ?{HOP})+|localhost",
    "request": f"{METHOD} +[^ ].*",
    "target": r"\\?/.*|https?:.*",
    "path": r"\\?/.*|https?:.*",
    "status": r"[0-9]{3}(?:\.0)?",
    "protocol": r"(?:HTTP\\?/)?[0-3](?:\.[0-9])?",
    "country": "[A-Za-z]{2}",
    "time": ".*[0-9]{4}.*",
}
"""What some of a key's values must look like, for it to have the role."""
PAGES = ("request", "target", "path")
CLIENTS = {"client", "forwarded_for", "real_ip"}


class Choice(NamedTuple):
    key: str
    lines: int
    """How many of the sample's lines have a fitting value there."""


@dataclass(frozen=True)
class Dialect:
    """A vendor whose users choose their own keys. It is known by its `marks`, and `roles` overrule the usual ones."""

    name: str
    marks: str
    roles: dict[str, str] = field(default_factory=dict)
    logged_at_end: bool = False
    in_utc: bool = False
    mend: Mender = dict


CLOUDFRONT_ROLES = {"time_taken": "seconds", "x_host_header": "host"}
DIALECTS = (
    Dialect("Azure App Service", "cs_uri_stem cip", {"time_taken": "milliseconds"}, logged_at_end=True),
    *(
        Dialect("CloudFront JSON", mark, CLOUDFRONT_ROLES, logged_at_end=True, in_utc=True, mend=cloudfront_decoded)
        for mark in ("x_edge_location", "x_host_header", "x_edge_request_id")
    ),
    Dialect("W3C JSON", "cs_uri_stem", in_utc=True, mend=w3c_decoded),
    Dialect("Fastly", "response_state"),
    Dialect("Netlify", "log_type deploy_id", {"duration": "milliseconds"}),
    Dialect("Envoy JSON", "response_flags", {"duration": "milliseconds"}),
    Dialect("Apache JSON", "remote_ip process", {"process": "microseconds"}),
)


def by_usual_keys(text: pl.Series) -> KeyedFormat | None:
    """The format of lines whose keys are nginx's variables, or have other usual names."""
    syntaxes = (JSON, LTSV, LOGFMT)
    return next((found for syntax in syntaxes if (found := _in_syntax(text, syntax))), None)


def _in_syntax(text: pl.Series, syntax: Json | Pairs) -> KeyedFormat | None:
    named: dict[str, list[str]] = {}
    keys = [key for key in syntax.keys(text) if "upstream" not in key.lower()]
    for depth, key in product(range(4), keys):
        named.setdefault(usual_name(key.split(">", depth)[-1]), []).append(key)
    if len(named.keys() & USUAL_KEYS) < 3:
        return None
    plain = Dialect("nginx JSON" if syntax is JSON else syntax.name, "", logged_at_end="request_time" in named)
    dialect = next((each for each in DIALECTS if set(each.marks.split()) <= named.keys()), plain)
    records = syntax.records(text.head(4 * LINES_FOR_KEYS).to_frame("text").with_row_index("line"))

    def fitting(names: Iterable[str], shape: str) -> Choice | None:
        """The first key whose values have the shape about as often as any other's. A damaged line adds rare keys."""
        keys = dict.fromkeys(key for name in names for key in named.get(name, ()))
        counts = {key: int(records.value(key).str.contains(f"^(?:{shape})$").sum()) for key in keys}
        return next((Choice(key, count) for key, count in counts.items() if 2 * count > max(counts.values())), None)

    best = _roles(dialect, fitting)
    page = next((best[role] for role in PAGES if role in best), None)
    if not page or not all(best.keys() & need for need in ({"time", "date"}, CLIENTS, {"status"})):
        return None
    found = KeyedFormat(dialect.name, page.split(">")[-1], tuple(best.items()), syntax, dialect.mend)
    return replace(found, logged_at_end=dialect.logged_at_end, in_utc=dialect.in_utc, is_worked_out=True)


def _roles(dialect: Dialect, fitting: Callable[[Iterable[str], str], Choice | None]) -> dict[str, str]:
    names: dict[str, list[str]] = {}
    for name, role in (dialect.roles | USUAL_KEYS | dialect.roles).items():
        names.setdefault(role, []).append(name)
    names["path"] += names["request"]  # `request` may hold the request line or just its URL
    found = {role: choice for role in names if (choice := fitting(names[role], SHAPES.get(role, ".*")))}
    if (date := fitting(["date"], DATE)) and (clock := fitting(["time"], CLOCK + "[.0-9]*")):
        found.pop("time", None)
        found |= {"date": date, "clock": clock}
    if not found.keys() & CLIENTS and (client := fitting(["host"], HOP)):  # Apache's name for the client
        found.pop("host", None)
        found |= {"client": client} | ({"host": site} if (site := fitting(["vhost"], ".*")) else {})
    most = max((found[role].lines for role in PAGES if role in found), default=0)
    page = next((role for role in PAGES if role in found and 2 * found[role].lines > most), None)
    return {role: choice.key for role, choice in found.items() if role == page or role not in PAGES}
