"""The signs of a bot and of a person, each with its weight in log-odds. A positive weight speaks for a bot."""

from typing import NamedTuple

import polars as pl

BOT_SCORE, PERSON_SCORE = 1.5, -1.5
"""Between the two, the evidence cannot decide."""
HOSTING = (
    r"(?i)amazon|\baws\b|google.?cloud|microsoft|azure|digital.?ocean|\bovh|hetzner|linode|vultr|choopa"
    r"|alibaba|tencent|huawei.?cloud|oracle|contabo|scaleway|leaseweb|hosting|data.?cent|\bvps\b|colocation"
)


class Group(NamedTuple):
    """The name for bots whom a sign does most to give away, and the reason that their lines are counted under."""

    bot: str
    reason: str = "robot_no_assets"
    is_vague: bool = False
    """Whether another name that fits nearly as well would say more."""


UNCONFIRMED = Group("Unconfirmed visitors")


class Sign(NamedTuple):
    text: str
    weight: float
    holds: pl.Expr
    """True or false, or a factor of the weight."""
    group: Group = UNCONFIRMED
    is_relative: bool = False
    """Whether it weighs less the more of the site's likely people have it, as all do behind some proxies."""


def _relative(text: str, weight: float, holds: pl.Expr, group: Group = UNCONFIRMED) -> Sign:
    return Sign(text, weight, holds, group, is_relative=True)


def _crowd(text: str, of: str, bot: str, holds: pl.Expr | bool = True) -> Sign:
    group = Group(bot, is_vague=of in ("agent", "arrival"))
    return Sign(f"is one of many idle {text}", 1, pl.col("crowd") * ((pl.col("crowd_of") == of) & holds), group)


def _mostly(count: str, fewest: int, share: float = 0.8) -> pl.Expr:
    return (pl.col(count) >= fewest) & (pl.col(count) >= share * (_views - 1)) & _is_apart


_views, _years, _is_apart, _is_idle = (pl.col(name) for name in ("views", "years", "is_apart", "is_idle"))
_is_browser, _searched = pl.col("agent") == "browser", pl.col("arrival") == "search"
_is_direct, _misses_parts = pl.col("arrival") == "direct", pl.col("missing_parts") > 1
_takes_no_links = (pl.col("clicks") < _views / 10) & ~pl.col("hides_referrers") & _is_apart
_is_mostly_refused = (pl.col("refusals") >= pl.max_horizontal(5, 2 * _views)) & ~pl.col("loads") & _is_apart
_hurries_unlinked = (pl.col("quick_steps") < _views / 10) & ~pl.col("hides_referrers")
_STALE, _CRAWLERS, _FLEETS = Group("Stale browsers"), Group("Crawlers"), Group("Browser fleets")
_FAST, _KIOSKS = Group("Fast crawlers", "robot_speed"), Group("Kiosks and monitors", "robot_speed")

