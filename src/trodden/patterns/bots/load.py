"""Who crawls, and what it costs, by any of the bots' dimensions."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.errors import TroddenError
from trodden.ingest.bots.bot_counts import total
from trodden.patterns.coverage import coverage
from trodden.sessions import DIMENSIONS, Bot, Bucketed, Dimension, require_bucketed
from trodden.sessions.counting import Groups
from trodden.sessions.dimensions import dimension_named
from trodden.sessions.distinct import describe_each
from trodden.sessions.groupings import calendar, folders_of
from trodden.sessions.url_tree import UrlTree
from trodden.sessions.where import Clause, Mask, combined, fitting

Filter = str | Sequence[str] | None
_OF_DAYS = ("day", "week", "month", "weekday")
BOT_DIMENSIONS = {
    name: each for name, each in DIMENSIONS.items() if each.level == "bot" or name in ("page", "folder", *_OF_DAYS)
}
REQUESTS = pl.col("requests")
IS_ERROR = pl.col("status") >= 400
AS_TEXT = pl.col(pl.Categorical).cast(pl.String)
_WEEK = 7


def share_of(wanted: pl.Expr) -> pl.Expr:
    return REQUESTS.filter(wanted).sum() / REQUESTS.sum()


def chosen(sessions: Bucketed, where: Filter = None) -> pl.DataFrame:
    """The rows of `sessions.bots` that pass a filter on the bots' dimensions."""
    counts = require_bucketed(sessions).bots

    def test(dimension: Dimension, clauses: list[Clause]) -> Mask:
        ids, names = Groups.of(_column(counts, dimension.name))
        return fitting(names, dimension, clauses).take(ids)

    where = [where] if isinstance(where, str) else where
    return counts.filter(combined(where, BOT_DIMENSIONS, counts.height, test)) if where else counts


def _column(counts: pl.DataFrame, name: str) -> pl.Series:
    def folders(pages: pl.Series) -> pl.DataFrame:
        ids, names = folders_of(UrlTree(pages.fill_null("/"), max_depth=2))
        return names.cast(pl.Categorical).gather(ids).to_frame()

    if name == "folder":
        return describe_each(counts["page"], folders).to_series()
    return calendar(counts["day"], name).alias(name) if name in _OF_DAYS else counts[name]


def log_days(sessions: Bucketed) -> pl.DataFrame:
    """Each `day` of the log's span, whether it is `missing`, and whether the log has the `whole` of it."""
    schema = pl.Schema({"day": pl.Date, "missing": pl.Boolean, "whole": pl.Boolean})
    if not (covered := coverage(sessions)):
        return schema.to_frame()
    days = [covered.midnight(day).date() for day in range(len(covered.whole))]
    return pl.DataFrame({"day": days, "missing": covered.missing, "whole": covered.whole}, schema)


def load(sessions: Bucketed, by: str | Sequence[str] = "bot", where: Filter = None) -> pl.DataFrame:
    """`share` is of all lines, and `change` sets the last seven whole days against the seven before."""
    typed = [name for each in ([by] if isinstance(by, str) else by) for name in each.split(",")]
    names = list(dict.fromkeys(dimension_named(each, BOT_DIMENSIONS).name for each in typed))
    if not 1 <= len(names) <= 2:
        raise TroddenError(f"--by takes one or two dimensions, not {len(names)}.")
    counts, days = chosen(sessions, where), log_days(sessions).filter("whole")["day"]
    # An impostor shares a bot's name, and not its operator or purpose.
    keys = list(dict.fromkeys([*names, *("operator", "purpose") * ("bot" in names)]))
    late, early = (
        REQUESTS.filter(pl.col("day").is_in(days.tail(n * _WEEK).head(_WEEK).implode())).sum() for n in (1, 2)
    )
    has_change = len(days) >= 2 * _WEEK and not set(names) & set(_OF_DAYS)
    table = (
        counts.with_columns(_column(counts, name) for name in names)
        .group_by(keys)
        .agg(
            REQUESTS.sum(),
            (REQUESTS.sum() / max(lines_in_period(sessions), 1)).alias("share"),
            total(pl.col("bytes")),
            total(pl.col("seconds")),
            pages=pl.col("page").drop_nulls().n_unique(),
            errors=REQUESTS.filter(IS_ERROR).sum(),
            error_rate=share_of(IS_ERROR),
            change=pl.when((early > 0) & has_change).then(late / early - 1),
        )
        .with_columns(AS_TEXT)
    )
    return table.sort(*(name for name in names if name in _OF_DAYS), -REQUESTS, *keys)


def lines_in_period(sessions: Bucketed) -> int:
    return int(sessions.coverage["lines"].sum()) or sessions.account.lines


def bot_trends(
    sessions: Bucketed, names: Sequence[object] | pl.Series, by: str = "bot", where: Filter = None
) -> tuple[pl.Series, NDArray[np.int64]]:
    """The log's days, and for each name its requests on each."""
    days, counts, names = log_days(sessions)["day"], chosen(sessions, where), pl.Series(names).cast(pl.String)
    value = _column(counts, dimension_named(by, BOT_DIMENSIONS).name)
    daily = counts.select("day", "requests", name=value).group_by("name", "day").sum().cast({"name": pl.String})
    cells = daily.join(names.to_frame("name").with_row_index("row"), on="name")
    cells = cells.join(days.to_frame().with_row_index("column"), on="day")
    trends = np.zeros((len(names), len(days)), np.int64)
    trends[cells["row"].to_numpy(), cells["column"].to_numpy()] = cells["requests"].to_numpy()
    return days, trends


def swarms(sessions: Bucketed) -> pl.DataFrame:
    """The groups of bots that pose as browsers, with what gave each away. They are of the whole log."""
    groups = pl.DataFrame(sessions.account.bots, Bot.__annotations__, orient="row")
    return groups.filter(pl.col("evidence") != "").select(
        bot="name", visitors="visitors", requests="lines", evidence="evidence"
    )
