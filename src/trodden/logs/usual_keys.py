"""Keyed logs that no row of the table describes: the roles follow from the keys' names, and must fit their values."""

from dataclasses import dataclass, field

import polars as pl

from trodden.logs.directives import HEADERS, NGINX_VARIABLES
from trodden.logs.fields import HOP, METHOD, usual_name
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
    "request": rf"{METHOD} +[^ ].*|/.*|https?:.*",
    "target": r"\\?/.*|https?:.*",
    "path": r"\\?/.*|https?:.*",
    "status": "[0-9]{3}",
    "protocol": r"(?:HTTP\\?/)?[0-3](?:\.[0-9])?",
    "country": "[A-Za-z]{2}",
    "time": ".*[0-9]{4}.*",
}
"""What some of a key's values must look like, for it to have the role."""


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
    keys = [key for key in syntax.keys(text) if "upstream" not in key.lower()]
    named = {usual_name(key.split(">", depth)[-1]): key for depth in (3, 2, 1, 0) for key in keys}
    if len(named.keys() & USUAL_KEYS) < 3:
        return None
    plain = Dialect("nginx JSON" if syntax is JSON else syntax.name, "", logged_at_end="request_time" in named)
    dialect = next((each for each in DIALECTS if set(each.marks.split()) <= named.keys()), plain)
    records = syntax.records(text.head(4 * LINES_FOR_KEYS).to_frame("text").with_row_index("line"))

    def fits(name: str, shape: str | None) -> bool:
        return name in named and (not shape or records.value(named[name]).str.contains(f"^(?:{shape})$").any())

    best: dict[str, str] = {}
    for name, role in [*dialect.roles.items(), *(each for each in USUAL_KEYS.items() if each[0] not in dialect.roles)]:
        if role not in best and fits(name, SHAPES.get(role)):
            best[role] = named[name]
    if fits("time", "[0-9]{2}:[0-9:.]+") and fits("date", "[0-9-]{10}"):
        best = {role: key for role, key in best.items() if role != "time"}
        best |= {"date": named["date"], "clock": named["time"]}
    if not best.keys() & {"client", "forwarded_for", "real_ip"} and fits("host", HOP):  # Apache's name for the client
        best["client"] = named["host"]
        best = {role: key for role, key in best.items() if role != "host"}
        best |= {"host": named["vhost"]} if "vhost" in named else {}
    if "request" in best and not records.value(best["request"]).str.contains(f"^{METHOD} ").any():
        best["path"] = best.pop("request")
    pages = [role for role in ("request", "target", "path") if role in best]
    needs = ({"time", "date"}, {"client", "forwarded_for", "real_ip"}, {"status"})
    if not pages or not all(best.keys() & need for need in needs):
        return None
    used = tuple((role, key) for role, key in best.items() if role not in pages[1:])
    traits = {"logged_at_end": dialect.logged_at_end, "in_utc": dialect.in_utc, "is_worked_out": True}
    return KeyedFormat(dialect.name, best[pages[0]].split(">")[-1], used, syntax, dialect.mend, **traits)
