"""The fields that a log can have, and how their text becomes the columns of requests."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from trodden.logs.batch import TEXT, request_table
from trodden.logs.coded import Column, converted, plain
from trodden.logs.times import Clock, Times

Texts = dict[str, pl.Series]
"""A format's fields as they were logged, by role, with `line`."""

ADDRESS = r"\[?[0-9a-fA-F]*:[0-9a-fA-F:.]+(?:%[0-9A-Za-z]+)?(?:\]:[0-9]+|\])?"
PEER = rf'(?:[^\x00- ,:"#|()\x{{feff}}]+(?::[0-9]*)?|{ADDRESS})'
HOP = rf"(?:[0-9]+(?:\.[0-9]+){{3}}(?::[0-9]+)?|{ADDRESS}|unknown)"
CLOCK = "[0-9]{2}:[0-9]{2}:[0-9]{2}"
DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
COMMON_DATE = r'[0-9]{2}/[^/"\[]+/[0-9]{4}'
COMMON_TIME = f"{COMMON_DATE}:{CLOCK}"
ANY_TIME = (
    rf"(?:[0-9]{{4}}[-/.][0-9]{{2}}[-/.][0-9]{{2}}|[0-9]{{1,2}}[-/.][0-9A-Za-z]{{1,3}}[-/.][0-9]{{4}}"
    rf"|(?:[A-Z][a-z]{{2}}, )?[0-9]{{1,2}} [A-Z][a-z]{{2}} [0-9]{{4}})(?:[T: ]| - ){CLOCK}(?:[.,][0-9]+)?"
    rf"(?: [AP]M)?(?:Z| ?[+-][0-9]{{2}}:?[0-9]{{2}}| UTC| GMT)?"
    rf"|[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} [ 0-9][0-9] {CLOCK} [0-9]{{4}}|1[0-9]{{9}}(?:\.[0-9]+|[0-9]{{3}})?"
)
METHOD = "[A-Za-z][A-Za-z_-]*"
TARGET = r"(?:/|\*|[^ /]+:)"


@dataclass(frozen=True)
class Field:
    """One value in a line. Without a `role` it is passed over; without a `pattern` it runs to its delimiter.

    Where a delimiter could be taken for the field's end too soon, `check` is a narrower pattern for splitting: a line
    that fails it is matched instead. `holds` lists the characters that a value has inside it, and `width` is its fixed
    length. `name` is the server's own for the value.
    """

    role: str | None = None
    pattern: str | None = None
    check: str | None = None
    holds: str = ""
    width: int | None = None
    strftime: str | None = None
    name: str = ""


def usual_name(key: str) -> str:
    """`requestURL`, `Request URL` and `request-url` are all `request_url`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", key).lower()))


def asked_as(logged: str, asked: str) -> bool:
    """Whether a log's name is that of the field asked for: `cs(Accept-Language)` is `accept_language`."""
    name = usual_name(logged.rsplit(">", 1)[-1])
    return bool(re.fullmatch(r"[a-z0-9_]+", asked)) and asked in (name, re.sub("^(?:http|cs|request)_", "", name))


def checked(role: str | None, pattern: str, holds: str = "") -> Field:
    return Field(role, pattern, holds=holds)


PADDING = Field(pattern=" *", holds=" ")
FIELDS = {
    "client": Field("client", f"{PEER}(?:, ?{PEER})*", PEER, holds=":."),
    "forwarded_for": Field("forwarded_for", holds=" ,:."),
    "real_ip": Field("real_ip", holds=":."),
    "host": Field("host"),
    "request": Field("request", holds=" /"),
    "method": checked("method", f"(?:{METHOD}|-)?"),
    "target": Field("target", holds="/"),
    "path": Field("path", holds="/"),
    "query": Field("query"),
    "status": Field("status", "[0-9]{3}|-1|-|0", width=3),
    "bytes": Field("bytes", r"\+?[0-9]+|-"),
    "seconds": Field("seconds", r"[0-9.]+|-", holds="."),
    "milliseconds": Field("milliseconds", r"[-+]?[0-9.]+|-"),
    "microseconds": Field("microseconds", "[0-9]+|-"),
    "referrer": Field("referrer", holds="/"),
    "agent": Field("agent", holds=" ;,/"),
    "protocol": Field("protocol"),
    "country": Field("country"),
    "purpose": Field("purpose", holds=";"),
    "content_type": Field("content_type", holds=" ;/"),
    "common_time": Field("common_time", f"{COMMON_TIME} [+-][0-9]{{4}}", holds=" :/", width=26),
    "iso_time": Field("iso_time", f"{DATE}T{CLOCK}(?:\\.[0-9]+)?(?:Z|[+-][0-9:]{{4,5}})?", holds=":-."),
    "time": Field("time", ANY_TIME, holds=" :/-.,"),
    "date": Field("date", DATE, width=10),
    "clock": Field("clock", CLOCK + r"(?:\.[0-9]+)?", holds=":."),
    "epoch": Field("epoch", r"[0-9]{9,19}(?:\.[0-9]+)?", holds="."),
}
MINUTE_AND_SECOND = (
    Field("minute", f"{COMMON_DATE}:[0-9]{{2}}:[0-9]{{2}}", width=17),
    Field("second", ":[0-9]{2} [+-][0-9]{4}", width=9),
)
"""A `common_time` in two parts, each of which has few distinct values."""
PER_SECOND = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
KEPT_AS_LOGGED = ("line", "client", "host", "referrer", "agent", "purpose", "content_type", "country")
ASKED = "asked_"
"""The prefix of the role of a field that is only read when it is asked for by name."""
VERSIONS = {"1.1": "1.1", "1.0": "1.0", "2.0": "2", "2": "2", "3.0": "3", "3": "3"}
ENDINGS = {f" HTTP/{written}": version for written, version in VERSIONS.items()}
UNIT_SECONDS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "us": 1e-6, "ns": 1e-9}
LONGEST_USUAL_SECONDS = 2
ROLE_LABELS = {"request": "page", "target": "page", "path": "page", "clock": "time"} | dict.fromkeys(
    PER_SECOND, "duration"
)
_OF_THE_TIME = ("common_time", "iso_time", "epoch", "time", "date", "clock")
AZURE_LOG_ID = "X-ARR-LOG-ID="
FREE_TEXT = ("request", "target", "path", "query", "referrer", "agent")


