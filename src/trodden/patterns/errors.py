"""How the server answered people: what failed, whether it still does, and what was slow."""

import numpy as np
import polars as pl

from trodden.patterns.coverage import Period, log_span, visits_in
from trodden.patterns.selection import Filter, Selection, chooser, clauses_of, counted
from trodden.patterns.touches import touches
from trodden.quantities import DAY
from trodden.sessions import Bucketed, Sessions, require_bucketed
from trodden.sessions.bucketed import Choose
from trodden.sessions.counting import Ids
from trodden.sessions.distinct import map_each
from trodden.sessions.events import TIME
from trodden.sessions.merging import Counts
from trodden.sessions.spread import Spread, with_error
from trodden.sessions.where import Mask

SLOW_SECONDS = 1.0
REQUEST = pl.when("post").then("POST " + pl.col("url")).otherwise("url")
"""What to call a row of `faults`."""
_FEWEST_TIMINGS = 5
_NO_FAULT = (401, 407, 408, 416, 444, 499)  # asked to sign in, or the client gave up or was cut off
_UNPROMPTED = r"^(?://[^/]+)?/(?:favicon\.ico|apple-touch-icon[^/]*\.png|browserconfig\.xml|\.well-known/.*)$"
_KEYS = ("url", "post", "status")
_RECENT, _SETTLED = 7 * DAY, DAY / 24
_SURELY_MISSED, _LIKELY_MISSED = 8, 3  # failures that a quiet time would have had at the fault's own rate


def faults(
    sessions: Bucketed, *, slow: bool = False, where: Filter = None, period: Period | None = None
) -> pl.DataFrame:
    """People's failed requests: a row for each URL as it was asked for, and each status. Or the `slow_pages`.

    `kind` is `page`, `asset`, `form` or `server error`. `state` is `mended` once a fault has stopped for longer than
    chance explains, `new` if it began in the log's last week, and else `ongoing`. `linked_from` is the referrer that
    sent the most people, one on the site if there is any, since that is a link that the owner can mend; `links` counts
    the referrers. `unprompted` marks what browsers ask for by themselves. Those and mended faults come last. A URL
    ends in `?…` if it always came with a query that reading dropped. `where` and `period` choose whose
    failures count; a fault's dates and state are still those of the whole log.

    >>> from trodden.simulate import simulate
    >>> faults(simulate().sessions)["state"].unique().to_list()
    ['ongoing']
    """
    if slow:
        choose = chooser(sessions, where)
        return slow_pages(sessions, lambda bucket: choose(bucket) & (visits_in(bucket, period) if period else True))
    wanted, span, status = _wanted(require_bucketed(sessions), where, period), log_span(sessions), pl.col("status")
    now = pl.lit(span and round(span.end.timestamp() * 1e6), pl.Int64).cast(TIME)

    def count(bucket: Sessions) -> tuple[Counts, Counts]:
        failures = _failures(bucket.others, wanted(bucket))
        return _met(failures, now), _followers(failures.filter("counts"))

    met, followers = sessions.total(count)
    counts = met.rows.filter(pl.col("hits") > 0)
    url = pl.col("url")
    more = pl.when(url.str.contains("?", literal=True)).then(pl.lit("&…")).otherwise(pl.lit("?…"))
    kind = pl.when(status >= 500).then(pl.lit("server error")).when("post").then(pl.lit("form"))
    table = (
        counts.with_columns(state=_state(sessions, counts, now))
        .join(_links(followers.rows), on=_KEYS, how="left", nulls_equal=True)
        .with_columns(
            pl.col("on_site").fill_null(False),
            pl.col("links").fill_null(0),
            kind=kind.when("asset").then(pl.lit("asset")).otherwise(pl.lit("page")),
        )
        .with_columns(
            pl.col("first_seen", "last_seen").dt.convert_time_zone(sessions.account.timezone),
            unprompted=url.str.contains(_UNPROMPTED) & (status < 500),
            url=pl.when("has_query", ~pl.col("asset").fill_null(False)).then(url + more).otherwise(url),
        )
    )
    worst_first = -pl.col("people").cast(pl.Int64), ~pl.col("on_site"), -pl.col("hits").cast(pl.Int64)
    return table.sort(pl.col("state") == "mended", "unprompted", *worst_first, *_KEYS).select(
        *("url", "page", "kind", "post", "status", "people", "hits", "recent_people", "first_seen", "last_seen"),
        *("state", "linked_from", "on_site", "links", "unprompted"),
    )


def _wanted(sessions: Bucketed, where: Filter, period: Period | None) -> Choose:
    """Which of a bucket's `others` count. A mask of visits leaves out those that belong to none."""
    clauses, choose = clauses_of(where), chooser(sessions, where)

    def wanted(bucket: Sessions) -> Mask:
        others = bucket.others
        counts = np.append(choose(bucket), False).take(others["session"].fill_null(-1).to_numpy())
        if clauses is not None:
            counts[others["session"].is_null().to_numpy()] = bucket.matching_outside(*clauses) if clauses else True
        return counts & period.holds(others["time"]).to_numpy() if period else counts

    return wanted


