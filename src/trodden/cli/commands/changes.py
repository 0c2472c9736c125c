from typing import TYPE_CHECKING, Annotated

import typer

from trodden.cli.app import app
from trodden.cli.commands._goals import Goal, bucketed_for
from trodden.cli.commands._groups import First, Second
from trodden.cli.commands._options import Top
from trodden.cli.commands._tables import deliver, show_top
from trodden.cli.shared import AsJson, Seed, Source, TableOutput, reads_input
from trodden.cli.terminal import show

if TYPE_CHECKING:
    import polars as pl


@app.command()
@reads_input
def changes(
    source: Source,
    compare: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="The length of each period, such as 12h, 7d or month.")
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="The date on which the later period begins.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="DATE", help="The date on which the earlier period begins.")
    ] = None,
    first: First = None,
    second: Second = None,
    segment: Annotated[
        list[str] | None, typer.Option(metavar="NUMBER|NAME", help="Compare two segments, or one with the others.")
    ] = None,
    goal: Goal = None,
    top: Top = 20,
    random_state: Seed = 0,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Show what differs between two periods or two groups, and what explains it.

    By default, the log's last whole weeks meet those before.

    Example: trodden changes events.csv --first variant=A --second variant=B --goal purchase
    """
    import polars as pl

    from trodden import patterns

    with bucketed_for(source, goal) as sessions:
        table = patterns.changes(
            sessions,
            compare=compare,
            at=at,
            against=against,
            first=first,
            second=second,
            segment=segment or (),
            goal=goal,
            random_state=random_state,
        )
    sides = {"first": table["first_side"][0], "second": table["second_side"][0]}
    rows = table.drop("first_side", "second_side")
    changed, overall = rows.filter("changed"), rows.filter(pl.col("kind").is_in(["overall", "goal"]))
    if not deliver(
        table, output, as_json, sides | {"tested": rows.height, "overall": overall, "changes": changed.head(top)}
    ):
        return
    show("First: {first}\nSecond: {second}".format(**sides))
    show_top(_readable(overall).with_columns(overall["changed"]), overall.height, "Overall (99% intervals)")
    for row in overall.drop_nulls("cause_name").iter_rows(named=True):
        show("{cause_kind}={cause_name} explains {cause_share:.0%} of the difference in {name}.".format(**row))
    shares = changed.join(overall, on=["kind", "name"], how="anti", maintain_order="left")
    tested = rows.height - overall.height
    empty = f"\nNone of the {tested:,} shares that have ten or more people behind them differs beyond chance."
    show_top(
        _readable(shares), top, f"{shares.height:,} of {tested:,} shares of visits differ (by points)", empty=empty
    )


def _readable(table: "pl.DataFrame") -> "pl.DataFrame":
    """Shares of visits as percentages, and counts a day or a visit as they are."""
    import polars as pl

    def figure(name: str, unit: str = "") -> pl.Expr:
        share = (100 * pl.col(name)).round(1).cast(pl.String) + unit
        return pl.when("is_share").then(share).otherwise(pl.col(name).round(2).cast(pl.String))

    return table.select(
        "kind",
        "name",
        "first_count",
        "second_count",
        first=figure("first", "%"),
        second=figure("second", "%"),
        difference=pl.format("{} to {}", figure("low"), figure("high")),
    )
