from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trodden.cli.app import app
from trodden.cli.commands._goals import Goal, bucketed_for
from trodden.cli.shared import AsJson, Seed, Source, reads_input
from trodden.cli.terminal import show, show_error, show_json, show_warning, working
from trodden.errors import TroddenError

if TYPE_CHECKING:
    from trodden.report import Report

_DEMO_TITLE = "A simulated shop"
Folder = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for report.html and its tables.")
]
Title = Annotated[str | None, typer.Option(metavar="TEXT", help="The page's heading. By default it names the site.")]
Titles = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH", help="Pages' titles, for segments: a table, a feed, a sitemap or a built site's folder."
    ),
]
Compare = Annotated[
    str | None,
    typer.Option(metavar="PERIOD", help="Set the last 7d, week, month and so on against the one before it."),
]


@app.command()
@reads_input
def report(
    source: Source,
    output: Folder = Path("trodden-report"),
    goal: Goal = None,
    compare: Compare = None,
    title: Title = None,
    titles: Titles = None,
    random_state: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Write one offline page on who came, from where, and what to do.

    Example: trodden report /var/log/nginx/access.log* --goal /thanks
    """
    if output.suffix.lower() in (".html", ".htm") and not output.is_dir():
        raise TroddenError(f"-o names the folder for report.html and its tables. Try: -o {output.with_suffix('')}")
    from trodden.report.preparing import loading_meanwhile, with_the_period_before

    period = {name: source.options.get(name) for name in ("since", "until", "last")}
    wider = Source(source.inputs, with_the_period_before(source.options))
    with ExitStack() as cleanup:
        with loading_meanwhile():
            sessions = cleanup.enter_context(bucketed_for(wider, goal))
        with working():
            from trodden.report import write_report

            written = write_report(
                sessions,
                output,
                goal=goal,
                compare=compare,
                title=title,
                titles=titles,
                random_state=random_state,
                **period,
            )
        _finish(written, output, title, as_json)


@app.command()
def demo(
    output: Folder = Path("trodden-demo"),
    visits: Annotated[
        int, typer.Option(metavar="N", help="How many visits to simulate. Each makes about ten lines.")
    ] = 5_000,
    pages: Annotated[int, typer.Option(metavar="N", help="How many pages the site has.")] = 120,
    days: Annotated[int, typer.Option(metavar="N", help="How many days the log covers.")] = 28,
    random_state: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Simulate a shop's log, and report on it.

    Example: trodden demo --visits 100000
    """
    from trodden.output import write_folder
    from trodden.report import write_report
    from trodden.simulate import PLANTED, simulate

    log = output / "log/access.log"
    with working():
        write_folder(log.parent, {log.name: simulate(visits, pages, days, random_state).write_log})
    sessions = Source([str(log)], {}).read()
    with working():
        written = write_report(sessions, output, goal=PLANTED.goal, title=_DEMO_TITLE, random_state=random_state)
    if not as_json:
        show(f"This shop and its visitors are simulated. Their log is {log}\n", style="italic")
    _finish(written, output, _DEMO_TITLE, as_json, simulated=True, log=str(log))


def _finish(written: "Report", folder: Path, title: str | None, as_json: bool, **facts: object) -> None:
    from trodden.report import PAGE_NAME, summary

    for warning in written.warnings:
        if warning not in written.study.sessions.account.warnings:
            show_warning(warning)
    if as_json:
        show_json({"report": str(folder / PAGE_NAME), **facts, **written.summary()})
    else:
        for text, style in summary.lines(written, title):
            show(text, style)
        show(f"\nThe report is {folder / PAGE_NAME}")
    for title, error in written.failed.items():
        show_error(f"The section '{title}' failed, and the report is without it: {error!r}")
    if written.failed:
        raise typer.Exit(1)
