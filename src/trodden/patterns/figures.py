"""People, visits, views, conversions, stay and path length: for the whole site, and by any dimension."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.errors import TroddenError
from trodden.patterns.breakdowns import By, crossed, resolve, with_keys
from trodden.patterns.conversions import conversion_counts, with_conversion_rates
from trodden.patterns.folders import url_tree
from trodden.patterns.goals import Goals
from trodden.patterns.selection import (
    Filter,
    Selection,
    count_people,
    counted,
    inferred,
    people,
    remembered,
    view_sessions,
)
from trodden.patterns.touches import Touches, touches
from trodden.sessions import Bucketed, Dimension, Sessions, require_bucketed
from trodden.sessions.counting import Floats, Groups, Ids, ratio
from trodden.sessions.groupings import by_folder
from trodden.sessions.merging import Counts
from trodden.sessions.spread import Spread, with_error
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


def totals(sessions: Bucketed, *, goal: Goals = None, where: Filter = None, brief: bool = False) -> Totals:
    """The headline figures. `brief` leaves out those that take a look at every view.

    >>> totals(Sessions.from_lists([["/", "/thanks"], ["/"]]), goal="/thanks").conversion_rate
    0.5
    """
    counts = counted(sessions, where, lambda chosen: _overall(chosen, goal, brief))
    visits = counts["visits"]
    goals = with_conversion_rates(pl.DataFrame({"visits": [visits], **counts["goals"]}))
    of_goals = {name: goals[name].item() for name in goals.columns[1:] if name in Totals._fields}
    return Totals(
        people=counts["people"],
        visits=visits,
        views=counts["views"],
        pages=None if brief else counts["pages"].keys.height,
        returning=counts["returning"],
        bounce_rate=counts["bounces"] / visits if visits else None,
        length_mean=counts["steps"] / visits if visits else None,
        length_median=_median(counts.get("length")),
        stay_median=_median(counts.get("stay")),
        duration_median=_median(counts["duration"]),
        **of_goals,
    )


def _overall(chosen: Selection, goal: Goals, brief: bool) -> dict[str, Any]:
    sessions, lengths = chosen.sessions, chosen.of_visits(chosen.sessions.lengths)
    visits_each = np.bincount(chosen.of_visits(people(sessions)))
    counts: dict[str, Any] = {
        "people": int(np.count_nonzero(visits_each)),
        "visits": len(chosen),
        "views": int(chosen.of_visits(_logged_lengths(sessions)).sum()),
        "steps": int(lengths.sum()),
        "returning": int(np.count_nonzero(visits_each > 1)),
        "bounces": int(np.count_nonzero(lengths == 1)),
        "duration": Spread.of(chosen.of_visits(_durations(sessions))),
        "goals": conversion_counts(sessions, goal, np.zeros(len(chosen), int), chosen.visits, 1),
    }
    if not brief:
        seen = np.flatnonzero(np.bincount(chosen.of_views(sessions.page_ids)))
        counts["pages"] = Counts(sessions.pages.gather(seen).to_frame())
        counts |= {"length": Spread.of(lengths), "stay": Spread.of(chosen.of_views(_stays(sessions)))}
    return counts


def stats(
    sessions: Bucketed,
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
    and those tables have no conversions. Medians are exact, unless a column `median_error` gives the share by which
    they may be off.

    >>> sessions = Sessions.from_lists([["/", "/thanks"], ["/"], ["/blog"]])
    >>> stats(sessions, "entry", goal="/thanks")["entry", "visits", "conversions"].rows()
    [('/', 2, 1), ('/blog', 1, 0)]
    """
    if name := _table_of_its_own(require_bucketed(sessions), by):
        return url_tree(sessions, where=where) if name == "tree" else frequencies(sessions, name, where=where)
    sessions, dimensions = resolve(sessions, by)

    def count(chosen: Selection) -> tuple[Counts, int]:
        if any(each.name == "event" for each in dimensions):
            return _of_events(chosen, dimensions, goal, brief), len(chosen)
        if any(each.level == "event" for each in dimensions):
            return _of_views(chosen, dimensions, depth, goal, brief), len(chosen)
        return _of_visits(chosen, dimensions, goal, brief), len(chosen)

    found, visits = counted(sessions, where, count)
    table = _with_spreads(with_rates(found.table), found.spreads)
    table.insert_column(2, (table["visits"] / visits).alias("share"))
    table = with_keys(table, found.keys).filter(pl.col("visits") > 0)
    ordered = [pl.nth(place) for place, each in enumerate(dimensions) if each.holds in ("time", "number")]
    counts = [-pl.col(name) for name in ("visits", "views") if name in table.columns]
    return table.sort(*ordered, *counts, maintain_order=True)


