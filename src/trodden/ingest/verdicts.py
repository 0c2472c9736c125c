"""The second pass over a bucket: each request becomes a view or gets a reason, and views become sessions."""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from trodden.ingest.behaviour import EVIDENCE_HOLDS, PREFETCH_SECONDS
from trodden.ingest.bot_counts import count_bots
from trodden.ingest.decisions import Decisions
from trodden.ingest.diagnostics import sizes_by_parameter
from trodden.ingest.exclusions import chosen_pages
from trodden.ingest.merging import Sessionised
from trodden.ingest.rules import Rules
from trodden.ingest.sessionising import IS_RELOAD, cut_sessions
from trodden.ingest.sites import is_on
from trodden.ingest.survey import Survey
from trodden.ingest.tally import Tally
from trodden.sessions.account import REASONS
from trodden.sessions.distinct import map_each
from trodden.sessions.events import TYPE
from trodden.store.buckets import Bucket
from trodden.store.schema import CLEAN_SCHEMA

REASON = pl.Enum(list(REASONS))
_NAMING = ("host", "referrer_host", "referrer_page", "utm_source", "click_id")
_CARRIED = (
    *("visitor", "order", "time", "page", "url", "bytes", "seconds", "query_dropped", "subnet"),
    *("medium", "campaign", "device", "browser", "os", "country", "title", "value"),
)
_BOT_FACTS = (
    "visitor",
    "bot",
    "why",
    "verified",
    "time",
    "host",
    "page",
    "url",
    "status",
    "query_dropped",
    "bytes",
    "seconds",
)
_REASON_OF_KIND = {"icon": "asset", "robots_txt": "background"}
_NAME_BY_RULE = {
    "robot_agent": "No user agent",
    "robot_robots_txt": "Readers of robots.txt",
    "robot_probe": "Scanners",
    "robot_speed": "Fast crawlers",
    "robot_no_assets": "Unconfirmed visitors",
}


class Verdicts(NamedTuple):
    """What the survey means for one bucket's visitors."""

    marks: pl.DataFrame
    unconfirmed: pl.Series
    elsewhere: pl.Series
    present: pl.Series
    """Those whose failures count: they viewed a page, or a link or a loaded asset shows that they meant to."""

    @classmethod
    def of(cls, survey: Survey, decisions: Decisions) -> "Verdicts":
        has_views = pl.col("views") > 0
        meant_to = decisions.loads_assets | (pl.col("was_referred") & ~decisions.is_unconfirmed)
        flags = survey.visitors.select(
            unconfirmed=has_views & decisions.is_unconfirmed,
            elsewhere=~pl.col("names_site") & decisions.parts_by_referrer,
            present=has_views | meant_to,
        )
        return cls(decisions.marks(survey), *(survey.visitors["visitor"].filter(flag) for flag in flags))


class Judged(NamedTuple):
    """What a bucket's requests came to."""

    visits: Sessionised
    others: pl.DataFrame
    coverage: pl.DataFrame
    bots: pl.DataFrame
    bot_visitors: pl.DataFrame
    calls: int
    """The background calls and prefetches of visitors who viewed pages."""
    sizes: pl.DataFrame
    """The sizes of pages, by the query parameter that they dropped."""


class _Slice(NamedTuple):
    views: pl.DataFrame
    others: pl.DataFrame
    bots: pl.DataFrame
    bot_visitors: pl.DataFrame
    calls: int


