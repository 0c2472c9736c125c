"""The goal and the steps to it, where the user names neither."""

import numpy as np
import polars as pl

from trodden.patterns.goals import actions, arrivals
from trodden.patterns.selection import remembered
from trodden.sessions import Bucketed, Sessions
from trodden.sessions.merging import Counts
from trodden.sessions.spread import Spread

_FEWEST_PEOPLE, _MOST_TRIED = 10, 12
_OPENS_THE_WAY, _ON_THE_WAY = 0.75, 0.5


def likely_goal(sessions: Bucketed) -> str | None:
    """Of the forms and events that most people send, the one with the longest way to it: a checkout, say."""
    counts = sessions.total(_senders).rows.filter(pl.col("people") >= _FEWEST_PEOPLE)
    common = counts.sort("people", "name", descending=[True, False])["name"].head(_MOST_TRIED)
    ways: dict[str, list[str]] = {}
    for goal in common.reverse():  # an event on the way to a rarer one is a step, and no goal
        if not any(goal in way for way in ways.values()):
            ways[goal] = way_to(sessions, goal)
    return max(reversed(ways), key=lambda goal: len(ways[goal])) if any(ways.values()) else None


def _senders(sessions: Sessions) -> Counts:
    return Counts.by(actions(sessions).table.group_by("name").agg(people=pl.n_unique("visitor")), "name")


@remembered
def way_to(sessions: Bucketed, goal: str) -> list[str]:
    """The main route to the goal: the pages and named events that most visits pass before it, in their usual order.

    It opens with a step that three in four pass. Later ones need only half, so that a short cut hides no step.
    """
    counts, visits = sessions.total(lambda bucket: _steps_before(bucket, goal))
    to_go = counts.spreads["to_go"]
    usual = (
        counts.keys.with_columns(share=to_go.count / max(visits, 1), median=to_go.quantile(0.5), mean=to_go.mean)
        .filter(pl.col("share") >= _ON_THE_WAY)
        .sort("median", "mean", "is_event", "name", descending=True)
        .filter((pl.col("share") >= _OPENS_THE_WAY).cum_max())
    )
    return list(dict.fromkeys(usual["name"]))


def _steps_before(sessions: Sessions, goal: str) -> tuple[Counts, int]:
    """How many steps before the goal each visit first passed each page or event, and how many visits passed any."""
    ends, (table, kinds, done) = arrivals(sessions, goal).first(), actions(sessions)
    before = ends.row + ~ends.is_view - sessions.offsets[ends.session]
    end = np.repeat(np.arange(len(ends)), before)
    row = np.arange(len(end)) - (np.cumsum(before) - before - sessions.offsets[ends.session])[end]
    viewed = {"step": sessions.page_ids[row], "session": ends.session[end], "position": row + ends.session[end] * 1.0}
    limit = np.full(len(sessions), -np.inf)
    limit[ends.session] = ends.position
    earlier = (done.position < limit[done.session]) & (table["type"] == "event").to_numpy() & ~done.is_view
    named = {"step": kinds.ids + len(sessions.pages), "session": done.session, "position": done.position}
    seen = pl.concat([pl.DataFrame(viewed), pl.DataFrame(named).filter(earlier)], how="vertical_relaxed")
    to_go = pl.col("position").rank("ordinal", descending=True).over("session")
    firsts = seen.with_columns(to_go=to_go).group_by("step", "session").agg(pl.max("to_go"))
    steps, step = np.unique(firsts["step"].to_numpy(), return_inverse=True)
    names = pl.concat([sessions.pages, kinds.names]).gather(steps)
    keys = pl.DataFrame({"is_event": steps >= len(sessions.pages), "name": names})
    spread = Spread(step, firsts["to_go"].to_numpy(), len(steps))
    return Counts(keys, spreads={"to_go": spread}), seen["session"].n_unique()
