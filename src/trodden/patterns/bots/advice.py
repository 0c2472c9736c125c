"""What about the bots needs doing: a search engine that fails or has stopped, and a crawler that takes too much."""

from collections.abc import Iterator
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from trodden.patterns.bots.load import REQUESTS, log_days
from trodden.patterns.bots.search import by_engines
from trodden.sessions import Bucketed

# A 404 is a crawler trying old links. These say that it is shut out, or that the server is down for it.
_IS_SHUT_OUT = (pl.col("status") >= 500) | pl.col("status").is_in([401, 403, 429, 444])
_FAILING_SHARE, _FEWEST_FAILURES = 0.3, 10
_FEWEST_A_DAY, _FEWEST_DAYS, _SHORTEST_ABSENCE = 5, 7, 3
_LARGE_SHARE, _FEWEST_HEAVY_REQUESTS, _RECENT_DAYS = 0.2, 1_000, 7
_FAINT_ENGINE = 0.05
_REMEDIES = {
    "disguised": "It ignores robots.txt, so limit it at the server.",
    "scanner": "It ignores robots.txt, so limit it at the server.",
    "monitor": "Have it check less often.",
    "other": "If it is not your own, limit it at the server.",
}


class Finding(NamedTuple):
    """`share` is the engine's part of all search crawling or, for a heavy bot, its part of the recent requests."""

    topic: Literal["failing", "stopped", "heavy"]
    bot: str
    title: str
    evidence: str
    requests: int
    share: float


def findings(sessions: Bucketed) -> list[Finding]:
    """The gravest first. Scanners and unverified requests under an engine's name raise no alarm about that engine."""
    calendar = log_days(sessions)
    days, whole_days = calendar.filter(missing=False)["day"], calendar.filter("whole")["day"]
    crawls = by_engines(sessions).filter(pl.col("day").is_in(days.implode()))
    engines = crawls.partition_by("bot", as_dict=True)
    found = [
        finding._replace(share=share)
        for (bot,), own in engines.items()
        if (share := int(own["requests"].sum()) / int(crawls["requests"].sum())) >= _FAINT_ENGINE
        or bot in ("Googlebot", "bingbot")
        for finding in (*_failing(str(bot), own, days), *_stopped(str(bot), own, whole_days))
    ]
    return [*sorted(found, key=lambda each: (-each.share, each.bot)), *_heavy(sessions, days.tail(_RECENT_DAYS))]


def _failing(bot: str, crawls: pl.DataFrame, days: pl.Series) -> Iterator[Finding]:
    """It has been failing on each of its latest days. A fault that was mended is none."""
    daily = crawls.group_by("day").agg(REQUESTS.sum(), failed=REQUESTS.filter(_IS_SHUT_OUT).sum()).sort("day")
    is_bad = pl.col("failed") >= _FAILING_SHARE * REQUESTS
    run = daily.filter(is_bad.cast(pl.UInt8).cum_min(reverse=True) == 1)
    failed, asked = run["failed"].sum(), run["requests"].sum()
    if failed < _FEWEST_FAILURES or run["day"][-1] < days.tail(_SHORTEST_ABSENCE)[0]:
        return
    statuses = crawls.filter(_IS_SHUT_OUT, pl.col("day") >= run["day"][0]).group_by("status").agg(REQUESTS.sum())
    status = statuses.sort(-REQUESTS, "status")["status"][0]
    evidence = (
        f"{failed:,} of its {asked:,} requests since {_written(run['day'][0])} failed, most with {status}. "
        "Pages that it cannot fetch drop out of search. Check the firewall, rate limits and bot rules."
    )
    yield Finding("failing", bot, f"Let {bot} in: its requests are failing", evidence, int(failed), 0)


def _stopped(bot: str, crawls: pl.DataFrame, days: pl.Series) -> Iterator[Finding]:
    """It came nearly every day, and has now been away for three times its longest absence."""
    last = crawls["day"].sort()[-1]
    before, away = days.filter((days >= crawls["day"].min()) & (days <= last)), int((days > last).sum())
    came = before.is_in(crawls["day"].implode())
    if len(before) < _FEWEST_DAYS or (rate := crawls["requests"].sum() / len(before)) < _FEWEST_A_DAY:
        return
    longest = np.diff(came.arg_true().to_numpy().astype(int)).max(initial=1) - 1
    if away >= max(_SHORTEST_ABSENCE, 3 * longest):
        evidence = (
            f"It made about {rate:,.0f} requests a day until {_written(last)}, and none in the {away} days since. "
            "Check robots.txt, and any firewall or CDN in front of this server."
        )
        yield Finding("stopped", bot, f"Find out why {bot} has stopped coming", evidence, round(rate * away), 0)


def _heavy(sessions: Bucketed, days: pl.Series) -> Iterator[Finding]:
    local_day = pl.col("time").dt.convert_time_zone(sessions.account.timezone).dt.date()
    lines = int(sessions.coverage.filter(local_day.is_in(days.implode()))["lines"].sum())
    is_welcome = pl.col("purpose").is_in(["search", "ai_user"])  # these bring people, however much they take
    recent = sessions.bots.filter(pl.col("day").is_in(days.implode()), ~is_welcome).group_by("bot", "purpose")
    large = recent.agg(pl.sum("requests", "bytes")).filter(
        max(_FEWEST_HEAVY_REQUESTS, _LARGE_SHARE * lines) <= REQUESTS
    )
    for bot, purpose, requests, size in large.sort(-REQUESTS, "bot").iter_rows():
        took = f", and took {size / 1e6:,.0f} MB" * (size >= 1e6)
        remedy = _REMEDIES.get(purpose, f"To refuse its kind in robots.txt: trodden bots --refuse {purpose}")
        evidence = f"It made {requests:,} requests since {_written(days[0])}{took}. {remedy}"
        yield Finding(
            "heavy", bot, f"Limit {bot}: {requests / lines:.0%} of all requests", evidence, requests, requests / lines
        )


def _written(day: date) -> str:
    return f"{day.day} {day:%b %Y}"
