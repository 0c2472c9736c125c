"""The dimensions that are worked out from the events."""

from typing import TYPE_CHECKING

import polars as pl

from trodden.errors import TroddenError
from trodden.sessions.counting import Groups, at_entry
from trodden.sessions.distinct import map_each
from trodden.sessions.url_tree import UrlTree

if TYPE_CHECKING:
    from trodden.sessions.model import Sessions

WEEKDAYS = pl.Enum(["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"])


def by_page(sessions: "Sessions") -> Groups:
    return Groups(sessions.page_ids, sessions.pages)


def by_entry(sessions: "Sessions") -> Groups:
    return Groups(sessions.page_ids[sessions.offsets[:-1]], sessions.pages)


def by_exit(sessions: "Sessions") -> Groups:
    return Groups(sessions.page_ids[sessions.offsets[1:] - 1], sessions.pages)


def by_length(sessions: "Sessions") -> Groups:
    return Groups.of(pl.Series(sessions.lengths))


def by_folder(sessions: "Sessions", depth: int = 1) -> Groups:
    folders = folders_of(sessions.url_tree, depth, sessions.folders_elsewhere)
    return Groups(folders.ids[sessions.page_ids], folders.names)


def folders_of(tree: UrlTree, depth: int = 1, known: pl.Series | None = None) -> Groups:
    """Each page's deepest folder of at most `depth` levels. A page is a folder if others lie under it, or `known`."""
    if depth < 1:
        raise TroddenError(f"The depth of folders must be 1 or more, not {depth}.")
    node = tree.ancestors(depth)
    is_folder = tree.is_folder if known is None else tree.is_folder | tree.names.is_in(known.implode()).to_numpy()
    is_leaf = ~is_folder[node] & (node > 0)
    node[is_leaf] = tree.parents[node[is_leaf]]
    return Groups.of(tree.names.gather(node).rename("folder"))


def by_outside_referrer(sessions: "Sessions") -> Groups:
    referrer = pl.col("referrer")
    outside = pl.when(referrer.str.starts_with("https://")).then(referrer).cast(pl.Categorical)
    return Groups.of(map_each(at_entry(sessions, "referrer"), outside))


def by_event(sessions: "Sessions") -> Groups:
    """A group for each row of `others`: its name, for a named event or a form post that the server accepted."""
    is_deed = pl.col("type").is_in(["event", "post"]) & pl.col("session").is_not_null()
    return Groups.of(sessions.others.select(pl.when(is_deed).then("name")).to_series())


def by_start(sessions: "Sessions", unit: str) -> Groups:
    return Groups.of(calendar(sessions.local_starts, unit))


def calendar(times: pl.Series, unit: str) -> pl.Series:
    """The hour, weekday, day, week or month of each time or date."""
    if unit == "hour":
        return times.dt.hour()
    if unit == "weekday":
        return pl.Series(WEEKDAYS.categories, dtype=WEEKDAYS).gather(times.dt.weekday() - 1)
    return times.dt.date().dt.truncate({"day": "1d", "week": "1w", "month": "1mo"}[unit])
