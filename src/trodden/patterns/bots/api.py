"""`bots`, the library's form of the command."""

from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from trodden.errors import TroddenError
from trodden.patterns.bots.ai import ai_operators, ai_pages
from trodden.patterns.bots.load import Filter, load, swarms
from trodden.patterns.bots.robots_txt import disobeying
from trodden.patterns.bots.search import crawl_errors, redirect_chains, search_engines, uncrawled_pages, unfetched_urls
from trodden.patterns.goals import Goals
from trodden.sessions import Bucketed


def bots(
    sessions: Bucketed,
    by: str | Sequence[str] | None = None,
    *,
    where: Filter = None,
    show: str | None = None,
    goal: Goals = None,
    sitemap: str | Path | None = None,
    robots: str | Path | None = None,
) -> pl.DataFrame:
    """Bots' requests, bytes and server time, by one or two of their dimensions, and by `bot` unless told.

    `show` gives another table: `search`, `errors`, `redirects`, `uncrawled`, `ai` (which takes a `goal`), `ai-pages` or
    `swarms`. A `sitemap` gives its pages that no search engine fetched, and `robots` the bots that disobey that file.

    >>> trodden.bots(sessions, by="page", where="bot=GPTBot")
    """
    tables: dict[str, Callable[[], pl.DataFrame]] = {
        "search": lambda: search_engines(sessions, where),
        "errors": lambda: crawl_errors(sessions, where),
        "redirects": lambda: redirect_chains(sessions, where),
        "uncrawled": lambda: uncrawled_pages(sessions, where),
        "ai": lambda: ai_operators(sessions, goal, where),
        "ai-pages": lambda: ai_pages(sessions, where),
        "swarms": lambda: swarms(sessions),
    }
    asked = [name for name, each in {"by": by, "show": show, "sitemap": sitemap, "robots": robots}.items() if each]
    if len(asked) > 1:
        raise TroddenError(f"--{asked[0]} and --{asked[1]} ask for different tables. Give one at a time.")
    if show and show not in tables:
        raise TroddenError(f"--show takes one of {', '.join(tables)}, not '{show}'.")
    if sitemap:
        return unfetched_urls(sessions, sitemap, where)
    if robots:
        return disobeying(sessions, robots, where)
    return tables[show]() if show else load(sessions, by or "bot", where)
