"""Results to one HTML file. Nothing about visits is computed here: sections ask the other packages, and draw."""

from pathlib import Path

from trodden.output import write_folder
from trodden.progress import announce
from trodden.report.building import Report, build
from trodden.report.page import render
from trodden.report.section import Study
from trodden.sessions import Sessions, require_sessions

__all__ = ["PAGE_NAME", "Report", "write_report"]

PAGE_NAME = "report.html"


def write_report(
    sessions: Sessions,
    folder: str | Path = "trodden-report",
    *,
    goal: str | None = None,
    compare: str | None = None,
    title: str | None = None,
    random_state: int = 0,
) -> Report:
    """Write `report.html`, and its whole tables as Parquet, in place of an earlier report in `folder`.

    `goal` is a page pattern or a form post, such as `POST /checkout`. `compare` is the length of the last period, such
    as `7d`, to set against the one before it. A section that fails is named in the page and in the result's `failed`.
    """
    report = build(Study(require_sessions(sessions), goal, compare, random_state))
    announce("Writing the report")
    tables = {f"{name}.parquet": table for name, table in report.tables.items()}
    write_folder(Path(folder), {PAGE_NAME: render(report, title), **tables})
    return report