def _table_of_its_own(sessions: Bucketed, by: By) -> str | None:
    by = by[0] if isinstance(by, list) and len(by) == 1 else by
    return by if isinstance(by, str) and by in ("tree", *_BINS) and by not in sessions.dimensions else None


def visit_counts(chosen: Selection, group: Ids, size: int, goal: Goals) -> dict[str, Array]:
    """The counts of groups that each of the chosen visits belongs to one of."""
    sessions, index = chosen.sessions, group.astype(np.intp)
    is_bounce = chosen.of_visits(_bounces(sessions))
    longer, bounces = np.bincount(2 * index + is_bounce, minlength=2 * size).reshape(size, 2).T
    columns = {
        "people": count_people(sessions, index, chosen.visits, size),
        "visits": longer + bounces,
        "views": np.bincount(index, chosen.of_visits(_logged_lengths(sessions)), size).astype(np.int64),
        "bounces": bounces,
    }
    return columns | conversion_counts(sessions, goal, group, chosen.visits, size)


def with_rates(counts: pl.DataFrame) -> pl.DataFrame:
    if "bounces" in counts:
        began = pl.col("entries" if "entries" in counts else "visits")
        counts = counts.with_columns((pl.col("bounces") / began).fill_nan(None)).rename({"bounces": "bounce_rate"})
    return with_conversion_rates(counts)


def _of_visits(chosen: Selection, dimensions: list[Dimension], goal: Goals, brief: bool) -> Counts:
    groupings = [chosen.sessions.groups(each.name) for each in dimensions]
    group, keys = crossed([Groups(chosen.of_visits(ids), names) for ids, names in groupings])
    counts = Counts(keys, visit_counts(chosen, group, keys.height, goal))
    if not brief:
        lengths = np.diff(chosen.offsets)
        counts.spreads["stay"] = Spread(group.repeat(lengths), chosen.of_views(_stays(chosen.sessions)), keys.height)
        counts.spreads["length"] = Spread(group, lengths, keys.height)
    return counts


def _of_views(chosen: Selection, dimensions: list[Dimension], depth: int, goal: Goals, brief: bool) -> Counts:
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
    columns = {
        "people": touched.count_people(sessions),
        "visits": np.diff(touched.bounds),
        "views": chosen.count_views(of_view, size),
        "entries": np.bincount(entered, minlength=size),
        "exits": np.bincount(of_view.take(chosen.offsets[1:] - 1), minlength=size),
        "bounces": np.bincount(entered.compress(chosen.of_visits(_bounces(sessions))), minlength=size),
    }
    counts = Counts(keys, columns | conversion_counts(sessions, goal, group, visit, size))
    if not brief:
        counts.spreads["stay"] = Spread(of_view, chosen.of_views(_stays(sessions)), size)
        counts.spreads["length"] = Spread(group, sessions.lengths.take(visit), size)
    return counts


def _of_events(chosen: Selection, dimensions: list[Dimension], goal: Goals, brief: bool) -> Counts:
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
    spreads = {} if brief else {"length": Spread(group, sessions.lengths.take(visit), size)}
    return Counts(keys, columns | conversion_counts(sessions, goal, group, visit, size), spreads)


def _with_spreads(table: pl.DataFrame, spreads: dict[str, Spread]) -> pl.DataFrame:
    columns = {key: values for name, spread in spreads.items() for key, values in spread.columns(name).items()}
    return with_error(table.hstack(pl.DataFrame(columns, nan_to_null=True)), *spreads.values()) if spreads else table


def frequencies(sessions: Bucketed, of: str = "length", *, where: Filter = None) -> pl.DataFrame:
    """How many visits have each length or duration, or how many views each stay: `at_least` and `below` a bound."""
    if of not in _BINS:
        raise TroddenError(f"Frequencies are of {', '.join(_BINS)}, not of '{of}'.")

    def count(chosen: Selection) -> Ids:
        bucket = chosen.sessions
        of_visits: Ids | Floats = bucket.lengths if of == "length" else _durations(bucket)
        values = chosen.of_views(_stays(bucket)) if of == "stay" else chosen.of_visits(of_visits)
        return np.histogram(values[~np.isnan(values)], np.array([*_BINS[of], np.inf]))[0]

    counts = counted(sessions, where, count)
    columns = {"at_least": _BINS[of], "below": (*_BINS[of][1:], None), "count": counts}
    table = pl.DataFrame(columns | {"share": ratio(counts, counts.sum())}, nan_to_null=True)
    return table if counts.any() else table.clear()


def _median(spread: Spread | None) -> float | None:
    """To the seven digits that a spread keeps."""
    return float(f"{spread.quantile(0.5)[0]:.7g}") if spread and spread.count[0] else None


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
