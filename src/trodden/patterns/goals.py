"""Where visits reach a goal: a page pattern, a form post such as `POST /checkout`, or an event's name."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.errors import TroddenError
from trodden.patterns.selection import remembered, view_sessions
from trodden.sessions import Bucketed, Sessions, matches
from trodden.sessions.counting import Floats, Groups, Ids, run_starts
from trodden.sessions.merging import Counts
from trodden.sessions.where import Mask

Goals = str | Sequence[str] | Mapping[str, str] | None
"""A goal, `NAME=GOAL`, a list of either, or goals by name."""
_SUGGEST_AMONG = 2_000


@dataclass(frozen=True)
class Arrivals:
    """Arrivals at a goal, in order. `row` is the view itself, or else the last one before the post or event.

    `position` orders all that happens in all visits. `second` is the time, or NaN, and `value` an event's, or 0.
    """

    session: Ids
    position: Floats
    row: Ids
    is_view: Mask
    second: Floats
    value: Floats

    def __len__(self) -> int:
        return len(self.session)

    def where(self, chosen: Mask | Ids) -> "Arrivals":
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Arrivals(*(column.take(rows) for column in vars(self).values()))

    def first(self) -> "Arrivals":
        """Each visit's first."""
        return self.where(run_starts(self.session))


def merged(several: Sequence[Arrivals]) -> Arrivals:
    """All the arrivals, in order and each once."""
    several = [each for each in several if len(each)] or several[:1]
    if len(several) == 1:
        return several[0]
    together = Arrivals(*map(np.concatenate, zip(*(vars(each).values() for each in several), strict=True)))
    order = np.argsort(together.position, kind="stable")
    return together.where(order[run_starts(together.position[order].view(np.int64))])


def named_goals(goals: Goals) -> dict[str, str]:
    """Each goal by its name. One that is given without a name is its own."""
    if isinstance(goals, Mapping):
        return dict(goals)
    named: dict[str, str] = {}
    for text in [goals] if isinstance(goals, str) else goals or ():
        parts = re.fullmatch(r"\s*([^/=?*]+?)\s*=\s*(.*)", text, re.DOTALL)
        name, goal = parts.groups() if parts else (text, text)
        if named.setdefault(name, goal) != goal:
            raise TroddenError(f"Two goals are named '{name}'. Give each a name of its own.")
    return named


def split_goal(goal: str) -> tuple[bool, str]:
    """Whether a goal is a form post, and its pattern."""
    method = re.match(r"\s*(GET|POST)\s+(?=\S*[/*])", goal, re.IGNORECASE)
    is_post, pattern = (method[1].upper() == "POST", goal[method.end() :]) if method else (False, goal)
    if not pattern.strip():
        raise TroddenError("A goal or a step is a page such as /thanks, a post such as 'POST /cart', or an event.")
    return is_post, pattern.strip()


def query_parameters(goals: Goals) -> list[str]:
    """The query parameters that goals name. Reading has to keep them, as `keep_param` does."""
    queries = (goal.partition("?")[2] for goal in named_goals(goals).values())
    return sorted({name for query in queries for name in re.findall(r"(?:^|&)([^=&*]+)=", query)})


def fitting_pages(pages: pl.Series, pattern: str) -> Mask:
    """Which pages fit a pattern. The pairs of its query may come in any order, and among others."""
    path, _, query = pattern.partition("?")
    page = pl.lit(pages).cast(pl.String)
    fits = matches(page, [pattern])
    if query:
        pairs = (page.str.contains(rf"[?&]{_wildcards(pair)}(?:&|$)") for pair in unquote(query).split("&"))
        fits |= pl.all_horizontal(matches(page.str.splitn("?", 2).struct[0], [path or "*"]), *pairs)
    return pl.select(fits.fill_null(False)).to_series().to_numpy()


def _fitting_posts(names: pl.Series, pattern: str) -> Mask:
    """A pattern without a query takes in the posts to its path, whatever action their queries name."""
    return fitting_pages(
        names.cast(pl.String).str.extract("^POST (.*)" if "?" in pattern else "^POST ([^?]*)"), pattern
    )


def _fitting_events(names: pl.Series, pattern: str) -> Mask:
    name = pl.lit(names)
    fits = name.str.contains(f"(?i)^{_wildcards(pattern)}$") & ~name.str.starts_with("POST ")
    return pl.select(fits.fill_null(False)).to_series().to_numpy()


def _wildcards(text: str) -> str:
    return ".*".join(map(pl.escape_regex, text.split("*")))


class Actions(NamedTuple):
    """The named events and accepted form posts within visits, in order. `kinds` groups them by name.

    In a table without pages, each event also stands in as a view. The two are one step, which `arrivals` calls a view.
    """

    table: pl.DataFrame
    kinds: Groups
    arrivals: Arrivals


