from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trodden.cli.app import app
from trodden.cli.commands._goals import Goal, bucketed_for
from trodden.cli.commands._options import Top, count_option
from trodden.cli.commands._tables import deliver, show_top
from trodden.cli.shared import AsJson, Seed, Source, TableOutput, reads_input
from trodden.cli.terminal import show

if TYPE_CHECKING:
    import polars as pl

    from trodden.patterns import Totals

_EXPORT_ONLY = ("parent", "depth", "entries", "exits", "stay_mean", "stay_sd", "length_median", "length_sd")
_NO_ROOM_BESIDE_GOALS = ("share", "stay_median", "length_mean", "conversion_low", "conversion_high")
_TITLES = {
    "length": "Visits by their number of views",
    "stay": "Views by their stay in seconds",
    "duration": "Visits of two or more views by their duration in seconds",
    "tree": "The URL tree, each path with all that is under it",
}
_PERIODS_SHOWN = 12


@app.command()
@reads_input
def stats(
    source: Source,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DIM[,DIM]",
            help="What makes a row: one or two dimensions, such as channel, country, week or a table's own column; "
            "or tree, length, stay or duration.  [default: page]",
        ),
    ] = None,
    goal: Goal = None,
    depth: Annotated[int, count_option("How many levels a folder may have.")] = 1,
    top: Top = 31,
    random_state: Seed = 0,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Count people, visits, views and conversions by any dimension.

    --output and --json also have the mean, median and standard deviation of stay and path length. --by length, stay or
    duration gives how often each value occurs.

    Example: trodden stats access.log --by channel,week --goal 'POST /contact'
    """
    import polars as pl

    from trodden import patterns

    names = ",".join(by or ["page"])
    by_segment = "segment" in names.split(",")
    with bucketed_for(source.without("where") if by_segment else source, goal) as sessions:
        if by_segment:  # segments are found among all visits, so that a filter does not change them
            from trodden.segments import segmented

            sessions = segmented(sessions, random_state=random_state).filter(*source.options.get("where", ()))
        table, totals = patterns.stats(sessions, by or "page", depth, goal=goal), patterns.totals(sessions, goal=goal)
    dates = table.select(pl.col(pl.Date)).columns
    rows = table.sort(dates, descending=True, maintain_order=True) if dates else table
    if deliver(table, output, as_json, {"totals": totals._asdict(), "rows": rows.head(top)}):
        show(_headline(totals))
        shown = _with_interval(rows) if "conversions" in rows.columns else rows
        percent = [name for name in shown.columns if name == "share" or "_rate" in name]
        title = _TITLES.get(names, f"By {names}" + " (stay in seconds, length in views)" * ("stay_median" in shown))
        empty = f"This input shows no {names} for any visit." * bool(totals.visits)
        show_top(shown.drop(_EXPORT_ONLY, strict=False), top, title, percent, empty)


def _headline(totals: "Totals") -> str:
    bounces = "" if totals.bounce_rate is None else f"; {totals.bounce_rate:.0%} of visits had one view"
    text = f"{totals.people:,} people, {totals.visits:,} visits, {totals.views:,} views{bounces}."
    if totals.conversion_rate is None:
        return text
    rate = f"{totals.conversion_rate:.1%} of visits ({totals.conversion_low:.1%} to {totals.conversion_high:.1%})"
    worth = "" if totals.value is None else f", worth {totals.value:,.2f}"
    return f"{text}\nConversions: {totals.conversions:,}, or {rate}{worth}."


def _with_interval(table: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    low, high = ((100 * pl.col(f"conversion_{end}")).round(1) for end in ("low", "high"))
    place = table.get_column_index("conversion_rate") + 1
    table = table.clone().insert_column(place, pl.format("{}% to {}%", low, high).alias("95%_interval"))
    return table.drop(*_NO_ROOM_BESIDE_GOALS, pl.selectors.starts_with("conversions_"), strict=False)


@app.command()
@reads_input
def retention(
    source: Source,
    every: Annotated[
        Literal["day", "week", "month"], typer.Option(help="The length of a cohort and a period.")
    ] = "week",
    by: Annotated[
        list[str] | None, typer.Option(metavar="DIM[,DIM]", help="Split the cohorts by each person's first visit.")
    ] = None,
    top: Top = 31,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Show how many of the people first seen each week came back in later weeks.

    Example: trodden retention access.log --every week --by channel
    """
    import polars as pl

    from trodden import patterns

    with source.bucketed() as sessions:
        table, caveat = patterns.retention(sessions, every, by=by), patterns.retention_caveat(sessions)
    if not deliver(table, output, as_json, {"rows": table, "caveat": caveat}):
        return
    keys = table.columns[: table.get_column_index("period")]
    cell = pl.format(
        "{}%{}", (100 * pl.col("share")).round(1), pl.when("complete").then(pl.lit("")).otherwise(pl.lit("*"))
    )
    grid = table.filter(period=0).select(*keys, "people")
    for period in table["period"].unique().sort()[1 : _PERIODS_SHOWN + 1]:
        later = table.filter(period=period).select(*keys, cell.alias(f"+{period}"))
        grid = grid.join(later, on=keys, how="left", maintain_order="left")
    show_top(grid, top, f"The share of each {every}'s new people who were seen in later {every}s", empty="No visits.")
    show(
        "\n"
        + f"* The log lacks part of that {every}. " * (not table.filter(pl.col("period") > 0)["complete"].all())
        + caveat
    )


@app.command()
@reads_input
def faults(
    source: Source,
    slow: Annotated[bool, typer.Option("--slow", help="List pages by the time taken to serve them instead.")] = False,
    top: Top = 20,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """List the 404s, failed forms and server errors that people hit, and who links there.

    Each is new, ongoing or mended.

    Example: trodden faults access.log
    """
    import polars as pl

    from trodden import patterns
    from trodden.patterns.errors import REQUEST

    with source.bucketed() as sessions:
        table = patterns.faults(sessions, slow=slow)
    if not deliver(table, output, as_json, {"rows": table.head(top)}):
        return
    if slow:
        advice = "End each line with nginx's rt=$request_time, or give --format with $request_time or %D in it."
        show_top(table, top, "Seconds to serve", empty=f"No page has five views with a serve time. {advice}")
        return
    no_log = "This input holds no failed requests. To see them, give the access log."
    shown = table.select(
        REQUEST.alias("url"),
        pl.col("status").cast(pl.String),
        pl.when("unprompted").then(pl.lit("unprompted")).otherwise("kind").alias("kind"),
        *("state", "people", "hits"),
        pl.col("first_seen", "last_seen").dt.strftime("%Y-%m-%d %H:%M"),
        "linked_from",
    )
    empty = "No request of a person's failed." if patterns.records_failures(sessions) else no_log
    show_top(shown, top, "Failed requests", empty=empty)
