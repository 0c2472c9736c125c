"""Names of months and countries from the Unicode CLDR, under the LICENSE in this folder. `make cldr` renews them."""

import json
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def _tables() -> dict[str, Any]:
    return json.loads((files(__name__) / "names.json").read_bytes())


def country_names() -> dict[str, str]:
    """English names by ISO 3166 alpha-2 code."""
    return _tables()["countries"]


def month_numbers() -> dict[str, dict[str, int]]:
    """For each language, the number of each month's name: long or short, case-folded, and without a full stop."""
    return _tables()["months"]


def language_in(zone: str | None) -> str | None:
    """The main language where this time zone is, if it is one of `month_numbers`."""
    return next((language for language, zones in _tables()["zones"].items() if zone in zones), None)
