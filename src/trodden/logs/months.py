"""Month names in other languages."""

from collections.abc import Collection
from functools import cache
from urllib.parse import unquote

import polars as pl

from trodden import cldr

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
OLDER_NAMES = {"de": {"mrz": 3}}
NAME = r"(?:%[89A-F][0-9A-F]|[^\x00-@\[-`{-\x7f])+"
NAME_IN_DATE = (
    rf"^(?:[^0-9]*[0-9]{{1,2}}[-/. ]+(?:de )?)?([ 0-9]?[0-9][月월]|{NAME})\.?[-/, ]+(?:de |[0-9]{{1,2}},? )?[0-9]{{4}}"
)


@cache
def _names(language: str) -> dict[str, int]:
    return cldr.month_numbers()[language] | OLDER_NAMES.get(language, {})


def _month(name: str, language: str) -> int | None:
    """Systems shorten names in their own ways, so the first three letters or more will do."""
    names = _names(language)
    begun = {number for whole, number in names.items() if len(name) >= 3 and whole.startswith(name)}
    return names.get(name) or (begun.pop() if len(begun) == 1 else None)


def _numbers(names: Collection[str], zone: str | None) -> dict[str, int]:
    """`lip` is July in Poland and June in Croatia. The other names settle that, or the time zone, or nothing does."""
    readings = {each: {name: n for name in names if (n := _month(name, each))} for each in cldr.month_numbers()}
    most = max(map(len, readings.values()))
    best = {language: found for language, found in readings.items() if len(found) == most}
    local = cldr.language_in(zone)
    choices = [best[local]] if local in best else list(best.values())
    meanings = {name: {found[name] for found in choices if name in found} for name in names}
    return {name: months.pop() for name, months in meanings.items() if len(months) == 1}


def in_english(dates: pl.Series, zone: str | None) -> pl.Series:
    """Dates with their months' names translated; null where there is nothing to translate."""
    written = dates.str.extract(NAME_IN_DATE)
    plain = {each: unquote(each, "cp1252").strip().casefold() for each in written.unique().drop_nulls().head(200)}
    foreign = {name for name in plain.values() if name not in MONTHS}
    numbers = _numbers(foreign, zone) if foreign else {}
    english = dates.clear(len(dates))
    for each, name in plain.items():
        if name in numbers:
            places = (written == each).arg_true()
            pattern = rf"(?:de )?{pl.escape_regex(each)}\.?(?: de\b)?"
            english.scatter(places, dates.gather(places).str.replace(pattern, MONTHS[numbers[name] - 1]))
    return english
