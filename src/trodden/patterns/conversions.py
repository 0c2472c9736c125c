"""Conversions: the visits that reached a goal, their rate and its interval."""

from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.arrays import Array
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


def conversion_counts(sessions: Sessions, goal: Goals, group: Ids, visit: Ids, size: int) -> dict[str, Array]:
    """The goals' counts for `size` groups, of which `group[i]` holds visit `visit[i]`."""
    if not (goals := named_goals(goal)):
        return {}
    reached, value = converted(sessions, *goals.values())
    hits = np.flatnonzero(reached.take(visit))
    group, visit = group[hits], visit[hits]
    counts: dict[str, Array] = {"conversions": np.bincount(group, minlength=size)}
    if value is not None:
        counts["value"] = np.bincount(group, value[visit], size).astype(float)
    for name, each in goals.items() if len(goals) > 1 else ():
        counts[f"conversions_{name}"] = np.bincount(group[converted(sessions, each).visits[visit]], minlength=size)
    return counts


def with_conversion_rates(table: pl.DataFrame) -> pl.DataFrame:
    """Put rates among the `conversion_counts` of a table that has `visits`, and those columns last."""
    if "conversions" not in table:
        return table
    visits = pl.col("visits")
    columns = {"conversions": pl.col("conversions")}
    columns |= rate_columns("conversion", pl.col("conversions"), visits, "conversion_rate")
    if "value" in table:
        columns["value"] = pl.col("value")
    for name in (each for each in table.columns if each.startswith("conversions_")):
        rate = (pl.col(name) / visits).fill_nan(None)
        columns |= {name: pl.col(name), name.replace("conversions", "conversion_rate", 1): rate}
    return table.select(pl.exclude(*columns), **columns)


def rate_columns(prefix: str, part: pl.Expr, whole: pl.Expr, name: str) -> dict[str, pl.Expr]:
    """A rate, and the ends of its 95% Wilson interval."""
    low = pl.when(part > 0).then(at_least(part, whole)).otherwise(0)
    high = pl.when(part < whole).then(1 - at_least(whole - part, whole)).otherwise(1)
    columns = {name: part / whole, f"{prefix}_low": low, f"{prefix}_high": high}
    return {key: pl.when(whole > 0).then(each) for key, each in columns.items()}
