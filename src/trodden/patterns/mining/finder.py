"""The sessions that hold one given pattern."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from trodden.arrays import Array
from trodden.patterns.mining.tree import Shape
from trodden.sessions import Sessions
from trodden.sessions.counting import run_starts, session_ids


class Finder:
    """Patterns are given as page ids."""

    def __init__(self, sessions: Sessions) -> None:
        self.session = session_ids(sessions)
        self._views = cache(lambda page: np.flatnonzero(sessions.page_ids == page))

    def holders(self, pattern: Sequence[int], shape: Shape) -> Array:
        views = self._views(pattern[0])
        views = views if shape == "contiguous" else self._first_in_session(views)
        for page in pattern[1:]:
            ahead = self._views(page)
            if shape == "set":
                place = np.searchsorted(self.session[ahead], self.session[views])
            else:
                place = np.searchsorted(ahead, views, side="right")
            views, following = views[place < len(ahead)], ahead[place[place < len(ahead)]]
            near = self.session[following] == self.session[views]
            views = following[near & (following == views + 1) if shape == "contiguous" else near]
        return self.session[self._first_in_session(views)]

    def usually_first(self, page: int, other: int) -> bool:
        """Whether most of the sessions that hold both pages reach `page` first."""
        both = self.holders([page, other], "set")
        ours, theirs = (views[np.searchsorted(self.session[views], both)] for views in map(self._views, (page, other)))
        return bool(2 * np.count_nonzero(ours < theirs) > len(both))

    def _first_in_session(self, views: Array) -> Array:
        return views[run_starts(self.session[views])]