def to_requests(
    texts: Mapping[str, Column],
    clock: Clock,
    strftime: str | None = None,
    logged_at_end: bool = False,
    words: pl.DataType = TEXT,
) -> pl.DataFrame:
    """Convert a format's fields. A line whose time cannot be read gives no row."""
    columns = {role: texts[role] for role in (*KEPT_AS_LOGGED, "bytes") if role in texts}
    columns |= _common_times(texts, clock) if "minute" in texts else _other_times(texts, clock, strftime)
    columns |= converted(texts, _request, "request", "target", "path", "query", "method")
    columns |= converted(texts, _forwarded, "real_ip", "forwarded_for")
    columns |= converted(texts, _status, "status") or {"status": _same(200, plain(texts["line"]))}
    if "client" not in texts:
        columns |= converted(columns, _last_hop, "forwarded_for")
    columns |= converted(texts, lambda each: _timing(each, logged_at_end), *PER_SECOND, "duration")
    columns |= converted(texts, lambda each: {"protocol": _versions(each["protocol"])}, "protocol")
    asked = {role.removeprefix(ASKED): text for role, text in texts.items() if role.startswith(ASKED)}
    requests = request_table(asked | columns, asked, words)
    return requests.drop_nulls("time") if requests["time"].has_nulls() else requests


def _common_times(texts: Mapping[str, Column], clock: Clock) -> Texts:
    minute = converted(texts, lambda each: clock.common(each["minute"] + ":00 +0000").to_dict(), "minute")
    second = converted(texts, lambda each: clock.common("01/Jan/1970:00:00" + each["second"]).to_dict(), "second")
    time = plain(minute["time"]).to_physical() + plain(second["time"]).to_physical()
    return {"time": time, "utc_offset": plain(second["utc_offset"])}


def _other_times(texts: Mapping[str, Column], clock: Clock, strftime: str | None) -> dict[str, Column]:
    """In the hour that a zone's autumn repeats, only its neighbours tell what a time means."""
    times = {role: plain(texts[role]) if clock.zone else texts[role] for role in _OF_THE_TIME if role in texts}
    return converted(times, lambda each: _times(each, clock, strftime).to_dict(), *times)


def _status(texts: Texts) -> Texts:
    status = texts["status"].cast(pl.Int16, strict=False)
    return {"status": only(status, status > 0)}


def _last_hop(texts: Texts) -> Texts:
    return {"client": texts["forwarded_for"].str.replace("^.*, ?", "")}


def _timing(texts: Texts, logged_at_end: bool) -> Texts:
    seconds = _seconds(texts)
    at_end = {"logged_at_end": only(seconds.is_not_null(), seconds.is_not_null())} if logged_at_end else {}
    return {"seconds": only(seconds, seconds >= 0)} | at_end


def _versions(protocol: pl.Series) -> pl.Series:
    version = protocol.str.strip_prefix("HTTP/")
    if (version == "1.1").all():
        return version
    return version.str.head(3).replace_strict(VERSIONS, default=None, return_dtype=pl.String)


def _seconds(texts: Texts) -> pl.Series:
    """The time to serve. A `duration` names no unit, so it counts only where its values show theirs."""
    if unit := next((unit for unit in PER_SECOND if unit in texts), None):
        amount = texts[unit].cast(pl.Float64, strict=False) / PER_SECOND[unit]
        is_plain = amount.null_count() == texts[unit].null_count()
        return amount if is_plain else amount.fill_null(_with_units(texts[unit]))
    amount = only(texts["duration"], texts["duration"].str.contains(".", literal=True)).cast(pl.Float64, strict=False)
    is_seconds = amount.count() and amount.median() < LONGEST_USUAL_SECONDS  # type: ignore[operator]
    return texts["duration"].cast(pl.Float64, strict=False) if is_seconds else _with_units(texts["duration"])


