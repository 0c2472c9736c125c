"""Traffic over time, in the log's own time zone. A visit counts at its start."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from trodden.errors import LimitError, TroddenError
from trodden.patterns.breakdowns import resolve
from trodden.patterns.coverage import Period, coverage, log_span, visits_in
from trodden.patterns.figures import visit_counts, with_rates
from trodden.patterns.goals import Goals
from trodden.patterns.selection import Filter, Selection, chooser, counted, remembered
from trodden.patterns.touches import touches
from trodden.quantities import DAY
from trodden.sessions import Bucketed, Dimension, Sessions
from trodden.sessions.bucketed import Choose
from trodden.sessions.counting import Ids
from trodden.sessions.groupings import WEEKDAYS
from trodden.sessions.where import Mask

Every = Literal["hour", "day", "week", "month"]
_SLOTS: dict[Every, tuple[str, float]] = {  # each slot, and the most days that it suits
    "hour": ("1h", 4),
    "day": ("1d", 120),
    "week": ("1w", 800),
    "month": ("1mo", float("inf")),
}
_LONGEST_YEARS = 100


class Traffic(NamedTuple):
    """`table` has `time`, `people`, `visits`, `views` and `bounce_rate` for each hour, day, week or month.

    A quiet one has zeros, and one that the log does not cover has nulls.
    """

    table: pl.DataFrame
    every: Every


class Slots(NamedTuple):
    """When each slot begins, as a date or a time and in microseconds, and which of its days the log has."""

    every: Every
    names: pl.Series
    starts: Ids
    has_any: Mask
    has_all: Mask

    def of(self, sessions: Sessions, visits: Ids) -> Ids:
        return np.searchsorted(self.starts, _starts(sessions).take(visits), side="right") - 1


def traffic(
    sessions: Bucketed,
    every: Every | None = None,
    *,
    goal: Goals = None,
    where: Filter = None,
    period: Period | None = None,
) -> Traffic:
    """Traffic over a period, by default the log's span, in slots that suit its length unless `every` says which.

    >>> from trodden.simulate import simulate
    >>> traffic(simulate().sessions, "week", where="device=phone").table.height
    4
    """
    choose, slots = in_slots(sessions, every, where, period)
    counts = counted(
        sessions,
        choose,
        lambda chosen: visit_counts(chosen, slots.of(chosen.sessions, chosen.visits), len(slots.names), goal),
    )
    table = with_rates(pl.DataFrame(counts))
    return Traffic(
        table.select(pl.when(pl.Series(slots.has_any)).then(pl.all())).insert_column(0, slots.names), slots.every
    )


def trends(
    sessions: Bucketed,
    by: str,
    names: Sequence[object] | pl.Series,
    every: Every | None = None,
    *,
    where: Filter = None,
    period: Period | None = None,
) -> Ids:
    """The visits of some values of a dimension: a row for each of `names`, and a column for each row of `traffic`."""
    sessions, (dimension, *_) = resolve(sessions, by)
    choose, slots = in_slots(sessions, every, where, period)
    return counted(sessions, choose, lambda chosen: _trends(chosen, dimension, names, slots))


def _trends(chosen: Selection, dimension: Dimension, names: Sequence[object] | pl.Series, slots: Slots) -> Ids:
    sessions = chosen.sessions
    (ids, known), wanted, width = sessions.groups(dimension.name), len(names), len(slots.names)
    places = pl.Series(list(names), dtype=known.dtype)
    row = known.replace_strict(places, np.arange(wanted), default=wanted, return_dtype=pl.Int32).to_numpy()
    if dimension.level != "event":
        cell = row.take(chosen.of_visits(ids)) * width + slots.of(sessions, chosen.visits)
        return np.bincount(cell, minlength=(wanted + 1) * width).reshape(wanted + 1, width)[:wanted]
    counts, (visit, bounds) = np.zeros((wanted, width), np.int64), touches(sessions, dimension.name)
    for group in np.flatnonzero(row < wanted):
        visits = visit[bounds[group] : bounds[group + 1]]
        counts[row[group]] = np.bincount(slots.of(sessions, visits[chosen.mask.take(visits)]), minlength=width)
    return counts


def in_slots(sessions: Bucketed, every: Every | None, where: Filter, period: Period | None) -> tuple[Choose, Slots]:
    """The visits that pass the filter and lie in the period, and its slots."""
    choose, period = chooser(sessions, where), period or log_span(sessions)
    days = (period.end - period.start) / DAY if period else 0
    every = every or next(name for name, (_, most) in _SLOTS.items() if days < most)
    if every not in _SLOTS:
        raise TroddenError(f"Time is counted every {', '.join(_SLOTS)}, not every '{every}'.")
    if days > 366 * _LONGEST_YEARS:
        raise LimitError(f"A period is at most {_LONGEST_YEARS} years long. Give nearer dates.")
    if not period or days <= 0:
        nothing = np.zeros(0, bool)
        names = pl.Series("time", dtype=pl.Date)
        return lambda bucket: np.zeros(len(bucket), bool), Slots(every, names, np.zeros(0, int), nothing, nothing)
    return lambda bucket: choose(bucket) & visits_in(bucket, period), _slots(sessions, every, period)


@remembered
def _slots(sessions: Bucketed, every: Every, period: Period) -> Slots:
    width, zone = _SLOTS[every][0], sessions.account.timezone
    moments = [round(each.timestamp() * 1e6) for each in (period.start, period.end - timedelta(microseconds=1))]
    ends = pl.Series(moments).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
    if every == "hour":
        names = starts = pl.datetime_range(
            pl.lit(ends).first().dt.truncate(width), pl.lit(ends).last(), width, eager=True
        )
        first = names.dt.date().to_physical().to_numpy()
        stop = first + 1
    else:
        days = ends.dt.date()
        names = pl.date_range(days.dt.truncate(width)[0], days[1], width, eager=True)
        # Where clocks go forward at midnight, a day begins at one o'clock.
        midnight, one = (
            (names.cast(pl.Datetime("us")) + timedelta(hours=hour)).dt.replace_time_zone(
                zone, ambiguous="earliest", non_existent="null"
            )
            for hour in (0, 1)
        )
        starts = midnight.fill_null(one).fill_null(strategy="backward")
        first, stop = (each.to_physical().to_numpy() for each in (names, names.dt.offset_by(width)))
    return Slots(every, names.alias("time"), starts.to_physical().to_numpy(), *_covered(sessions, first, stop))


def _covered(sessions: Bucketed, first: Ids, stop: Ids) -> tuple[Mask, Mask]:
    """For runs of days, counted from 1970: whether the log has any of each run, and whether it has the whole."""
    if not (covered := coverage(sessions)):
        return np.zeros(len(first), bool), np.zeros(len(first), bool)
    origin = pl.Series([covered.span.start.date()]).to_physical().item()
    low, high = (np.clip(each - origin, 0, len(covered.whole)) for each in (first, stop))
    present, whole = (np.concatenate(([0], np.cumsum(each))) for each in (~covered.missing, covered.whole))
    return present[high] > present[low], whole[high] - whole[low] == stop - first


@remembered
def _starts(sessions: Sessions) -> Ids:
    return sessions.local_starts.to_physical().fill_null(0).to_numpy()


def rhythm(sessions: Bucketed, where: Filter = None) -> pl.DataFrame:
    """The `visits` in each `hour` of each `weekday`: 168 rows, from Monday's first hour."""
    cells = np.arange(7 * 24)
    visits = counted(
        sessions,
        where,
        lambda chosen: np.bincount(chosen.of_visits(_hours_of_week(chosen.sessions)), minlength=len(cells) + 1),
    )
    weekday = WEEKDAYS.categories.cast(WEEKDAYS).gather(cells // 24)
    return pl.DataFrame({"weekday": weekday, "hour": (cells % 24).astype(np.int8), "visits": visits[:-1]})


@remembered
def _hours_of_week(sessions: Sessions) -> Ids:
    starts = sessions.local_starts.dt.replace_time_zone(None)
    return ((starts.dt.weekday().cast(pl.Int32) - 1) * 24 + starts.dt.hour()).fill_null(7 * 24).to_numpy()
