"""Visits by one dimension, as a table whose values filter the page."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from trodden import cldr
from trodden.report import trends, words
from trodden.report.blocks import Column, Table
from trodden.report.study import Study

VALUE_NAMES: dict[str, Mapping[Any, str]] = {
    "channel": {
        "direct": "Direct",
        "search": "Search",
        "paid": "Paid",
        "social": "Social",
        "email": "Email",
        "ai": "AI assistants",
        "referral": "Other sites",
        "internal": "This site, left open",
    },
    "source": {"direct": "(direct)", "internal": "(this site, left open)"},
    "returning": {"new": "New", "returning": "Returning"},
    "device": {"desktop": "Desktop", "phone": "Phone", "tablet": "Tablet"},
}
PEOPLE, VISITS = Column("people", "People"), Column("visits", "Visits")
BOUNCE_RATE = Column("bounce_rate", "Bounce rate", "share")
CONVERSIONS = Column("conversions", "Conversions")
CONVERSION_RATE = Column("conversion_rate", "Conversion rate", "share")
_GLIMPSE = 7


def name_column(study: Study, by: str) -> Column:
    dimension = study.sessions.dimensions[by]
    is_page = dimension.holds == "page" and by != "folder"
    return Column(by, words.text(dimension.label, 40), "page" if is_page else "text", by, value_names(study, by))


def value_names(study: Study, by: str) -> Mapping[Any, str] | None:
    return cldr.country_names() if by == "country" and study.has(by) else VALUE_NAMES.get(by)


def breakdown(
    study: Study, by: str, id: str, title: str, *figures: Column, wide: bool = False, note: str = ""
) -> Table:
    """A wide one has room for more figures."""
    rows = study.stats(by)
    if not figures:
        converts = [CONVERSIONS] * wide + [CONVERSION_RATE] if study.goals else []
        figures = (*[PEOPLE] * wide, VISITS, *[BOUNCE_RATE] * (wide or not converts), *converts)
    return Table(
        id,
        title,
        rows,
        (name_column(study, by), *figures),
        note,
        bar="visits",
        command=study.command("stats", "--by", by, goals=True),
        trends=trends.of_visits(study, by) if wide else None,
    )


def glimpse(study: Study, by: str, title: str, screen: str) -> Table:
    last = CONVERSION_RATE._replace(label="Convert") if study.goals else Column("share", "Share", "share")
    columns = name_column(study, by), VISITS, last
    return Table(f"top-{by}", title, study.ranking(by), columns, bar="visits", screen=screen, rows=_GLIMPSE)


def median_error(table: pl.DataFrame) -> str:
    """A sentence on a table's medians, if they are not exact."""
    if "median_error" not in table or table.is_empty():
        return ""
    return f"With so many different times, each median is within {table['median_error'][0]:.1%} of the exact one."
