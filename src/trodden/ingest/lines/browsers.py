"""A user agent's browser, version and system, in the names that people use."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from ua_parser import Parser

_SAME_BROWSER = {
    r"^Chrome Mobile WebView$": "Android WebView",
    r"^Mobile Safari UI/WKWebView$": "iOS WebView",
    r"^Mobile Safari$": "Safari",
    r"^IE\b.*": "Internet Explorer",
    r"^(Chrome|Firefox|Edge|Opera|DuckDuckGo) (?:Mobile|iOS).*": "$1",
}
_SAME_SYSTEM = {"Mac OS X": "macOS", "Chrome OS": "ChromeOS", "Ubuntu": "Linux", "Fedora": "Linux", "Debian": "Linux"}
_LONGEST_AGENT = 512


@cache
def _parser() -> "Parser":
    from ua_parser import Parser, load_lazy_builtins
    from ua_parser.regex import Resolver

    browsers, systems, _ = load_lazy_builtins()  # the patterns for devices would take the longest to compile
    return Parser(Resolver((browsers, systems, [])))


def describe_browsers(agents: pl.Series) -> pl.DataFrame:
    """Give each agent's `browser`, `browser_version` (the major one) and `os`. They are null for a null agent."""
    # Only major versions are kept, and without the rest far fewer agents are left to parse.
    plain = agents.str.head(_LONGEST_AGENT).str.replace_all(r"([._])\d+", "${1}0")
    rows = [(None, None, None) if agent is None else _parsed(agent) for agent in plain.to_list()]
    browser = pl.col("browser")
    for spelling, name in _SAME_BROWSER.items():
        browser = browser.str.replace(spelling, name)
    return pl.DataFrame(rows, dict.fromkeys(("browser", "browser_version", "os"), pl.String), orient="row").select(
        browser.str.head(40).cast(pl.Categorical),
        pl.col("browser_version").cast(pl.UInt16, strict=False),
        pl.col("os").replace(_SAME_SYSTEM).str.head(40).cast(pl.Categorical),
    )


@lru_cache(2**15)
def _parsed(agent: str) -> tuple[str | None, str | None, str | None]:
    browser, system = _parser().parse_user_agent(agent), _parser().parse_os(agent)
    return (
        browser.family if browser else "Other",
        browser.major if browser else None,
        system.family if system else "Other",
    )
