"""The time zone that a log was written in, from the offsets of its times."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from trodden.store.log_sets import Log

_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "America/New_York", "America/Chicago", "America/Denver"),
    *("America/Los_Angeles", "America/Anchorage", "America/Halifax", "America/St_Johns", "America/Santiago"),
    *("Australia/Sydney", "Australia/Adelaide", "Australia/Darwin", "Pacific/Auckland", "Asia/Jerusalem"),
    *("Africa/Cairo", "Asia/Kolkata", "Asia/Kathmandu", "Asia/Tehran", "Asia/Kabul", "Asia/Yangon"),
)


def zone_of_logs(logs: Iterable[Log]) -> str:
    return zone_of([clock for log in logs for clock in log.clocks])


def zone_of(clocks: Sequence[tuple[int, int]]) -> str:
    """A fixed offset where one will do. Where the clocks change, a well-known zone that changes with them."""
    offsets = Counter(offset for _, offset in clocks)
    usual = min(offsets, key=lambda offset: (-offsets[offset], offset), default=0)
    if len(offsets) > 1 or usual % 60:
        for zone in map(ZoneInfo, _ZONES):
            local = (datetime.fromtimestamp(time // 10**6, zone).utcoffset() for time, _ in clocks)
            if all(theirs == timedelta(minutes=ours) for theirs, (_, ours) in zip(local, clocks, strict=True)):
                return zone.key
    hours = round(usual / 60)
    # The Etc zones count the other way round: Etc/GMT+5 is five hours behind UTC.
    return f"Etc/GMT{-hours:+}" if hours and -12 <= hours <= 14 else "UTC"
