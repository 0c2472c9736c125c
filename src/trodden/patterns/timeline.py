"""Traffic over time, in the log's own time zone. A visit counts at its start."""

from typing import Literal, NamedTuple

import polars as pl

from trodden.errors import TroddenError
from trodden.patterns.counting import visitors
from trodden.patterns.groupings import WEEKDAYS, local_starts
from trodden.visits import Sessions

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
    views = sessions.views["inferred"].not_().cum_sum().gather(sessions.offsets[1:] - 1).cast(pl.Int64)
    visits = pl.DataFrame(
        {"time": local_starts(sessions), "visitor": visitors(sessions), "views": views - views.shift(fill_value=0)}
    ).drop_nulls("time")
    time = pl.col("time")
    if every is None:
        days = visits.select((time.max() - time.min()).dt.total_days()).item() or 0
        every = next(name for name, (_, most) in _BUCKETS.items() if days < most)
    if every not in _BUCKETS:
        raise TroddenError(f"Traffic is counted every {', '.join(_BUCKETS)}, not every '{every}'.")
    width = _BUCKETS[every][0]
    first_hour = time.min().dt.truncate("1h")
    hour = first_hour + pl.duration(hours=(time - first_hour).dt.total_hours())  # evenly spaced as clocks change
    counts = visits.group_by(hour if every == "hour" else time.dt.date().dt.truncate(width)).agg(
        people=pl.col("visitor").n_unique(), visits=pl.len(), views=pl.col("views").sum()
    )
    counts = counts.sort("time").cast({pl.UInt32: pl.Int64})
    return Traffic(counts.upsample("time", every=width).fill_null(0) if counts.height else counts, every)


def rhythm(sessions: Sessions) -> pl.DataFrame:
    """The `visits` in each `hour` of each `weekday`: 168 rows, from Monday's first hour."""
    starts = local_starts(sessions).drop_nulls().dt.replace_time_zone(None)
    counts = pl.DataFrame({"day": starts.dt.weekday(), "hour": starts.dt.hour()}).group_by("day", "hour").len("visits")
    days = pl.select(day=pl.int_range(1, 8, dtype=pl.Int8), weekday=WEEKDAYS.categories.cast(WEEKDAYS))
    week = days.join(pl.select(hour=pl.int_range(24, dtype=pl.Int8)), how="cross", maintain_order="left_right")
    filled = week.join(counts, on=["day", "hour"], how="left", maintain_order="left")
    return filled.select("weekday", "hour", pl.col("visits").fill_null(0).cast(pl.Int64))