@remembered
def actions(sessions: Sessions) -> Actions:
    accepted = pl.col("status").fill_null(200) < 400
    table = (
        sessions.others.select("session", "visitor", "time", "type", "name", "status", "value", "step")
        .filter(pl.col("type").is_in(["post", "event"]), pl.col("session").is_not_null(), accepted)
        .sort("session", "step", "time", maintain_order=True)
    )
    session = table["session"].to_numpy()
    row = sessions.offsets[session] + table["step"].to_numpy() - 1
    position = row + session + np.arange(1, len(row) + 1) / (len(row) + 1)
    value = table["value"].fill_nan(0).fill_null(0).to_numpy()
    viewed = sessions.views.select("page", "time")[row.clip(0)]
    is_twin = (viewed["page"] == table["name"]) & (viewed["time"] == table["time"]) & (table["step"] > 0)
    is_view = is_twin.fill_null(False).to_numpy() & run_starts(row + session)
    position[is_view] = (row + session)[is_view]
    return Actions(
        table, Groups.of(table["name"]), Arrivals(session, position, row, is_view, seconds_of(table["time"]), value)
    )


def seconds_of(times: pl.Series) -> Floats:
    return times.to_physical().to_numpy() / 1e6


def arrivals(sessions: Sessions, goal: str) -> Arrivals:
    """Every arrival at the goal."""
    is_post, pattern = split_goal(goal)
    table, (kind, names), done = actions(sessions)
    if is_post:
        return done.where(_fitting_posts(names, pattern).take(kind))
    rows = _views_of(sessions, fitting_pages(sessions.pages, pattern))
    session = view_sessions(sessions).take(rows)
    position, second = np.add(rows, session, dtype=float), seconds_of(sessions.views["time"].gather(rows))
    viewed = Arrivals(session, position, rows, np.ones(len(rows), bool), second, np.zeros(len(rows)))
    has_events = (table["type"] == "event").any()
    return merged([done.where(_fitting_events(names, pattern).take(kind)), viewed]) if has_events else viewed


def _views_of(sessions: Sessions, pages: Mask) -> Ids:
    """The rows of the views of some pages. A pattern's pages sort together, and comparing beats looking up."""
    page, wanted = sessions.page_ids, np.flatnonzero(pages).tolist() or [-1]
    if len(wanted) == 1:
        return np.flatnonzero(page == wanted[0])
    rows = np.flatnonzero((page >= wanted[0]) & (page <= wanted[-1]))
    return rows.compress(pages.take(page.take(rows)))


def views_before_goal(sessions: Sessions, *goals: str) -> NDArray[np.int64]:
    """How many views each visit has before it first reaches any of the goals, or -1."""
    first = merged([arrivals(sessions, goal) for goal in goals]).first()
    before = np.full(len(sessions), -1)
    before[first.session] = first.row + ~first.is_view - sessions.offsets[first.session]
    return before


def unreached(sessions: Bucketed, goal: Goals) -> list[str]:
    """A sentence for each goal that no visit reached, with what is closest to it in case it was mistyped."""
    goals = list(named_goals(goal).values())
    reached = sessions.total(lambda bucket: [len(arrivals(bucket, each)) for each in goals]) if goals else []
    missed = (each for each, count in zip(goals, reached, strict=True) if not count)
    return [f"No visit reached '{each}'. {_hint(sessions, each)}" for each in missed]


def _hint(sessions: Bucketed, goal: str) -> str:
    is_post, pattern = split_goal(goal)

    def count(bucket: Sessions) -> tuple[int, Counts]:
        done, failed = actions(bucket).table, 0
        if is_post:
            failed = int(_fitting_posts(bucket.others.filter(pl.col("status") >= 400)["name"], pattern).sum())
            seen = done.filter(type="post")["name"]
        else:
            seen = pl.concat([bucket.views["page"], done.filter(type="event")["name"]])
        return failed, Counts.by(seen.alias("name").value_counts(), "name")

    failed, seen = sessions.total(count)
    if failed:
        return f"The server refused or failed every such post, {failed:,} in all: see `trodden faults`."
    counts = seen.rows.sort("count", "name", descending=[True, False])
    busiest = counts["name"].head(_SUGGEST_AMONG).to_list()
    dropped = [name for name in query_parameters([goal]) if not any(f"{name}=" in each for each in busiest)]
    if dropped and dropped[0] not in sessions.account.options.get("keep_param", ()):
        return f"If the query was dropped on reading, read the log with --keep-param {dropped[0]}."
    if close := difflib.get_close_matches(goal, busiest):
        return f"The closest are: {', '.join(close)}"
    return (
        f"The busiest are: {', '.join(busiest[:3])}"
        if busiest
        else f"There are no {'form posts' if is_post else 'views'}."
    )