def _with_units(text: pl.Series) -> pl.Series:
    """Durations as Go writes them: `1.5ms`, `1m30s`."""
    unit = text.str.strip_chars_start("0123456789.")
    seconds = text.str.strip_chars_end("mµuns").cast(pl.Float64, strict=False)
    seconds *= unit.replace_strict(UNIT_SECONDS, default=None, return_dtype=pl.Float64)
    if unit.str.contains("^m[0-9]").any():
        minutes, rest = text.str.extract_groups(r"^([0-9]+)m([0-9.]+)s$").struct.unnest().cast(pl.Float64, strict=False)
        seconds = seconds.fill_null(minutes * 60 + rest)
    return seconds


def _same(value: object, like: pl.Series) -> pl.Series:
    return pl.repeat(value, len(like), eager=True)  # type: ignore[call-overload]


def only(values: pl.Series, good: pl.Series) -> pl.Series:
    """Null in place of the values that are not `good`."""
    return values if good.all() else pl.select(pl.when(good).then(values)).to_series()


def _times(texts: Texts, clock: Clock, strftime: str | None) -> Times:
    if strftime:
        return clock.patterned(texts["time"], strftime)
    if "date" in texts:
        return clock.spaced_iso(texts["date"] + " " + texts["clock"])
    readers = {"common_time": clock.common, "iso_time": clock.iso, "epoch": clock.epoch}
    if "time" in texts and not texts.keys() & readers:
        return clock.settled_by(texts["time"]).any(texts["time"])
    return next(read(texts[role]) for role, read in readers.items() if role in texts)


def _request(texts: Texts) -> Texts:
    if "request" in texts:
        return _request_line(texts["request"])
    target = texts["target"] if "target" in texts else texts["path"]
    if "target" not in texts and "query" in texts:
        query = texts["query"].str.strip_prefix("?")
        if query.str.contains(AZURE_LOG_ID, literal=True).any():
            query = query.str.replace(f"&?{AZURE_LOG_ID}[^&]*", "").str.strip_prefix("&")
        is_apart = (query != "-") & (query != "") & ~target.str.contains("?", literal=True)
        target = (target + "?" + query).zip_with(is_apart.fill_null(False), target)
    method = texts["method"] if "method" in texts else _same("GET", target)
    if not (method == "GET").all():
        method = method.str.to_uppercase()
    usable = ((target != "-") & (target != "") & (method != "-") & (method != "")).fill_null(False)
    return {"method": only(method, usable), "target": only(target, usable)}


def _request_line(request: pl.Series) -> Texts:
    """`GET /a HTTP/1.1`. Nearly all are a plain GET; the others may lack the protocol or be no request at all."""
    target = request.str.slice(len("GET ")).str.head(-len(" HTTP/1.1"))
    protocol, has_protocol = _protocol(request)
    plain = request.str.starts_with("GET /")
    plain = plain if 2 * plain.sum() > len(plain) else plain | request.str.starts_with("GET http")
    plain &= has_protocol & ~target.str.ends_with(" ")
    method = _same("GET", request)
    if len(others := (~plain.fill_null(False)).arg_true()):
        odd = request.gather(others)
        odd = only(odd, odd.str.contains(f"^{METHOD} +{TARGET}"))
        verb, rest = odd.str.replace("(?: +HTTP/[0-9.]*| +-)? *$", "").str.splitn(" ", 2).struct.unnest()
        method.scatter(others, verb.str.to_uppercase())
        target.scatter(others, rest.str.strip_chars_start(" "))
    return {"method": method, "target": target, "protocol": protocol}


def _protocol(request: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each request's version, and whether it ends in one of the usual width."""
    ending = request.str.tail(len(" HTTP/1.1"))
    protocol, is_usual = _same("1.1", request), ending.eq_missing(" HTTP/1.1")
    if len(others := (~is_usual).arg_true()):
        ending = ending.gather(others)
        protocol.scatter(others, ending.replace_strict(ENDINGS, default=None, return_dtype=pl.String))
        is_usual.scatter(others, ending.str.starts_with(" HTTP/"))
        if len(short := others.filter(ending.str.ends_with(" HTTP/2") | ending.str.ends_with(" HTTP/3"))):
            protocol.scatter(short, request.gather(short).str.tail(1))
    return protocol, is_usual


def _forwarded(texts: Texts) -> Texts:
    """A CDN's own header names the visitor outright, so it comes before the chain."""
    headers = [texts[role] for role in ("real_ip", "forwarded_for") if role in texts]
    headers = [header for header in headers if header.count()]
    if len(headers) == 2:
        return {"forwarded_for": pl.select(pl.concat_str(headers, separator=", ", ignore_nulls=True)).to_series()}
    return {"forwarded_for": headers[0]} if headers else {}
