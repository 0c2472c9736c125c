"""Where sessions reach a goal: a page pattern, or a form post such as `POST /checkout`."""

import difflib
import re
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.errors import TroddenError
from trodden.sessions import Sessions, matches
from trodden.sessions.counting import Floats, Ids, run_starts, session_ids

_SUGGEST_AMONG = 2_000


class Arrivals(NamedTuple):
    """Arrivals at a goal, in order of session and position. `second` is the time of each, or NaN.

    A session's views have positions 0, 1, 2 and so on, and its form posts lie between them, in their own order.
    """

    session: Ids
    position: Floats
    second: Floats
    are_posts: bool

    def where(self, chosen: NDArray[np.bool_]) -> "Arrivals":
        return Arrivals(self.session[chosen], self.position[chosen], self.second[chosen], self.are_posts)

    def first(self) -> "Arrivals":
        return self.where(run_starts(self.session))

    def after(self, earlier: "Arrivals") -> "Arrivals":
        """Those that follow their session's one arrival in `earlier`."""
        bar = np.full(max(self.session.max(initial=0), earlier.session.max(initial=0)) + 1, np.inf)
        bar[earlier.session] = earlier.position
        return self.where(self.position > bar[self.session])

    def rows(self, sessions: Sessions) -> Ids:
        """The row in `sessions.views` of each view, or of the view before each post."""
        return sessions.offsets[self.session] + np.floor(self.position).astype(np.int64)


def views_before_goal(sessions: Sessions, goal: str) -> NDArray[np.int64]:
    """How many views each session has before it first reaches the goal, or -1 if it never does."""
    first = arrivals(sessions, goal).first()
    before = np.full(len(sessions), -1)
    before[first.session] = np.ceil(first.position)
    return before


def arrivals(sessions: Sessions, goal: str) -> Arrivals:
    """Every arrival at the goal. A goal that nobody reaches is a mistake."""
    is_post, pattern = split_goal(goal)
    if is_post:
        posts = _place_posts(sessions, pattern)
        return Arrivals(posts["session"].to_numpy(), posts["position"].to_numpy(), _seconds(posts["time"]), True)
    rows = np.flatnonzero(matching_pages(sessions, pattern).take(sessions.page_ids))
    session = session_ids(sessions)[rows]
    position = (rows - sessions.offsets[session]).astype(np.float64)
    return Arrivals(session, position, _seconds(sessions.views["time"][rows]), False)


def _seconds(times: pl.Series) -> Floats:
    return times.to_physical().to_numpy() / 1e6


def split_goal(goal: str) -> tuple[bool, str]:
    """Whether a goal is a form post, and its page pattern."""
    method = re.match(r"\s*(GET|POST)\s+", goal, re.IGNORECASE)
    return (method[1].upper() == "POST", goal[method.end() :]) if method else (False, goal)


def matching_pages(sessions: Sessions, pattern: str) -> NDArray[np.bool_]:
    """Which of `sessions.pages` fit the pattern. It is a mistake if none does."""
    fits = pl.select(matches(pl.lit(sessions.pages), [pattern])).to_series().to_numpy()
    if not pattern.strip() or not fits.any():
        raise TroddenError(f"No page that people viewed matches '{pattern}'. {_hint(pattern, sessions.views['page'])}")
    return fits


def accepted_posts(sessions: Sessions) -> pl.DataFrame:
    """The form posts within sessions that the server did not refuse."""
    accepted = pl.col("status").fill_null(200) < 400
    return sessions.others.filter(pl.col("type") == "post", pl.col("session").is_not_null(), accepted)


def _place_posts(sessions: Sessions, pattern: str) -> pl.DataFrame:
    posts = accepted_posts(sessions)
    in_order = pl.int_range(1, pl.len() + 1) / (pl.len() + 1)
    found = posts.sort("time", maintain_order=True).select("session", "time", "page", fraction=in_order)
    found = found.filter(matches(pl.col("page"), [pattern]))
    if found.is_empty():
        hint = _hint(pattern, posts["page"]) if posts.height else "This input holds no form posts: name a page instead."
        raise TroddenError(f"No form post that succeeded matches '{pattern}'. {hint}")
    views = sessions.views.select("session", "time").filter(pl.col("session").is_in(found["session"].implode()))
    views = views.with_columns(view=pl.int_range(pl.len()).over("session"))
    # The page that a post redirects to is often logged in the same second, so a tie puts the post first.
    placed = found.join_asof(views, on="time", by="session", allow_exact_matches=False, check_sortedness=False)
    return placed.with_columns(position=pl.col("view").fill_null(-1) + pl.col("fraction")).sort("session", "position")


def _hint(pattern: str, seen: pl.Series) -> str:
    counts = seen.value_counts().sort("count", seen.name, descending=[True, False])
    busiest = counts[seen.name].head(_SUGGEST_AMONG).to_list()
    if close := difflib.get_close_matches(pattern, busiest):
        return f"The closest are: {', '.join(close)}"
    return f"The busiest are: {', '.join(busiest[:3])}" if busiest else "The input holds no page views."
