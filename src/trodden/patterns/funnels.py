"""How many pass each step towards a goal, and where the others go."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.display import notebook_html
from trodden.errors import TooLittleDataError, TroddenError
from trodden.patterns.attempts import Attempts, Step, follow
from trodden.patterns.breakdowns import By, Cells, cells_of_visits, with_keys
from trodden.patterns.conversions import rate_columns
from trodden.patterns.goals import Arrivals, Goals, named_goals
from trodden.patterns.navigation import ELSEWHERE, LEFT, count_pages
from trodden.patterns.routes import likely_goal, way_to
from trodden.patterns.selection import Filter, count_people, mask_of
from trodden.quantities import parse_length
from trodden.sessions import Sessions
from trodden.sessions.counting import Ids, Spread, at_least

_COLUMNS = [
    *("number", "step", "people", "visits", "share", "lost", "lost_people", "drop_off", "seconds"),
    *("skipped", "share_low", "share_high"),
]


class Funnel(NamedTuple):
    """`steps` has the `people` and `visits` that reach each step, their `share` of all that entered, those who
    `skipped` it and went on, those `lost` there as visits and as people, the `drop_off` rate, and the median `seconds`
    to the next step. `leavers` has the `page` that the lost went on to from each `step`. `leak` is the step whose
    drop-off is most surely the highest. A breakdown splits `steps` alone.
    """

    steps: pl.DataFrame
    leavers: pl.DataFrame
    leak: str | None

    def _repr_html_(self) -> str | None:
        return notebook_html(self)

    def top_leavers(self, top: int) -> pl.DataFrame:
        """Each step's commonest next pages, and a row for all the others, so that they add up to the number lost."""
        is_rare = (pl.int_range(pl.len()) >= top) & (pl.len() > top + 1)
        page = pl.when(is_rare.over("number")).then(pl.lit(ELSEWHERE)).otherwise("page")
        groups = self.leavers.with_columns(page=page).group_by("number", "step", "page", maintain_order=True)
        return groups.agg(pl.sum("visits", "share"), pl.when(pl.len() == 1).then(pl.first("people")))


def funnel(
    sessions: Sessions,
    steps: str | Sequence[str] = (),
    *,
    goal: Goals = None,
    by: By | None = None,
    within: str | None = None,
    where: Filter = None,
) -> Funnel:
    """Follow visits through page patterns, form posts or events, in order. Anything may come between the steps.

    A step in brackets, as `[/coupon]`, may be skipped. `goal` is a last step; given only that, the main route to it is
    found, and given nothing, the goal too. `within`, such as `7d`, follows people across their visits for that long
    from the first step; each then counts once, by their best attempt. `by` splits by an attempt's first visit.

    >>> sessions = Sessions.from_lists([["/cart", "/coupon", "/pay"], ["/cart", "/pay"], ["/cart"]])
    >>> funnel(sessions, ["/cart", "[/coupon]", "/pay"]).steps["visits"].to_list()
    [3, 1, 2]
    """
    mask, window = mask_of(sessions, where), parse_length(within) if within else None
    if within and not window:
        raise TroddenError(f"A window is a length such as 12h, 7d or week, not {within!r}.")
    if window and not sessions.has_times and len(sessions):
        raise TooLittleDataError("People can only be followed across visits where there are times.")
    route = _route(sessions, [steps] if isinstance(steps, str) else list(steps), goal)
    attempts = follow(sessions, route, mask, window)
    cells = cells_of_visits(sessions, by, attempts.session)
    overall = _counted(sessions, route, attempts, Cells(np.zeros_like(cells.ids), pl.DataFrame()))
    leaks = overall.filter(pl.col("lost") > 0)
    leaks = leaks.sort(at_least(pl.col("lost"), pl.col("visits")), descending=True, maintain_order=True)
    return Funnel(
        _counted(sessions, route, attempts, cells) if cells.keys.width else overall,
        _leavers(sessions, route, attempts),
        leaks["step"][0] if leaks.height else None,
    )


