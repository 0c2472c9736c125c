from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trodden.cli.app import app
from trodden.cli.shared import AsJson, Seed, Source, reads_input
from trodden.cli.terminal import show, show_error, show_json, show_warning, working
from trodden.errors import TroddenError

if TYPE_CHECKING:
    from trodden.report import Report

Folder = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for report.html and its tables.")
]
Goal = Annotated[
    str | None, typer.Option(metavar="PATTERN", help="A page or form to reach, such as /thanks or 'POST /checkout'.")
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
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The page's heading. By default it names the site.")
    ] = None,
    random_state: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Write one page on who came, the kinds of visit, and what to do.

    Example: trodden report /var/log/nginx/access.log* --goal /thanks
    """
    if output.suffix.lower() in (".html", ".htm") and not output.is_dir():
        raise TroddenError(f"-o names the folder for report.html and its tables. Try: -o {output.with_suffix('')}")
    sessions = source.read()
    with working():
        from trodden.report import write_report

        written = write_report(sessions, output, goal=goal, compare=compare, title=title, random_state=random_state)
    _finish(written, output, as_json)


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
    someone_buys = PLANTED.goal.removeprefix("POST ") in sessions.others.filter(type="post")["page"].to_list()
    goal = PLANTED.goal if someone_buys else None
    with working():
        written = write_report(sessions, output, goal=goal, title="A simulated shop", random_state=random_state)
    if not as_json:
        show(f"This shop and its visitors are simulated. Their log is {log}\n", style="italic")
    _finish(written, output, as_json, simulated=True, log=str(log))


def _finish(written: "Report", folder: Path, as_json: bool, **facts: object) -> None:
    from trodden.report import PAGE_NAME

    for warning in written.warnings:
        if warning not in written.study.sessions.account.warnings:
            show_warning(warning)
    if as_json:
        show_json({"report": str(folder / PAGE_NAME), **facts, **written.summary()})
    else:
        _show_summary(written)
        show(f"\nThe report is {folder / PAGE_NAME}")
    for title, error in written.failed.items():
        show_error(f"The section '{title}' failed, and the report is without it: {error!r}")
    if written.failed:
        raise typer.Exit(1)


def _show_summary(written: "Report") -> None:
    from trodden.report import words
    from trodden.report.sections.account import ledger

    counts = written.summary()
    totals = f"{words.people(counts['visitors'])}, {words.counted(counts['sessions'], 'visit')}"
    views = words.counted(counts["page_views"], "page view")
    show(f"{totals}, {views}" + (f" ({written.period})" if written.period else ""), style="bold")
    if counts["unconfirmed"]:
        show(f"Not counted: {words.counted(counts['unconfirmed'], 'unconfirmed visitor')}, who loaded no assets.")
    parts = [f"{words.share(n / counts['lines'])} {name}" for name, n in ledger(written.study.sessions).items() if n]
    if len(parts) > 1:
        show(f"{words.counted(counts['lines'], 'line')}: {'; '.join(parts)}.")
    if written.kinds:
        show("\nKinds of visit", style="bold")
    for kind in written.kinds:
        show(f"{words.share(kind.share):>7}  {words.text(kind.name)}")
    if written.remark:
        show(f"  {written.remark}", style="dim")
    if written.actions:
        show("\nThings to do", style="bold")
    for number, action in enumerate(written.actions, 1):
        show(f"  {number}. {action.title} ({'about ' * action.estimated}{words.people(action.people)})")
        show(f"     {action.evidence}", style="dim")
