"""Sessions and histories as one array of tokens, which is what every method learns from and is asked with."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.sessions import Sessions
from trodden.sessions.splits import sample
from trodden.sessions.url_tree import UrlTree

Tokens = NDArray[np.int32]
Places = NDArray[np.int64]
Floats = NDArray[np.float32]

EDGE = 0
"""The token between sessions. As the last one seen it is an empty history, and as the next one it is leaving."""
LEVELS = 8
PRIVATE = "(a private page)"
"""One token for all the pages that are not public, so that no model holds or predicts their names."""


class Site:
    """Pages' tokens, from 1 in the order of their names. After them comes a stand-in for each folder's new pages."""

    def __init__(self, pages: Sequence[str]) -> None:
        self.pages = pages
        self._tokens = {page: token for token, page in enumerate(pages, 1)}
        homes = [_folder(page) for page in pages]
        self._folders = {folder: number for number, folder in enumerate(dict.fromkeys(["", *homes]), 1)}
        self.folders = np.array([EDGE, *map(self._folders.get, homes), *self._folders.values()], np.int32)
        """The folder of each token."""
        self.size = len(self.folders)

    @classmethod
    def of(cls, sessions: Sessions) -> "Site":
        public = sessions.public_pages.to_list()
        return cls([*public, PRIVATE] if len(public) < len(sessions.pages) else public)

    @property
    def private(self) -> int:
        return self._tokens.get(PRIVATE, EDGE)

    @property
    def public(self) -> Sequence[str]:
        return self.pages[:-1] if self.private else self.pages

    def __contains__(self, page: str) -> bool:
        return page in self._tokens

    @cached_property
    def ancestors(self) -> Tokens:
        """For each token, its way down the URL tree's first levels, padded with -1."""
        names = ["/", *self.pages, *(f"{folder}/*" for folder in self._folders)]
        return np.ascontiguousarray(UrlTree(pl.Series(names, dtype=pl.String)).paths[:, 1 : LEVELS + 1])

    def token(self, page: str) -> int:
        if page in self._tokens:
            return self._tokens[page]
        folder = _folder(page)
        while folder not in self._folders:
            folder = _folder(folder)
        return len(self.pages) + self._folders[folder]

    def trail_of(self, sessions: Sessions) -> Tokens:
        """The sessions' tokens, with an `EDGE` before and after each, and reloads folded."""
        tokens = np.array(
            [self._tokens.get(page) or self.private or self.token(page) for page in sessions.pages.to_list()], np.int32
        )[sessions.page_ids]
        fresh = (np.diff(sessions.page_ids, prepend=-1) != 0) & (
            (tokens != self.private) | (np.diff(tokens, prepend=-1) != 0)
        )
        fresh[sessions.offsets[:-1]] = True
        return np.insert(tokens, sessions.offsets, EDGE)[np.insert(fresh, sessions.offsets, True)]

    def ask(self, histories: Iterable[Sequence[str]]) -> tuple[Tokens, Places]:
        """A trail of histories, and the place in it of each one's last token."""
        trail, places = [], []
        for history in histories:
            trail.append(EDGE)
            trail.extend(self.token(page) for at, page in enumerate(history) if at == 0 or page != history[at - 1])
            places.append(len(trail) - 1)
        return np.array([*trail, EDGE], np.int32), np.array(places, np.int64)


def _folder(page: str) -> str:
    path, has_query, _ = page.partition("?")
    return path if has_query else path.rpartition("/")[0]


def clicks_in(trail: Tokens) -> Places:
    """The places where one page is followed by another."""
    return np.flatnonzero((trail[:-1] != EDGE) & (trail[1:] != EDGE))


def session_starts(trail: Tokens, places: Places) -> Places:
    """For each place, that of the `EDGE` before its session."""
    edges = np.flatnonzero(trail == EDGE)
    return edges[np.searchsorted(edges, places, "right") - 1]


def latest_first(trail: Tokens) -> Tokens:
    """The same sessions in the opposite order."""
    session = np.cumsum(trail[:-1] == EDGE)
    return np.append(trail[np.argsort(-session, kind="stable")], trail[-1])


def at_most(places: Places, count: int, rng: np.random.Generator) -> Places:
    return places[sample(len(places), count, rng)]
