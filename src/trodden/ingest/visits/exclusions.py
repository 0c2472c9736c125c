"""Leaving out and grouping pages and sessions. Views stay in session order."""

from collections.abc import Callable

import polars as pl

from trodden.ingest.rules import Rules
from trodden.sessions.distinct import map_each
from trodden.sessions.events import stay_seconds
from trodden.sessions.globs import matches
from trodden.store.per_bucket import PerBucket


def chosen_pages(rows: pl.DataFrame, rules: Rules, unless: str | None = None) -> pl.DataFrame:
    """Apply `--include` and `--exclude`. Rows that are true in the column `unless` need not be included."""
    include, exclude = rules.options.include, rules.options.exclude
    if exclude:
        rows = rows.filter(~map_each(rows["page"], matches(pl.col("page"), exclude).fill_null(False)))
        referrer = pl.col("referrer")
        kept = pl.when(referrer.str.starts_with("https://") | ~matches(referrer, exclude)).then(referrer)
        rows = rows.with_columns(map_each(rows["referrer"], kept.cast(pl.Categorical)))
    if include:
        is_included = map_each(rows["page"], matches(pl.col("page"), include).fill_null(True))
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


def without_rare_pages(views: PerBucket[pl.DataFrame], rules: Rules) -> Callable[[pl.DataFrame], pl.DataFrame]:
    counts = views.summed(lambda own: own.group_by("page").agg(pl.n_unique("session")), "page")
    common = counts.filter(pl.col("session") >= rules.min_page_sessions)["page"]
    return lambda own: own.filter(pl.col("page").is_in(common.implode(), nulls_equal=True))


def without_short_sessions(views: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    return views.filter(pl.len().over("session") >= rules.min_views)
