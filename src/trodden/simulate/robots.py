"""Robots, at least one for each rule that catches them."""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.sessions.events import conform
from trodden.simulate.lines import BROWSERS, REQUEST_SCHEMA, ipv4


class Crawl(NamedTuple):
    """One robot's habit: it asks for `opening`, then for a run of `pages`, `pace` seconds apart."""

    rule: str
    agent: str
    per_thousand_visits: float
    pages: int
    pace: int
    opening: tuple[str, ...] = ()


_DISGUISE = BROWSERS["desktop"]
_ROBOTS_TXT = "/robots.txt"
_PROBES = ("/.env", "/.git/config", "/wp-login.php", "/phpinfo.php", "/backup.zip", "/old", "/test", "/shell.php")
_CRAWLS = (
    Crawl("robot_agent", "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", 30, 25, 20),
    Crawl("robot_agent", "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)", 15, 20, 30),
    Crawl("robot_agent", "Mozilla/5.0 (compatible; GPTBot/1.2; +https://openai.com/gptbot)", 10, 40, 2),
    Crawl("robot_agent", "python-requests/2.32.3", 20, 3, 1),
    Crawl("robot_robots_txt", _DISGUISE, 8, 2, 900, (_ROBOTS_TXT,)),
    Crawl("robot_probe", _DISGUISE, 25, 1, 1, _PROBES),
    Crawl("robot_speed", _DISGUISE, 3, 40, 1),
    Crawl("robot_no_assets", _DISGUISE, 60, 1, 1),
)


def robot_requests(pages: pl.DataFrame, starts: pl.Series, first_number: int, rng: np.random.Generator) -> pl.DataFrame:
    """Robots' requests, in proportion to people's visits and from the times `starts` of those visits.

    Every run comes from its own address, counted from `first_number`.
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
            address=ipv4((first_number + pl.col("run")) * len(_CRAWLS) + number, 248),
            time=pl.col("start") + pl.duration(seconds=pl.col("step") * crawl.pace),
            method=pl.lit("GET"),
            url=pl.coalesce(opening, "page"),
            status=pl.when(missing).then(404).otherwise(200),
            bytes=pl.when(opening.is_null()).then("bytes").otherwise(153),
            agent=pl.lit(crawl.agent),
            seconds=pl.col("seconds").round(3),
            truth=pl.lit(crawl.rule),
        )
        parts.append(conform(requests, REQUEST_SCHEMA))
    return pl.concat(parts)
