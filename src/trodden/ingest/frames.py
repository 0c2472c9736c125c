"""A table in memory to `Sessions`."""

from collections import Counter
from typing import Any

import numpy as np
import polars as pl

from trodden import logs
from trodden.errors import TroddenError
from trodden.ingest.lines.cleaning import Cleaner, encoded
from trodden.ingest.lines.stitching import Stitches, sign_ins
from trodden.ingest.pipeline import prepare
from trodden.ingest.rules import Rules, checked
from trodden.ingest.visits.resessionising import prepare_again
from trodden.sessions import Account, Sessions
from trodden.sessions.events import VIEW_SCHEMA
from trodden.store.buckets import Bucket
from trodden.store.per_bucket import InMemory


def from_frame(frame: Any, **options: Any) -> Sessions:
    rules = Rules.of(checked(**options))
    try:
        table = as_polars(frame)
    except (TypeError, ValueError) as error:
        raise TroddenError(f"This is not a table with one type in each column: {error}") from error
    if not VIEW_SCHEMA.keys() <= set(table.columns):
        return _from_events(table, rules)
    rows = table.sort("session", maintain_order=True, nulls_last=True)
    rows = rows.with_columns(pl.when(pl.col("session").is_not_null()).then(pl.col("session").rle_id()))
    is_view = pl.col("type") == "view" if "type" in rows.columns else pl.lit(True)
    others = rows.with_columns(step=is_view.cast(pl.Int32).cum_sum().over("session")) if "type" in rows else rows
    return prepare_again(Sessions(rows.filter(is_view), others.filter(~is_view)), rules)


def as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if type(frame).__module__.partition(".")[0] == "pandas":
        return pl.DataFrame([_from_pandas(column).alias(str(name)) for name, column in frame.items()])
    return pl.DataFrame(frame)


def _from_pandas(column: Any) -> pl.Series:
    """Polars would ask for pyarrow, which is a fifth of the install."""
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return pl.Series(column.to_numpy(), nan_to_null=True)
    return pl.Series(column.astype(object).where(column.notna(), None).tolist())


def _from_events(frame: pl.DataFrame, rules: Rules) -> Sessions:
    options = rules.options
    batch = logs.events_from_frame(frame, options)
    raw = encoded(batch.requests.drop("raw"), pl.Categorical(pl.Categories.random()))
    clean = Cleaner.of(options).clean(raw, batch.kind, batch.format)
    rows = clean.lazy().with_columns(order=pl.col("line").cast(pl.UInt64))
    bucket = Bucket(Stitches.of([sign_ins(rows)]).apply(rows))
    intake = Account(
        batch.lines,
        Counter(batch.skipped["reason"]),
        formats=[batch.format],
        columns=dict(batch.columns),
        timezone=options.timezone or "UTC",
    )
    return prepare(InMemory([bucket]), rules, intake).whole()