@dataclass(frozen=True)
class Judge:
    rules: Rules
    decisions: Decisions
    timezone: str

    def __call__(self, bucket: Bucket, verdicts: Verdicts) -> Judged:
        columns = [name for name in bucket.requests.collect_schema() if name not in ("line", "fingerprint")]
        tally = Tally()
        parts = zip(*(self._judge(requests, verdicts, tally) for requests in bucket.slices(columns)), strict=True)
        views, others, bots, bot_visitors = (pl.concat(next(parts), rechunk=False) for _ in range(4))
        calls = sum(next(parts))
        del parts
        views = tally.step(views, cut_sessions(views, self.rules, self.decisions.has_referrers), "reload")
        if self.decisions.firefox_prefetches:
            views = tally.step(views, views.filter(~_is_firefox_prefetch()), "speculative")
            views = tally.step(views, views.filter(~IS_RELOAD), "reload")
        is_view = views.get_column("is_view", default=None)
        tally.add(
            views["time"], None if is_view is None else is_view.replace_strict({True: None, False: "named_event"})
        )
        bot_visitors = bot_visitors.group_by("name", "rule").agg(visitors=pl.n_unique("visitor"), lines=pl.sum("len"))
        visits = Sessionised.of(views.drop("firefox", "parameter"))
        return Judged(visits, others, tally.table(), bots, bot_visitors, calls, sizes_by_parameter(views))

    def _judge(self, requests: pl.DataFrame, verdicts: Verdicts, tally: Tally) -> _Slice:
        requests = requests.with_columns(why=self._not_a_person(requests, verdicts))
        is_person = pl.col("why").is_null()
        flags = requests.select(
            reason=pl.coalesce("why", pl.when(pl.col("event").is_null()).then(self._not_a_view())),
            is_other=is_person & pl.col("event").is_null() & _OTHER_TYPE.is_not_null(),
            is_bot=pl.col("why").is_between(pl.lit("robot_agent"), pl.lit("robot_no_assets")),
        )
        callers = requests["visitor"].filter(flags["reason"].is_in(["background", "speculative"]))
        calls = int(callers.is_in(verdicts.present.implode()).sum())
        if self.rules.by_address:
            present = requests.filter(pl.col("visitor").is_in(verdicts.present.implode()))["address"]
            requests, verdicts = requests.with_columns(visitor="address"), verdicts._replace(present=present)
        is_kept = flags["reason"].is_null()
        tally.add(requests["time"].filter(~is_kept), flags["reason"].drop_nulls())
        named = self._named(requests, is_kept, "visit", "event", "parameter", "origin", "firefox")
        views = tally.step(named, chosen_pages(named, self.rules), "excluded_page")

        name = pl.col("bot").fill_null(
            pl.col("why").replace_strict(_NAME_BY_RULE, default=None, return_dtype=pl.Categorical)
        )
        bots = requests.select(_BOT_FACTS).filter(flags["is_bot"]).with_columns(bot=name, reason="why")
        bot_visitors = bots.group_by("visitor", name="bot", rule="why").len()
        counts = count_bots(self.decisions.sites.with_hosts(bots), self.timezone)
        return _Slice(views, self._others(requests.filter(flags["is_other"]), verdicts), counts, bot_visitors, calls)

    def _named(self, requests: pl.DataFrame, chosen: pl.Series, *more: str) -> pl.DataFrame:
        """The chosen requests, with the columns of events."""
        passing = [name for name in requests.columns if name not in (*CLEAN_SCHEMA, "order", "why", "is_ahead")]
        rows = requests.select(*_CARRIED, *_NAMING, *passing, *more, network="network_name").filter(chosen)
        return self.decisions.sites.named(rows).drop(_NAMING)

    def _not_a_person(self, requests: pl.DataFrame, verdicts: Verdicts) -> pl.Series:
        on_site = is_on(self.rules.sites, requests["host"]) if self.rules.sites else True
        return requests.select(
            pl.when(network="excluded")
            .then(_reason("excluded_client"))
            .when(~pl.lit(on_site) | pl.col("visitor").is_in(verdicts.elsewhere.implode()))
            .then(_reason("other_site"))
            .when(self.decisions.is_declared_robot)
            .then(_reason("robot_agent"))
            .otherwise(_marked(requests, verdicts.marks))
            .fill_null(
                pl.when(pl.col("visitor").is_in(verdicts.unconfirmed.implode())).then(_reason("robot_no_assets"))
            )
        ).to_series()

    def _not_a_view(self) -> pl.Expr:
        kind, status = pl.col("kind"), pl.col("status")
        reasons = [_REASON_OF_KIND.get(name, name) for name in CLEAN_SCHEMA["kind"].categories]  # type: ignore[attr-defined]
        by_kind = pl.lit(pl.Series(reasons).cast(REASON, strict=False)).gather(kind.to_physical())
        is_served = status.is_between(200, 299) | ((status == 304) & (not self.rules.only_2xx))
        return (
            pl.when(~status.is_between(200, 399).fill_null(False) | pl.col("page").is_null())
            .then(_reason("failed"))
            .when(kind != "page")
            .then(by_kind)
            .when(pl.col("method") != "GET")
            .then(_reason("other_method"))
            .when(~is_served)
            .then(_reason("redirect"))
        )

    def _others(self, requests: pl.DataFrame, verdicts: Verdicts) -> pl.DataFrame:
        is_present = pl.col("visitor").is_in(verdicts.present.implode()) | self.decisions.forward_proxy
        named = self._named(requests, requests.select(is_present).to_series(), "kind", "method", "status")
        posted = map_each(named["page"], ("POST " + pl.col("page")).cast(pl.Categorical))
        others = named.with_columns(
            type=_OTHER_TYPE,
            name=pl.when(method="POST").then(posted).otherwise("page"),
            asset=~pl.col("kind").is_in(["page", "tunnel"]),
        )
        return chosen_pages(others.drop("kind", "method"), self.rules, unless="asset")


_OTHER_TYPE = (
    pl.when(pl.col("page").is_null() | pl.col("kind").is_in(["icon", "admin", "speculative", "robots_txt"]))
    .then(None)
    .when(pl.col("status") >= 400)
    .then(pl.when(pl.col("method").is_in(["GET", "POST"])).then(pl.lit("failure", TYPE)))
    .when(method="POST")
    .then(pl.lit("post", TYPE))
    .when(kind="tunnel")
    .then(pl.lit("tunnel", TYPE))
)


def _is_firefox_prefetch() -> pl.Expr:
    """A view right after its referrer, which the session's next view does not show to have been read."""
    follows = (~pl.col("first") & (pl.col("referrer") == pl.col("page").shift())).fill_null(False)
    is_quick = pl.col("time").diff().dt.total_seconds() <= PREFETCH_SECONDS
    return pl.col("firefox") & follows & is_quick & ~follows.shift(-1, fill_value=False)


def _reason(name: str) -> pl.Expr:
    return pl.lit(name, REASON)


def _marked(requests: pl.DataFrame, marks: pl.DataFrame) -> pl.Series:
    """For each request, the first rule that marks its visitor within a day of it."""
    places = requests["visitor"].is_in(marks["visitor"].implode()).arg_true()
    rows = requests.select("visitor", "time")[places].with_columns(place=places).sort("time")
    found = []
    for rule in marks["rule"].unique().sort():
        own = marks.filter(rule=rule).sort("time").with_columns(rule=_reason(rule))
        nearest = rows.join_asof(
            own, on="time", by="visitor", strategy="nearest", tolerance=EVIDENCE_HOLDS, check_sortedness=False
        )
        found.append(nearest["rule"])
    nothing = pl.Series(dtype=REASON).clear(requests.height)
    return nothing.scatter(rows["place"], pl.select(pl.coalesce(found)).to_series()) if found else nothing
