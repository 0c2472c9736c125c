"""How many pass each step towards a goal, and where the others go."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.display import notebook_html
from trodden.errors import TooLittleDataError, TroddenError
from trodden.patterns.attempts import Attempts, Step, follow
from trodden.patterns.breakdowns import By, Cells, cells_of_visits, finer_keys, resolve_for_visits, with_keys
from trodden.patterns.conversions import rate_columns
from trodden.patterns.goals import Arrivals, Goals, named_goals
from trodden.patterns.navigation import ELSEWHERE, LEFT
from trodden.patterns.routes import likely_goal, way_to
from trodden.patterns.selection import Filter, Selection, chooser, count_with_people, counted
from trodden.quantities import parse_length
from trodden.sessions import Bucketed, Sessions
from trodden.sessions.counting import Ids, at_least, places_in, ratio
from trodden.sessions.merging import Counts
from trodden.sessions.spread import Spread

_MOST_STEPS_FOUND = 5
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
    sessions: Bucketed,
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
    choose, window = chooser(sessions, where), parse_length(within) if within else None
    if within and not window:
        raise TroddenError(f"A window is a length such as 12h, 7d or week, not {within!r}.")
    if window and not sessions.has_times and len(sessions):
        raise TooLittleDataError("People can only be followed across visits where there are times.")
    route = _route(sessions, [steps] if isinstance(steps, str) else list(steps), goal)
    labelled, dimensions = resolve_for_visits(sessions, by)
    pages = sessions.pages

    def count(chosen: Selection) -> tuple[Counts, Ids]:
        bucket = chosen.sessions
        attempts = follow(bucket, route, chosen.mask, window)
        cells = cells_of_visits(bucket, dimensions, attempts.session)
        return _passes(bucket, attempts, cells), _next_pages(bucket, attempts, pages)

    passes, went_to = counted(labelled, choose, count)
    table = _steps(route, passes)
    lost, visits = pl.col("lost"), pl.col("visits")
    leaks = table.group_by("number", "step").agg(lost.sum(), visits.sum()).filter(lost > 0)
    worst = leaks.sort(-at_least(lost, visits), "number")["step"]
    keys = passes.keys[table["row"]].drop("number")
    return Funnel(with_keys(table[_COLUMNS], keys), _leavers(route, pages, *went_to), next(iter(worst), None))


def _route(sessions: Bucketed, steps: list[str], goal: Goals) -> list[Step]:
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
    found = [] if route[1:] else way_to(sessions, route[0].goal)[-_MOST_STEPS_FOUND:]
    return [*(Step(each, each, True) for each in found), *route]


def _passes(sessions: Sessions, attempts: Attempts, cells: Cells) -> Counts:
    """A row for each step in each cell."""
    steps, size = len(attempts.passed), cells.keys.height if cells.keys.width else 1
    passes = [np.flatnonzero(each >= 0) for each in attempts.passed]
    attempt, number = np.concatenate(passes), np.arange(steps).repeat([len(each) for each in passes])
    row, session = cells.ids.take(attempt) * steps + number, attempts.session.take(attempt)
    is_lost, rows = attempts.last.take(attempt) == number, size * steps
    seconds = np.concatenate([attempts.seconds_to_next(*each) for each in enumerate(passes)])
    visits, people = count_with_people(sessions, row, session, rows)
    lost, lost_people = count_with_people(sessions, row.compress(is_lost), session.compress(is_lost), rows)
    cell, number = np.divmod(np.arange(rows, dtype=np.int32), steps)
    columns = {"people": people, "visits": visits, "lost": lost, "lost_people": lost_people}
    return Counts(finer_keys(cells.keys, cell, number=number + 1), columns, {"seconds": Spread(row, seconds, rows)})


def _steps(route: list[Step], passes: Counts) -> pl.DataFrame:
    """A row for each step in each cell that anyone entered, the busiest cell first."""
    steps, size = len(route), passes.keys.height // len(route)
    visits, lost = (passes.table[name].to_numpy() for name in ("visits", "lost"))
    this_far = lost.reshape(size, steps)[:, ::-1].cumsum(axis=1)[:, ::-1]
    columns = {
        "number": passes.keys["number"],
        "step": [step.name for step in route] * size,
        **passes.table.to_dict(),
        "drop_off": ratio(lost, visits),
        "seconds": passes.spreads["seconds"].quantile(0.5).astype(float),
        "skipped": this_far.ravel() - visits,
        "entered": this_far[:, 0].repeat(steps),
        "row": np.arange(size * steps),
    }
    table = pl.DataFrame(columns, schema_overrides={"step": pl.String}, nan_to_null=True).with_columns(
        pl.when(pl.col("number") < steps).then(pl.col("lost", "lost_people", "drop_off")),
        **rate_columns("share", pl.col("visits"), pl.col("entered"), "share"),
    )
    return table.filter(pl.col("entered") > 0).sort(-pl.col("entered"), "row") if size != 1 else table


def _next_pages(sessions: Sessions, attempts: Attempts, pages: pl.Series) -> Ids:
    """The visits and people that were lost at each step and went on to each of `pages`, or left."""
    steps, rows, visits = len(attempts.passed), [], []
    place = np.append(places_in(sessions.pages, pages), len(pages))
    for number, arrived in enumerate(attempts.arrivals):
        lost = attempts.passed[number].compress((attempts.last == number) & (number + 1 < steps))
        rows.append(number * (len(pages) + 1) + place.take(_next_stops(sessions, arrived, lost)))
        visits.append(arrived.session.take(lost))
    return count_with_people(sessions, np.concatenate(rows), np.concatenate(visits), steps * (len(pages) + 1))


def _leavers(route: list[Step], pages: pl.Series, counts: Ids, people: Ids) -> pl.DataFrame:
    names = pl.concat([pages, pl.Series([LEFT])])
    used = np.flatnonzero(counts)
    used = used[np.lexsort((-counts[used], used // len(names)))]
    step, page = np.divmod(used, len(names))
    columns = {
        "number": (step + 1).astype(np.int32),
        "step": pl.Series([each.name for each in route]).gather(step),
        "page": names.gather(page),
        "visits": counts[used],
        "share": counts[used] / counts.reshape(len(route), -1).sum(axis=1)[step],
        "people": people[used],
    }
    return pl.DataFrame(columns)


def _next_stops(sessions: Sessions, arrived: Arrivals, lost: Ids) -> Ids:
    """The id of the first page outside the step that follows each of some arrivals, or one past the last id if none."""
    stays_in_step = (np.diff(arrived.row) == 1) & (np.diff(arrived.session) == 0) & arrived.is_view[1:]
    run_ends = np.flatnonzero(~np.append(stays_in_step, False))
    row = arrived.row[run_ends[np.searchsorted(run_ends, lost)]] + 1
    goes_on = row < sessions.offsets[arrived.session[lost] + 1]
    return np.where(goes_on, sessions.page_ids.take(row, mode="clip"), len(sessions.pages))
