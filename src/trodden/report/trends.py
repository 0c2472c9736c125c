"""The small line beside a table's row, and that row's change on the period before."""

import math
from collections.abc import Callable, Sequence
from datetime import date, datetime, time
from functools import reduce
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden import patterns
from trodden.patterns import Period
from trodden.patterns.timeline import Every, in_slots
from trodden.quantities import DAY
from trodden.report.blocks import Change, Trends
from trodden.report.study import Study
from trodden.sessions import Sessions
from trodden.sessions.where import Mask

LABELS = {"hour": "%-d %b %H:00", "day": "%-d %b", "week": "%-d %b %Y", "month": "%b %Y"}
_MOST_POINTS, _LONGEST = 48, 20 * 365 * DAY
_FEWEST_TO_COMPARE = 10


def reach(study: Study) -> Period | None:
    """The period that is shown, with the one that it is compared with, if a line can show it."""
    if study.period and not DAY / 8 <= study.period.end - study.period.start <= _LONGEST:
        return None
    if study.period and study.periods:
        return Period(min(study.period.start, study.periods[0].start), study.period.end)
    return study.period


def of_visits(study: Study, by: str) -> Callable[[pl.DataFrame], Trends] | None:
    if not (whole := reach(study)) or not study.period:
        return None
    every: Every = (
        "hour" if study.period.end - study.period.start < 3 * DAY and (whole.end - whole.start).days < 9 else "day"
    )

    def count(rows: pl.DataFrame) -> Trends:
        sides = [study.chosen, *study.sides[:1]] if study.window else [study.chosen]

        def counted(bucket: Sessions) -> Mask:
            return reduce(np.logical_or, (side(bucket) for side in sides))

        slots = in_slots(study.sessions, every, None, whole)[1]
        counts = patterns.trends(study.sessions, by, rows[by].to_list(), every, where=counted, period=whole)
        return from_counts(study, slots.names.to_list(), counts, slots.has_any)

    return count


def from_counts(
    study: Study, slots: Sequence[date], counts: NDArray[Any], covered: NDArray[np.bool_], are_wanted: bool = True
) -> Trends:
    """`counts` has a row for each name and a column for each hour or day. Many days are pooled into whole weeks."""
    assert study.period
    is_hourly = isinstance(slots[0], datetime)
    zone, width = study.period.start.tzinfo, DAY / 24 if is_hourly else DAY
    starts = [slot if isinstance(slot, datetime) else datetime.combine(slot, time(), zone) for slot in slots]

    def within(*periods: Period) -> NDArray[np.bool_]:
        return np.array([any(each.start - width < start < each.end for each in periods) for start in starts])

    shown = np.flatnonzero(within(study.period))
    if not len(shown):
        return Trends([], [[]] * len(counts), [None] * len(counts), "")
    pool = math.ceil(len(shown) / _MOST_POINTS)
    pool = pool if is_hourly or pool == 1 else 7 * math.ceil(pool / 7)
    pools = shown[len(shown) % pool :].reshape(-1, pool)
    sums, known = counts[:, pools].sum(axis=2).tolist(), [bool(each.any()) for each in covered[pools]]
    lines = [[count if is_known else None for count, is_known in zip(row, known, strict=True)] for row in sums]
    label = ("From " if pool > 1 else "") + LABELS["hour" if is_hourly else "day" if pool == 1 else "week"]
    labels = pl.Series([starts[first] for first in pools[:, 0]]).dt.strftime(label).to_list()

    changes: list[Change | None] = [None] * len(counts)
    if study.periods and (is_hourly or study.periods[1].start.time() == time()):
        before, now = (counts[:, within(each) & ~within(*study.unpaired)].sum(axis=1) for each in study.periods)
        pairs = zip(before.tolist(), now.tolist(), strict=True)
        changes = [Change.of_counts(*pair) if max(pair) >= _FEWEST_TO_COMPARE else None for pair in pairs]
    if not are_wanted:
        changes = [change and change._replace(verdict="level") for change in changes]
    return Trends(labels, lines, changes, study.change_label.capitalize() or "Change")
