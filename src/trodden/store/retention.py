"""Which days `--keep-days` keeps. A clock can be wrong, and a line from the future must not age the whole store."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from itertools import accumulate
from statistics import median

from trodden.store.manifest import Store
from trodden.store.parts import Part, day_of

STRAY_SHARE = 1 / 50
LONGEST_GAP = timedelta(7)
DAYS_TO_CONFIRM = 3


def lines_by_day(parts: list[Part]) -> Counter[date]:
    lines = Counter[date]()
    for part in parts:
        lines[part.day] += part.rows
    return lines


def first_kept_day(lines: Mapping[date, int], keep_days: int | None) -> date:
    last = keep_days and latest_sure_day(lines, date.today())
    return date.fromordinal(max(last.toordinal() - keep_days + 1, 1)) if last and keep_days else date.min


def latest_sure_day(lines: Mapping[date, int], today: date) -> date | None:
    """The last day that is not in the future, has more than a trickle, and does not stand alone after a long gap."""
    past = {day: count for day, count in lines.items() if day <= today + timedelta(1)}
    counts = sorted(past.values())
    half = sum(counts) / 2
    usual = next((count for count, total in zip(counts, accumulate(counts), strict=True) if total >= half), 0)

    def is_trickle(day: date) -> bool:
        """After a flood or a lasting fall, a whole week of lines shows what is usual now."""
        week = [past.get(day - timedelta(back), 0) for back in range(1, 8)] if day.toordinal() > 7 else [0]
        return past[day] < STRAY_SHARE * (median(week) if all(week) else usual)

    days = sorted(day for day in past if not is_trickle(day))[-DAYS_TO_CONFIRM:]
    sure = None
    for day in days:
        if sure and day - sure > LONGEST_GAP:
            break
        sure = day
    return sure


def drop_days_before(store: Store, first: date) -> None:
    store.parts = [part for part in store.parts if part.day >= first]
    if first > date.fromisoformat(store.kept_from or str(date.min)):
        store.kept_from = str(first)


def reopen_days_from(store: Store, first: date) -> None:
    """When more days are wanted than before, the files that held them are no longer known."""
    if store.kept_from and first < (dropped_before := date.fromisoformat(store.kept_from)):
        known = store.known_files.items()
        store.known_files = {stamp: file for stamp, file in known if day_of(file.start) >= dropped_before}
        store.kept_from = None
