"""One period against an earlier one of the same length."""

from datetime import datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from trodden.display import notebook_html
from trodden.errors import TooLittleDataError, TroddenError
from trodden.ingest.periods import parse_moment
from trodden.patterns.comparison import measure_sides, rank_changes
from trodden.patterns.groupings import local_starts
from trodden.quantities import DAY, parse_length
from trodden.sessions import Sessions
from trodden.sessions.counting import Ids, visitors

_USUAL_DAYS = (1, 7, 14, 28, 91, 182, 364)
_ENOUGH_DAYS, _ENOUGH_VISITS = 28, 200
_WHOLE_DAY = time(6), time(22)  # a day is whole if the log begins before the first and ends after the second


class Period(NamedTuple):
    """From `start` up to `end`, in the log's time zone."""

    start: datetime
    end: datetime

    def __str__(self) -> str:
        if self.start.time() == self.end.time() == time():
            days = dict.fromkeys((self.start.date(), self.end.date() - DAY))
            return " to ".join(map(str, days))
        return f"{self.start:%Y-%m-%d %H:%M} to {self.end:%Y-%m-%d %H:%M}"

    def holds(self, moments: pl.Series) -> pl.Series:
        return moments.is_between(self.start, self.end, closed="left").fill_null(False)


class Comparison(NamedTuple):
    """`table` is that of `changes`, with a row for visits a day too."""

    first: Period
    second: Period
    table: pl.DataFrame

    def _repr_html_(self) -> str | None:
        return notebook_html(self)


def compare_periods(
    sessions: Sessions, period: str | None = None, at: str | None = None, against: str | None = None
) -> Comparison:
    """Compare the log's last `period`, such as `7d` or `week`, with the one before it.

    `at` is the date on which the later period begins, and `against` that of the earlier one. By default a period is up
    to four whole weeks, so that weekdays meet weekdays, and more on a quiet site.
    """
    if not sessions.has_times:
        raise TooLittleDataError("Periods can only be compared where there are visits with times.")
    length = parse_length(period) if period else None
    if period and not length:
        raise TroddenError(f"A period is a length such as 12h, 7d, week or month (four weeks), not {period!r}.")
    starts = local_starts(sessions)
    periods = _choose(starts, length, at, against)
    side = np.select([each.holds(starts).to_numpy() for each in periods], [0, 1], -1).astype(np.int8)
    for number, each in enumerate(periods):
        if not (side == number).any():
            raise TooLittleDataError(f"There are no visits in {each}. The log has {_covered(starts, DAY / 24)}.")
    measured = measure_sides(sessions, side)
    volume = _volume(sessions, starts, side, periods).cast(measured.schema)
    return Comparison(*periods, rank_changes(pl.concat([volume, measured])))


def _covered(starts: pl.Series, length: timedelta) -> Period:
    """The log's span: its whole days, unless `length` is no whole number of days."""
    first, last = starts.to_frame("start").select(pl.min("start").alias("first"), pl.max("start")).row(0)
    if length % DAY:
        return Period(first, last + timedelta(seconds=1))
    start = datetime.combine(first.date(), time(), first.tzinfo) + DAY * (first.time() > _WHOLE_DAY[0])
    end = datetime.combine(last.date(), time(), last.tzinfo) + DAY * (last.time() >= _WHOLE_DAY[1])
    return Period(start, max(start, end))


def _choose(starts: pl.Series, length: timedelta | None, at: str | None, against: str | None) -> tuple[Period, Period]:
    log = _covered(starts, length or DAY)
    zone = ZoneInfo(str(log.start.tzinfo))
    later, earlier = (
        moment and moment.astimezone(zone)
        for moment in (parse_moment("at", at, zone), parse_moment("against", against, zone))
    )
    if any(moment and not log.start - DAY <= moment <= log.end + DAY for moment in (later, earlier)):
        raise TooLittleDataError(f"The log has {_covered(starts, DAY / 24)}. Give dates within that.")
    if length is None:
        start = earlier or log.start
        room = min(log.end - later, later - start) if later else (log.end - start) / 2
        length = _usual_length(starts, room, log.end)
    later = later or log.end - length
    earlier = earlier or later - length
    if later - earlier < length:
        raise TroddenError("The earlier period must end before the later one begins. Give a shorter period.")
    if log.start - earlier > length / 20 or log.end - later < length * 19 / 20:
        raise TooLittleDataError(
            f"The log has {_covered(starts, DAY / 24)}, which does not cover both the period from {earlier:%Y-%m-%d} "
            f"and that from {later:%Y-%m-%d}. Give a shorter period, or more logs."
        )
    return Period(earlier, earlier + length), Period(later, later + length)


def _usual_length(starts: pl.Series, room: timedelta, end: datetime) -> timedelta:
    fitting = [days * DAY for days in _USUAL_DAYS if days * DAY <= room]
    if not fitting:
        raise TooLittleDataError(
            f"Comparing periods takes a whole day on each side, and the log has {_covered(starts, DAY / 24)}. "
            "Give more logs, or a period in hours, such as 6h."
        )
    enough = (
        length
        for length in fitting
        if length.days >= _ENOUGH_DAYS and Period(end - length, end).holds(starts).sum() >= _ENOUGH_VISITS
    )
    return next(enough, fitting[-1])


def _volume(sessions: Sessions, starts: pl.Series, side: Ids, periods: tuple[Period, Period]) -> pl.DataFrame:
    """Visits a day. They vary by who happens to come and from day to day; the larger of the two is taken as chance."""
    days = (periods[0].end - periods[0].start) / DAY
    visits = pl.DataFrame({"start": starts, "side": side, "visitor": visitors(sessions)}).filter(side >= 0)
    gains = visits.group_by("visitor").agg(gain=(2 * pl.col("side").cast(pl.Int64) - 1).sum())["gain"]
    by_visitor, by_day, counts = max(int((gains**2).sum()), visits.height), 0.0, []
    for number, period in enumerate(periods):
        day = (visits.filter(side=number)["start"] - period.start).dt.total_days().to_numpy()
        daily = np.bincount(day, minlength=int(days))[: int(days)]
        by_day += daily.var(ddof=1) * days if len(daily) > 1 else 0
        counts.append(len(day))
    row = {
        "kind": "overall",
        "name": "visits a day",
        "people": len(gains),
        "first_count": counts[0],
        "second_count": counts[1],
        "first": counts[0] / days,
        "second": counts[1] / days,
        "error": np.sqrt(max(by_visitor, by_day)) / days,
        "scale": 2 * days / sum(counts),
        "most": np.inf,
    }
    return pl.DataFrame(row)
