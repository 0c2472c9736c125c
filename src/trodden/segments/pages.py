"""The URL tree and the words of a set of sessions' pages, worked out once for as long as the sessions live."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import polars as pl

from trodden.segments.words import page_titles, page_words
from trodden.sessions import Sessions
from trodden.sessions.url_tree import UrlTree

Result = TypeVar("Result")


def _once(work: Callable[[Sessions], Result]) -> Callable[[Sessions], Result]:
    results: WeakKeyDictionary[Sessions, Result] = WeakKeyDictionary()

    @wraps(work)
    def remembered(sessions: Sessions) -> Result:
        if sessions not in results:
            results[sessions] = work(sessions)
        return results[sessions]

    return remembered


@_once
def tree_of(sessions: Sessions) -> UrlTree:
    return UrlTree(sessions.pages)


@_once
def own_words(sessions: Sessions) -> pl.DataFrame:
    """`page_words` without those of folders."""
    return page_words(sessions.pages, page_titles(sessions), folders=False)
