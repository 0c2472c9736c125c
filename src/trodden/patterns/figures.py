"""Views, stay and path length, for the whole site and by any grouping."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from trodden.errors import TroddenError
from trodden.patterns.groupings import OF_TIME, OF_VIEWS, Labels, group_views, group_visits
from trodden.sessions import Sessions
from trodden.sessions.counting import (
    Floats,
    Spread,
    count_distinct,
    count_views,
    distinct,
    ratio,
    session_ids,
    visitors,
)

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
    pages: int
    returning: int
    """The people who visited more than once."""
    bounce_rate: float | None
    length_mean: float | None
    length_median: float | None
    stay_median: float | None
    duration_median: float | None
    """From first view to last, over visits of two or more views."""


def totals(sessions: Sessions) -> Totals:
    visits_each = pl.Series(visitors(sessions)).unique_counts()
    figures = pl.select(
        bounce_rate=pl.lit(sessions.lengths == 1).mean(),
        length_mean=pl.lit(sessions.lengths).mean(),
        length_median=pl.lit(sessions.lengths).median(),
        stay_median=pl.lit(_stays(sessions)).drop_nans().median(),
        duration_median=pl.lit(_durations(sessions)).drop_nans().median(),
    )
    views, returning = sessions.views["inferred"].not_().sum(), (visits_each > 1).sum()
    return Totals(len(visits_each), len(sessions), int(views), len(sessions.pages), int(returning), *figures.row(0))


def stats(sessions: Sessions, by: str | Labels = "page", depth: int = 1) -> pl.DataFrame:
    """One row for each group, busiest first, or in order of time.

    `by` is page, folder (to `depth` levels), entry, exit, source, campaign, device, hour, weekday, day, week or month,
    or a label for each session. `share` is of all visits, and `bounce_rate` of those that began in the group. `stay` is
    in seconds for each view; `length` is in views, for each visit that touched the group. Visits for which the input
    gives no group are left out.
    """
    first, last = sessions.offsets[:-1], sessions.offsets[1:] - 1
    of_views = isinstance(by, str) and by in OF_VIEWS
    if of_views:
        of_view, names = group_views(sessions, str(by), depth)
        group, visit = distinct(of_view, session_ids(sessions))
    else:
        group, names = group_visits(sessions, by)
        of_view, visit = group.repeat(sessions.lengths), np.arange(len(sessions), dtype=np.int32)
    size = len(names)
    visits, entries = np.bincount(group, minlength=size), np.bincount(of_view[first], minlength=size)
    table = pl.DataFrame(
        {
            names.name: names,
            "people": count_distinct(group, visitors(sessions)[visit], size),
            "visits": visits,
            "share": ratio(visits, len(sessions)),
            "views": count_views(sessions, of_view, size),
            **({"entries": entries, "exits": np.bincount(of_view[last], minlength=size)} if of_views else {}),
            "bounce_rate": ratio(np.bincount(of_view[first[first == last]], minlength=size), entries),
            **Spread(of_view, _stays(sessions), size).columns("stay"),
            **Spread(group, sessions.lengths[visit], size).columns("length"),
        },
        nan_to_null=True,
    ).filter(pl.col(names.name).is_not_null(), pl.col("visits") > 0)
    return table if names.name in OF_TIME else table.sort("visits", "views", descending=True, maintain_order=True)


def frequencies(sessions: Sessions, of: Literal["length", "stay", "duration"] = "length") -> pl.DataFrame:
    """How many visits have each length or duration, or how many views each stay: `at_least` and `below` a bound."""
    if of not in _BINS:
        raise TroddenError(f"Frequencies are of {', '.join(_BINS)}, not of '{of}'.")
    values = sessions.lengths if of == "length" else _stays(sessions) if of == "stay" else _durations(sessions)
    counts = np.histogram(values[~np.isnan(values)], np.array([*_BINS[of], np.inf]))[0]
    columns = {"at_least": _BINS[of], "below": (*_BINS[of][1:], None), "count": counts}
    return pl.DataFrame(columns | {"share": ratio(counts, counts.sum())}, nan_to_null=True)


def _stays(sessions: Sessions) -> Floats:
    inferred = sessions.views["inferred"]
    return np.where(inferred.to_numpy(), np.float32("nan"), sessions.stays) if inferred.any() else sessions.stays


def _durations(sessions: Sessions) -> Floats:
    time = sessions.views["time"]
    spans = time.gather(sessions.offsets[1:] - 1) - time.gather(sessions.offsets[:-1])
    return np.where(sessions.lengths > 1, (spans.dt.total_microseconds() / 1e6).to_numpy(), np.nan)