def _failures(others: pl.DataFrame, wanted: Mask) -> pl.DataFrame:
    status = pl.col("status")
    harmless = status.is_in(_NO_FAULT) | (pl.col("asset") & (status == 405))  # browsers try pingback links with GET
    failed = (pl.col("type") == "failure") | ((pl.col("type") == "post") & (status >= 400))
    failures = others.select(
        "type", "name", "url", "page", "status", "asset", "visitor", "time", "referrer", "query_dropped"
    )
    failures = failures.with_columns(counts=wanted).filter(failed, ~harmless.fill_null(False))
    is_post = map_each(failures["name"], pl.col("name").str.starts_with("POST ").fill_null(False))
    return failures.with_columns(url=pl.coalesce("url", "page"), post=is_post)


def _met(failures: pl.DataFrame, now: pl.Expr) -> Counts:
    visitor, time = pl.col("visitor"), pl.col("time")
    rules = pl.min("page"), pl.min("asset"), pl.min("first_seen"), pl.max("last_seen"), pl.all("has_query")
    failures = failures.with_columns(
        pl.col("page").cast(pl.String),
        first_seen=time,
        last_seen=time,
        has_query=pl.col("query_dropped").fill_null(False),
    )
    counts = failures.group_by(_KEYS).agg(
        *rules,
        people=visitor.filter("counts").n_unique(),
        hits=pl.sum("counts"),
        people_ever=visitor.n_unique(),
        recent_people=visitor.filter("counts", time >= now - _RECENT).n_unique(),
    )
    return Counts.by(counts, *_KEYS, rules=rules)


def _followers(failures: pl.DataFrame) -> Counts:
    referrer = pl.col("referrer")
    linked = failures.filter(referrer.is_not_null(), (referrer != pl.col("page")) | pl.col("post"))
    return Counts.by(linked.group_by(*_KEYS, "referrer").agg(followers=pl.n_unique("visitor")), *_KEYS, "referrer")


def _links(followers: pl.DataFrame) -> pl.DataFrame:
    referrer = pl.col("referrer")
    return (
        followers.with_columns(on_site=~referrer.str.contains("://", literal=True))
        .sort("on_site", "followers", "referrer", descending=[True, True, False])
        .group_by(_KEYS)
        .agg(linked_from=referrer.first(), on_site=pl.col("on_site").first(), links=pl.len())
    )


def _state(sessions: Bucketed, faults: pl.DataFrame, now: pl.Expr) -> pl.Expr:
    """Time is told in visits, so a night, a weekend or a gap in the log mends nothing."""
    first, last = pl.col("first_seen"), pl.col("last_seen")
    moments = faults.select(first.to_physical(), last.to_physical()).fill_null(-(2**62)).to_numpy().T
    begun, visits = sessions.total(lambda bucket: _begun_by(bucket, moments))
    before, until = (pl.lit(pl.Series(each, dtype=pl.Float64)) for each in begun)
    since = visits - until
    missed = since * (pl.col("people_ever") - 1) / (until - before + 1)
    has_stopped = ((now - last >= _SETTLED) & (missed >= _SURELY_MISSED)) | (
        (now - last >= _RECENT) & ((missed >= _LIKELY_MISSED) | (pl.col("people_ever") == 1))
    )
    is_new = (first >= now - _RECENT - DAY / 2) & (before > visits - before)
    return pl.when(has_stopped).then(pl.lit("mended")).when(is_new).then(pl.lit("new")).otherwise(pl.lit("ongoing"))


def _begun_by(sessions: Sessions, moments: Ids) -> tuple[Ids, int]:
    """The visits that had begun by each moment, and in all."""
    starts = sessions.local_starts.drop_nulls().to_physical().sort().to_numpy()
    return starts.searchsorted(moments, side="right"), len(starts)


def records_failures(sessions: Bucketed) -> bool:
    """Whether the input was an access log, so that finding no faults in it means that there were none."""
    return bool({"server", "proxy"} & set(sessions.account.origins))


def slow_pages(sessions: Bucketed, where: Filter = None) -> pl.DataFrame:
    """Serve times in seconds, slowest median first, for pages with five or more. `slow` marks a median of a second."""
    counts = counted(sessions, where, _timings)
    times = counts.spreads["seconds"]
    columns = {
        **counts.rows.to_dict(),
        "views": times.count,
        "seconds_median": times.quantile(0.5).round(6),
        "seconds_p95": times.quantile(0.95).round(6),
    }
    table = pl.DataFrame(columns).filter(pl.col("views") >= _FEWEST_TIMINGS)
    ranked = table.sort("seconds_median", descending=True, maintain_order=True)
    return with_error(ranked.with_columns(slow=pl.col("seconds_median") >= SLOW_SECONDS), times)


def _timings(chosen: Selection) -> Counts:
    sessions, seconds = chosen.sessions, chosen.of_views(chosen.sessions.views["seconds"].to_numpy())
    times = Spread(chosen.of_views(sessions.page_ids), seconds, len(sessions.pages))
    people = touches(sessions, "page").among(chosen).count_people(sessions)
    return Counts(sessions.pages.to_frame("page"), {"people": people}, {"seconds": times})