_OF_A_PERSON = {
    "vouched": Sign("is named by --as-person", -100, pl.col("is_vouched")),
    "claim": Sign("says that it is a browser", -0.5, _is_browser),
    "no_agents": Sign("is in a log without agents to judge by", -1.4, ~_is_browser),
    "parts": Sign("loads the parts of its pages", -4, pl.col("loads")),
    "page_named": Sign("fetches an icon or makes a call for its page", -3, pl.col("names_its_page") & ~pl.col("loads")),
    "icon": Sign("fetches an icon or an asset, naming no page", -1, pl.col("loads_little")),
    "cache": Sign("asks whether its copy of a page is fresh", -1.5, pl.col("revalidates")),
    "search": Sign("came from a search engine", -1.5, pl.col("from_search")),
    "link": Sign("follows a link at a person's pace", -1.5, pl.col("follows_links")),
    "links": Sign("follows several links", -2, pl.col("follows_links") & (pl.col("clicks") >= 2)),
}
_OF_WHAT_IT_IS = {
    "malformed": _relative(
        "has an agent that no browser sends", 3, pl.col("oddity") == "malformed", Group("Malformed agents")
    ),
    "listed": Sign("has an app's agent that is on the crawler list", 2, pl.col("oddity") == "listed"),
    "dated": _relative("has a browser over eight months old", 0.75, _years > 2 / 3, _STALE),
    "stale": _relative("has a browser over two years old", 0.75, _years > 2, _STALE),
    "ancient": _relative("has a browser over four years old", 1, _years > 4, _STALE),
    "old_protocol": _relative("speaks HTTP/1.0", 2, (pl.col("protocol") == "1.0") & _is_browser),
    "hosting": _relative("is on a hosting network", 3.5, pl.col("is_hosted"), Group("Browsers in data centres")),
    "bot_beside": Sign("shares its address with a bot", 1.5, pl.col("has_bot_beside") & ~pl.col("is_engaged")),
}
_OF_WHAT_IT_DOES = {
    "no_parts": Sign("loads none of the parts that people load here", 1, pl.col("missing_parts")),
    "never_parts": Sign("loads no part in 20 views", 4, pl.col("never_loads") & _is_apart, _CRAWLERS),
    "seldom_parts": _relative(
        "loads parts for few of its many views", 6, pl.col("seldom_loads") & _takes_no_links, _CRAWLERS
    ),
    "own_referrer": _relative(
        "gives a page as that page's own referrer", 2.25, pl.col("names_itself") & (_is_idle | _misses_parts)
    ),
    "from_within": Sign("starts from a page that it never fetched", 1.5, pl.col("enters_within") & _misses_parts),
    "by_address": _relative("gives a bare address as its referrer", 2.25, pl.col("is_sent_by_address") & _is_idle),
    "reloads": _relative("takes one page again and again", 1, _is_idle & _is_browser & _mostly("reloads", 2)),
    "unlinked": _relative(
        "goes from page to page without a link", 4.5, (pl.col("unlinked") >= 9) & _takes_no_links, _CRAWLERS
    ),
    "long_unlinked": _relative(
        "goes on without a link 30 times", 3, (pl.col("unlinked") >= 30) & _takes_no_links, _CRAWLERS
    ),
    "hasty": _relative("leaves nearly every page within 5 seconds", 5, _mostly("hasty_steps", 11), _FAST),
    "hasty_unlinked": _relative("hurries on without a link", 3, _mostly("hasty_steps", 11) & _hurries_unlinked, _FAST),
    "tireless": Sign("hurries through 150 pages", 12, _mostly("hasty_steps", 150, share=0.5), _FAST),
    "timed": _relative("keeps an even beat", 2, _mostly("timed_steps", 10) & ~pl.col("follows_links"), _KIOSKS),
    "clockwork": Sign(
        "keeps an even beat for hours", 12, _mostly("timed_steps", 40) & (pl.col("hours_awake") >= 2), _KIOSKS
    ),
    "sleepless": Sign(
        "goes 30 hours without sleep", 12, (pl.col("hours_awake") >= 30) & _is_apart & _is_browser, _KIOSKS
    ),
    "refused": Sign("is refused most of what it asks for", 5, _is_mostly_refused, Group("Scanners", "robot_probe")),
    "login": Sign(
        "tries to log in, and loads nothing", 3, pl.col("guesses_logins"), Group("Login guessers", "robot_probe")
    ),
}
_OF_ITS_CROWD = {
    "many_agents": _crowd("agents at an address", "address", "Rotating agents"),
    "forwarded": _crowd("clients that one peer claims to forward", "peer", "Swarm behind one peer"),
    "prefetch_proxy": _crowd("search arrivals on a network", "subnet", "Search prefetch proxies", _searched),
    "one_network": _crowd("visitors on a network", "subnet", "Swarm on one network", ~_searched),
    "one_agent": _crowd("visitors with one browser", "agent", "Swarm with one browser"),
    "fleet": Sign("is one of a fleet of browsers that claim a link", 4, pl.col("fleet") > 0.2, _FLEETS),
    "whole_fleet": Sign("is in a fleet that has nearly all links to its page", 2, pl.col("fleet") > 0.75, _FLEETS),
    "referrer_spam": _crowd("visitors that claim a referrer", "arrival", "Forged referrers", ~_is_direct),
    "swarm": _crowd("visitors from nowhere", "arrival", "Swarm of single requests", _is_direct),
}
SIGNS = _OF_A_PERSON | _OF_WHAT_IT_IS | _OF_WHAT_IT_DOES | _OF_ITS_CROWD
