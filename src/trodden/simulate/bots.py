"""Bots: search engines, AI crawlers, a swarm, an impostor, and at least one for each rule that catches them."""

import math
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.sessions.events import conform
from trodden.simulate.lines import BROWSERS, REQUEST_SCHEMA, ipv4, scattered
from trodden.simulate.site import PLANTED


class Crawl(NamedTuple):
    """One bot's habit: it asks for `opening`, then for a run of `pages`, `pace` seconds apart."""

    rule: str
    agent: str
    per_thousand_visits: float
    pages: int
    pace: int
    opening: tuple[str, ...] = ()


_DISGUISE = BROWSERS["desktop"]
_ROBOTS_TXT = "/robots.txt"
_PROBES = ("/.env", "/.git/config", "/wp-login.php", "/phpinfo.php", "/backup.zip", "/old", "/test", "/shell.php")
_GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
_STALE_BROWSER = _DISGUISE.replace("Chrome/141.0.0.0", "Chrome/79.0.3945.88")
_CRAWLS = (
    Crawl("robot_agent", _GOOGLEBOT, 30, 25, 20),
    Crawl("robot_agent", "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)", 15, 20, 30),
    Crawl("robot_agent", "Mozilla/5.0 (compatible; GPTBot/1.2; +https://openai.com/gptbot)", 10, 40, 2),
    Crawl("robot_agent", "Mozilla/5.0 (compatible; ClaudeBot/1.0)", 4, 40, 3),
    Crawl("robot_agent", "Mozilla/5.0 (compatible; OAI-SearchBot/1.3; +https://openai.com/searchbot)", 5, 8, 10),
    Crawl("robot_agent", "Mozilla/5.0 (compatible; ChatGPT-User/1.0; +https://openai.com/bot)", 40, 1, 1),
    Crawl("robot_agent", "python-requests/2.32.3", 20, 3, 1),
    Crawl("robot_robots_txt", _DISGUISE, 8, 2, 900, (_ROBOTS_TXT,)),
    Crawl("robot_probe", _DISGUISE, 25, 1, 1, _PROBES),
    Crawl("robot_probe", _GOOGLEBOT, 3, 0, 1, _PROBES),
    Crawl("robot_speed", _DISGUISE, 3, 40, 1),
    Crawl("robot_no_assets", _STALE_BROWSER, 60, 1, 1),
)


def bot_requests(
    pages: pl.DataFrame, starts: pl.Series, first_number: int, outage: datetime | None, rng: np.random.Generator
) -> pl.DataFrame:
    """Bots' requests, in proportion to people's visits and from the times `starts` of those visits.

    Every run comes from its own address, counted from `first_number`. From `outage` on, one engine is shut out.
    """
    parts = []
    for number, crawl in enumerate(_CRAWLS):
        runs, length = math.ceil(len(starts) * crawl.per_thousand_visits / 1000), len(crawl.opening) + crawl.pages
        run, step = np.divmod(np.arange(runs * length), length)
        asked = pages[(rng.integers(pages.height, size=runs)[run] + step) % pages.height]
        opening = pl.col("step").replace_strict(dict(enumerate(crawl.opening)), default=None, return_dtype=pl.String)
        missing = opening.is_not_null() & (opening != _ROBOTS_TXT)
        requests = asked.with_columns(run=run, step=step, start=starts[rng.integers(len(starts), size=runs)[run]])
        requests = requests.with_columns(
            address=ipv4(scattered((first_number + pl.col("run")) * len(_CRAWLS) + number), 248),
            time=pl.col("start") + pl.duration(seconds=pl.col("step") * crawl.pace),
            method=pl.lit("GET"),
            url=pl.coalesce(opening, "page"),
            status=pl.when(missing).then(404).otherwise(200),
            bytes=pl.when(opening.is_null()).then("bytes").otherwise(153),
            agent=pl.lit(crawl.agent),
            seconds=pl.col("seconds").round(3),
            truth=pl.lit(crawl.rule),
        )
        if outage and PLANTED.blocked_engine in crawl.agent:
            is_down = pl.col("time") >= outage
            requests = requests.with_columns(
                status=pl.when(is_down).then(503).otherwise("status"),
                bytes=pl.when(is_down).then(153).otherwise("bytes"),
            )
        parts.append(conform(requests, REQUEST_SCHEMA))
    return pl.concat(parts)
