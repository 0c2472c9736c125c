"""Conversions: the visits that reached a goal, their rate and its interval."""

from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.patterns.goals import Goals, actions, arrivals, merged, named_goals
from trodden.patterns.selection import remembered
from trodden.sessions import Sessions
from trodden.sessions.counting import Floats, Ids, at_least
from trodden.sessions.where import Mask


class Converted(NamedTuple):
    """Whether each visit converted, and what that was worth, if the input gives values."""

    visits: Mask
    value: Floats | None


@remembered
def converted(sessions: Sessions, *goals: str) -> Converted:
    """The visits that reached any of the goals. An event that fits two of them has its value once."""
    found = merged([arrivals(sessions, goal) for goal in goals])
    visits = np.zeros(len(sessions), bool)
    visits[found.session] = True
    if not actions(sessions).arrivals.value.any():
        return Converted(visits, None)
    return Converted(visits, np.bincount(found.session, found.value, len(sessions)).astype(float))


def with_conversions(table: pl.DataFrame, sessions: Sessions, goal: Goals, group: Ids, visit: Ids) -> pl.DataFrame:
    """Add the goals' columns to a table that has `visits`, and in which row `group[i]` holds visit `visit[i]`."""
    if not (goals := named_goals(goal)):
        return table
    reached, value = converted(sessions, *goals.values())
    hits = np.flatnonzero(reached.take(visit))
    group, visit, visits = group[hits], visit[hits], pl.col("visits")
    table = table.with_columns(conversions=np.bincount(group, minlength=table.height))
    table = table.with_columns(**rate_columns("conversion", pl.col("conversions"), visits, "conversion_rate"))
    if value is not None:
        table = table.with_columns(value=np.bincount(group, value[visit], table.height).astype(float))
    for name, each in goals.items() if len(goals) > 1 else ():
        counts = pl.Series(np.bincount(group[converted(sessions, each).visits[visit]], minlength=table.height))
        rate = (pl.lit(counts) / visits).fill_nan(None)
        table = table.with_columns(counts.alias(f"conversions_{name}"), rate.alias(f"conversion_rate_{name}"))
    return table


def rate_columns(prefix: str, part: pl.Expr, whole: pl.Expr, name: str) -> dict[str, pl.Expr]:
    """A rate, and the ends of its 95% Wilson interval."""
    low = pl.when(part > 0).then(at_least(part, whole)).otherwise(0)
    high = pl.when(part < whole).then(1 - at_least(whole - part, whole)).otherwise(1)
    columns = {name: part / whole, f"{prefix}_low": low, f"{prefix}_high": high}
    return {key: pl.when(whole > 0).then(each) for key, each in columns.items()}
