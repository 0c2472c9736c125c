"""The signs of a bot and of a person, each with its weight in log-odds. A positive weight speaks for a bot."""

from typing import NamedTuple

import polars as pl

BOT_SCORE, PERSON_SCORE = 1.5, -1.5
"""Between the two, the evidence cannot decide."""


class Sign(NamedTuple):
    text: str
    weight: float
    holds: pl.Expr
    """True or false, or a factor of the weight."""
    bot: str = "Unconfirmed visitors"
    """The name of those whom this sign does most to give away."""
    reason: str = "robot_no_assets"
    is_relative: bool = False
    """Whether it weighs less the more of the site's likely people have it, as all do behind some proxies."""


_HOSTING = (
    r"(?i)amazon|\baws\b|google.?cloud|microsoft|azure|digital.?ocean|\bovh|hetzner|linode|vultr|choopa"
    r"|alibaba|tencent|huawei.?cloud|oracle|contabo|scaleway|leaseweb|hosting|data.?cent|\bvps\b|colocation"
)
_views, _idle, _steps = pl.col("views"), pl.col("is_idle"), pl.col("views") - 1


def _crowd(of: str) -> pl.Expr:
    return pl.col("crowd") * (pl.col("crowd_of") == of)


def _mostly(count: str, fewest: int) -> pl.Expr:
    return (pl.col(count) >= fewest) & (pl.col(count) >= 0.8 * _steps) & pl.col("is_apart")


def is_hosting(name: pl.Expr) -> pl.Expr:
    return name.str.contains(_HOSTING)


_searched, _linked = (pl.col("arrival") == way for way in ("search", "link"))
SIGNS = {
    "vouched": Sign("--as-person names it", -100, pl.col("is_vouched")),
    "claim": Sign("says that it is a browser", -0.5, pl.col("agent") == "browser"),
    "no_agents": Sign("the log has no agents to judge by", -1.4, pl.col("agent") != "browser"),
    "parts": Sign("loads the parts of its pages", -4, pl.col("loads")),
    "page_named": Sign("fetches an icon or makes a call for its page", -3, pl.col("names_its_page") & ~pl.col("loads")),
    "icon": Sign("fetches an icon or an asset, naming no page", -1, pl.col("loads_little")),
    "search": Sign("came from a search engine", -1.5, pl.col("from_search")),
    "link": Sign("follows a link at a person's pace", -1.5, pl.col("follows_links")),
    "links": Sign("follows several links so", -2, pl.col("follows_links") & (pl.col("clicks") >= 2)),
    "no_parts": Sign("loads none of the parts that people load here", 1, pl.col("missing_parts")),
    "never_parts": Sign(
        "loads none in 20 views or more",
        4,
        (pl.col("missing_parts") > 1) & (_views >= 20) & pl.col("is_apart"),
        "Crawlers",
    ),
    "malformed": Sign(
        "has an agent that no browser sends", 3, pl.col("oddity") == "malformed", "Malformed agents", is_relative=True
    ),
    "listed": Sign("has an app's agent that is on the crawler list", 2, pl.col("oddity") == "listed"),
    "dated": Sign(
        "has a browser over eight months old", 0.75, pl.col("years") > 2 / 3, "Stale browsers", is_relative=True
    ),
    "stale": Sign("has a browser over two years old", 0.75, pl.col("years") > 2, "Stale browsers", is_relative=True),
    "ancient": Sign("has a browser over four years old", 1, pl.col("years") > 4, "Stale browsers", is_relative=True),
    "old_protocol": Sign(
        "speaks HTTP/1.0", 2, (pl.col("protocol") == "1.0") & (pl.col("agent") == "browser"), is_relative=True
    ),
    "hosting": Sign("is on a hosting network", 3.5, pl.col("is_hosted"), "Browsers in data centres", is_relative=True),
    "bot_beside": Sign("shares its address with a bot", 1.5, pl.col("has_bot_beside") & ~pl.col("is_engaged")),
    "own_referrer": Sign(
        "names a page as that page's own referrer", 2.25, pl.col("names_itself") & _idle, is_relative=True
    ),
    "reloads": Sign("takes one page again and again", 1, _idle & _mostly("reloads", 2), is_relative=True),
    "unlinked": Sign("goes from page to page without a link", 3, _mostly("unlinked", 9), "Crawlers", is_relative=True),
    "hasty": Sign(
        "stays on hardly any page for over 5 seconds",
        5,
        _mostly("hasty_steps", 11),
        "Fast crawlers",
        "robot_speed",
        True,
    ),
    "timed": Sign(
        "keeps an even beat",
        2,
        _mostly("timed_steps", 10) & ~pl.col("follows_links"),
        "Kiosks and monitors",
        "robot_speed",
        True,
    ),
    "clockwork": Sign(
        "keeps an even beat for hours",
        12,
        _mostly("timed_steps", 40) & (pl.col("hours_awake") >= 2),
        "Kiosks and monitors",
        "robot_speed",
    ),
    "sleepless": Sign(
        "goes on for over 30 hours without a pause for sleep",
        12,
        pl.col("is_apart") & (pl.col("hours_awake") >= 30) & (pl.col("agent") == "browser"),
        "Kiosks and monitors",
        "robot_speed",
    ),
    "login": Sign("tries to log in, and loads nothing", 3, pl.col("guesses_logins"), "Login guessers", "robot_probe"),
    "many_agents": Sign("is one of many idle agents at an address", 1, _crowd("address"), "Rotating agents"),
    "forwarded": Sign(
        "is one of many idle clients that a peer claims to forward", 1, _crowd("peer"), "Swarm behind one proxy"
    ),
    "prefetch_proxy": Sign(
        "is one of many idle search arrivals on a network", 1, _crowd("subnet") * _searched, "Search prefetch proxies"
    ),
    "one_network": Sign(
        "is one of many idle visitors on a network", 1, _crowd("subnet") * ~_searched, "Swarm on one network"
    ),
    "one_agent": Sign("is one of many idle visitors with one browser", 1, _crowd("agent"), "Swarm with one browser"),
    "referrer_spam": Sign(
        "is one of many idle visitors that claim a link",
        1,
        _crowd("arrival") * (_linked | _searched),
        "Forged referrers",
    ),
    "swarm": Sign(
        "is one of many idle visitors from nowhere",
        1,
        _crowd("arrival") * ~(_linked | _searched),
        "Swarm of single requests",
    ),
}
