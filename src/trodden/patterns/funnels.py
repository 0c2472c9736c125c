"""How many visits pass each step towards a goal, and where the others go."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.display import notebook_html
from trodden.errors import TooLittleDataError
from trodden.patterns.flows import LEFT, count_pages
from trodden.patterns.goals import Arrivals, accepted_posts, arrivals, views_before_goal
from trodden.sessions import Sessions, require_sessions
from trodden.sessions.counting import Ids, at_least, visitors

_STEP_SCHEMA = {
    "number": pl.Int32,
    "step": pl.String,
    **dict.fromkeys(("people", "visits", "lost", "lost_people"), pl.Int64),
    "seconds": pl.Float64,
}
_FEWEST_PEOPLE, _MOST_FORMS = 10, 5
_ON_THE_WAY, _MOST_STEPS = 0.9, 5


class Funnel(NamedTuple):
    """`steps` has the `people` and `visits` that reach each step, their `share` of the first, those `lost` there as
    visits and as people, the `drop_off` rate, and the median `seconds` to the next step. `leavers` has the `page` that
    the lost went on to from each `step`. `leak` is the step whose drop-off is most surely the highest.
    """

    steps: pl.DataFrame
    leavers: pl.DataFrame
    leak: str | None

    def _repr_html_(self) -> str | None:
        return notebook_html(self)


def funnel(sessions: Sessions, steps: str | Sequence[str] = ()) -> Funnel:
    """Follow visits through page patterns or form posts, in order. Other views may come between the steps.

    Given one step, it finds the pages that lead there. Given none, the goal is a form that many people post.
    """
    require_sessions(sessions)
    steps = [steps] if isinstance(steps, str) else list(steps) or _likely_steps(sessions)
    if len(steps) == 1:
        steps = _way_to(sessions, steps[0])
    arrived = [arrivals(sessions, step) for step in steps]
    reached = [arrived[0].first()]
    for each in arrived[1:]:
        reached.append(each.after(reached[-1]).first())

    visitor, rows, leavers = visitors(sessions), [], []
    for number, (here, there) in enumerate(pairwise([*reached, reached[-1]])):
        went_on = np.isin(here.session, there.session, assume_unique=True)
        lost = here.where(~went_on)
        seconds = pl.Series(there.second - here.second[went_on], nan_to_null=True).median()
        people, lost_people = (pl.Series(visitor[each.session]).n_unique() for each in (here, lost))
        rows.append((number + 1, steps[number], people, len(here.session), len(lost.session), lost_people, seconds))
        stops = count_pages(sessions, _next_stops(sessions, lost, arrived[number]), lost.session, LEFT)
        leavers.append(stops.with_columns(number=number + 1, step=pl.lit(steps[number])))
    return _with_rates(pl.DataFrame(rows, _STEP_SCHEMA, orient="row"), pl.concat(leavers))


def _with_rates(steps: pl.DataFrame, leavers: pl.DataFrame) -> Funnel:
    visits, lost = pl.col("visits"), pl.col("lost")
    steps = steps.with_columns(pl.when(pl.col("number") < pl.len()).then(pl.col("lost", "lost_people", "seconds")))
    steps = steps.with_columns(share=visits / visits.first(), drop_off=(lost / visits).fill_nan(None))
    leaks = steps.filter(lost > 0).sort(at_least(lost, visits), descending=True, maintain_order=True)
    return Funnel(
        steps["number", "step", "people", "visits", "share", "lost", "lost_people", "drop_off", "seconds"],
        leavers.rename({"count": "visits"})["number", "step", "page", "visits", "share", "people"],
        leaks["step"][0] if leaks.height else None,
    )


def _likely_steps(sessions: Sessions) -> list[str]:
    """The longest set way to any of the forms that people post most: a checkout, say, before a sign-in."""
    posts = accepted_posts(sessions).group_by("page").agg(people=pl.col("visitor").n_unique())
    common = posts.filter(pl.col("people") >= _FEWEST_PEOPLE).sort("people", "page", descending=[True, False])
    ways = [_way_to(sessions, f"POST {page}") for page in common["page"].head(_MOST_FORMS)]
    longest = max(ways, key=len, default=[])
    if len(longest) < 2:
        raise TooLittleDataError(
            f"No form is posted by {_FEWEST_PEOPLE} or more people who come the same way, so there is no goal to "
            "assume. Name the funnel's steps, or its goal."
        )
    return longest


def _way_to(sessions: Sessions, goal: str) -> list[str]:
    """The pages that nine visits in ten see on their way to the goal, in their usual order, and then the goal."""
    before = views_before_goal(sessions, goal).clip(0)
    session = np.repeat(np.arange(len(sessions)), before)
    to_go = np.cumsum(before)[session] - np.arange(len(session))
    page = sessions.page_ids[sessions.offsets[session] + before[session] - to_go]
    seen = pl.DataFrame({"page": page, "session": session, "to_go": to_go})
    usual = (
        seen.group_by("page", "session")
        .agg(pl.col("to_go").max())
        .group_by("page")
        .agg(pl.len(), median=pl.col("to_go").median(), mean=pl.col("to_go").mean())
        .filter(pl.col("len") >= _ON_THE_WAY * np.count_nonzero(before))
        .sort("median", "mean", "page", descending=True)
    )
    return [*sessions.pages[usual["page"].tail(_MOST_STEPS)], goal]


def _next_stops(sessions: Sessions, lost: Arrivals, arrived: Arrivals) -> Ids:
    """The id of the first page outside the step that each lost visit saw after it, or one past the last id if none."""
    rows, row = arrived.rows(sessions), lost.rows(sessions)
    if not arrived.are_posts:
        run = rows - np.arange(len(rows))  # the same for views that follow each other
        row = rows[np.searchsorted(run, run[np.searchsorted(rows, row)], side="right") - 1]
    goes_on = row + 1 < sessions.offsets[lost.session + 1]
    return np.where(goes_on, sessions.page_ids.take(row + 1, mode="clip"), len(sessions.pages))
