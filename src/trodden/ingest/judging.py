"""The last pass over a bucket: each request becomes an event or gets a reason, and views become sessions."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from trodden.ingest.bots.behaviour import PREFETCH_SECONDS
from trodden.ingest.bots.bot_counts import count_bots
from trodden.ingest.decisions import Decisions
from trodden.ingest.lines.queries import with_pairs
from trodden.ingest.picking import overlaid, picked
from trodden.ingest.rules import Rules
from trodden.ingest.site.corrections import corrected, unfetched_requests, with_routes
from trodden.ingest.slices import slices
from trodden.ingest.tally import Tally
from trodden.ingest.verdicts import Verdicts, bot_names, not_a_person, not_a_view
from trodden.ingest.visits.exclusions import chosen_pages
from trodden.ingest.visits.numbering import Sessionised
from trodden.ingest.visits.sessionising import IS_RELOAD, cut_sessions
from trodden.sessions.events import TYPE
from trodden.store.buckets import Bucket
from trodden.store.schema import CLEAN_SCHEMA

_NAMING = ("address", "host", "referrer_host", "referrer_page", "utm_source", "click_id")
_CARRIED = (
    *("visitor", "order", "time", "page", "url", "bytes", "seconds", "query_dropped", "subnet"),
    *("medium", "campaign", "device", "browser", "os", "country", "title", "value"),
)
_OF_VIEWS = ("visit", "event", "origin", "firefox", "logged_at_end", "query", "query_key")
_OF_BOTS = (
    *("visitor", "bot", "why", "verified", "time", "host", "page", "url"),
    *("status", "query_dropped", "bytes", "seconds"),
)
_UNUSED = ("line", "fingerprint", "peer", "user", "oddity", "browser_version", "protocol", "probe", "base_url")
_OTHER_TYPE = (
    pl.when(pl.col("page").is_null() | pl.col("kind").is_in(["icon", "admin", "speculative", "robots_txt"]))
    .then(None)
    .when(pl.col("status") >= 400)
    .then(pl.when(pl.col("method").is_in(["GET", "POST"])).then(pl.lit("failure", TYPE)))
    .when(pl.col("kind") != "script_post", method="POST")
    .then(pl.lit("post", TYPE))
    .when(kind="tunnel")
    .then(pl.lit("tunnel", TYPE))
)


class Judged(NamedTuple):
    """What a bucket's requests came to."""

    visits: Sessionised
    others: pl.DataFrame
    coverage: pl.DataFrame
    bots: pl.DataFrame
    bot_visitors: pl.DataFrame


class _Slice(NamedTuple):
    views: pl.DataFrame
    others: pl.DataFrame
    bots: pl.DataFrame
    bot_visitors: pl.DataFrame


