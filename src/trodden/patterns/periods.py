"""Two periods to compare: of one length, and with weekdays that meet weekdays."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from trodden.errors import TooLittleDataError, TroddenError
from trodden.ingest.visits.periods import parse_moment
from trodden.patterns.coverage import Coverage, Period, coverage
from trodden.patterns.selection import count_visits
from trodden.patterns.visit_filter import VisitFilter
from trodden.quantities import DAY, parse_length
from trodden.sessions import Bucketed
from trodden.sessions.counting import Ids

WEEK = 7 * DAY
_USUAL_DAYS = (1, 7, 14, 28, 91, 182, 364)
_ENOUGH_DAYS, _ENOUGH_VISITS = 28, 200


def default_periods(
    sessions: Bucketed, length: str | None = None, at: str | None = None, against: str | None = None
) -> tuple[Period, Period]:
    """The log's last whole days, and as many before them. `at` and `against` move the later and the earlier start.

    Without a `length`, such as `7d` or `week`, a period is up to four weeks, and more on a quiet site. A period that is
    no whole number of weeks meets the same weekdays before it, if the log goes back that far.
    """
    if not (covered := coverage(sessions)):
        raise TooLittleDataError("Periods can only be compared where there are visits with times.")
    size = parse_length(length) if length else None
    if length and not size:
        raise TroddenError(f"A period is a length such as 12h, 7d, week or month (four weeks), not {length!r}.")
    log = covered.span if size and size % DAY else _whole_days(covered)
    later, earlier = (_moment(name, text, covered) for name, text in (("at", at), ("against", against)))
    if size is None:
        start = earlier or log.start
        room = min(log.end - later, later - start) if later else (log.end - start) / 2
        size = _usual_length(sessions, room, log, covered)
        if size < WEEK < log.end - log.start and not later and not earlier:
            size = log.end - log.start - WEEK
    later = later or log.end - size
    if earlier is None:
        in_step = later - WEEK * -(-size // WEEK)
        earlier = in_step if in_step >= log.start and not size % DAY else later - size
    if later - earlier < size:
        raise TroddenError("The earlier period must end before the later one begins. Give a shorter period.")
    if log.start - earlier > size / 20 or log.end - later < size * 19 / 20:
        raise TooLittleDataError(
            f"The log has {covered.span}, which does not cover both the period from {earlier:%Y-%m-%d} "
            f"and that from {later:%Y-%m-%d}. Give a shorter period, or more logs."
        )
    return Period(earlier, earlier + size), Period(later, later + size)


def paired_days(covered: Coverage, first: Period, second: Period) -> tuple[Ids, Ids] | None:
    """The days of two periods that meet each other, where the log has the whole of both. None for parts of days."""
    if any(covered.midnight(covered.day_of(moment)) != moment for moment in (*first, *second)):
        return None
    earlier, later = (np.arange(covered.day_of(each.start), covered.day_of(each.end)) for each in (first, second))
    if len(earlier) % 7 == 0:
        earlier = np.roll(earlier, (earlier[0] - later[0]) % 7)
    whole = np.flatnonzero(covered.whole)
    both = np.isin(earlier, whole) & np.isin(later, whole)
    if not both.any():
        raise TooLittleDataError(f"The log lacks the days to compare {first} with {second}. Choose other dates.")
    return earlier[both], later[both]


def _whole_days(covered: Coverage) -> Period:
    whole = np.flatnonzero(covered.whole)
    first, stop = (whole[0], whole[-1] + 1) if len(whole) else (0, 0)
    return Period(covered.midnight(first), covered.midnight(stop))


def _moment(name: str, text: str | None, covered: Coverage) -> datetime | None:
    zone = ZoneInfo(str(covered.span.start.tzinfo))
    moment = parse_moment(name, text, zone)
    if moment and not covered.span.start - DAY <= moment <= covered.span.end + DAY:
        raise TooLittleDataError(f"The log has {covered.span}. Give dates within that.")
    return moment and moment.astimezone(zone)


def _usual_length(sessions: Bucketed, room: timedelta, log: Period, covered: Coverage) -> timedelta:
    fitting = [days * DAY for days in _USUAL_DAYS if days * DAY <= room]
    if not fitting:
        raise TooLittleDataError(
            f"Comparing periods takes a whole day on each side, and the log has {covered.span}. "
            "Give more logs, or a period in hours, such as 6h."
        )
    enough = (
        length
        for length in fitting
        if length.days >= _ENOUGH_DAYS
        and count_visits(sessions, VisitFilter(period=Period(log.end - length, log.end))) >= _ENOUGH_VISITS
    )
    return next(enough, fitting[-1])
