"""Access logs with a JSON object on each line."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from trodden.logs.batch import Kind
from trodden.logs.directives import HEADERS, NGINX_VARIABLES
from trodden.logs.escapes import without_backslashes
from trodden.logs.fields import ASKED, FREE_TEXT, Texts, asked_as, to_requests, usual_name
from trodden.logs.json_lines import Objects, keys_of
from trodden.logs.times import Clock

# Keys in lower case, with `_` between words. Where two have one role, the earlier is the better.
USUAL_KEYS = {
    **{
        name: "time" if role in ("common_time", "iso_time", "epoch") else role for name, role in NGINX_VARIABLES.items()
    },
    **HEADERS,
    **{
        key: role
        for role, keys in {
            "time": "timestamp time ts datetime date_time date start_time request_timestamp",
            "client": "remote_ip client_ip c_ip source_ip src_ip client_addr remote_address remote_host ip client"
            " remote remoteip clientip downstream_remote_address",
            "forwarded_for": "forwarded_for xff x_forward_for forwarded",
            "method": "method http_method verb cs_method",
            "target": "url_original request_url url full_path",
            "path": "path request_path url_path uri_path cs_uri_stem",
            "query": "query request_query url_query uri_query cs_uri_query",
            "status": "status_code response_status response_code http_status sc_status response code",
            "bytes": "bytes size response_size response_bytes body_bytes sc_bytes length",
            "seconds": "response_time time_taken generation_time_milli",
            "milliseconds": "duration_ms latency_ms response_time_ms",
            "referrer": "http_referrer cs_referer",
            "agent": "useragent agent ua user_agent_original cs_user_agent",
            "host": "x_host_header vhost domain authority cs_host",
            "content_type": "content_type sc_content_type",
        }.items()
        for key in keys.split()
    },
}


@dataclass(frozen=True)
class JsonFormat:
    """`keys` pairs each role with its keys, best first. Every line of the format has the key `mark`."""

    name: str
    mark: str
    keys: tuple[tuple[str, str], ...]
    kind: Kind = "server"
    folds_case: bool = False
    fields: tuple[str, ...] = ()

    def keeping(self, fields: Sequence[str]) -> Self:
        return replace(self, fields=tuple(fields))

    def matches(self, text: pl.Series) -> pl.Series:
        return text.str.starts_with("{") & text.str.contains(f'"{self.mark}"', literal=True)

    def parse(self, lines: pl.DataFrame, clock: Clock) -> pl.DataFrame:
        objects = Objects(lines.filter(self.matches(lines["text"])))
        texts: Texts = {"line": objects.line}
        for role, key in self.keys:
            if role not in texts:
                texts[role] = objects.value(key)
            elif texts[role].has_nulls():
                texts[role] = texts[role].fill_null(objects.value(key))
        logged = keys_of(objects.text) if self.fields else []
        for asked in self.fields:
            if key := next((each for each in logged if asked_as(each, asked)), ""):
                texts[ASKED + asked] = without_backslashes(objects.value(key))
        texts |= {
            role: without_backslashes(texts[role]) for role in (*FREE_TEXT, "time", "content_type") if role in texts
        }
        # These formats leave out a header that was not sent, which is not the same as never logging it.
        texts |= {role: texts[role].fill_null("-") for role in ("agent", "referrer") if self._logs(texts, role)}
        if "seconds" in texts:
            texts["seconds"] = texts["seconds"].str.strip_suffix("s")
        return to_requests(_with_whole_request(texts), clock)

    def _logs(self, texts: Texts, role: str) -> bool:
        return role in texts and texts[role].count() > 0


def _with_whole_request(texts: Texts) -> Texts:
    """People name a key `request` whether it holds the request line or just its URL."""
    if "request" not in texts or not (bare := texts["request"].str.contains("^(?:/|https?://)")).any():
        return texts
    method = texts["method"].fill_null("GET") if "method" in texts else "GET"
    return texts | {"request": (method + " " + texts["request"]).zip_with(bare, texts["request"])}


def json_format(name: str, mark: str, **keys: str) -> JsonFormat:
    """Each role's keys are separated by spaces."""
    return JsonFormat(name, mark, tuple((role, key) for role, listed in keys.items() for key in listed.split()))


def by_usual_keys(text: pl.Series) -> JsonFormat | None:
    """The format of JSON lines whose keys are nginx's variables or have other usual names."""
    keys = [key for key in keys_of(text) if "upstream" not in key.lower()]
    named = {usual_name(key.split(">", depth)[-1]): key for depth in (2, 1, 0) for key in keys}
    best = {role: named[name] for name, role in reversed(USUAL_KEYS.items()) if name in named}
    page = next((best[role] for role in ("request", "target", "path") if role in best), None)
    if page is None or not {"time", "client", "status"} <= best.keys():
        return None
    if {"date", "time"} <= named.keys() and text.str.contains(r'"[Tt]ime" *: *"[0-9]{2}:').any():
        best |= {"date": named["date"], "clock": best.pop("time")}
    return JsonFormat("nginx JSON", page.split(">")[-1], tuple(best.items()))
