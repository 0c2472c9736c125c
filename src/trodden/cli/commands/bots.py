from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trodden.cli.app import app
from trodden.cli.commands._goals import Goal, bucketed_for
from trodden.cli.commands._options import Top
from trodden.cli.commands._tables import deliver, show_top
from trodden.cli.shared import AsJson, Source, TableOutput, reads_input
from trodden.cli.terminal import show
from trodden.errors import TroddenError

if TYPE_CHECKING:
    from trodden.patterns.bots import Proposal

Table = Literal["search", "errors", "redirects", "uncrawled", "ai", "ai-pages", "swarms"]
_TITLE_AND_EMPTY = {
    None: ("Bots", "No bot's request matches."),
    "search": ("Search engines", "No search engine came."),
    "errors": ("Errors that search engines met", "No search engine met an error."),
    "redirects": ("Redirects that lead to another", "No chain of redirects shows in the log."),
    "uncrawled": ("Pages that people read and an engine has not fetched", "No engine that crawls the site missed one."),
    "ai": ("AI operators: requests by purpose, and the visits that they sent", "No AI crawler or assistant came."),
    "ai-pages": ("Pages that AI crawlers took", "No AI crawler was served a page."),
    "swarms": ("Bots that pose as browsers", "No group of disguised bots was found."),
    "sitemap": (
        "In the sitemap, and fetched by no search engine",
        "Search engines asked for every page of the sitemap.",
    ),
    "robots": ("Bots that asked for what robots.txt refuses them", "No named bot disobeyed robots.txt."),
}
_SHARES = ("share", "error_rate", "change", "redirect_share", "parameter_share")


@app.command()
@reads_input
def bots(
    source: Source,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DIM[,DIM]",
            help="bot, operator, purpose, status, verified, page, folder, day, week, month or weekday.  [default: bot]",
        ),
    ] = None,
    table: Annotated[Table | None, typer.Option("--show", help="Give this table instead.")] = None,
    goal: Goal = None,
    sitemap: Annotated[Path | None, typer.Option(metavar="FILE", help="List its pages that no engine fetched.")] = None,
    robots: Annotated[Path | None, typer.Option(metavar="FILE", help="Your robots.txt: list who disobeys it.")] = None,
    refuse: Annotated[
        list[str] | None, typer.Option(metavar="PURPOSE", help="Propose a robots.txt that refuses these. Repeatable.")
    ] = None,
    proposal: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the proposed robots.txt here.")] = None,
    top: Top = 20,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Show what search engines, AI crawlers and other bots take, what they cost, and what they send back.

    Here --where takes the bots' dimensions, as in bot=GPTBot or status>=500.

    Example: trodden bots access.log --by purpose
    """
    from trodden.patterns import bots as crawlers

    if proposal and not refuse:
        raise TroddenError("--proposal needs the purposes to refuse, as in --refuse ai_training.")
    with bucketed_for(source.without("where"), goal if table == "ai" else None) as sessions:
        if refuse:
            proposed = crawlers.propose_robots_txt(sessions, refuse, robots)
            if proposal:
                proposed.write(proposal)
            if deliver(proposed.bots, output, as_json, proposed._asdict()):
                _show_proposal(proposed, proposal, top)
            return
        where = source.options.get("where")
        rows = crawlers.bots(sessions, by, where=where, show=table, goal=goal, sitemap=sitemap, robots=robots)
        found = crawlers.findings(sessions)
    if not deliver(rows, output, as_json, {"rows": rows.head(top), "findings": [each._asdict() for each in found]}):
        return
    title, empty = _TITLE_AND_EMPTY["sitemap" if sitemap else "robots" if robots else table]
    if sessions.bots.is_empty() and sessions.account.bots:
        empty = "These sessions were saved without the bots' requests. Give the log, or a store."
    show_top(
        rows.select(column for column in rows if column.count() and column.name != "errors"), top, title, _SHARES, empty
    )
    for finding in found:
        show(f"\n{finding.title}", style="bold")
        show(finding.evidence)


def _show_proposal(proposed: "Proposal", path: Path | None, top: int) -> None:
    show(f"Wrote {path}." if path else proposed.text.rstrip())
    show_top(proposed.bots, top, "The bots in this log that it refuses", empty="It refuses no bot that is in this log.")
    show(
        f"\nIf they obey, that saves {proposed.requests:,} requests and {proposed.bytes / 1e6:,.1f} MB in a period "
        f"like this one, and puts {proposed.visits_at_risk:,} visits at risk."
    )
    for note in proposed.notes:
        show(note)
