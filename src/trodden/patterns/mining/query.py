"""What is asked for: the shape of pattern, and the filters on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, get_args

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.errors import TroddenError
from trodden.patterns.mining.tree import Keeps, Level, Shape
from trodden.sessions import Sessions, require_sessions
from trodden.sessions.counting import session_ids
from trodden.sessions.globs import matches

if TYPE_CHECKING:
    from trodden.patterns.mining.database import Database

Pages = str | Sequence[str]


@dataclass(frozen=True)
class Query:
    sessions: Sessions
    shape: Shape
    containing: Pages = ()
    without: Pages = ()
    min_length: int = 1
    max_length: int | None = None
    top: int | None = None
    keeps: Keeps = "all"

    def __post_init__(self) -> None:
        require_sessions(self.sessions)
        if self.keeps not in get_args(Keeps):
            raise TroddenError(f"kind must be one of {', '.join(get_args(Keeps))}, not {self.keeps!r}.")
        for name, value in {"top": self.top, "min_length": self.min_length}.items():
            if value is not None and value < 1:
                raise TroddenError(f"{name} must be 1 or more, not {value}.")
        if self.max_length is not None and self.max_length < self.min_length:
            raise TroddenError(f"max_length must be {self.min_length} or more here, not {self.max_length}.")
        if self.containing and len(self.sessions) and not self.wanted.any():
            raise TroddenError(
                f"No page that is searched matches {', '.join(_listed(self.containing))}. "
                "Give a page's whole name, or a pattern such as /blog/* or *pricing*."
            )

    def _matching(self, patterns: Pages) -> Array:
        if not patterns:
            return np.zeros(len(self.sessions.pages), bool)
        return pl.select(matches(pl.lit(self.sessions.pages), _listed(patterns))).to_series().to_numpy()

    @cached_property
    def usable(self) -> Array:
        return ~self._matching(self.without)

    @cached_property
    def wanted(self) -> Array:
        return self._matching(self.containing) & self.usable

    @cached_property
    def focus(self) -> Array | None:
        """The sessions that can hold a wanted pattern, if not all can."""
        if not self.containing or not len(self.sessions):
            return None
        return np.logical_or.reduceat(self.wanted[self.sessions.page_ids], self.sessions.offsets[:-1])

    def database(self, least: int, focus: Array | None, most_views: int | None = None) -> "Database":
        from trodden.patterns.mining.database import Database

        session, page = session_ids(self.sessions), self.sessions.page_ids
        if most_views and self.sessions.lengths.max(initial=0) > most_views:
            early = np.arange(len(session)) - self.sessions.offsets[session] < most_views
            session, page = session[early], page[early]
        return Database(session, page, self.shape, self.keeps, least, self.usable, focus)

    def admits(self, level: Level) -> Array:
        """Mark the patterns that pass the filters."""
        if not self.min_length <= level.length <= (self.max_length or level.length):
            return np.zeros(len(level.count), bool)
        return np.asarray(self.wanted[level.pages].any(axis=1)) if self.containing else np.ones(len(level.count), bool)


def _listed(patterns: Pages) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns
