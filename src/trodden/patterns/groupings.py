"""The ways to group views and visits."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from numpy.typing import NDArray

from trodden.errors import TroddenError
from trodden.sessions import Sessions
from trodden.sessions.counting import Groups, at_entry
from trodden.sessions.url_tree import UrlTree

Labels = Sequence[object] | NDArray[Any] | pl.Series
OF_VIEWS = ("page", "folder")
OF_VISITS = ("entry", "exit", "source", "campaign", "device")
OF_TIME = ("hour", "weekday", "day", "week", "month")
WEEKDAYS = pl.Enum(["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"])


def group_views(sessions: Sessions, by: str, depth: int = 1) -> Groups:
    """Each view's page, or its deepest folder of at most `depth` levels."""
    if by not in OF_VIEWS:
        raise TroddenError(f"Views are grouped by {' or '.join(OF_VIEWS)}, not by '{by}'.")
    if by == "page":
        return Groups(sessions.page_ids, sessions.pages.rename(by))
    if depth < 1:
        raise TroddenError(f"The depth of folders must be 1 or more, not {depth}.")
    tree = UrlTree(sessions.pages)
    node = tree.paths[range(len(sessions.pages)), tree.page_depths.clip(max=depth)]
    is_leaf = ~tree.is_folder[node] & (node > 0)
    node[is_leaf] = tree.parents[node[is_leaf]]
    folders = Groups.of(tree.names.gather(node).rename(by))
    return Groups(folders.ids[sessions.page_ids], folders.names)


def group_visits(sessions: Sessions, by: str | Labels) -> Groups:
    """Each visit's group: by a name in `OF_VISITS` or `OF_TIME`, or by a label for each visit."""
    if not isinstance(by, str):
        labels = pl.Series("segment", by)
        if len(labels) != len(sessions):
            raise TroddenError(f"There are {len(labels):,} labels for {len(sessions):,} sessions. Give one for each.")
        return Groups.of(labels)
    if by in ("entry", "exit"):
        rows = sessions.offsets[:-1] if by == "entry" else sessions.offsets[1:] - 1
        return Groups(sessions.page_ids[rows], sessions.pages.rename(by))
    if by in OF_VISITS:
        return Groups.of(at_entry(sessions, by))
    if by in OF_TIME:
        return Groups.of(_calendar(local_starts(sessions), by).rename(by))
    choices = ", ".join((*OF_VIEWS, *OF_VISITS, *OF_TIME))
    raise TroddenError(f"Visits cannot be grouped by '{by}'. Choose from {choices}, or give a label for each session.")


def local_starts(sessions: Sessions) -> pl.Series:
    """When each visit began, in the log's own time zone."""
    return at_entry(sessions, "time").dt.convert_time_zone(sessions.account.timezone)


def _calendar(starts: pl.Series, by: str) -> pl.Series:
    if by == "hour":
        return starts.dt.hour()
    if by == "weekday":
        return pl.Series(WEEKDAYS.categories, dtype=WEEKDAYS).gather(starts.dt.weekday() - 1)
    return starts.dt.date().dt.truncate({"day": "1d", "week": "1w", "month": "1mo"}[by])
