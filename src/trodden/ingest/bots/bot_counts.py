"""Bots' requests, kept as counts."""

from datetime import timedelta

import numpy as np
import polars as pl

from trodden.ingest.bots.bot_names import identified
from trodden.sessions.events import BOT_SCHEMA, conform

MOST_PAGES = 500_000
REDIRECTS = (301, 302, 303, 307, 308)
_KEYS = ("bot", "reason", "verified", "day", "page", "status", "has_query", "redirected_again_at")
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


def merged_bots(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """A page may be in several rows, since the tables are only joined end to end."""
    return identified(pl.concat(tables))


def bounded(counts: pl.DataFrame, viewed: pl.Series) -> pl.DataFrame:
    """Past `MOST_PAGES`, count the least requested pages together, under no name. Those that people `viewed` stay."""
    if counts.height <= MOST_PAGES:
        return counts
    codes = (counts["page"].to_physical() + 1).fill_null(0).to_numpy()
    requests = np.bincount(codes, counts["requests"].to_numpy())
    if np.count_nonzero(requests) <= MOST_PAGES:
        return counts
    too_few = np.partition(requests, -MOST_PAGES - 1)[-MOST_PAGES - 1]
    is_named = pl.Series(requests.take(codes) > too_few) | counts["page"].is_in(viewed.unique().implode())
    keys = [name for name in (*_KEYS, "operator", "purpose") if name not in ("page", "redirected_again_at")]
    groups = counts.lazy().filter(~is_named.fill_null(False)).group_by(keys)
    rest = groups.agg(pl.sum("requests"), total(pl.col("bytes")), total(pl.col("seconds"))).collect(engine="streaming")
    return pl.concat([counts.filter(is_named), conform(rest, BOT_SCHEMA)])


def total(column: pl.Expr) -> pl.Expr:
    """Null where the log has no such field."""
    return pl.when(column.count() > 0).then(column.sum())
