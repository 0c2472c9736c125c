"""People, visits, views, conversions, stay and path length: for the whole site, and by any dimension."""

from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.errors import TroddenError
from trodden.patterns.breakdowns import By, crossed, resolve, with_keys
from trodden.patterns.conversions import with_conversions
from trodden.patterns.folders import url_tree
from trodden.patterns.goals import Goals
from trodden.patterns.selection import Filter, Selection, count_people, inferred, people, remembered, view_sessions
from trodden.patterns.touches import Touches, touches
from trodden.sessions import Dimension, Sessions, require_sessions
from trodden.sessions.counting import Floats, Groups, Ids, ratio
from trodden.sessions.groupings import by_folder
from trodden.sessions.spread import Spread
from trodden.sessions.where import Mask

_BINS = {
    "length": (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15, 20, 30, 50, 100),
    "stay": (0, 5, 10, 20, 30, 60, 120, 300, 600),
    "duration": (0, 10, 30, 60, 120, 300, 600, 1800, 3600),
}


class Totals(NamedTuple):
    """The headline figures. Times are in seconds, and a figure that the input cannot give is None."""

    people: int
    visits: int
    views: int
    pages: int | None
    returning: int
    """The people who visited more than once."""
    bounce_rate: float | None
    length_mean: float | None
    length_median: float | None
    stay_median: float | None
    duration_median: float | None
    """From first view to last, over visits of two or more views."""
    conversions: int | None = None
    conversion_rate: float | None = None
    conversion_low: float | None = None
    conversion_high: float | None = None
    value: float | None = None


def totals(sessions: Sessions, *, goal: Goals = None, where: Filter = None, brief: bool = False) -> Totals:
    """The headline figures. `brief` leaves out those that take a look at every view.

    >>> totals(Sessions.from_lists([["/", "/thanks"], ["/"]]), goal="/thanks").conversion_rate
    0.5
    """
    chosen = Selection(sessions, where)
    visits, lengths = len(chosen), chosen.of_visits(sessions.lengths)
    visits_each = np.bincount(chosen.of_visits(people(sessions)))
    goals = with_conversions(pl.DataFrame({"visits": [visits]}), sessions, goal, np.zeros(visits, int), chosen.visits)
    of_goals = {name: goals[name].item() for name in goals.columns[1:] if name in Totals._fields}
    return Totals(
        people=int(np.count_nonzero(visits_each)),
        visits=visits,
        views=int(chosen.of_visits(_logged_lengths(sessions)).sum()),
        pages=None if brief else int(np.count_nonzero(np.bincount(chosen.of_views(sessions.page_ids)))),
        returning=int(np.count_nonzero(visits_each > 1)),
        bounce_rate=int(np.count_nonzero(lengths == 1)) / visits if visits else None,
        length_mean=float(lengths.mean()) if visits else None,
        length_median=None if brief else _median(lengths),
        stay_median=None if brief else _median(chosen.of_views(_stays(sessions))),
        duration_median=_median(chosen.of_visits(_durations(sessions))),
        **of_goals,
    )


