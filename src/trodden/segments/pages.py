"""The words of a set of sessions' pages, worked out once for as long as the sessions live."""

from weakref import WeakKeyDictionary

import polars as pl

from trodden.segments.words import page_titles, page_words
from trodden.sessions import Sessions

_KNOWN: WeakKeyDictionary[Sessions, pl.DataFrame] = WeakKeyDictionary()


def own_words(sessions: Sessions) -> pl.DataFrame:
    """`page_words` without those of folders."""
    if sessions not in _KNOWN:
        _KNOWN[sessions] = page_words(sessions.pages, page_titles(sessions), folders=False)
    return _KNOWN[sessions]