@dataclass(frozen=True)
class Judge:
    rules: Rules
    decisions: Decisions
    timezone: str

    def __call__(self, bucket: Bucket, verdicts: Verdicts) -> Judged:
        columns = [name for name in bucket.requests.collect_schema() if name not in _UNUSED]
        tally = Tally()
        parts = zip(*(self._judge(requests, verdicts, tally) for requests in slices(bucket, columns)), strict=True)
        views, others, bots, bot_visitors = (pl.concat(tables, rechunk=False) for tables in parts)
        del parts
        views = _step(tally, views, cut_sessions(views, self.rules, self.decisions.has_referrers), "reload")
        if self.decisions.firefox_prefetches:
            views = _step(tally, views, views.filter(~_is_firefox_prefetch()), "speculative")
            views = _step(tally, views, views.filter(~IS_RELOAD), "reload")
        lines = _logged(views, "^is_view$")
        reasons = lines["is_view"].replace_strict({True: None, False: "named_event"}) if "is_view" in lines else None
        tally.add(lines["time"], reasons)
        bot_visitors = bot_visitors.group_by("name", "rule").agg(visitors=pl.n_unique("visitor"), lines=pl.sum("len"))
        return Judged(Sessionised.of(views.drop("firefox")), others, tally.table(), bots, bot_visitors)

    def _judge(self, requests: pl.DataFrame, verdicts: Verdicts, tally: Tally) -> _Slice:
        requests = corrected(requests, self.decisions.site, verdicts.corrections)
        requests = overlaid(requests, not_a_person(requests, verdicts, self.decisions, self.rules).alias("why"))
        is_request = pl.col("event").is_null()
        flags = requests.select(
            reason=pl.coalesce("why", pl.when(is_request).then(not_a_view(self.rules))),
            is_other=pl.col("why").is_null() & is_request & _OTHER_TYPE.is_not_null(),
            is_bot=pl.col("why").is_between(pl.lit("robot_agent"), pl.lit("robot_no_assets")),
        )
        unfetched, reasons = unfetched_requests(requests, flags["reason"], verdicts.corrections)
        with ThreadPoolExecutor(1) as beside:
            bots = beside.submit(self._bots, picked(requests, _OF_BOTS, flags["is_bot"]), verdicts)
            others = beside.submit(self._others, requests, flags["is_other"], verdicts)
            tally.add(requests["time"].filter(reasons.is_not_null()), reasons.drop_nulls())
            viewed = self._events(requests, flags["reason"].is_null(), *_OF_VIEWS).with_columns(inferred=False)
            if unfetched.height:
                viewed = pl.concat([self._events(unfetched, None, *_OF_VIEWS, "inferred"), viewed], rechunk=False)
                viewed = picked(viewed, viewed.columns)
            named = self._named(with_routes(viewed, self.decisions.site), verdicts)
            views = _step(tally, named, chosen_pages(named, self.rules), "excluded_page")
        return _Slice(views, others.result(), *bots.result())

    def _bots(self, requests: pl.DataFrame, verdicts: Verdicts) -> tuple[pl.DataFrame, pl.DataFrame]:
        bots = requests.with_columns(bot=bot_names(requests, verdicts), reason="why")
        counts = count_bots(self.decisions.sites.with_hosts(bots), self.timezone)
        return counts, bots.group_by("visitor", name="bot", rule="why").len()

    def _events(self, requests: pl.DataFrame, rows: pl.Series | None, *more: str) -> pl.DataFrame:
        """The columns that events have, and those that name them."""
        passing = [name for name in requests.columns if name not in (*CLEAN_SCHEMA, "order", "why", "inferred")]
        events = picked(requests, (*_CARRIED, *_NAMING, "network_name", *passing, *more), rows)
        return events.rename({"network_name": "network"})

    def _named(self, events: pl.DataFrame, verdicts: Verdicts) -> pl.DataFrame:
        named = self.decisions.sites.named(events).with_columns(
            undecided=pl.col("visitor").is_in(verdicts.undecided.implode()),
            visitor="address" if self.rules.by_address else "visitor",
        )
        return named.drop(_NAMING)

    def _others(self, requests: pl.DataFrame, rows: pl.Series, verdicts: Verdicts) -> pl.DataFrame:
        events = self._events(requests, rows, "kind", "method", "status", "parameter", "origin")
        is_present = pl.col("visitor").is_in(verdicts.present.implode()) | self.decisions.vouched.holds
        is_present |= (pl.col("origin") == "events") | self.decisions.forward_proxy
        named = self._named(events.filter(is_present).drop("origin"), verdicts)
        action = pl.col("parameter").cast(pl.String).str.extract(".*=.*", 0)
        posted = "POST " + with_pairs(pl.col("page"), action)
        others = named.with_columns(
            type=_OTHER_TYPE,
            name=pl.when(method="POST").then(posted.cast(pl.Categorical)).otherwise("page"),
            asset=~pl.col("kind").is_in(["page", "tunnel"]),
        )
        return chosen_pages(others.drop("kind", "method", "parameter"), self.rules, unless="asset")


def _logged(views: pl.DataFrame, *more: str) -> pl.DataFrame:
    """The times of the views that stand for a line."""
    return views.select("time", *more).filter(~views["inferred"])


def _step(tally: Tally, before: pl.DataFrame, after: pl.DataFrame, reason: str) -> pl.DataFrame:
    if after.height != before.height:
        tally.step(_logged(before), _logged(after), reason)
    return after


def _is_firefox_prefetch() -> pl.Expr:
    """A view right after its referrer, which the session's next view does not show to have been read."""
    follows = (~pl.col("first") & (pl.col("referrer") == pl.col("page").shift())).fill_null(False)
    is_quick = pl.col("time").diff().dt.total_seconds() <= PREFETCH_SECONDS
    return pl.col("firefox") & follows & is_quick & ~follows.shift(-1, fill_value=False)