def _route(sessions: Sessions, steps: list[str], goal: Goals) -> list[Step]:
    route = [Step.parse(each) for each in steps]
    if len(goals := named_goals(goal)) > 1:
        raise TroddenError(f"A funnel has one goal. Choose one of {', '.join(goals)}.")
    route += [Step(name, each, False) for name, each in goals.items()]
    if not route:
        if not (likely := likely_goal(sessions)):
            raise TooLittleDataError(
                "No form or event is sent by ten or more people who come the same way, so there is no goal to assume. "
                "Name the funnel's steps, or its goal."
            )
        route = [Step(likely, likely, False)]
    if route[-1].is_optional:
        raise TroddenError("The last step is the goal, so it cannot be optional. Take its brackets away.")
    return route if route[1:] else [*(Step(each, each, True) for each in way_to(sessions, route[0].goal)), *route]


def _counted(sessions: Sessions, route: list[Step], attempts: Attempts, cells: Cells) -> pl.DataFrame:
    size, tables = cells.keys.height if cells.keys.width else 1, []
    entered = np.bincount(cells.ids, minlength=size)
    for number, step in enumerate(route):
        here = np.flatnonzero(attempts.passed[number] >= 0)
        group, session, is_lost = cells.ids[here], attempts.session[here], attempts.last[here] == number
        visits, lost = np.bincount(group, minlength=size), np.bincount(group[is_lost], minlength=size)
        columns = {
            "number": np.full(size, number + 1, np.int32),
            "step": step.name,
            "people": count_people(sessions, group, session, size),
            "visits": visits,
            "skipped": np.bincount(cells.ids[attempts.last > number], minlength=size) - (visits - lost),
            "lost": lost,
            "lost_people": count_people(sessions, group[is_lost], session[is_lost], size),
            "seconds": Spread(group[~is_lost], attempts.seconds_to_next(number, here[~is_lost]), size).quantile(0.5),
            "entered": entered,
            "cell": np.arange(size),
        }
        tables.append(pl.DataFrame(columns, nan_to_null=True))
    reached, goes_on = pl.col("visits"), pl.col("number") < len(route)
    table = (
        pl.concat(tables)
        .filter((pl.col("entered") > 0) | (not cells.keys.width))
        .sort(-pl.col("entered"), "cell", "number")
        .with_columns(pl.when(goes_on).then(pl.col("lost", "lost_people", "seconds")))
        .with_columns(**rate_columns("share", reached, pl.col("entered"), "share"))
        .with_columns(pl.col("seconds").cast(pl.Float64), drop_off=(pl.col("lost") / reached).fill_nan(None))
    )
    return with_keys(table[_COLUMNS], cells.keys[table["cell"]] if cells.keys.width else cells.keys)


def _leavers(sessions: Sessions, route: list[Step], attempts: Attempts) -> pl.DataFrame:
    tables = []
    for number, (step, arrived) in enumerate(zip(route, attempts.arrivals, strict=True)):
        lost = attempts.passed[number][(attempts.last == number) & (number + 1 < len(route))]
        stops = count_pages(sessions, _next_stops(sessions, arrived, lost), arrived.session[lost], LEFT)
        tables.append(stops.with_columns(number=number + 1, step=pl.lit(step.name)))
    return pl.concat(tables).rename({"count": "visits"})["number", "step", "page", "visits", "share", "people"]


def _next_stops(sessions: Sessions, arrived: Arrivals, lost: Ids) -> Ids:
    """The id of the first page outside the step that follows each of some arrivals, or one past the last id if none."""
    stays_in_step = (np.diff(arrived.row) == 1) & (np.diff(arrived.session) == 0) & arrived.is_view[1:]
    run_ends = np.flatnonzero(~np.append(stays_in_step, False))
    row = arrived.row[run_ends[np.searchsorted(run_ends, lost)]] + 1
    goes_on = row < sessions.offsets[arrived.session[lost] + 1]
    return np.where(goes_on, sessions.page_ids.take(row, mode="clip"), len(sessions.pages))
