"""AI crawlers: what they take for training, for search and for someone's question, beside the visits that they send."""

from collections.abc import Collection

import polars as pl

from trodden.ingest.bots.bot_counts import total
from trodden.patterns.bots.load import REQUESTS, Filter, chosen
from trodden.patterns.figures import stats
from trodden.patterns.goals import Goals
from trodden.patterns.selection import count_visits
from trodden.sessions import Bucketed
from trodden.sessions.events import IS_SERVED

AI_PURPOSES = ("ai_training", "ai_search", "ai_user")
_BY_PURPOSE = [REQUESTS.filter(pl.col("purpose") == each).sum().alias(each) for each in AI_PURPOSES]
_ASSISTANTS = {
    "chatgpt.com": "OpenAI",
    "claude.ai": "Anthropic",
    "perplexity.ai": "Perplexity",
    "gemini.google.com": "Google",
    "notebooklm.google.com": "Google",
    "copilot.microsoft.com": "Microsoft",
    "meta.ai": "Meta",
    "chat.mistral.ai": "Mistral",
    "deepseek.com": "DeepSeek",
    "duck.ai": "DuckDuckGo",
    "doubao.com": "ByteDance",
}


def _by_ai(sessions: Bucketed, where: Filter) -> pl.DataFrame:
    return chosen(sessions, where).filter(pl.col("purpose").is_in(AI_PURPOSES))


def ai_operators(sessions: Bucketed, goal: Goals = None, where: Filter = None) -> pl.DataFrame:
    """Each operator's requests by purpose, with the `visits` that its assistant sent and their `conversions`."""
    operators = _by_ai(sessions, where).group_by(operator=pl.coalesce("operator", "bot").cast(pl.String))
    crawls = operators.agg(*_BY_PURPOSE, total(pl.col("bytes")))
    sent = stats(sessions, "source", goal=goal, where="channel=ai", brief=True)
    figures = [name for name in ("visits", "conversions") if name in sent]
    sent = sent.group_by(operator=pl.col("source").replace(_ASSISTANTS)).agg(pl.sum(*figures))
    table = crawls.join(sent, on="operator", how="left" if where else "full", coalesce=True)
    taken, visits = pl.sum_horizontal(AI_PURPOSES), pl.col("visits")
    table = table.with_columns(pl.col(*AI_PURPOSES, *figures).fill_null(0))
    return table.with_columns(crawls_per_visit=pl.when(visits > 0).then(taken / visits)).sort(
        -taken, -visits, "operator"
    )


def ai_pages(sessions: Bucketed, where: Filter = None) -> pl.DataFrame:
    """The pages that AI crawlers were served, by purpose. Those fetched for someone's question come first."""
    served = _by_ai(sessions, where).filter(IS_SERVED, ~pl.col("page").cat.ends_with("/robots.txt"))
    table = served.group_by(pl.col("page").cast(pl.String)).agg(_BY_PURPOSE)
    return table.sort(*(-pl.col(each) for each in reversed(AI_PURPOSES)), "page")


def visits_at_risk(sessions: Bucketed, purposes: Collection[str]) -> int:
    """The visits that depend on crawlers of these purposes. Refusing to be trained on puts none at risk."""
    channels = {"search": "search", "ai_search": "ai", "ai_user": "ai"}
    where = [f"channel={channels[each]}" for each in purposes if each in channels]
    return count_visits(sessions, where) if where else 0
