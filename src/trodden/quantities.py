"""Lengths of time, shares and sizes, as people type them."""

import re
from datetime import timedelta

from trodden.errors import TroddenError

DAY = timedelta(days=1)
_UNITS = {"hours": DAY / 24, "days": DAY, "weeks": 7 * DAY, "months": 28 * DAY, "years": 364 * DAY}
_LONGEST = 31 * _UNITS["years"]


def parse_length(text: str) -> timedelta | None:
    """Read `12h`, `2 weeks` or `last month`, or give None. Months and years are whole weeks.

    A bare `m` is not read, since it may mean minutes.
    """
    found = re.fullmatch(r"(?:last)?\s*(\d{0,4})\s*(?!m$)([a-z]+)", text.strip().lower())
    lengths = [int(found[1] or 1) * unit for name, unit in _UNITS.items() if found and name.startswith(found[2])]
    return lengths[0] if lengths and timedelta(0) < lengths[0] <= _LONGEST else None


def parse_share(given: float | str) -> float:
    text = str(given).strip()
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise TroddenError(f"{given!r} is not a share, such as 5% or 0.05.") from None


def parse_bytes(text: str) -> int | None:
    """Read `20kB`, `1.5 GB`, `512M` or `2GiB`, or give None. A bare number is not read, since its unit is unclear."""
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *(?:([kmgt])(i?)b?|b)", text.strip().lower())
    return int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")) if found else None