def stats(
    sessions: Sessions,
    by: By = "page",
    depth: int = 1,
    *,
    goal: Goals = None,
    where: Filter = None,
    brief: bool = False,
) -> pl.DataFrame:
    """One row for each value of a dimension, or each pair of values of two. Busiest first, or in order of time.

    `by` names any of `sessions.dimensions`, or gives a label for each visit; folders have up to `depth` levels.
    `share` is of the visits that `where` chooses, and `bounce_rate` of those that began in the group. `stay` is in
    seconds for each view, and `length` in views for each visit that touched the group; `brief` leaves both out. Visits
    for which the input gives no value are left out. `by` may also be `tree`, or what `frequencies` takes,
    and those tables have no conversions.

    >>> sessions = Sessions.from_lists([["/", "/thanks"], ["/"], ["/blog"]])
    >>> stats(sessions, "entry", goal="/thanks")["entry", "visits", "conversions"].rows()
    [('/', 2, 1), ('/blog', 1, 0)]
    """
    if name := _table_of_its_own(require_sessions(sessions), by):
        return url_tree(sessions, where=where) if name == "tree" else frequencies(sessions, name, where=where)
    sessions, dimensions = resolve(sessions, by)
    chosen = Selection(sessions, where)
    if any(each.name == "event" for each in dimensions):
        keys, table = _of_events(chosen, dimensions, goal, brief)
    elif any(each.level == "event" for each in dimensions):
        keys, table = _of_views(chosen, dimensions, depth, goal, brief)
    else:
        groupings = [sessions.groups(each.name) for each in dimensions]
        group, keys = crossed([Groups(chosen.of_visits(ids), names) for ids, names in groupings])
        table = visit_figures(chosen, group, keys.height, goal)
        if not brief:
            stays = Spread(group.repeat(np.diff(chosen.offsets)), chosen.of_views(_stays(sessions)), keys.height)
            table = _with_spreads(table, stay=stays, length=Spread(group, np.diff(chosen.offsets), keys.height))
    table.insert_column(2, (table["visits"] / len(chosen)).alias("share"))
    table = with_keys(table, keys).filter(pl.col("visits") > 0)
    ordered = [pl.nth(place) for place, each in enumerate(dimensions) if each.holds in ("time", "number")]
    counts = [-pl.col(name) for name in ("visits", "views") if name in table.columns]
    return table.sort(*ordered, *counts, maintain_order=True)


def _table_of_its_own(sessions: Sessions, by: By) -> str | None:
    by = by[0] if isinstance(by, list) and len(by) == 1 else by
    return by if isinstance(by, str) and by in ("tree", *_BINS) and by not in sessions.dimensions else None


def visit_figures(chosen: Selection, group: Ids, size: int, goal: Goals) -> pl.DataFrame:
    """The counts and rates of groups that each of the chosen visits belongs to one of."""
    sessions, index = chosen.sessions, group.astype(np.intp)
    is_bounce = chosen.of_visits(_bounces(sessions))
    longer, bounces = np.bincount(2 * index + is_bounce, minlength=2 * size).reshape(size, 2).T
    columns = {
        "people": count_people(sessions, index, chosen.visits, size),
        "visits": longer + bounces,
        "views": np.bincount(index, chosen.of_visits(_logged_lengths(sessions)), size).astype(np.int64),
        "bounce_rate": ratio(bounces, longer + bounces),
    }
    return with_conversions(pl.DataFrame(columns, nan_to_null=True), sessions, goal, group, chosen.visits)


