"""What a bot is for."""

import json
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from trodden.sessions.distinct import describe_each

_PURPOSE_OF_TAG = {
    "ai-crawler": "ai_training",
    "search-engine": "search",
    "scanner": "scanner",
    "seo": "seo",
    "social-preview": "preview",
    "feed-reader": "feed",
    "monitoring": "monitor",
}
_AI_BY_NAME = {"ai_user": r"-?user$|assist|fetcher|deep-research|notebooklm", "ai_search": r"search|^perplexitybot"}


@cache
def crawler_list() -> list[dict[str, Any]]:
    # Importing the package would decode its list in the locale's encoding, which fails where that is ASCII.
    listed = Path(find_spec("crawleruseragents").origin).with_name("crawler-user-agents.json")  # type: ignore[arg-type,union-attr]
    return json.loads(listed.read_bytes())


@cache
def _purpose_by_name() -> dict[str, str]:
    found = {}
    for entry in crawler_list():
        name = re.sub(r"[\W_]", "", re.sub(r"\[(.)[^\]]*\]", r"\1", entry["pattern"]).lower())
        found[name] = next((each for tag, each in _PURPOSE_OF_TAG.items() if tag in entry.get("tags", ())), "other")
    return found


def _purpose(name: str | None) -> str:
    purpose = _purpose_by_name().get(re.sub(r"[\W_]", "", (name or "").lower()), "other")
    if purpose != "ai_training":
        return purpose
    return next((each for each, sign in _AI_BY_NAME.items() if re.search(sign, str(name).lower())), purpose)


def purposes(names: pl.Series, reasons: pl.Series) -> pl.Series:
    """A bot that names itself has its listed purpose. One that was caught is a scanner, or else disguised."""
    listed = describe_each(names, lambda each: pl.DataFrame({"purpose": list(map(_purpose, each))}))["purpose"]
    caught = pl.when(reasons == "robot_probe").then(pl.lit("scanner")).otherwise(pl.lit("disguised"))
    return pl.select(pl.when(reasons == "robot_agent").then(listed).otherwise(caught).cast(pl.Categorical)).to_series()
