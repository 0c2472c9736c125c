"""How a table is to be read, worked out from its names and its first rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from trodden.errors import TroddenError
from trodden.logs.batch import OWN
from trodden.logs.chunks import spread
from trodden.logs.columns import IDS, NO_COLUMN, assign, complaint, finder, lacking, plain
from trodden.logs.exports import cells
from trodden.logs.exports.dates import are_times_of_day
from trodden.logs.exports.nesting import Field, Fields, values_of
from trodden.logs.exports.own import Own, are_private, choose, is_private
from trodden.logs.exports.sources import Part, Table
from trodden.logs.exports.vendors import OTHER, Export

SAMPLE_ROWS = 2_000
VIEWS = {
    *("page", "pageview", "pageviews", "pageviewed", "viewedpage", "viewpage", "pageload", "loadedapage", "pagevisit"),
    *("screen", "screenview", "screenviewed", "amplitudepageviewed", "amplitudescreenviewed", "mpwebpageview"),
    "mppageview",
}
"""What trackers call a page view, without case or punctuation."""
RESERVED = (
    *(
        "page",
        "folder",
        "title",
        "event",
        "entry",
        "exit",
        "views",
        "site",
        "referrer",
        "returning",
        "country",
        "device",
    ),
    *(
        "browser",
        "os",
        "source",
        "medium",
        "campaign",
        "hour",
        "weekday",
        "day",
        "week",
        "month",
        "year",
        "time",
        "date",
    ),
    *("session", "visitor", "step", "url", "type", "name", "status", "value", "bytes", "seconds", "inferred", "public"),
    *("asset", "order", "visit", "bot", "purpose", "verified", "visits", "people", "visitors", "duration", "operator"),
    *("undecided", "query_dropped", "conversions", "conversion_rate", "bounce_rate", "share", "user_id", "session_id"),
)
"""The names that results already use."""
_LABELS = ("event", "type", "screen", "product", "title", "source", "medium", "campaign")
_OF_PEOPLE = (*IDS, *_LABELS, "value")
_LATE_KEYS = ("user_id", "userId", "session_id", "sessionId", "event", "revenue", "value")
_METHODS = "(?i)^(?:GET|POST|HEAD|PUT|PATCH|DELETE|OPTIONS|CONNECT)$"
_HOST = r"(?i)^(?:[\w-]+\.)+[a-z]{2,}$"
_FILE = r"(?i)\.(?:[sx]?html?|php|aspx?|jsp|pdf)$"
# A common name counts only where some cell bears it out.
_EVIDENCE = {
    "status": r"^[1-5][0-9]{2}(?:\.0)?$",
    "method": _METHODS,
    "client": "[.:]|[0-9a-f]{4}",
    "value": r"\d",
    "agent": "/",
    "query": "=",
}


@dataclass(frozen=True)
class Plan:
    export: Export
    roles: dict[str, list[Field]]
    own: dict[str, Own] = field(default_factory=dict)
    is_access_log: bool = False
    zero_is_none: tuple[str, ...] = ()
    pages_are_hosts: bool = False

    @property
    def fields(self) -> list[Field]:
        return [each for listed in self.roles.values() for each in listed] + [each.field for each in self.own.values()]

    def is_view(self, name: str) -> bool:
        return plain(name) in VIEWS or name in self.export.views

    def rows(self, part: Part) -> tuple[pl.DataFrame, dict[str, str]]:
        """A column for each role that these rows fill, and the names of the columns that it came from."""
        values = values_of(self.fields, part.cells)
        columns, names = {"line": part.line, "raw": part.raw}, {}
        for role, listed in self.roles.items():
            filled = {each: self._meaning(role, each, values[each]) for each in listed if values[each].count()}
            filled = {each: column for each, column in filled.items() if column.count()}
            if filled:
                first, *others = filled.values()
                columns[role] = pl.select(
                    pl.coalesce(first, *(c for c in others if c.dtype == first.dtype))
                ).to_series()
                names[role] = ", ".join(each.name or f"column {each.place + 1}" for each in filled)
            elif role in ("agent", "referrer") and any(values[each].count() or not each.path for each in listed):
                columns[role] = pl.Series(dtype=pl.String).clear(len(part.line))
        for name, each in self.own.items():
            columns[OWN + name] = each.kept(cells.labels(cells.as_text(values[each.field], each.field.name)))
            names[OWN + name] = each.field.name
        return pl.DataFrame(columns), names

    def times(self, part: Part) -> pl.DataFrame:
        return Plan(self.export, {role: self.roles.get(role, []) for role in ("time", "date")}).rows(part)[0]

    def _meaning(self, role: str, source: Field, values: pl.Series) -> pl.Series:
        if role == "time" and values.dtype == pl.Datetime:
            return values
        text = cells.as_text(values, source.name)
        if role in IDS:
            return cells.ids(text, role in self.zero_is_none)
        if role == "country":  # NA is Namibia
            return cells.unless(text.str.normalize("NFKC").str.strip_suffix("."), [*cells.EMPTY, "-"])
        return cells.unless(cells.labels(text) if role in _LABELS else text, cells.MISSING)


def plan_for(table: Table, found: Fields, export: Export, chosen: Mapping[str, str], extra: Sequence[str]) -> Plan:
    roles = _roles([*found.leaves, *_unseen(found, export)], chosen, export)
    for role, listed in _roles(found.leaves, chosen, export).items():
        roles[role] = list(dict.fromkeys([*roles.get(role, ()), *listed]))
    _refuse_half_unnested(table, found, export)
    if lack := lacking(roles, chosen):
        raise TroddenError(complaint([each.name for each in found.leaves if each.name], lack))
    asked = [roles.pop(role)[0] for role in [*roles] if role.startswith(OWN)]
    rows, _ = Plan(export, roles).rows(table.first)
    roles = {
        role: listed for role, listed in roles.items() if role in chosen or _is_borne_out(role, listed[0], rows, export)
    }
    if lack := lacking(roles, {}):
        raise TroddenError(complaint([each.name for each in found.leaves if each.name], lack))

    if _is_access_log(rows.select(name for name in rows.columns if name in roles), export, chosen):
        find = finder([each.name for each in found.leaves])
        logged = {name: [found.leaves[place]] for name in extra if (place := find(name)) is not None}
        return Plan(export, logged | {r: each for r, each in roles.items() if r not in _OF_PEOPLE}, is_access_log=True)
    for role in {*IDS} & {*rows.columns}:
        cells.refuse_rounded(rows[role], roles[role][0].name, may_be_times=role == "session")
    devices = {"user": rows.get_column("anonymous", default=rows.get_column("session", default=None))}
    zeros = tuple(role for role in IDS if role in rows and cells.zero_is_placeholder(rows[role], devices.get(role)))
    pages = spread(rows["page"].drop_nulls(), SAMPLE_ROWS) if "page" in rows else pl.Series([""])
    are_hosts = 2 * (pages.str.contains(_HOST) & ~pages.str.contains(_FILE)).sum() > len(pages)
    plan = Plan(export, roles, zero_is_none=zeros, pages_are_hosts=are_hosts)
    others = () if chosen.get("own") == NO_COLUMN else found.leaves
    return replace(plan, own=_own_columns(plan, table.first, rows, others, asked))


def _roles(fields: Sequence[Field], chosen: Mapping[str, str], export: Export) -> dict[str, list[Field]]:
    assigned = assign([each.name for each in fields], chosen, export)
    return {role: [fields[place] for place in places] for role, places in assigned.items()}


def _unseen(found: Fields, export: Export) -> list[Field]:
    """A rare key, such as a user's id or an order's value, may first come after the sample."""
    wanted = _LATE_KEYS if export is OTHER else [name for role in export.roles for name in export.names(role)]
    find = finder([each.name for each in found.leaves], export.container)
    parents = {each.name for each in found.parents}
    unseen = [found.unseen(name) for name in wanted if find(name) is None and name not in parents]
    return [*filter(None, unseen)]


def _refuse_half_unnested(table: Table, found: Fields, export: Export) -> None:
    names = [plain(name) for name in table.names]
    if export.name == "GA4" and {"key", "eventparamskey", "paramkey", "paramskey"} & {*names}:
        raise TroddenError(
            "it has a row for each of an event's parameters. Export the table as JSON or Parquet, or select"
            " page_location and ga_session_id as columns."
        )
    place = finder([each.name for each in found.leaves])(export.container) if export.container else None
    if place is not None and not found.leaves[place].path:
        column = table.first.cells[place]
        if column.dtype == pl.String and column.str.contains("^[{\\[].*'").any():
            raise TroddenError(f"the column '{table.names[place]}' is not JSON. Export the table as JSON or Parquet.")


def _is_borne_out(role: str, source: Field, rows: pl.DataFrame, export: Export) -> bool:
    if role in export.roles or role not in rows or role in ("time", "page"):
        return True
    values = rows[role].drop_nulls()
    if role == "date":
        return "time" in rows and are_times_of_day(rows["time"])
    if role in _EVIDENCE:
        return bool(values.head(SAMPLE_ROWS).str.contains(_EVIDENCE[role]).any())
    if role in ("device", "browser", "os", "medium", "campaign", "country"):
        return not are_private(values.head(SAMPLE_ROWS))
    if role in ("screen", "product") and "page" in rows:
        return False
    if role == "screen":
        return not values.head(SAMPLE_ROWS).str.contains("^[0-9]+x[0-9]+$").all()
    if role == "host":
        return bool(values.head(SAMPLE_ROWS).str.contains(r"\.|localhost").any())
    if role == "type":
        word = plain(source.name.rpartition(".")[2])
        stands_alone = not {"page", "screen"} & {*rows.columns}
        says_event = "event" not in rows and word != "name" and (word != "type" or stands_alone)
        return says_event or any(plain(name) in VIEWS for name in values.unique().head(SAMPLE_ROWS))
    return True


def _is_access_log(rows: pl.DataFrame, export: Export, chosen: Mapping[str, str]) -> bool:
    """A server's requests have a status and an agent, and no ids but those of the few who signed in."""
    has_ids = any(role in chosen or 2 * rows[role].count() > rows.height for role in IDS if role in rows)
    has_requests = export.is_access_log or {"status", "agent"} <= {*rows.columns}
    return has_requests and {"client", "page", "time"} <= {*rows.columns} and not has_ids


def _own_columns(
    plan: Plan, first: Part, rows: pl.DataFrame, others: Iterable[Field], asked: Sequence[Field]
) -> dict[str, Own]:
    taken = {*plan.fields}
    free = [
        each
        for each in others
        if each not in taken
        and not is_private(each.name)
        and not re.search(plan.export.internal, each.name, re.IGNORECASE)
        and (each.path or first.cells[each.place].dtype not in (pl.Object, pl.Binary, pl.Duration))
    ]
    who = [role for role in ("user", "anonymous", "session", "client") if role in rows]
    people = spread(rows.select(pl.coalesce(*who, pl.col("line").cast(pl.String))).to_series(), SAMPLE_ROWS)
    sample = {each.place: spread(first.cells[each.place], SAMPLE_ROWS) for each in [*asked, *free]}
    values = values_of([*asked, *free], sample)
    filled = [each for each in dict.fromkeys([*asked, *free]) if each in asked or values[each].count()]
    return choose(
        {each: cells.labels(cells.as_text(values[each], each.name)) for each in filled}, people, asked, RESERVED
    )
