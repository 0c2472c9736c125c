from typing import Annotated, Literal

import typer

from trodden.cli.app import app
from trodden.cli.commands._options import Top, count_option
from trodden.cli.commands._tables import deliver, show_top
from trodden.cli.shared import AsJson, Source, TableOutput, reads_input
from trodden.cli.terminal import show, show_table
from trodden.errors import TroddenError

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
    by: Annotated[Literal["page", "folder"], typer.Option(help="What --steps follows.")] = "page",
    top: Top = 15,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Show the commonest steps from page to page, or what comes before and after one page.

    Example: trodden flows access.log --page /cart
    """
    import polars as pl

    from trodden import patterns

    if by != "page" and not steps:
        raise TroddenError("--by goes with --steps. For what comes before and after a folder, give --page '/folder/*'.")
    sessions = source.read()
    if steps:
        table = patterns.step_flow(sessions, steps, top, by, start=page)
        parts = {f"step {step}": part.drop("step") for (step,), part in table.group_by("step", maintain_order=True)}
    elif page:
        parts = patterns.neighbours(sessions, page)._asdict()
        table = pl.concat(part.with_columns(side=pl.lit(side)) for side, part in parts.items())
    else:
        table = patterns.transitions(sessions)
        parts = {"steps": table}
    if deliver(table, output, as_json, {name: part.head(top) for name, part in parts.items()}):
        for name, part in (parts or {"steps": table}).items():
            show_top(part, top, name.capitalize(), ["share"], empty="There are no steps to show.")


@app.command("missing-links")
@reads_input
def missing_links(source: Source, top: Top = 20, output: TableOutput = None, as_json: AsJson = False) -> None:
    """List pages that people back out of, with the page that they then settle on: links worth adding.

    Example: trodden missing-links access.log
    """
    from trodden import patterns

    table = patterns.missing_links(source.read())
    if deliver(table, output, as_json, {"rows": table.head(top)}):
        title = "People glance at a page, go back, and settle on the one that they wanted"
        empty = "No link seems to be missing: there is no page that many people back out of on the way to one other."
        show_top(table, top, title, ["share", "backed_out"], empty)


@app.command()
@reads_input
def funnel(
    source: Source,
    step: Annotated[
        list[str] | None,
        typer.Option(
            "--step",
            "-s",
            metavar="PATTERN",
            help="A page pattern, or a post such as 'POST /checkout', in order.",
        ),
    ] = None,
    goal: Annotated[
        str | None,
        typer.Option(metavar="PATTERN", help="The last step. Alone, the pages that lead to it are found for you."),
    ] = None,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Count the visits that pass each step towards a goal, and show where the others went.

    With no step and no goal, it looks for a form that many people post after the same pages.

    Example: trodden funnel access.log -s '/shop/*' -s /cart -s 'POST /checkout'
    """
    import polars as pl

    from trodden import patterns

    sessions = source.read()
    found = patterns.funnel(sessions, [*(step or []), *([goal] if goal else [])])
    leavers = found.leavers.filter(pl.int_range(pl.len()).over("number") < _LEAVERS_SHOWN)
    went_to = leavers.group_by("number").agg(went_to="page", went_to_visits="visits")
    table = found.steps.join(went_to, on="number", how="left", maintain_order="left")
    if not deliver(table, output, as_json, {"steps": found.steps, "leavers": leavers, "leak": found.leak}):
        return
    shown = found.steps.drop("number").rename({"share": "of_first_step"})
    shown.insert_column(shown.get_column_index("of_first_step"), (shown["visits"] / len(sessions)).alias("of_all"))
    show_table(shown, f"Of {len(sessions):,} visits", ["of_all", "of_first_step", "drop_off"])
    if found.steps.height == 1:
        show("\nNo one page lies on most people's way there. Name the steps with --step.")
    if found.leak:
        show_table(leavers.drop("number"), "Where the lost visits went next", ["share"])
        show(f"\nThe worst drop-off is after {found.leak}.")
