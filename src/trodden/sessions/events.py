"""The columns of the events, and of the counts that are kept beside them."""

from collections.abc import Mapping

import polars as pl

from trodden.rows import padded
from trodden.sessions.dimensions import DIMENSIONS
from trodden.sessions.distinct import map_each

TIME = pl.Datetime("us", "UTC")
TYPE = pl.Enum(["view", "post", "failure", "event", "tunnel"])
VIEW_SCHEMA: dict[str, pl.DataType] = {
    "session": pl.Int32(),
    "visitor": pl.Int32(),
    "time": TIME,
    "page": pl.Categorical(),
    "url": pl.Categorical(),
    "bytes": pl.Int64(),
    "seconds": pl.Float32(),
    "referrer": pl.Categorical(),
    "source": pl.Categorical(),
    "campaign": pl.Categorical(),
    "device": pl.Categorical(),
    "query_dropped": pl.Boolean(),
    "inferred": pl.Boolean(),
}
"""The columns by which a table of views is known. `view_schema` has them all."""
ONLY_OF_OTHERS: dict[str, pl.DataType] = {
    "type": TYPE,
    "name": pl.Categorical(),
    "status": pl.Int16(),
    "asset": pl.Boolean(),
    "value": pl.Float64(),
    "step": pl.Int32(),
}
OWN_IDS = ("user_id", "session_id")
"""An export's own ids. They are for joining in the library, and go into no file."""
BOT_SCHEMA: dict[str, pl.DataType] = {
    "bot": pl.Categorical(),
    "operator": pl.Categorical(),
    "purpose": pl.Categorical(),
    "reason": pl.Categorical(),
    "verified": pl.Boolean(),
    "day": pl.Date(),
    "page": pl.Categorical(),
    "status": pl.Int16(),
    "has_query": pl.Boolean(),
    "redirected_again_at": pl.Categorical(),
    "requests": pl.Int64(),
    "bytes": pl.Int64(),
    "seconds": pl.Float64(),
}
COVERAGE_SCHEMA: dict[str, pl.DataType] = {"time": TIME, "reason": pl.Categorical(), "lines": pl.Int64()}
IS_SERVED = pl.col("status").is_between(200, 299) | (pl.col("status") == 304)


def view_schema() -> dict[str, pl.DataType]:
    dimensions = {name: pl.Categorical() for name, each in DIMENSIONS.items() if each.is_column}
    return VIEW_SCHEMA | dimensions | {"public": pl.Boolean(), "undecided": pl.Boolean()}


def conform(table: pl.DataFrame, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """Give `table` the schema's columns, with nulls for those that it lacks."""
    if table.schema == schema:
        return table
    given = {column.name: _cast(column, schema[column.name]) for column in table if column.name in schema}
    return padded(given, schema, table.height)


def _cast(column: pl.Series, kind: pl.DataType) -> pl.Series:
    if column.dtype == kind:
        return column
    return (column.cast(pl.String) if kind == pl.Categorical else column).cast(kind)


def as_views(table: pl.DataFrame) -> pl.DataFrame:
    """The columns of views, and after them the input's own."""
    schema = view_schema()
    own = {name: pl.Categorical() for name in table.columns if name not in schema and name not in ONLY_OF_OTHERS}
    views = conform(table, schema | own)
    return views.with_columns(pl.col("inferred").fill_null(False)) if views["inferred"].has_nulls() else views


def as_others(table: pl.DataFrame, views: pl.DataFrame) -> pl.DataFrame:
    """The events that are no page views, each with its name and its place among `views`."""
    others = conform(table, dict(views.schema) | ONLY_OF_OTHERS)
    if others["name"].has_nulls():
        posted = map_each(others["page"], ("POST " + pl.col("page")).cast(pl.Categorical))
        name = pl.when(type="post").then(posted).otherwise("page")
        others = others.with_columns(pl.col("name").fill_null(name))
    return _placed(others, views) if others["step"].null_count() > others["session"].null_count() else others


def _placed(others: pl.DataFrame, views: pl.DataFrame) -> pl.DataFrame:
    """The page that a post redirects to is often logged in the same second, so a tie puts the post first."""
    views = views.select("session", "time").filter(pl.col("session").is_in(others["session"].implode()))
    views = views.with_columns(before=pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("session"))
    time = pl.col("time") - pl.duration(microseconds=(pl.col("type") == "post").cast(pl.Int8))
    moments = others.select("session", time).with_row_index().sort("time")
    found = moments.join_asof(views.drop_nulls(), on="time", by="session", check_sortedness=False).sort("index")
    step = pl.col("step").fill_null(found["before"]).fill_null(0)
    return others.with_columns(step=pl.when(pl.col("session").is_not_null()).then(step))


def interleaved(views: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """One table, in the order of each visit. What belongs to no visit comes last."""
    step = pl.int_range(pl.len(), dtype=pl.Int32).over("session")
    viewed = views.with_columns(type=pl.lit("view", TYPE), name="page", step=step)
    events = pl.concat([others, viewed], how="diagonal").sort("session", "step", nulls_last=True, maintain_order=True)
    first = ("session", "visitor", "time", "type", "name")
    return events.select(*first, pl.exclude(*first, "step"))


def stay_seconds() -> pl.Expr:
    """The time until the session's next view."""
    goes_on = pl.col("session") == pl.col("session").shift(-1)
    return pl.when(goes_on).then(pl.col("time").diff().shift(-1).dt.total_microseconds() / 1e6)


def logged(views: pl.DataFrame) -> int:
    """How many of the views stand for a line of the log."""
    return views.height - int(views["inferred"].sum())


def is_arrival() -> pl.Expr:
    """Whether someone entered the site at a view. A click after a long pause begins a visit, but is no arrival.

    Without referrers the two look alike, so then only a visitor's first visit counts.
    """
    from_outside = (pl.col("source") != "internal").fill_null(pl.col("returning").ne_missing("returning"))
    return pl.col("session").ne_missing(pl.col("session").shift()) & from_outside
