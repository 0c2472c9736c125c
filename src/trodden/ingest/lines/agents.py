"""What a user agent says: a browser and its device, or a bot and its name."""

import re
from functools import cache

import polars as pl

from trodden.ingest.bots.bot_names import crawler_list
from trodden.ingest.lines.browsers import describe_browsers
from trodden.store.schema import AGENT, ODDITY

_UNLISTED_BOTS = (
    *("ELB-HealthChecker", "kube-probe", "GoogleHC", "Amazon-Route53-Health-Check", "Prometheus", "Blackbox Exporter"),
    *("NetNewsWire", "Newsboat", "Liferea", "feedparser", "SimplePie", "PostmanRuntime", "PowerShell", "SiteLock"),
    *("Google Web Preview", "Google Favicon", "WordPress", "Jetpack", "Nmap", "Site24x7", "Uptime-Kuma", "Synapse"),
)
_SAYS_IT_IS_A_BOT = r"(?i)[a-z][\w-]*(?:bot|crawler|spider|scanner)\b|\b(?:bot|crawler|spider)\b"
_PHONES_NAMED_LIKE_BOTS = r"(?i)cubot"
_BROWSER = r"Mozilla/.*\(.+\)|Opera|^(?:Lynx|w3m|E?Links|Dillo|NetSurf)\b"
_IN_AN_APP = r"; wv\)|Mobile/\w+ [^S]|\wBrowser/.*Mobile|Mobile.*\wBrowser/"
_DECLARES_ITSELF = r"(?i)compatible|https?:|bot|crawl|spider|scan|preview|headless|lighthouse|monitor"
_MALFORMED = (
    r"Chrome/\d+(?:\.\d+){0,2}(?: |$)|Chrome/\d{3}\.0\.0\.[1-9]|Chrome/.*Safari/537\.3?$"
    r"|^[^(]*\([^)]*\) Chrome/|\([^)]*$|^['\"]|^User-Agent|Gecko\)Chrome|^Mozilla/\d\.\d\("
)
_TABLET = r"iPad|Tablet\b[^ ]|Kindle|Silk/|PlayBook"
_PHONE = r"Mobi|iPhone|iPod|Windows Phone|BlackBerry|Opera Mini"


@cache
def _known_bots() -> tuple[list[str], str]:
    """The crawler list as plain strings, which one automaton finds far faster than a regex, and a regex of the rest."""
    patterns = [entry["pattern"] for entry in crawler_list()]
    is_plain = re.compile(r"(?:[^\\\[\](){}|^$*+?.]|\\\W)+").fullmatch
    plain = [re.sub(r"\\(.)", r"\1", each) for each in patterns if is_plain(each)]
    return [*plain, *_UNLISTED_BOTS], "|".join(each for each in patterns if not is_plain(each))


def describe_agents(agents: pl.Series) -> pl.DataFrame:
    """Give each agent's class (`agent`), `oddity`, whether it is `firefox`, its `bot` name, `device` and browser."""
    plain, patterned = _known_bots()
    text = pl.col("text")
    sign = pl.coalesce(
        text.str.extract_many(plain, leftmost=True).list.first(),
        text.str.extract(patterned, 0),
        text.str.replace_all(_PHONES_NAMED_LIKE_BOTS, "").str.extract(_SAYS_IT_IS_A_BOT, 0),
    )
    frame = agents.to_frame("text").with_columns(sign=sign)
    # The crawler list has some apps by name, and cannot tell an app's link preview from its own browser.
    is_in_an_app = text.str.contains(_IN_AN_APP) & ~text.str.replace_all(_PHONES_NAMED_LIKE_BOTS, "").str.contains(
        _DECLARES_ITSELF
    )
    oddity = (
        pl.when(pl.col("sign").is_not_null())
        .then(pl.lit("listed"))
        .when(text.str.contains(_MALFORMED))
        .then(pl.lit("malformed"))
    )
    is_browser = (
        (pl.col("sign").is_null() | is_in_an_app) & text.str.contains(_BROWSER) & ~text.str.contains(r"https?://")
    )
    agent = (
        pl.when(text.is_null())
        .then(pl.lit("unlogged"))
        .when(text.is_in(["", "-"]))
        .then(pl.lit("blank"))
        .when(is_browser)
        .then(pl.lit("browser"))
        .otherwise(pl.lit("robot"))
    )
    name = pl.coalesce(
        pl.col("sign").str.extract(r"[A-Za-z](?:[A-Za-z0-9_ .-]{0,38}[A-Za-z0-9])?", 0),
        text.str.extract(r"compatible; ([A-Za-z][A-Za-z_.-]{1,30})[/;]"),
        text.str.extract(r"^([A-Za-z][A-Za-z_. -]{1,30})/").replace("Mozilla", None),
        pl.lit("Unnamed programs"),
    )
    device = (
        pl.when(text.str.contains(_TABLET) | (text.str.contains("Android") & ~text.str.contains(_PHONE)))
        .then(pl.lit("tablet"))
        .when(text.str.contains(_PHONE))
        .then(pl.lit("phone"))
        .otherwise(pl.lit("desktop"))
    )
    described = frame.with_columns(agent=agent.cast(AGENT)).select(
        "agent",
        oddity=pl.when(pl.col("agent") == "browser").then(oddity).cast(ODDITY),
        firefox=text.str.contains("Firefox/", literal=True).fill_null(False),
        bot=pl.when(pl.col("agent") == "robot").then(name).cast(pl.Categorical),
        device=pl.when(pl.col("agent") == "browser").then(device).cast(pl.Categorical),
    )
    return described.hstack(
        describe_browsers(pl.select(pl.when(described["agent"] == "browser").then(agents)).to_series())
    )
