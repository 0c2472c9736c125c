"""Retention: of the people first seen in one day, week or month, how many are seen in each later one."""

from typing import Literal

import numpy as np
import polars as pl

from trodden.errors import LimitError, TooLittleDataError, TroddenError
from trodden.patterns.breakdowns import By, cells_of_visits, with_keys
from trodden.patterns.selection import Filter, people
from trodden.patterns.timeline import in_buckets
from trodden.sessions import Sessions, require_sessions
from trodden.sessions.counting import distinct, run_starts

_MOST_ROWS = 5_000_000


def retention(
    sessions: Sessions, every: Literal["day", "week", "month"] = "week", *, by: By | None = None, where: Filter = None
) -> pl.DataFrame:
    """The `people` of each `cohort` who visited in each `period` after it, and their `share` of the cohort.

    A cohort is named by its first day, and period 0 is its own. `complete` is false where the log lacks part of the
    period, and the counts are null where it lacks the whole. `by` splits cohorts by each person's first visit, and
    `where` chooses the visits that count at all. See `retention_caveat` for what a person is.

    >>> from trodden.simulate import simulate
    >>> retention(simulate().sessions, "week")["period"].to_list()
    [0, 1, 2, 3, 0, 1, 2, 0, 1, 0]
    """
    if every not in ("day", "week", "month"):
        raise TroddenError(f"Cohorts are of a day, a week or a month, not of '{every}'.")
    if len(require_sessions(sessions)) and not sessions.has_times:
        raise TooLittleDataError("Retention needs visits with times, and this input has none.")
    chosen, buckets = in_buckets(sessions, every, where, None)
    size, bucket = len(buckets.names), buckets.of(sessions, chosen.visits)
    person, place = distinct(chosen.of_visits(people(sessions)), np.arange(len(chosen), dtype=np.int32))
    bucket, is_first = bucket.take(place), run_starts(person)
    cells = cells_of_visits(sessions, by, chosen.visits[place[is_first]])
    cohorts, cohort = np.unique(cells.ids.astype(np.int64) * size + bucket[is_first], return_inverse=True)
    cell, began = np.divmod(cohorts, max(size, 1))
    periods = size - began
    if periods.sum() > _MOST_ROWS:
        raise LimitError(f"That makes over {_MOST_ROWS:,} rows. Use longer cohorts, a shorter period or fewer groups.")
    origin = np.cumsum(periods) - periods
    seen = (origin - began)[cohort][np.cumsum(is_first) - 1] + bucket
    counts = np.bincount(seen[is_first | run_starts(bucket)], minlength=periods.sum())
    row = np.arange(len(cohorts)).repeat(periods)
    period = np.arange(len(row)) - origin[row]
    table = pl.DataFrame(
        {
            "cohort": buckets.names.gather(began[row]),
            "period": period,
            "people": counts,
            "share": counts / counts[origin][row],
            "complete": buckets.has_all[began[row] + period],
        }
    ).with_columns(pl.when(pl.Series(buckets.has_any[began[row] + period])).then(pl.col("people", "share")))
    return with_keys(table, cells.keys[cell[row]] if cells.keys.width else cells.keys)


def retention_caveat(sessions: Sessions) -> str:
    """What this input can and cannot show about people who come back."""
    earliest = "The first cohort also holds people who had come before the input begins."
    if not {"server", "proxy"} & set(sessions.account.origins):
        return f"A person is an id in the input: one who gets a new id, as on another device, counts as new. {earliest}"
    return (
        "A person is an address with a browser. One who changes network or updates their browser counts as new, and "
        "those who share both count as one, so most sites' true retention is higher, above all on phones. "
        f"Compare cohorts with each other, not with figures from cookies. {earliest}"
    )
