"""Finding rows and pages by what a reader types or pastes."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

import polars as pl

from trodden.report.blocks import Column

_ORIGIN = re.compile(r"^[a-z][a-z0-9+.-]*://(?:www\.)?([^/?#:]*)(?::\d+)?", re.IGNORECASE)
_ENDING = re.compile(r"(?<=.)/?(?:(?<=/)(?:index|default)\.\w+)?$")


def spellings(typed: str) -> list[str]:
    """What a name may hold if it is what was typed: a pasted URL loses its host, escapes, query and last slash."""
    whole = typed.strip().lower()
    path = _ORIGIN.sub("", whole).partition("#")[0] or "/"
    with_host = _ORIGIN.sub(r"\1", whole).partition("#")[0]
    forms = [whole, *(unquote(each).lower() for each in (whole, with_host, path, path.partition("?")[0]))]
    return list(dict.fromkeys(filter(None, [*forms, *(_ENDING.sub("", each, count=1) for each in forms)])))


def found_in(frame: pl.DataFrame, columns: Sequence[Column], typed: str) -> pl.DataFrame:
    """The rows that hold the most exact of the spellings that any row holds."""
    texts = [_searchable(frame[column.name], column) for column in columns]
    for spelling in spellings(typed):
        fits = pl.select(pl.any_horizontal(False, *(text.str.contains(spelling, literal=True) for text in texts)))
        if fits.to_series().any():
            return frame.filter(fits.to_series())
    return frame.clear()


def _searchable(values: pl.Series, column: Column) -> pl.Series:
    text = values.list.join(" ") if isinstance(values.dtype, pl.List) else values.cast(pl.String)
    if column.names:
        text = text + " " + values.replace_strict(dict(column.names), default="", return_dtype=pl.String)
    return text.str.to_lowercase().fill_null("")


def nearest_page(pages: pl.Series, typed: str) -> str | None:
    """The page that is named so, or else the first that holds it. `pages` are busiest first."""
    names, forms = pages.str.to_lowercase(), spellings(typed)
    tests = [pages == typed, *(names == form for form in forms)]
    tests += [names.str.contains(form, literal=True) for form in forms]
    return next((pages.filter(test)[0] for test in tests if test.any()), None)
