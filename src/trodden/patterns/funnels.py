"""How many visits pass each step towards a goal, and where the others go."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.errors import TooLittleDataError
from trodden.patterns.counting import at_least, session_ids, visitors
from trodden.patterns.flows import LEFT, count_pages
from trodden.patterns.goals import accepted_posts, arrivals, matching_pages, split_goal, views_before_goal
from trodden.visits import Sessions

_FEWEST_PEOPLE = 10
_ON_THE_WAY, _MOST_STEPS = 0.9, 5


class Funnel(NamedTuple):
    """`steps` has the `people` and `visits` that reach each step, their `share` of the first, those `lost` there as
    visits and as people, the `drop_off` rate, and the median `seconds` to the next step. `leavers` has the `page` that
    the lost went on to from each `step`. `leak` is the step whose drop-off is most surely the highest.
    """

    steps: pl.DataFrame
    leavers: pl.DataFrame
    leak: str | None


def funnel(sessions: Sessions, steps: str | Sequence[str] = ()) -> Funnel:
    """Follow visits through page patterns or form posts, in order. Other views may come between the steps.

    Given one step, it finds the pages that lead there. Given none, the goal is the form that most people post.
    """
    steps = [steps] if isinstance(steps, str) else list(steps) or [likely_goal(sessions)]
    if len(steps) == 1:
        steps = [*steps_to(sessions, steps[0]), *steps]
    reached = [_earliest(arrivals(sessions, steps[0]))]
    for step in steps[1:]:
        later = arrivals(sessions, step).join(reached[-1], on="session", suffix="_before")
        later = later.filter(pl.col("position") > pl.col("position_before"))
        seconds = (pl.col("time") - pl.col("time_before")).dt.total_microseconds() / 1e6
        reached.append(_earliest(later.select("session", "position", "time", seconds=seconds)))

    lost = [here.join(there, on="session", how="anti") for here, there in pairwise(reached)]
    table = _step_table(sessions, steps, reached, lost)
    leavers = [
        _next_stops(sessions, gone, number, steps[number - 1])
        for number, gone in enumerate([*lost, reached[-1].clear()], start=1)
    ]
    surely_lost = at_least(pl.col("lost"), pl.col("visits"))
    leaks = table.filter(pl.col("lost") > 0).sort(surely_lost, descending=True, maintain_order=True)
    return Funnel(table, pl.concat(leavers), leaks["step"][0] if leaks.height else None)


def _step_table(
    sessions: Sessions, steps: list[str], reached: list[pl.DataFrame], lost: list[pl.DataFrame]
) -> pl.DataFrame:
    def people(tables: list[pl.DataFrame]) -> list[int]:
        return [pl.Series(visitor[each["session"].to_numpy()]).n_unique() for each in tables]

    visitor, visits = visitors(sessions), pl.Series([each.height for each in reached])
    return pl.select(
        number=pl.int_range(1, len(steps) + 1),
        step=pl.Series(steps),
        people=pl.Series(people(reached)),
        visits=visits,
        share=visits / visits[0],
        lost=visits - visits.shift(-1),
        lost_people=pl.Series([*people(lost), None], dtype=pl.Int64),
        drop_off=(1 - visits.shift(-1) / visits).fill_nan(None),
        seconds=pl.Series([*(each["seconds"].median() for each in reached[1:]), None], dtype=pl.Float64),
    )


def likely_goal(sessions: Sessions) -> str:
    """The form post that most people make, as a goal."""
    posts = accepted_posts(sessions).group_by("page").agg(people=pl.col("visitor").n_unique())
    common = posts.filter(pl.col("people") >= _FEWEST_PEOPLE).sort("people", "page", descending=[True, False])
    if common.is_empty():
        raise TooLittleDataError(
            f"No form was posted by {_FEWEST_PEOPLE} or more people, so there is no goal to assume. "
            "Name the funnel's steps, or its last page."
        )
    return f"POST {common['page'][0]}"


def steps_to(sessions: Sessions, goal: str) -> list[str]:
    """The pages that nine visits in ten see on their way to the goal, in their usual order."""
    before = views_before_goal(sessions, goal)
    session = session_ids(sessions)
    rows = np.flatnonzero(np.arange(len(session)) < (sessions.offsets[:-1] + before)[session])
    to_go = (sessions.offsets[:-1] + before)[session[rows]] - rows
    seen = pl.DataFrame({"page": sessions.page_ids[rows], "session": session[rows], "to_go": to_go})
    usual = (
        seen.group_by("page", "session")
        .agg(pl.col("to_go").max())
        .group_by("page")
        .agg(pl.len(), median=pl.col("to_go").median(), mean=pl.col("to_go").mean())
        .filter(pl.col("len") >= _ON_THE_WAY * np.count_nonzero(before > 0))
        .sort("median", "mean", "page", descending=True)
    )
    return sessions.pages[usual["page"].tail(_MOST_STEPS)].to_list()


def _earliest(arrived: pl.DataFrame) -> pl.DataFrame:
    return arrived.sort("session", "position").filter(pl.col("session").ne_missing(pl.col("session").shift()))


def _next_stops(sessions: Sessions, lost: pl.DataFrame, number: int, step: str) -> pl.DataFrame:
    """The first page outside the step that each lost visit saw after it."""
    is_post, pattern = split_goal(step)
    inside = np.zeros(len(sessions.pages), bool) if is_post else matching_pages(sessions, pattern)
    outside = np.append(np.flatnonzero(~inside[sessions.page_ids]), len(sessions.page_ids))
    session = lost["session"].to_numpy()
    row = outside[np.searchsorted(outside, sessions.offsets[session] + lost["position"].to_numpy(), side="right")]
    page = np.where(row < sessions.offsets[session + 1], sessions.page_ids.take(row, mode="clip"), len(sessions.pages))
    stops = count_pages(sessions, page, session, LEFT).rename({"count": "visits"})
    return stops.with_columns(number=pl.lit(number, pl.Int64), step=pl.lit(step)).select(
        "number", "step", *stops.columns
    )
