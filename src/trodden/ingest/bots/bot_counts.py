"""Bots' requests, kept as counts."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from trodden.ingest.bots.bot_names import identified
from trodden.sessions.distinct import codes_of, distinct_values
from trodden.sessions.events import BOT_SCHEMA, conform
from trodden.store.per_bucket import PerBucket, folded

MOST_PAGES = 500_000
REDIRECTS = (301, 302, 303, 307, 308)
_KEYS = ("bot", "reason", "verified", "day", "page", "status", "has_query", "redirected_again_at")
_DAY = pl.col("day")
_FOLLOWS_WITHIN = timedelta(seconds=5)


def count_bots(requests: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """From bots' clean requests with their final `page`, `bot` and `reason`. The counts add up across buckets."""
    keyed = requests.lazy().with_columns(
        day=pl.col("time").dt.convert_time_zone(timezone).dt.date(),
        has_query="query_dropped",
        redirected_again_at=_next_redirects(requests),
    )
    seconds = pl.col("seconds").cast(pl.Float64)
    counts = keyed.group_by(_KEYS).agg(pl.len().alias("requests"), total(pl.col("bytes")), total(seconds))
    return conform(counts.collect(), BOT_SCHEMA)


def _next_redirects(requests: pl.DataFrame) -> pl.Series:
    """For a redirect, the page of the next one that the same visitor got moments later. No log has the Location."""
    places = requests["status"].is_in(REDIRECTS).arg_true()
    hops = requests.select("visitor", "time", "page")[places].with_columns(place=places)
    hops = hops.sort("visitor", "time", maintain_order=True)
    visitor, time = pl.col("visitor"), pl.col("time")
    follows = (visitor.shift(-1) == visitor) & (time.shift(-1) - time <= _FOLLOWS_WITHIN)
    found = (
        hops.select("place", pl.when(follows).then(pl.col("page").shift(-1)).alias("page")).drop_nulls().sort("place")
    )
    return requests["page"].clear(requests.height).scatter(found["place"], found["page"])


def merged_bots(
    counts: PerBucket[pl.DataFrame], viewed: pl.Series, most_rows: int, last_day: date = date.max
) -> tuple[pl.DataFrame, date | None]:
    """Every bucket's counts, and the last day of those that were thinned. Only pages' names are ever lost.

    Past `MOST_PAGES`, the least requested pages count together, under no name. Those that people `viewed` stay.
    Past `most_rows` up to `last_day`, the oldest days are thinned: they name a page only in its latest rows.
    """
    if (named := _pages_to_name(counts, viewed)) is not None:
        counts = counts.map(lambda own: _unnamed_but(own["page"].is_in(named.implode()), own))
    if thinned_until := _last_day_too_many(counts, most_rows, last_day):
        counts = _thinned(counts, thinned_until, last_day)
    bots = next(iter(counts)) if len(counts) == 1 else pl.concat(map(_added_up, counts.in_shares("day")), rechunk=True)
    return identified(bots), thinned_until


def _last_day_too_many(counts: PerBucket[pl.DataFrame], most_rows: int, last_day: date) -> date | None:
    if sum(counts.heights()) <= most_rows:
        return None
    days = pl.concat(share.select(_KEYS).unique().group_by("day").len() for share in counts.in_shares("day"))
    days = days.filter(last_day >= _DAY).sort("day", descending=True)
    return days.select(_DAY.filter(pl.col("len").cum_sum() > most_rows).max()).item()


def _thinned(counts: PerBucket[pl.DataFrame], until: date, last_day: date) -> PerBucket[pl.DataFrame]:
    """Which pages a bot asked for, with what result, and when it last did, can all still be told."""
    is_whole = (until < _DAY) & (last_day >= _DAY)

    def latest(rows: pl.LazyFrame) -> pl.DataFrame:
        alike = rows.group_by(*(name for name in _KEYS if name != "day"), is_later=last_day < _DAY)
        return alike.agg(_DAY.max()).select(_KEYS).collect()

    lasts = folded(counts.lazy().each(latest), lambda several: latest(pl.concat(several).lazy())).filter(~is_whole)

    def thin(own: pl.DataFrame) -> pl.DataFrame:
        found = own.join(lasts.with_columns(is_last=True), _KEYS, "left", nulls_equal=True, maintain_order="left")
        return _unnamed_but(found.select(is_whole | pl.col("is_last")).to_series(), own)

    return counts.map(thin)


def _pages_to_name(counts: PerBucket[pl.DataFrame], viewed: pl.Series) -> pl.Series | None:
    if sum(counts.heights()) <= MOST_PAGES:
        return None
    pages = counts.summed(_requests_by_page, "page")
    if pages.height <= MOST_PAGES:
        return None
    too_few = np.partition(pages["requests"].to_numpy(), -MOST_PAGES - 1)[-MOST_PAGES - 1]
    return pl.concat([pages["page"].filter(pages["requests"] > too_few), viewed])


def _requests_by_page(rows: pl.LazyFrame) -> pl.LazyFrame:
    counts = rows.select("page", "requests").collect()
    requests = np.bincount(codes_of(counts["page"]).to_numpy(), counts["requests"].to_numpy())
    return pl.LazyFrame({"page": distinct_values(counts["page"]), "requests": requests[requests > 0]})


def _unnamed_but(is_named: pl.Series, counts: pl.DataFrame) -> pl.DataFrame:
    is_named = is_named.fill_null(False)
    rest = counts.lazy().filter(~is_named).with_columns(pl.when(False).then(pl.col("page", "redirected_again_at")))
    return pl.concat([counts.filter(is_named), _added_up(rest)])


def _added_up(counts: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    sums = counts.lazy().group_by(_KEYS).agg(pl.sum("requests"), total(pl.col("bytes")), total(pl.col("seconds")))
    return conform(sums.collect(engine="streaming"), BOT_SCHEMA)


def total(column: pl.Expr) -> pl.Expr:
    """Null where the log has no such field."""
    return pl.when(column.count() > 0).then(column.sum())
