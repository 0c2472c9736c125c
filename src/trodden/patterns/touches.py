"""Which visits touched each page, folder or event. Worked out once, it answers any filter without a sort."""

from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.patterns.breakdowns import resolve, with_keys
from trodden.patterns.conversions import converted
from trodden.patterns.goals import Goals, named_goals
from trodden.patterns.selection import (
    Filter,
    Selection,
    counted,
    in_order_of_people,
    people,
    remembered,
    sum_runs,
    view_sessions,
)
from trodden.sessions import Bucketed, Dimension, Sessions
from trodden.sessions.counting import Ids, distinct, ratio, run_starts
from trodden.sessions.merging import Counts


class Touches(NamedTuple):
    """Group `g` was touched by `visit[bounds[g]:bounds[g + 1]]`, each visit once and each person's together."""

    visit: Ids
    bounds: Ids

    @classmethod
    def of(cls, sessions: Sessions, group: Ids, visit: Ids, size: int) -> "Touches":
        group, rank = distinct(group, _ranks(sessions).take(visit))
        return cls(in_order_of_people(sessions).take(rank), np.searchsorted(group, np.arange(size + 1, dtype=np.int32)))

    @property
    def group(self) -> Ids:
        return np.arange(len(self.bounds) - 1).repeat(np.diff(self.bounds))

    def among(self, chosen: Selection) -> "Touches":
        if chosen.is_everything:
            return self
        kept = np.flatnonzero(chosen.mask.take(self.visit))
        return Touches(self.visit.take(kept), np.searchsorted(kept, self.bounds))

    def count_people(self, sessions: Sessions) -> Ids:
        is_first = run_starts(people(sessions).take(self.visit))
        is_first[self.bounds[self.bounds < len(is_first)]] = True
        return sum_runs(is_first, self.bounds)


@remembered
def _ranks(sessions: Sessions) -> Ids:
    ranks = np.empty(len(sessions), np.int32)
    ranks[in_order_of_people(sessions)] = np.arange(len(sessions))
    return ranks


@remembered
def touches(sessions: Sessions, name: str) -> Touches:
    """For a dimension at the level of events."""
    ids, names = sessions.groups(name)
    if name != "event":
        return Touches.of(sessions, ids, view_sessions(sessions), len(names))
    session = sessions.others["session"]
    return Touches.of(sessions, ids[session.is_not_null().to_numpy()], session.drop_nulls().to_numpy(), len(names))


def ranking(sessions: Bucketed, by: str, *, goal: Goals = None, where: Filter = None) -> pl.DataFrame:
    """The `visits`, `share`, `conversions` and `conversion_rate` of `stats` for one dimension, far sooner."""
    sessions, (dimension, *_) = resolve(sessions, by)
    goals = list(named_goals(goal).values())
    counts, everyone = counted(sessions, where, lambda chosen: (_reach(chosen, dimension, goals), len(chosen)))
    visits, conversions = (each.to_numpy() for each in counts.table)
    columns = {"visits": visits, "share": ratio(visits, everyone)}
    columns |= {"conversions": conversions, "conversion_rate": ratio(conversions, visits)} if goals else {}
    table = with_keys(pl.DataFrame(columns), counts.keys).filter(pl.col("visits") > 0)
    return table.sort("visits", descending=True, maintain_order=True)


def _reach(chosen: Selection, dimension: Dimension, goals: list[str]) -> Counts:
    sessions, (ids, names) = chosen.sessions, chosen.sessions.groups(dimension.name)
    converts = converted(sessions, *goals).visits & chosen.mask if goals else np.zeros(len(sessions), bool)
    if dimension.level == "event":
        touched = touches(sessions, dimension.name)
        marks = (chosen.mask.view(np.uint8) + converts).take(touched.visit)
        visits, conversions = (sum_runs(marks > least, touched.bounds) for least in (0, 1))
    else:
        visits, conversions = (
            np.bincount(each, minlength=len(names)) for each in (chosen.of_visits(ids), ids[converts])
        )
    return Counts(names.to_frame(), {"visits": visits, "conversions": conversions})
