"""The HTML file."""

import base64
import hashlib

from trodden import __version__
from trodden.report import sections
from trodden.report.building import Report
from trodden.report.drawing.templating import inlined, templates
from trodden.report.sections.account import ledger

LARGEST_PAGE = 8_000_000
_ROOM_FOR_THE_REST = 200_000


def render(report: Report, title: str | None = None) -> str:
    sessions, study = report.study.sessions, report.study
    script = inlined("scripts/tables.js", "scripts/explorer.js", "scripts/page.js")
    given = {"goal": study.goal, "compare": study.compare, "random_state": study.random_state}
    return templates.get_template("page.html").render(
        report=report,
        title=title or _title(report),
        account=sessions.account,
        visits=len(sessions),
        ledger=ledger(sessions),
        headline=sections.HEADLINE,
        views=report.by_kind[: _kinds_that_fit(report)],
        options=sessions.account.options | {name: value for name, value in given.items() if value is not None},
        version=__version__,
        styles=inlined("styles/blocks.css", "styles/charts.css", "styles/page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _title(report: Report) -> str:
    account = report.study.sessions.account
    if account.forward_proxy:
        return "Visits through the proxy"
    if len(account.sites) > 1:
        return f"Visits to {account.sites[0]} and other sites"
    return f"Visits to {account.sites[0] if account.sites else 'the site'}"


def _kinds_that_fit(report: Report) -> int:
    """How many kinds of visit the filter can offer within the page's size. Only very long page names cost it any."""
    room = LARGEST_PAGE - _ROOM_FOR_THE_REST
    for number, results in enumerate([report.results, *report.by_kind]):
        room -= sum(len(block.encode()) for found in results.values() for block in found.blocks)
        if room < 0:
            return max(number - 1, 0)
    return len(report.by_kind)
