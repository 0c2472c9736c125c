"""Traffic over time, in the log's own time zone. A visit counts at its start."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from trodden.errors import TroddenError
from trodden.patterns.groupings import WEEKDAYS, local_starts
from trodden.sessions import Sessions
from trodden.sessions.counting import count_distinct, visitors

Every = Literal["hour", "day", "week", "month"]
_BUCKETS: dict[Every, tuple[str, float]] = {  # each bucket, and the most days that it suits
    "hour": ("1h", 4),
    "day": ("1d", 120),
    "week": ("1w", 800),
    "month": ("1mo", float("inf")),
}


class Traffic(NamedTuple):
    """`table` has `time`, `people`, `visits` and `views` for each hour, day, week or month, quiet ones included."""

    table: pl.DataFrame
    every: Every


def traffic(sessions: Sessions, every: Every | None = None) -> Traffic:
    """Traffic in buckets that suit the log's length, unless `every` says which."""
    starts = local_starts(sessions)
    timed, starts = starts.is_not_null().to_numpy(), starts.drop_nulls()
    if every is None:
        days = np.ptp(starts.to_numpy()) / np.timedelta64(1, "D") if len(starts) else 0
        every = next(name for name, (_, most) in _BUCKETS.items() if days < most)
    if every not in _BUCKETS:
        raise TroddenError(f"Traffic is counted every {', '.join(_BUCKETS)}, not every '{every}'.")
    moments = (starts if every == "hour" else starts.dt.date()).rename("time")
    buckets = _buckets(moments, _BUCKETS[every][0])
    bucket = np.searchsorted(buckets.to_numpy(), moments.to_numpy(), side="right") - 1
    inferred = sessions.views["session"].filter(sessions.views["inferred"]).to_numpy()
    views = sessions.lengths - np.bincount(inferred, minlength=len(sessions))
    columns = {
        "time": buckets,
        "people": count_distinct(bucket, visitors(sessions)[timed], len(buckets)),
        "visits": np.bincount(bucket, minlength=len(buckets)),
        "views": np.bincount(bucket, views[timed], len(buckets)).astype(np.int64),
    }
    return Traffic(pl.DataFrame(columns), every)


def _buckets(moments: pl.Series, width: str) -> pl.Series:
    if moments.is_empty():
        return moments
    evenly = pl.date_range if moments.dtype == pl.Date else pl.datetime_range
    return moments.to_frame().select(evenly(pl.min("time").dt.truncate(width), pl.max("time"), width)).to_series()


def rhythm(sessions: Sessions) -> pl.DataFrame:
    """The `visits` in each `hour` of each `weekday`: 168 rows, from Monday's first hour."""
    starts = local_starts(sessions).drop_nulls().dt.replace_time_zone(None)
    counts = pl.DataFrame({"day": starts.dt.weekday(), "hour": starts.dt.hour()}).group_by("day", "hour").len("visits")
    days = pl.select(day=pl.int_range(1, 8, dtype=pl.Int8), weekday=WEEKDAYS.categories.cast(WEEKDAYS))
    week = days.join(pl.select(hour=pl.int_range(24, dtype=pl.Int8)), how="cross", maintain_order="left_right")
    filled = week.join(counts, on=["day", "hour"], how="left", maintain_order="left")
    return filled.select("weekday", "hour", pl.col("visits").fill_null(0).cast(pl.Int64))
