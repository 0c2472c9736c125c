"""The busiest pages, where visits begin and end, and the URL tree."""

from trodden import patterns
from trodden.report.blocks import Column, Findings, Tree, beside
from trodden.report.sections.breakdowns import BOUNCE_RATE, PEOPLE, VISITS, breakdown
from trodden.report.study import Study

_BRANCHES = 150


def find(study: Study) -> Findings:
    study.require_visits()
    pages = study.stats("page", brief=False)
    figures = PEOPLE, VISITS, Column("views", "Views"), Column("stay_median", "Median stay", "duration"), BOUNCE_RATE
    folders = patterns.url_tree(study.sessions, top=_BRANCHES, where=study.chosen, brief=study.site.live)
    note = f"Page views at or under the {folders.height} busiest folders and pages."
    blocks = [
        breakdown(study, "page", "pages", "Pages", *figures, wide=True),
        beside(
            breakdown(study, "entry", "entries", "Entry pages"),
            breakdown(study, "exit", "exits", "Exit pages", VISITS, Column("share", "Share", "share")),
        ),
        beside(
            Tree("The site by traffic", folders, "views", note=note, filters=True),
            breakdown(study, "title", "titles", "Titles", PEOPLE, VISITS) if study.has("title") else None,
        ),
    ]
    return Findings(blocks, {"pages": pages, "folders": folders})
