"""The reading options, checked and with presets and defaults filled in."""

import zlib
from dataclasses import dataclass, field, fields, replace
from datetime import date
from pathlib import PurePath
from typing import Any, get_args

import polars as pl

from trodden.errors import TroddenError
from trodden.ingest.lines.addresses import address_ranges
from trodden.ingest.lines.page_names import split_urls
from trodden.ingest.visits.periods import Period, parse_period
from trodden.options import Cut, DateOrder, Preset, ReadOptions, Transactions
from trodden.sessions.where import Clause

GAP_MINUTES = 30
DEFAULT_CUT_AT = {"gap": GAP_MINUTES, "length": 60, "stay": 10, "referrer": GAP_MINUTES, "count": 10}
PRESETS: dict[str, dict[str, Any]] = {
    "sisodia": {"by_address": True, "keeps_reloads": True, "min_views": 4, "min_page_sessions": 3, "min_stay": 2},
    "chitraa": {"only_2xx": True, "cut": "length", "complete_paths": True, "transactions": "reference-length"},
    "mandal": {"cut": "count"},
}
_CHOICES = {"cut": Cut, "transactions": Transactions, "preset": Preset, "date_order": DateOrder}
_LISTS = [each.name for each in fields(ReadOptions) if each.default == ()]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked(**given: Any) -> ReadOptions:
    """Options from keywords. One string may stand for a list of one, and a date for its text."""
    if unknown := given.keys() - {each.name for each in fields(ReadOptions)}:
        known = ", ".join(each.name for each in fields(ReadOptions))
        raise TroddenError(f"There is no reading option {min(unknown)!r}. The options are {known}.")
    given = {
        name: str(each) if isinstance(each, date | PurePath) else each
        for name, each in given.items()
        if each is not None
    }
    if isinstance(given.get("columns"), dict):
        given["columns"] = ",".join(f"{role}={name}" for role, name in given["columns"].items())
    for name in given.keys() & _LISTS:
        values = [given[name]] if isinstance(given[name], str) else given[name]
        splits = name in ("site", "keep_param", "exclude_client", "as_person")
        given[name] = tuple(part.strip() for each in values for part in (each.split(",") if splits else [str(each)]))
    for name in given.keys() & _CHOICES:
        if given[name] not in get_args(_CHOICES[name]):
            raise TroddenError(f"{flag(name)} must be one of {', '.join(get_args(_CHOICES[name]))}.")
    for name in given.keys() & {"cut_at", "min_views", "min_page_sessions", "min_stay"}:
        if not 0 <= given[name] < 1e9 or (name == "cut_at" and given[name] == 0):
            raise TroddenError(f"{flag(name)} must be a positive number, not {given[name]}.")
    if not 0 < given.get("navigation_share", 0.5) < 1:
        raise TroddenError("--navigation-share must lie between 0 and 1, such as 0.7.")
    options = ReadOptions(**given)
    address_ranges((*options.exclude_client, *options.as_person))
    for clause in options.where:
        Clause.parse(clause)
    Rules.of(options).period(options.timezone or "UTC")
    return options


@dataclass(frozen=True)
class Rules:
    """What turns clean requests into sessions."""

    options: ReadOptions = field(default_factory=ReadOptions)
    cut: Cut | None = None
    complete_paths: bool = False
    transactions: Transactions | None = None
    navigation_share: float = 0.7
    min_views: int = 1
    min_page_sessions: int = 1
    min_stay: float = 0
    by_address: bool = False
    keeps_reloads: bool = False
    only_2xx: bool = False
    groups: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, options: ReadOptions) -> "Rules":
        shared = {each.name for each in fields(cls)} & vars(options).keys()
        given = {name: getattr(options, name) for name in shared if getattr(options, name) is not None}
        rules = cls(options, **PRESETS.get(options.preset or "", {}) | given, groups=tuple(map(_group, options.group)))
        return replace(rules, cut="gap") if options.cut_at and not rules.cut else rules

    @property
    def cut_at(self) -> float:
        return self.options.cut_at or DEFAULT_CUT_AT[self.cut or "gap"]

    @property
    def judges_behaviour(self) -> bool:
        """The papers know bots only by their agent and by robots.txt."""
        return self.options.preset is None

    @property
    def sites(self) -> list[str]:
        urls = [site if "://" in site else f"https://{site}" for site in self.options.site]
        return split_urls(pl.Series(urls, dtype=pl.String))["host"].fill_null("?").to_list()

    def shown_options(self) -> dict[str, Any]:
        """The options that shape the result, with excluded networks known only by a label that many share."""
        given = {name: each for name, each in vars(self.options).items() if each not in (None, ())}
        for name in given.keys() & {"exclude_client", "as_person"}:
            ranges = sorted(address_ranges(given[name]))
            given[name] = [f"network {zlib.crc32(repr(each).encode()) % 2**16:04x}" for each in ranges]
        shown = {name: each for name, each in given.items() if name not in ("memory", "cluster")}
        return {name: list(each) if isinstance(each, tuple) else each for name, each in shown.items()}

    def period(self, timezone: str) -> Period:
        return parse_period(self.options.since, self.options.until, self.options.last, timezone)


def _group(text: str) -> tuple[str, str]:
    pattern, _, name = text.rpartition("=")
    if not pattern or not name:
        raise TroddenError(f"--group takes PATTERN=NAME, such as '/product/*=/product', not {text!r}.")
    return pattern, name
