from typing import Annotated

import typer

from trodden.cli.app import app
from trodden.cli.commands._goals import bucketed_for, goal_option, read_for
from trodden.cli.commands._groups import First, Second
from trodden.cli.commands._options import Top, count_option
from trodden.cli.commands._tables import deliver, show_top
from trodden.cli.shared import AsJson, Source, TableOutput, reads_input
from trodden.cli.terminal import show, show_table

_LEAVERS_SHOWN = 5


@app.command()
@reads_input
def flows(
    source: Source,
    page: Annotated[
        str | None, typer.Option(metavar="PATTERN", help="Show what comes before and after this page or pattern.")
    ] = None,
    steps: Annotated[
        int | None, count_option("Follow visits for this many views, from their start or from --page.", least=2)
    ] = None,
    by: Annotated[str, typer.Option(metavar="DIM", help="What --steps follows: page, folder or title.")] = "page",
    top: Top = 15,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Show the commonest steps from page to page, or what comes before and after one page.

    Example: trodden flows access.log --page /cart
    """
    from trodden import patterns

    with bucketed_for(source, [page] if page else None) as sessions:
        table = patterns.flows(sessions, page, steps=steps, by=by, top=top)
    if steps:
        parts = {f"step {step}": part.drop("step") for (step,), part in table.group_by("step", maintain_order=True)}
    elif page:
        parts = {side: table.filter(side=side).drop("side") for side in ("before", "after")}
    else:
        parts = {"steps": table}
    if deliver(table, output, as_json, {name: part.head(top) for name, part in parts.items()}):
        for name, part in (parts or {"steps": table}).items():
            show_top(part, top, name.capitalize(), ["share"], empty="There are no steps to show.")


@app.command()
@reads_input
def paths(
    source: Source,
    around: Annotated[
        str | None,
        typer.Option(metavar="STEP", help="A page pattern, 'POST /path' or an event. Without it, visits' first steps."),
    ] = None,
    before: Annotated[int, count_option("How many steps to show before it.", least=0)] = 3,
    after: Annotated[int, count_option("How many steps to show after it.", least=0)] = 5,
    by: Annotated[str, typer.Option(metavar="DIM", help="What a view counts as: page, folder or title.")] = "page",
    first: First = None,
    second: Second = None,
    top: Top = 10,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Show the steps before and after a page or an event, as a step matrix.

    With two groups, a cell has both shares, and * marks a difference that chance does not explain.

    Example: trodden paths access.log --around /cart --first device=phone
    """
    import polars as pl

    from trodden import patterns

    sessions = read_for(source, [around] if around else None)
    table = patterns.paths(sessions, around, before=before, after=after, by=by, top=top, first=first, second=second)
    if not deliver(table, output, as_json, {"rows": table}):
        return

    def percent(name: str) -> pl.Expr:
        return (100 * pl.col(name)).round().cast(pl.Int32)

    cell, title = pl.format("{}%", percent("share")), "The share of visits at each step"
    if "differs" in table.columns:
        mark = pl.when("differs").then(pl.lit(" *")).otherwise(pl.lit(""))
        cell = pl.format("{} | {}{}", percent("first"), percent("second"), mark)
        groups = " | ".join(" and ".join(each or ["the rest"]) for each in (first, second))
        title = f"Percent of visits at each step: {groups} (* differs beyond chance)"
    cells = table.select("name", "step", cell=pl.when(pl.col("visits") > 0).then(cell))
    show_top(cells.pivot("step", index="name", values="cell"), table.height, title, empty="There are no steps to show.")


@app.command("missing-links")
@reads_input
def missing_links(source: Source, top: Top = 20, output: TableOutput = None, as_json: AsJson = False) -> None:
    """List pages that people back out of, with the page that they then settle on: links worth adding.

    Example: trodden missing-links access.log
    """
    from trodden import patterns

    with source.bucketed() as sessions:
        table, can_show = patterns.missing_links(sessions), patterns.shows_backtracks(sessions)
    if deliver(table, output, as_json, {"rows": table.head(top)}):
        title = "People glance at a page, go back, and settle on the one that they wanted"
        empty = "No link seems to be missing: there is no page that many people back out of on the way to one other."
        if not can_show:
            empty = "This input cannot show a missing link: too few people are seen to go back and try another page."
        show_top(table, top, title, ["share", "backed_out"], empty)


@app.command()
@reads_input
def funnel(
    source: Source,
    context: typer.Context,
    step: Annotated[
        list[str] | None,
        typer.Option(
            "--step",
            "-s",
            metavar="STEP",
            help="A page pattern, 'POST /path' or an event, in order. One in brackets, as '[/coupon]', may be skipped.",
        ),
    ] = None,
    goal: Annotated[list[str] | None, goal_option("The last step. Alone, the way to it is found for you.")] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="DIM[,DIM]", help="Split by the visit that enters the funnel.")
    ] = None,
    within: Annotated[
        str | None, typer.Option(metavar="PERIOD", help="Follow people across their visits for this long, such as 7d.")
    ] = None,
    top: Top = 40,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Count who passes each step towards a goal, and show where the others went.

    With no step and no goal, it takes the first goal in trodden.toml, or looks for a form that many people post after
    the same pages.

    Example: trodden funnel access.log -s '/shop/*' -s /cart -s 'POST /checkout' --by device
    """
    import polars as pl

    from trodden import patterns

    if goal and (origin := context.get_parameter_source("goal")) and origin.name == "DEFAULT_MAP":
        goal = None if step else goal[:1]
    with bucketed_for(source, [*(each.strip().strip("[]") for each in step or ()), *(goal or ())]) as sessions:
        found = patterns.funnel(sessions, step or (), goal=goal, by=by, within=within)
        totals = patterns.totals(sessions, brief=True)
    leavers = found.top_leavers(_LEAVERS_SHOWN)
    went_to = leavers.group_by("number").agg(went_to="page", went_to_visits="visits")
    table = found.steps if by else found.steps.join(went_to, on="number", how="left", maintain_order="left")
    if not deliver(table, output, as_json, {"steps": found.steps, "leavers": leavers, "leak": found.leak}):
        return
    unit, everyone = ("people", totals.people) if within else ("visits", totals.visits)
    shown = found.steps.drop("number", "share_low", "share_high").rename({"share": "of_entered"})
    shown.insert_column(shown.get_column_index("of_entered"), (pl.col(unit) / everyone).fill_nan(None).alias("of_all"))
    shown = shown.drop(["visits", "lost_people"] * bool(within) + ["skipped"] * (not shown["skipped"].sum()))
    show_top(shown, top, f"Of {everyone:,} {unit}", ["of_all", "of_entered", "drop_off"], "Nobody entered the funnel.")
    if found.steps["number"].max() == 1 and found.steps["visits"].sum():
        show("\nNo one page lies on most people's way there. Name the steps with --step.")
    if found.leak:
        show_table(
            leavers.select("step", "page", pl.col("visits").alias(unit), "share"),
            f"Where the lost {unit} went next",
            ["share"],
        )
        show(f"\nThe worst drop-off is after {found.leak}.")
