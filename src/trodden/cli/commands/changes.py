from typing import TYPE_CHECKING, Annotated

import typer

from trodden.cli.app import app
from trodden.cli.commands._options import Top
from trodden.cli.commands._segments import choose_segment, fit_segments, segment_option
from trodden.cli.commands._tables import deliver, show_top
from trodden.cli.shared import AsJson, Seed, Source, TableOutput, reads_input
from trodden.cli.terminal import show
from trodden.errors import TroddenError

if TYPE_CHECKING:
    import polars as pl

    from trodden.sessions import Sessions


@app.command()
@reads_input
def changes(
    source: Source,
    period: Annotated[
        str | None,
        typer.Option("--compare", metavar="PERIOD", help="The length of each period, such as 12h, 7d or month."),
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="DATE", help="The date on which the later period begins.")] = None,
    against: Annotated[
        str | None, typer.Option(metavar="DATE", help="The date on which the earlier period begins.")
    ] = None,
    segment: Annotated[
        list[str] | None, segment_option("Compare two kinds of visit from `trodden segments`, or one with the rest.")
    ] = None,
    top: Top = 20,
    random_state: Seed = 0,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Compare the latest period with the one before, or two segments, and show what differs beyond chance.

    Example: trodden changes access.log --compare week
    """
    from trodden import patterns

    if segment and (period or at or against):
        raise TroddenError("Compare either periods or segments. To compare segments in one period, use --since.")
    if segment and len(segment) > 2:
        raise TroddenError("Give --segment once or twice.")
    sessions = source.read()
    if segment:
        first, second, table = _compare_segments(sessions, segment, random_state)
    else:
        earlier, later, table = patterns.compare_periods(sessions, period, at, against)
        first, second = str(earlier), str(later)
    changed = table.filter("changed")
    summary = {"first": first, "second": second, "tested": table.height, "changes": changed.head(top)}
    if deliver(table, output, as_json, summary):
        show(f"First: {first}\nSecond: {second}")
        empty = f"None of the {table.height:,} figures that have ten or more people behind them differs beyond chance."
        show_top(
            _readable(changed),
            top,
            f"{changed.height:,} of {table.height:,} figures differ (shares by points)",
            empty=empty,
        )


def _compare_segments(sessions: "Sessions", wanted: list[str], random_state: int) -> tuple[str, str, "pl.DataFrame"]:
    from trodden import patterns

    model = fit_segments(sessions, random_state)
    sides = [choose_segment(model, each) for each in wanted]
    if len(sides) == 1:
        sides.insert(0, ("The other segments", ~sides[0][1] & ~model.apart_))
    (first, in_first), (second, in_second) = sides
    if (in_first & in_second).any():
        raise TroddenError(f"Both sides are the segment {first}. Give two different ones.")
    return first, second, patterns.changes(sessions[in_first], sessions[in_second])


def _readable(table: "pl.DataFrame") -> "pl.DataFrame":
    """Shares of visits as percentages, and the overall counts a day or a visit as they are."""
    import polars as pl

    is_count = (pl.col("kind") == "overall") & (pl.col("name") != "bounce rate")

    def figure(name: str, unit: str = "") -> pl.Expr:
        share = (100 * pl.col(name)).round(1).cast(pl.String) + unit
        return pl.when(is_count).then(pl.col(name).round(2).cast(pl.String)).otherwise(share)

    return table.select(
        "kind",
        "name",
        "first_count",
        "second_count",
        first=figure("first", "%"),
        second=figure("second", "%"),
        difference=pl.format("{} to {}", figure("low"), figure("high")),
    )
