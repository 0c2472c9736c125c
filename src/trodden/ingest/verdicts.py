"""The second pass over a bucket: each request becomes a view or gets a reason, and views become sessions."""

from collections import Counter
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import polars as pl

from trodden.ingest.behaviour import EVIDENCE_HOLDS, PREFETCH_SECONDS
from trodden.ingest.cleaning import CLEAN_SCHEMA
from trodden.ingest.decisions import Decisions
from trodden.ingest.diagnostics import sizes_by_parameter
from trodden.ingest.exclusions import chosen_pages
from trodden.ingest.merging import Cut
from trodden.ingest.rules import Rules
from trodden.ingest.sessionising import IS_RELOAD, cut_sessions
from trodden.ingest.sites import is_on
from trodden.ingest.survey import Survey
from trodden.sessions.account import REASONS
from trodden.sessions.model import OTHER_SCHEMA
from trodden.store.buckets import Bucket, Period

Views = TypeVar("Views")
REASON = pl.Enum(list(REASONS))
_NAMING = ("host", "page", "url", "referrer_host", "referrer_page")
_VIEW = (
    *("visitor", "visit", "order", "time", "bytes", "seconds", "campaign", "device"),
    *("query_dropped", "parameter", "origin", "firefox"),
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


@dataclass
class Sifted(Generic[Views]):
    views: Views
    others: pl.DataFrame
    dropped: Counter[str]
    robots: pl.DataFrame
    hours: pl.DataFrame
    """The lines of each hour, whatever became of them."""
    calls: int
    """The background calls and prefetches of visitors who viewed pages."""


@dataclass(frozen=True)
class Sieve:
    rules: Rules
    decisions: Decisions
    period: Period

    def __call__(self, bucket: Bucket, verdicts: Verdicts) -> tuple[Sifted[Cut], pl.DataFrame]:
        """The bucket's sessions and counts, and the sizes of its pages by the query parameter that they dropped."""
        columns = [*CLEAN_SCHEMA.keys() - {"line"}, "order"]
        slices = [self._sift(requests, verdicts) for requests in bucket.slices(self.period, columns)]
        robots = pl.concat(each.robots for each in slices)
        dropped = sum((each.dropped for each in slices), Counter[str]())
        others, hours = pl.concat(each.others for each in slices), pl.concat(each.hours for each in slices)
        views = pl.concat((each.views for each in slices), rechunk=False)
        calls = sum(each.calls for each in slices)
        del slices
        dropped["reload"] += (
            views.height - (views := cut_sessions(views, self.rules, self.decisions.has_referrers)).height
        )
        if self.decisions.firefox_prefetches:
            dropped["speculative"] += views.height - (views := views.filter(~_is_firefox_prefetch())).height
            dropped["reload"] += views.height - (views := views.filter(~IS_RELOAD)).height
        robots = robots.group_by("name", "rule").agg(visitors=pl.n_unique("visitor"), lines=pl.sum("len"))
        cut = Cut.of(views.drop("firefox", "parameter"))
        return Sifted(cut, others, dropped, robots, hours, calls), sizes_by_parameter(views)

    def _sift(self, requests: pl.DataFrame, verdicts: Verdicts) -> Sifted[pl.DataFrame]:
        requests = requests.with_columns(why=self._not_a_person(requests, verdicts))
        is_person = pl.col("why").is_null()
        flags = requests.select(
            reason=pl.coalesce("why", self._not_a_view()),
            is_other=is_person & _OTHER_KIND.is_not_null(),
            is_robot=pl.col("why").is_between(pl.lit("robot_agent"), pl.lit("robot_no_assets")),
        )
        callers = requests["visitor"].filter(flags["reason"].is_in(["background", "speculative"]))
        calls = int(callers.is_in(verdicts.present.implode()).sum())
        if self.rules.by_address:
            present = requests.filter(pl.col("visitor").is_in(verdicts.present.implode()))["address"]
            requests, verdicts = requests.with_columns(visitor="address"), verdicts._replace(present=present)
        named = self.decisions.sites.named(requests.select(*_VIEW, *_NAMING).filter(flags["reason"].is_null()))
        views = chosen_pages(named.drop("host", "referrer_host", "referrer_page"), self.rules)
        dropped = Counter(dict(flags["reason"].value_counts().drop_nulls().iter_rows()))
        dropped["excluded_page"] = named.height - views.height

        robots = requests.select("visitor", "robot", "why").filter(flags["is_robot"]).group_by(pl.all()).len()
        rule = pl.col("why").cast(pl.String)
        name = pl.col("robot").cast(pl.String).fill_null(rule.replace(_NAME_BY_RULE))
        hours = requests.lazy().group_by(pl.col("time").dt.truncate("1h")).len().collect()
        others = self._others(requests.filter(flags["is_other"]), verdicts)
        return Sifted(views, others, dropped, robots.select("visitor", "len", name=name, rule=rule), hours, calls)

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
        named = self.decisions.sites.named(requests.filter(is_present)).with_columns(
            kind=_OTHER_KIND.cast(OTHER_SCHEMA["kind"]), asset=~pl.col("kind").is_in(["page", "tunnel"])
        )
        return chosen_pages(named, self.rules, unless="asset").select("order", *list(OTHER_SCHEMA)[1:])


_OTHER_KIND = (
    pl.when(pl.col("page").is_null() | pl.col("kind").is_in(["icon", "admin", "speculative", "robots_txt"]))
    .then(None)
    .when(pl.col("status") >= 400)
    .then(pl.when(pl.col("method").is_in(["GET", "POST"])).then(pl.lit("failure", OTHER_SCHEMA["kind"])))
    .when(method="POST")
    .then(pl.lit("post", OTHER_SCHEMA["kind"]))
    .when(kind="tunnel")
    .then(pl.lit("tunnel", OTHER_SCHEMA["kind"]))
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
