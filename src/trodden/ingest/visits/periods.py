"""`--since`, `--until` and `--last`, in whole local days unless a time is given."""

import re
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from trodden.errors import TroddenError
from trodden.logs.times import Clock, date_orders
from trodden.quantities import DAY, parse_length

Period = tuple[datetime | None, datetime | None]
_DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_period(
    since: str | None, until: str | None, last: str | None, timezone: str, today: date | None = None
) -> Period:
    """The first moment that counts, and the first that does not. A bare `until` date takes in its whole day."""
    try:
        zone = ZoneInfo(timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise TroddenError(f"{timezone!r} is not a time zone. Give a name such as Europe/Paris or UTC.") from None
    today = today or datetime.now(zone).date()
    if last and (since or until):
        raise TroddenError("--last is a whole period. Give it, or --since and --until.")
    if last:
        first, stop = _last(last.strip().lower(), today)
        return _midnight(first, zone), _midnight(stop, zone)
    start, end = parse_moment("since", since, zone, today), parse_moment("until", until, zone, today)
    if start and end and start >= end:
        raise TroddenError("--since must come before --until.")
    return start, end


def parse_moment(name: str, text: str | None, zone: ZoneInfo, today: date | None = None) -> datetime | None:
    if text is None:
        return None
    word, today = text.strip().lower(), today or datetime.now(zone).date()
    takes_in_day = DAY * (name == "until" and ":" not in text)
    if (ago := _DAYS_AGO[word] * DAY if word in _DAYS_AGO else _whole_days(word)) is not None:
        return _midnight(today - ago + takes_in_day, zone)
    typed = pl.Series([text.strip()])
    proofs, doubt = date_orders(typed)
    moment = None if doubt else Clock(zone.key, next(iter(proofs), None)).spelled(typed)["time"].item()
    if moment is None:
        raise TroddenError(f"--{name} takes a date such as 2025-01-31, '2025-01-31 14:00' or 7d, not {text!r}.")
    return (moment.astimezone(zone) + takes_in_day).astimezone(UTC)


def _last(word: str, today: date) -> tuple[date, date]:
    """The last whole week, month or year of the calendar, or so many days up to yesterday."""
    if word == "month":
        stop = today.replace(day=1)
        return (stop - DAY).replace(day=1), stop
    if word == "year":
        return date(today.year - 1, 1, 1), date(today.year, 1, 1)
    if (length := _whole_days(word)) is None:
        raise TroddenError(f"--last takes day, week, month, year or a number of days such as 30d, not {word!r}.")
    stop = today - today.weekday() * DAY * (word == "week")
    return stop - length, stop


def _whole_days(word: str) -> timedelta | None:
    length = parse_length(re.sub(r"\s+ago$", "", word))
    return length if length and not length % DAY else None


def _midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)
