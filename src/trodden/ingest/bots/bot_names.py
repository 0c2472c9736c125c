"""Whose a bot is, and what it is for. This is settled on reading, so a better table improves old history."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from trodden.sessions.distinct import describe_each


class KnownBot(NamedTuple):
    name: str
    operator: str | None
    purpose: str
    is_listed: bool = True
    """Whether its name is a known one, and not just text from a log."""


# Each operator's bots by purpose, under the names that robots.txt knows them by. The crawler list tags the rest.
_BOTS_OF_OPERATOR = {
    "Google": {
        "search": "Googlebot Googlebot-Image Googlebot-Video Googlebot-News Googlebot-Mobile Storebot-Google",
        "ai_training": "Google-Extended Google-CloudVertexBot",
        "ai_user": "Gemini-Deep-Research Google-NotebookLM Google-Agent",
        "feed": "Feedfetcher-Google FeedBurner",
        "preview": "Google_Favicon Google_Web_Preview",
        "other": "GoogleOther Google-InspectionTool AdsBot-Google Mediapartners-Google APIs-Google",
    },
    "Microsoft": {"search": "bingbot msnbot", "ai_search": "AzureAI-SearchBot", "preview": "BingPreview"},
    "OpenAI": {"ai_training": "GPTBot", "ai_search": "OAI-SearchBot", "ai_user": "ChatGPT-User"},
    "Anthropic": {
        "ai_training": "ClaudeBot anthropic-ai",
        "ai_search": "Claude-SearchBot",
        "ai_user": "Claude-User Claude-Web",
    },
    "Perplexity": {"ai_search": "PerplexityBot", "ai_user": "Perplexity-User"},
    "Meta": {
        "ai_training": "meta-externalagent FacebookBot",
        "ai_search": "meta-webindexer",
        "ai_user": "meta-externalfetcher",
        "preview": "facebookexternalhit WhatsApp",
    },
    "Apple": {"search": "Applebot", "ai_training": "Applebot-Extended"},
    "Amazon": {"ai_training": "Amazonbot", "ai_search": "Amzn-SearchBot", "ai_user": "Amzn-User"},
    "ByteDance": {"ai_training": "Bytespider TikTokSpider"},
    "Mistral": {"ai_user": "MistralAI-User"},
    "DeepSeek": {"ai_training": "DeepSeekBot"},
    "Cohere": {"ai_training": "cohere-training-data-crawler", "ai_user": "cohere-ai"},
    "Common Crawl": {"ai_training": "CCBot"},
    "DuckDuckGo": {"search": "DuckDuckBot", "ai_user": "DuckAssistBot", "preview": "DuckDuckGo-Favicons-Bot"},
    "Yandex": {"search": "YandexBot"},
    "Baidu": {"search": "Baiduspider"},
    "Yahoo": {"search": "Slurp"},
    "Huawei": {"search": "PetalBot"},
    "Ahrefs": {"seo": "AhrefsBot AhrefsSiteAudit"},
    "Semrush": {"seo": "SemrushBot"},
    "Majestic": {"seo": "MJ12bot"},
    "Moz": {"seo": "dotbot rogerbot"},
    "Automattic": {"monitor": "jetmon", "other": "Jetpack Photon"},
    "Internet Archive": {"other": "archive.org_bot"},
    None: {
        "monitor": "ELB-HealthChecker kube-probe GoogleHC Amazon-Route53-Health-Check Prometheus Blackbox_Exporter "
        "Site24x7 Uptime-Kuma",
        "feed": "NetNewsWire Newsboat Liferea feedparser SimplePie",
        "scanner": "Nmap",
        "other": "WordPress Synapse",
    },
}
# The crawler list knows these by a part of their agent that is not their name.
_OTHER_SPELLINGS = {"yandex.com": "YandexBot"}
_PURPOSE_OF_TAG = {
    "ai-crawler": "ai_training",
    "search-engine": "search",
    "scanner": "scanner",
    "seo": "seo",
    "social-preview": "preview",
    "feed-reader": "feed",
    "monitoring": "monitor",
}
_AI_BY_NAME = {
    "ai_user": "user$|assist|fetcher|agent$|devin|liner|reader|citation",
    "ai_search": "search|ask|phind|linkup|tavily",
}
_NO_OPERATOR = re.compile(
    r"github|gitlab|wikipedia|useragent|user-agent|darkvisitors|knownagents|datadome|udger|radar\."
)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@cache
def crawler_list() -> list[dict[str, Any]]:
    # Importing the package would decode its list in the locale's encoding, which fails where that is ASCII.
    listed = Path(find_spec("crawleruseragents").origin).with_name("crawler-user-agents.json")  # type: ignore[arg-type,union-attr]
    return json.loads(listed.read_bytes())


@cache
def well_known_bots() -> dict[str, KnownBot]:
    bots = {
        _key(name): KnownBot(name if "." in name else name.replace("_", " "), operator, purpose)
        for operator, purposes in _BOTS_OF_OPERATOR.items()
        for purpose, names in purposes.items()
        for name in names.split()
    }
    return bots | {_key(spelling): bots[_key(name)] for spelling, name in _OTHER_SPELLINGS.items()}


@cache
def _entries_by_key() -> dict[str, dict[str, Any]]:
    """The list's entries by their pattern's letters, with the first of any alternatives."""
    first_choice = re.compile(r"\[(\w)[^\]]*\]|\((\w*)\|[^)]*\)|\\[a-zA-Z]")
    return {_key(first_choice.sub(r"\1\2", entry["pattern"])): entry for entry in reversed(crawler_list())}


def known_bot(name: str) -> KnownBot:
    if found := well_known_bots().get(key := _key(name)):
        return found
    if not (entry := _entries_by_key().get(key)):
        return KnownBot(name, None, "feed" if re.search("feed|rss|reader", key) else "other", is_listed=False)
    purpose = next((each for tag, each in _PURPOSE_OF_TAG.items() if tag in entry.get("tags", ())), "other")
    if purpose == "ai_training":
        purpose = next((each for each, sign in _AI_BY_NAME.items() if re.search(sign, key)), purpose)
    home = re.match(r"https?://(?:(?:www|docs|help|support|developers?)\.)?([\w.-]+)", entry.get("url") or "")
    return KnownBot(name, home[1] if home and not _NO_OPERATOR.search(home[1]) else None, purpose)


def identified(counts: pl.DataFrame) -> pl.DataFrame:
    """Give rows of `bot`, `reason` and `verified` their bot's usual name, its `operator` and its `purpose`.

    A bot that was caught by its behaviour, or that is not where its operator says, is a scanner or else disguised.
    """

    def describe(names: pl.Series) -> pl.DataFrame:
        rows = [known_bot(name or "")[:3] for name in names]
        return pl.DataFrame(rows, dict.fromkeys(("bot", "operator", "purpose"), pl.Categorical), orient="row")

    known = describe_each(counts["bot"], describe)
    is_itself = (pl.col("reason") == "robot_agent") & pl.col("verified").fill_null(True)
    caught = pl.when(reason="robot_probe").then(pl.lit("scanner")).otherwise(pl.lit("disguised")).cast(pl.Categorical)
    return counts.with_columns(
        known["bot"],
        operator=pl.when(is_itself).then(known["operator"]),
        purpose=pl.when(is_itself).then(known["purpose"]).otherwise(caught),
    )
