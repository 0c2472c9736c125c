"""A table's rows, with a column for each role, to requests."""

from dataclasses import dataclass, replace

import polars as pl

from trodden.errors import TroddenError
from trodden.logs.batch import Batch, account_for, request_table, shortened, without
from trodden.logs.columns import IDS
from trodden.logs.escapes import spaced_agent, without_cloudfront_escapes
from trodden.logs.exports.cells import amounts, unless
from trodden.logs.exports.dates import Dates
from trodden.logs.exports.plans import Plan
from trodden.logs.exports.sources import Part
from trodden.logs.samples import hidden

EMPTY_ROW = r'^[\s,;|"\x1a]*$|^#'
DESCRIBED = {"browser": "browser", "os": "os", "source": "utm_source", "medium": "medium", "campaign": "campaign"}
"""The roles that only tables have, and their columns among requests."""
LINKS = ("$identify", "$create_alias", "$merge", "$merge_dangerously", "$groupidentify", "$set")
"""Calls that say who someone is. They join ids, and are no events."""
_METHODS = ["POST", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT"]
_REQUEST_LINE = r"^([A-Z]+) +(\S.*?)(?: +HTTP/([0-9.]+))?$"


@dataclass(frozen=True)
class Requests:
    plan: Plan
    dates: Dates
    form: str
    fields: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        if self.plan.is_access_log:
            return f"{self.plan.export.name or 'access log'} {self.form}"
        usual = {"Parquet": "Parquet events", "JSON": "JSON Lines events"}.get(self.form, f"event {self.form}")
        return f"{self.plan.export.name} export" if self.plan.export.name else usual

    def read(self, part: Part) -> Batch:
        rows, names = self.plan.rows(part)
        _refuse_code_page(part.data, rows)
        columns = rows.drop("time", "date", strict=False).to_dict() | _http(rows) | _referrer(rows)
        columns |= self._of_server(columns) if self.plan.is_access_log else self._of_people(columns)
        columns |= {DESCRIBED[role]: columns.pop(role) for role in DESCRIBED.keys() & columns.keys()}
        if "time" in rows:
            columns |= self.dates.read(rows).to_dict()
            if "sequence" in rows:
                columns["time"] += rows["sequence"].cast(pl.UInt16, strict=False).fill_null(0).cast(pl.Duration("us"))
        requests = request_table(columns, (*DESCRIBED.values(), *self.fields))
        if "time" in rows or "session" not in rows:
            requests = requests.filter(pl.col("time").is_not_null())
        left = without(part.lines, requests)
        skipped, samples = account_for(left, left["comment"] | left["text"].str.contains(EMPTY_ROW))
        has_step = pl.any_horizontal(pl.col("target", "event").is_not_null()) | self.plan.is_access_log
        is_whole = requests.select(has_step & pl.any_horizontal(pl.col(*IDS, "client").is_not_null())).to_series()
        if not is_whole.all():
            reason = pl.when(pl.col("raw").str.contains(EMPTY_ROW)).then(pl.lit("comment"))
            incomplete = requests.filter(~is_whole).select("line", reason=reason.otherwise(pl.lit("incomplete")))
            requests, skipped = requests.filter(is_whole), pl.concat([skipped, incomplete]).sort("line")
        batch = Batch(requests, skipped, "server" if self.plan.is_access_log else "events", self.name, samples=samples)
        unfinished = part.data[-1:] not in b"\n" and requests["line"].last() == part.lines.height - 1
        return replace(batch, done=part.done, columns=names, unfinished=unfinished)

    def refuse_if_misread(self, part: Part, batch: Batch) -> None:
        if batch.requests.height * 2 > len(part.line) or not len(part.line):
            return
        self.dates.refuse_if_unread(self.plan.times(part))
        if batch.requests.is_empty() and len(lost := batch.skipped.filter(pl.col("reason") != "comment")):
            raise TroddenError(
                "no row has a user or session, a time, and a page or an event. The first is:\n"
                f"  {shortened(hidden(part.lines['text'][lost['line'][0]]))}\n"
                "Check the table, or name other columns with --columns."
            )

    def _of_server(self, columns: dict[str, pl.Series]) -> dict[str, pl.Series]:
        found = {"target": _target(columns)}
        if self.plan.export.name in ("CloudFront", "W3C") and "agent" in columns:
            found["agent"] = spaced_agent(columns["agent"])
        if self.plan.export.name == "CloudFront":
            urls = found | {"referrer": columns.get("referrer", found["target"].clear(len(found["target"])))}
            found |= {name: without_cloudfront_escapes(urls[name]) for name in ("target", "referrer")}
        return found

    def _of_people(self, columns: dict[str, pl.Series]) -> dict[str, pl.Series]:
        nothing = pl.Series(dtype=pl.String).clear(len(columns["line"]))
        target = _target(columns) if "page" in columns else nothing
        if self.plan.pages_are_hosts:
            target = target.str.replace("^[^/]*$", "$0/")
        if "page" not in self.plan.roles and not columns.keys() & {"screen", "event", "type", "product"}:
            target = columns.get("host", nothing) + "/"
        if "product" in columns:
            product = columns["product"].str.replace_many(["%", "/", "?", "#"], ["%25", "%2F", "%3F", "%23"])
            target = target.fill_null("/product/" + product)
        if self.plan.export.only_links:
            return {"target": target.fill_null("/"), "method": nothing.fill_null("LINK")}
        if not columns.keys() & {"event", "type"}:
            return {"target": target.fill_null(columns.get("screen", nothing)), "value": nothing}

        kinds = [columns[role] for role in ("event", "type") if role in columns]
        name = kinds[0].fill_null(kinds[-1])
        names = pl.concat([kind.unique() for kind in kinds]).drop_nulls().to_list()
        views = [each for each in names if self.plan.is_view(each)]
        is_view = (name.is_in(views) | kinds[-1].is_in(views)).fill_null(True)
        screen = columns.get("screen", nothing)
        target = target.fill_null(screen.zip_with(is_view, nothing) if self.plan.export.name else screen)
        event = nothing.zip_with(is_view & target.is_not_null(), name)
        found = {"target": target, "event": event, "value": nothing}
        if "agent" in columns:
            # An app or the site's own server sends events with its library's agent, which is no bot's.
            is_library = ~columns["agent"].str.contains("(?i)^mozilla|bot|crawl|spider")
            found["agent"] = columns["agent"].set(
                is_library & (event.is_not_null() | bool(self.plan.export.name)), None
            )
        if "value" in columns:
            found["value"] = amounts(columns["value"].zip_with(event.is_not_null(), nothing))
        links = [each for each in names if each in (*LINKS, *self.plan.export.links)]
        if links and (is_link := name.is_in(links).fill_null(False)).any():
            found["event"], found["target"] = event.set(is_link, None), target.set(is_link & target.is_null(), "/")
            found["method"] = columns["method"].set(is_link, "LINK")
        return found


def _target(columns: dict[str, pl.Series]) -> pl.Series:
    page = columns.get("page", pl.Series(dtype=pl.String).clear(len(columns["line"])))
    if "query" not in columns:
        return page
    whole = page + "?" + columns["query"].str.strip_prefix("?")
    return whole.zip_with(whole.is_not_null() & ~page.str.contains("?", literal=True), page)


def _referrer(rows: pl.DataFrame) -> dict[str, pl.Series]:
    """An empty cell is a header that was not sent. Some tools keep a referrer's host and path apart."""
    found = {"agent": rows["agent"].fill_null("-")} if "agent" in rows else {}
    if "referrer" in rows:
        referrer = unless(rows["referrer"], ["$direct", "(direct)", "direct", "(none)"])
        if "referrer_path" in rows:
            referrer = (referrer.fill_null("") + rows["referrer_path"]).fill_null(referrer)
        is_host = (~referrer.str.contains("/", literal=True)).fill_null(False)
        found["referrer"] = ((referrer + "/").zip_with(is_host, referrer) if is_host.any() else referrer).fill_null("-")
    return found


def _http(rows: pl.DataFrame) -> dict[str, pl.Series]:
    """The method and status, which are GET and 200 where a row has none of HTTP's, and the size and duration."""
    found: dict[str, pl.Series] = {}
    if "page" in rows and rows["page"].head(20).str.contains("^(?:GET|POST|HEAD) +(?:/|http)").any():
        method, page, protocol = rows["page"].str.extract_groups(_REQUEST_LINE).struct.unnest()
        rows, found = rows.with_columns(method=method), {"page": page, "protocol": protocol}
    if "protocol" in rows:
        found["protocol"] = rows["protocol"].str.strip_prefix("HTTP/")
    if "protocol" in found:
        found["protocol"] = found["protocol"].replace(["2.0", "3.0"], ["2", "3"])
    if "bytes" in rows:
        found["bytes"] = amounts(rows["bytes"])
    for role, per_second in {"seconds": 1, "milliseconds": 1000}.items():
        if role in rows:
            found["seconds"] = amounts(rows[role]) / per_second
    verb = pl.col("method").str.to_uppercase() if "method" in rows else pl.lit("GET")
    status = pl.col("status").cast(pl.Float32, strict=False) if "status" in rows else pl.lit(200)
    usual = rows.select(
        "line",
        method=pl.when(verb.is_in(_METHODS)).then(verb).otherwise(pl.lit("GET")),
        status=pl.when(status.is_between(100, 599)).then(status).when(status == 0).then(None).otherwise(200),
    )
    return found | usual.to_dict()


def _refuse_code_page(data: bytes, rows: pl.DataFrame) -> None:
    """Spreadsheets save in a code page that the file does not name. Its bytes have become escapes that it lacks."""
    if data.isascii() or len(data.decode(errors="ignore").encode()) == len(data):
        return
    for text in rows.select(pl.col(pl.String)).drop("raw", *IDS, "agent", "referrer", strict=False):
        escape = text.str.extract("(%[89A-F][0-9A-F])")
        for each in escape.drop_nulls().unique(maintain_order=True):
            if each.encode() not in data:
                raise TroddenError(
                    f"its text is not UTF-8, as in '{shortened(text.filter(escape == each)[0])}'."
                    " Save it again with the encoding UTF-8 (in Excel, as 'CSV UTF-8')."
                )
