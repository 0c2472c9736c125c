"""Retention: of the people first seen in one day, week or month, how many are seen in each later one."""

from typing import Literal

import numpy as np
import polars as pl

from trodden.errors import LimitError, TooLittleDataError, TroddenError
from trodden.patterns.breakdowns import By, cells_of_visits, finer_keys, resolve_for_visits, with_keys
from trodden.patterns.selection import Filter, Selection, counted, people
from trodden.patterns.timeline import Slots, in_slots
from trodden.sessions import Bucketed, Dimension, require_bucketed
from trodden.sessions.counting import distinct, run_starts
from trodden.sessions.merging import Counts

_MOST_ROWS = 5_000_000


def retention(
    sessions: Bucketed, every: Literal["day", "week", "month"] = "week", *, by: By | None = None, where: Filter = None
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
    if len(require_bucketed(sessions)) and not sessions.has_times:
        raise TooLittleDataError("Retention needs visits with times, and this input has none.")
    sessions, dimensions = resolve_for_visits(sessions, by)
    choose, slots = in_slots(sessions, every, where, None)
    counts = counted(sessions, choose, lambda chosen: _seen(chosen, dimensions, slots))
    _limit(counts.keys.height)
    began, period, seen = (each.to_numpy() for each in counts.keys["cohort", "period"].hstack(counts.table))
    table = pl.DataFrame(
        {
            "cohort": slots.names.gather(began),
            "period": period,
            "people": seen,
            "share": seen / seen[np.arange(len(seen)) - period],
            "complete": slots.has_all[began + period],
        }
    ).with_columns(pl.when(pl.Series(slots.has_any[began + period])).then(pl.col("people", "share")))
    return with_keys(table, counts.keys.drop("cohort", "period"))


def _seen(chosen: Selection, dimensions: list[Dimension], slots: Slots) -> Counts:
    """A row for each cohort that anyone is in, in each period from its own to the last."""
    sessions = chosen.sessions
    size, slot = len(slots.names), slots.of(sessions, chosen.visits)
    person, place = distinct(chosen.of_visits(people(sessions)), np.arange(len(chosen), dtype=np.int32))
    slot, is_first = slot.take(place), run_starts(person)
    cells = cells_of_visits(sessions, dimensions, chosen.visits[place[is_first]])
    cohorts, cohort = np.unique(cells.ids.astype(np.int64) * size + slot[is_first], return_inverse=True)
    cell, began = np.divmod(cohorts, max(size, 1))
    periods = size - began
    _limit(periods.sum())
    origin = np.cumsum(periods) - periods
    seen = (origin - began)[cohort][np.cumsum(is_first) - 1] + slot
    row = np.arange(len(cohorts)).repeat(periods)
    keys = finer_keys(cells.keys, cell[row], cohort=began[row], period=np.arange(len(row)) - origin[row])
    return Counts(keys, {"people": np.bincount(seen[is_first | run_starts(slot)], minlength=len(row))})


def _limit(rows: int) -> None:
    if rows > _MOST_ROWS:
        raise LimitError(f"That makes over {_MOST_ROWS:,} rows. Use longer cohorts, a shorter period or fewer groups.")


def retention_caveat(sessions: Bucketed) -> str:
    """What this input can and cannot show about people who come back."""
    earliest = "The first cohort also holds people who had come before the input begins."
    if not {"server", "proxy"} & set(sessions.account.origins):
        return f"A person is an id in the input: one who gets a new id, as on another device, counts as new. {earliest}"
    return (
        "A person is an address with a browser. One who changes network or updates their browser counts as new, and "
        "those who share both count as one, so most sites' true retention is higher, above all on phones. "
        f"Compare cohorts with each other, not with figures from cookies. {earliest}"
    )
