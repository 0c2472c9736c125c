"""Bots' requests, kept as counts."""

import polars as pl

from trodden.ingest.bot_names import purposes
from trodden.sessions.events import BOT_SCHEMA, conform

_KEYS = ("bot", "reason", "verified", "day", "page", "status", "has_query")


def count_bots(requests: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """From bots' clean requests with their final `page`, `bot` and `reason`. The counts add up across buckets."""
    keyed = requests.lazy().with_columns(
        day=pl.col("time").dt.convert_time_zone(timezone).dt.date(), has_query="query_dropped"
    )
    seconds = pl.col("seconds").cast(pl.Float64)
    counts = keyed.group_by(_KEYS).agg(pl.len().alias("requests"), _total(pl.col("bytes")), _total(seconds))
    return conform(counts.collect(), BOT_SCHEMA)


def merged_bots(tables: list[pl.DataFrame]) -> pl.DataFrame:
    totals = pl.sum("requests"), _total(pl.col("bytes")), _total(pl.col("seconds"))
    counts = pl.concat(tables).group_by(_KEYS).agg(totals)
    return counts.with_columns(purpose=purposes(counts["bot"], counts["reason"]))


def _total(column: pl.Expr) -> pl.Expr:
    """Null where the log has no such field."""
    return pl.when(column.count() > 0).then(column.sum())