def _of_views(
    chosen: Selection, dimensions: list[Dimension], depth: int, goal: Goals, brief: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    sessions = chosen.sessions

    def of_each_view(dimension: Dimension) -> Groups:
        is_deeper = dimension.name == "folder" and depth != 1
        ids, names = by_folder(sessions, depth) if is_deeper else sessions.groups(dimension.name)
        return Groups(
            chosen.of_views(ids)
            if dimension.level == "event"
            else chosen.of_visits(ids).repeat(np.diff(chosen.offsets)),
            names,
        )

    of_view, keys = crossed([of_each_view(each) for each in dimensions])
    size = keys.height
    if len(dimensions) == 1 and depth == 1:
        touched = touches(sessions, dimensions[0].name).among(chosen)
    else:
        touched = Touches.of(sessions, of_view, chosen.of_views(view_sessions(sessions)), size)
    group, visit = touched.group, touched.visit
    entered = of_view.take(chosen.offsets[:-1])
    entries = np.bincount(entered, minlength=size)
    columns = {
        "people": touched.count_people(sessions),
        "visits": np.diff(touched.bounds),
        "views": chosen.count_views(of_view, size),
        "entries": entries,
        "exits": np.bincount(of_view.take(chosen.offsets[1:] - 1), minlength=size),
        "bounce_rate": ratio(
            np.bincount(entered.compress(chosen.of_visits(_bounces(sessions))), minlength=size), entries
        ),
    }
    table = with_conversions(pl.DataFrame(columns, nan_to_null=True), sessions, goal, group, visit)
    if brief:
        return keys, table
    stays = Spread(of_view, chosen.of_views(_stays(sessions)), size)
    return keys, _with_spreads(table, stay=stays, length=Spread(group, sessions.lengths.take(visit), size))


def _of_events(
    chosen: Selection, dimensions: list[Dimension], goal: Goals, brief: bool
) -> tuple[pl.DataFrame, pl.DataFrame]:
    sessions, session = chosen.sessions, chosen.sessions.others["session"].fill_null(-1).to_numpy()
    rows = np.flatnonzero(np.append(chosen.mask, False).take(session))

    def of_each_event(dimension: Dimension) -> Groups:
        ids, names = sessions.groups(dimension.name)
        if dimension.level != "event" or dimension.name == "event":
            return Groups(ids.take(rows if dimension.level == "event" else session[rows]), names)
        if dimension.name not in sessions.others.columns:
            raise TroddenError(f"Events are not counted by {dimension.name}. Use page, or filter with --where.")
        return Groups.of(sessions.others[dimension.name].gather(rows))

    of_event, keys = crossed([of_each_event(each) for each in dimensions])
    size, touched = keys.height, Touches.of(sessions, of_event, session[rows], keys.height)
    group, visit = touched.group, touched.visit
    columns = {
        "people": touched.count_people(sessions),
        "visits": np.diff(touched.bounds),
        "events": np.bincount(of_event, minlength=size),
    }
    table = with_conversions(pl.DataFrame(columns), sessions, goal, group, visit)
    return keys, table if brief else _with_spreads(table, length=Spread(group, sessions.lengths.take(visit), size))


def _with_spreads(table: pl.DataFrame, **spreads: Spread) -> pl.DataFrame:
    columns = {key: values for name, spread in spreads.items() for key, values in spread.columns(name).items()}
    return table.hstack(pl.DataFrame(columns, nan_to_null=True))


def frequencies(sessions: Sessions, of: str = "length", *, where: Filter = None) -> pl.DataFrame:
    """How many visits have each length or duration, or how many views each stay: `at_least` and `below` a bound."""
    if of not in _BINS:
        raise TroddenError(f"Frequencies are of {', '.join(_BINS)}, not of '{of}'.")
    chosen = Selection(sessions, where)
    of_visits: Ids | Floats = sessions.lengths if of == "length" else _durations(sessions)
    values = chosen.of_views(_stays(sessions)) if of == "stay" else chosen.of_visits(of_visits)
    counts = np.histogram(values[~np.isnan(values)], np.array([*_BINS[of], np.inf]))[0]
    columns = {"at_least": _BINS[of], "below": (*_BINS[of][1:], None), "count": counts}
    table = pl.DataFrame(columns | {"share": ratio(counts, counts.sum())}, nan_to_null=True)
    return table if counts.any() else table.clear()


def _median(values: Ids | Floats) -> float | None:
    median = pl.Series(values, nan_to_null=True).median()
    return median if isinstance(median, float) else None


@remembered
def _bounces(sessions: Sessions) -> Mask:
    return np.equal(sessions.lengths, 1)


@remembered
def _logged_lengths(sessions: Sessions) -> Floats:
    """Each visit's views, without those that path completion put in."""
    return sessions.lengths - np.bincount(view_sessions(sessions)[inferred(sessions)], minlength=len(sessions)) * 1.0


def _stays(sessions: Sessions) -> Floats:
    is_inferred = inferred(sessions)
    return np.where(is_inferred, np.float32("nan"), sessions.stays) if is_inferred.any() else sessions.stays


@remembered
def _durations(sessions: Sessions) -> Floats:
    time = sessions.views["time"]
    spans = time.gather(sessions.offsets[1:] - 1) - time.gather(sessions.offsets[:-1])
    return np.where(sessions.lengths > 1, (spans.dt.total_microseconds() / 1e6).to_numpy(), np.nan)
