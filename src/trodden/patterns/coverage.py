"""Which days a log covers. A stray clock does not stretch it, and a day without its lines is not a quiet day."""

from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.patterns.selection import remembered
from trodden.quantities import DAY
from trodden.sessions import Bucketed, Sessions
from trodden.sessions.counting import Ids, at_entry
from trodden.sessions.merging import Counts
from trodden.sessions.where import Mask

_QUARTER = timedelta(minutes=15)
_WHOLE_DAY = time(6), time(22)  # a day is whole if the log begins before the first and ends after the second
_STRAY_OF_A_DAY, _STRAY_OF_ALL, _FAR_DAYS = 0.05, 0.1, 30
_BUSY_QUARTERS = 8  # on days that usually have lines in fewer quarter hours, having none is chance
_USUALLY, _SILENT_HOURS, _MOST_LOST, _MOST_CUT = 0.8, 3, 0.2, 0.05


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
        start, end = (round(each.timestamp() * 1e6) for each in self)
        return moments.dt.epoch("us").is_between(start, end, closed="left").fill_null(False)


class Coverage(NamedTuple):
    """For each local day of `span`, whether the log lacks it, and whether it has the whole of it."""

    span: Period
    missing: Mask
    whole: Mask

    def midnight(self, day: int) -> datetime:
        """The start of a day, counted from the first."""
        return datetime.combine(self.span.start.date() + int(day) * DAY, time(), self.span.start.tzinfo)

    @property
    def midnights(self) -> tuple[int, ...]:
        """The start of each day and the end of the last, in microseconds."""
        return tuple(round(self.midnight(day).timestamp() * 1e6) for day in range(len(self.whole) + 1))

    def day_of(self, moment: date) -> int:
        return moment.toordinal() - self.span.start.toordinal()


def log_span(sessions: Bucketed) -> Period | None:
    """From the log's first line to its last, to a quarter of an hour, without lines that have a stray clock."""
    return covered.span if (covered := coverage(sessions)) else None


def missing_days(sessions: Bucketed) -> list[date]:
    """The days within the log's span that have no lines, on a site where such days always have some."""
    covered = coverage(sessions)
    return [covered.midnight(day).date() for day in np.flatnonzero(covered.missing).tolist()] if covered else []


@remembered
def visits_in(sessions: Sessions, period: Period) -> Mask:
    """Whether each visit began in the period."""
    return period.holds(sessions.local_starts).to_numpy()


@remembered
def visit_days(sessions: Sessions, midnights: tuple[int, ...]) -> Ids:
    """The day on which each visit began, of those between some midnights, or -1 if it is outside them."""
    starts = sessions.local_starts.to_physical().fill_null(-(2**62)).to_numpy()
    days = np.searchsorted(np.array(midnights, np.int64), starts, side="right") - 1
    return np.where(days < len(midnights) - 1, days, -1)


@remembered
def coverage(sessions: Bucketed) -> Coverage | None:
    quarters = _quarters(sessions)
    if quarters.is_empty():
        return None
    day, lines = quarters["time"].dt.date().to_physical().to_numpy(), quarters["lines"].to_numpy()
    first, last = _without_strays(day, lines)
    quarters = quarters.filter((day >= first) & (day <= last))
    day, size = quarters["time"].dt.date().to_physical().to_numpy() - first, last - first + 1
    cell = day * 24 + quarters["time"].dt.hour().to_numpy()
    hours = np.bincount(cell, quarters["lines"].to_numpy(), size * 24).reshape(size, 24)
    span = Period(quarters["time"][0], (quarters["time"].tail(1) + _QUARTER).item())
    missing = _missing(np.bincount(day, minlength=size))
    return Coverage(span, missing, ~missing & _whole(hours, missing, span.start.time(), quarters["time"][-1].time()))


def _quarters(sessions: Bucketed) -> pl.DataFrame:
    """The lines in each local quarter hour that has any. Sessions that do not come from a log count their visits."""
    counts = sessions.coverage.select("time", "lines")
    if counts["time"].is_null().all():
        counts = sessions.total(_visits_each_quarter).rows
    counts = counts.drop_nulls().group_by("time").agg(pl.sum("lines")).sort("time")
    return counts.with_columns(pl.col("time").dt.convert_time_zone(sessions.account.timezone))


def _visits_each_quarter(sessions: Sessions) -> Counts:
    return Counts.by(at_entry(sessions, "time").dt.truncate(_QUARTER).value_counts(name="lines"), "time")


def _without_strays(day: Ids, lines: Ids) -> tuple[int, int]:
    """The first and last day, going out from the busiest run of days and passing over runs too slight or too far."""
    days, place = np.unique(day, return_inverse=True)
    daily = np.bincount(place, lines)
    starts = np.flatnonzero(np.diff(days, prepend=days[0] - 2) > 1)
    firsts, lasts, sizes = days[starts], days[np.append(starts[1:], len(days)) - 1], np.add.reduceat(daily, starts)
    main = sizes.argmax()
    first, last, usual = firsts[main], lasts[main], np.median(daily[(days >= firsts[main]) & (days <= lasts[main])])
    for run in np.argsort(abs(firsts - firsts[main]), kind="stable"):
        gap = max(firsts[run] - last, first - lasts[run])
        is_far = gap > max(_FAR_DAYS, last - first) and sizes[run] < _STRAY_OF_ALL * sizes.sum()
        if not is_far and sizes[run] >= _STRAY_OF_A_DAY * usual:
            first, last = min(first, firsts[run]), max(last, lasts[run])
    return int(first), int(last)


def _missing(quarters: Ids) -> Mask:
    """The empty days, but for a weekday that is always empty or nearly so."""
    missing = quarters == 0
    for weekday in range(min(7, len(quarters))):
        alike = quarters[weekday::7] if len(quarters[weekday::7]) > 1 else quarters
        missing[weekday::7] &= alike.any() and np.median(alike[alike > 0]) >= _BUSY_QUARTERS
    return missing


def _whole(hours: Ids, missing: Mask, begins: time, ends: time) -> Mask:
    """The days without a long silence in hours that are usually busy, and that the log's ends do not cut."""
    share, usually = hours.sum(axis=0) / hours.sum(), (hours[~missing] > 0).mean(axis=0) >= _USUALLY
    silent = np.lib.stride_tricks.sliding_window_view(hours.ravel() == 0, _SILENT_HOURS).all(axis=1)
    in_silence = np.convolve(silent, np.ones(_SILENT_HOURS)).reshape(hours.shape) > 0
    whole: Mask = (in_silence & usually) @ share <= _MOST_LOST
    knows_its_hours = len(hours) > 3
    whole[0] &= begins <= _WHOLE_DAY[0] or (knows_its_hours and share[: begins.hour].sum() < _MOST_CUT)
    whole[-1] &= ends >= _WHOLE_DAY[1] or (knows_its_hours and share[ends.hour + 1 :].sum() < _MOST_CUT)
    return whole
