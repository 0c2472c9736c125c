from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trodden.cli.app import app
from trodden.cli.shared import AsJson, Source, reads_input
from trodden.cli.terminal import show, show_json, show_table, working

if TYPE_CHECKING:
    from trodden.sessions import Bucketed


@app.command()
@reads_input
def sessions(
    source: Source,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the views to a .parquet or .csv file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write people's page views, cut into sessions.

    Example: trodden sessions access.log -o views.parquet
    """
    from trodden.ingest.files.session_files import check_sessions_path, write_sessions

    if output:
        check_sessions_path(output)
    with source.bucketed() as found:
        if output:
            with working():
                write_sessions(found, output)
        if as_json:
            show_json(found.summary())
        else:
            _show_account(found)
            show(f"\nWrote {output}" if output else "\nTo write the views, add: -o views.parquet")


def _show_account(found: "Bucketed") -> None:
    import polars as pl

    from trodden.sessions.account import REASONS

    summary = found.summary()
    fewest, most = found.people_range
    people = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
    show(f"People: {people}   " + "Visits: {sessions:,}   Page views: {page_views:,}".format(**summary), style="bold")
    dropped = sorted(found.account.dropped.items(), key=lambda each: -each[1])
    rows = [("Page views by people", summary["page_views"]), *((REASONS[reason], lines) for reason, lines in dropped)]
    table = pl.DataFrame(rows, schema=["what", "lines"], orient="row")
    table = table.with_columns(share=pl.col("lines") / max(1, summary["lines"]))
    show_table(table, f"Where every line went ({summary['lines']:,} in all)", percent=["share"])
    for note in found.account.notes:
        show(f"\n{note}")
