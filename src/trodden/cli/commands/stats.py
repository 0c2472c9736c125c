from typing import Annotated, Literal, get_args

import typer

from trodden.cli.app import app
from trodden.cli.commands._options import Top, count_option
from trodden.cli.commands._segments import fit_segments
from trodden.cli.commands._tables import deliver, show_top
from trodden.cli.shared import AsJson, Seed, Source, TableOutput, reads_input
from trodden.cli.terminal import show

Grouping = Literal[
    "page", "folder", "tree", "segment", "entry", "exit", "source", "campaign", "device",
    "hour", "weekday", "day", "week", "month", "length", "stay", "duration",
]  # fmt: skip
_EXPORT_ONLY = ("parent", "depth", "entries", "exits", "stay_mean", "stay_sd", "length_median", "length_sd")
_FREQUENCIES = {
    "length": "Visits by their number of views",
    "stay": "Views by their stay in seconds",
    "duration": "Visits of two or more views by their duration in seconds",
}


@app.command()
@reads_input
def stats(
    source: Source,
    by: Annotated[
        Grouping, typer.Option(metavar="GROUPING", help=f"What makes a row: {', '.join(get_args(Grouping))}.")
    ] = "page",
    depth: Annotated[int, count_option("How many levels a folder may have.")] = 1,
    top: Top = 31,
    random_state: Seed = 0,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Count people, visits and views, with stay and path length, by page, folder, segment, source, device or time.

    --output and --json have the mean, median and standard deviation of both. --by length, stay or duration gives how
    often each value occurs.

    Example: trodden stats access.log --by folder -o folders.csv
    """
    import numpy as np
    import polars as pl

    from trodden import patterns

    sessions = source.read()
    title = f"By {by} (stay in seconds, length in views)"
    match by:
        case "length" | "stay" | "duration":
            title, table = _FREQUENCIES[by], patterns.frequencies(sessions, by)
            table = table.filter(pl.col("count").sum() > 0)
        case "tree":
            title, table = "The URL tree, each path with all that is under it", patterns.url_tree(sessions)
        case "segment":
            model = fit_segments(sessions, random_state)
            names = pl.Series([*model.names_, "One-page visits"])
            table = patterns.stats(sessions, names[np.where(model.apart_, len(model.names_), model.labels_)])
        case _:
            table = patterns.stats(sessions, by, depth)
    totals, first_rows = patterns.totals(sessions), table.reverse() if by in ("day", "week", "month") else table
    if not deliver(table, output, as_json, {"totals": totals._asdict(), "rows": first_rows.head(top)}):
        return
    bounces = "" if totals.bounce_rate is None else f"; {totals.bounce_rate:.0%} of visits had one view"
    show(f"{totals.people:,} people, {totals.visits:,} visits, {totals.views:,} views{bounces}.")
    shown = first_rows.drop(_EXPORT_ONLY, strict=False)
    show_top(shown, top, title, ("share", "bounce_rate"), empty=f"This input shows no {by} for any visit.")


@app.command()
@reads_input
def faults(
    source: Source,
    slow: Annotated[bool, typer.Option("--slow", help="List pages by the time taken to serve them instead.")] = False,
    top: Top = 20,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """List broken pages, broken assets and server errors by the people who hit them, with the page that links there.

    Example: trodden faults access.log
    """
    from trodden import patterns

    sessions = source.read()
    table = patterns.slow_pages(sessions) if slow else patterns.faults(sessions)
    if not deliver(table, output, as_json, {"rows": table.head(top)}):
        return
    if slow:
        advice = "End each line with nginx's rt=$request_time, or give --format with $request_time or %D in it."
        show_top(table, top, "Seconds to serve", empty=f"No page has five views with a serve time. {advice}")
    else:
        no_log = "This input holds no failed requests. To see them, give the access log."
        empty = "No request of a person's failed." if patterns.records_failures(sessions) else no_log
        show_top(table, top, "Failed requests", empty=empty)
