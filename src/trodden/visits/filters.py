"""Leaving out and grouping pages and sessions. Views stay in session order."""

import polars as pl

from trodden.visits.distinct import map_each
from trodden.visits.globs import matches
from trodden.visits.rules import Rules


def stay_seconds() -> pl.Expr:
    """The time until the session's next view."""
    goes_on = pl.col("session") == pl.col("session").shift(-1)
    return pl.when(goes_on).then(pl.col("time").diff().shift(-1).dt.total_microseconds() / 1e6)


def logged(views: pl.DataFrame) -> int:
    """How many of the views stand for a line of the log."""
    return views.height - int(views["inferred"].sum())


def chosen_pages(rows: pl.DataFrame, rules: Rules, unless: str | None = None) -> pl.DataFrame:
    """Apply `--include` and `--exclude`. Rows that are true in the column `unless` need not be included."""
    include, exclude = rules.options.include, rules.options.exclude
    if exclude:
        rows = rows.filter(~map_each(rows["page"], matches(pl.col("page"), exclude)))
    if include:
        is_included = map_each(rows["page"], matches(pl.col("page"), include))
        rows = rows.filter(is_included | rows[unless] if unless else is_included)
    return rows


def grouped(rows: pl.DataFrame, rules: Rules, *columns: str) -> pl.DataFrame:
    """Rename pages by the first `--group` that they fit."""

    def renamed(name: str) -> pl.Series:
        page = pl.col(name)
        groups = (pl.when(matches(page, [pattern])).then(pl.lit(group)) for pattern, group in rules.groups)
        new_name = pl.when(page.str.starts_with("https://")).then(page).otherwise(pl.coalesce(*groups, page))
        return map_each(rows[name], new_name.cast(pl.Categorical))

    return rows.with_columns(map(renamed, columns)) if rules.groups else rows


def without_brief_views(views: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    return views.filter((stay_seconds() >= rules.min_stay).fill_null(True) | pl.col("inferred"))


def without_rare_pages(views: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    return views.filter(pl.col("session").n_unique().over("page") >= rules.min_page_sessions)


def without_short_sessions(views: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    return views.filter(pl.len().over("session") >= rules.min_views)
