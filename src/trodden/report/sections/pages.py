"""The busiest pages, where visits begin and end, and the URL tree."""

from trodden import patterns
from trodden.patterns.selection import counted
from trodden.report.blocks import Column, Findings, Tree, beside
from trodden.report.sections.breakdowns import BOUNCE_RATE, PEOPLE, VISITS, breakdown, median_error
from trodden.report.study import Study

_BRANCHES = 150
_MOST_VIEWS_FOR_STAYS = 2_000_000  # sorting more would keep the live page waiting


def find(study: Study) -> Findings:
    study.require_visits()
    is_large = (
        study.site.live
        and counted(study.sessions, study.chosen, lambda chosen: int(chosen.offsets[-1])) > _MOST_VIEWS_FOR_STAYS
    )
    pages = study.stats("page", brief=is_large)
    stay = [] if is_large else [Column("stay_median", "Median stay", "duration")]
    figures = PEOPLE, VISITS, Column("views", "Views"), *stay, BOUNCE_RATE
    lacking = "Median stays are shown for up to two million views. The command gives them for any number." * is_large
    lacking += median_error(pages)
    folders = patterns.url_tree(study.sessions, top=_BRANCHES, where=study.chosen, brief=study.site.live)
    note = f"Page views at or under the {folders.height} busiest folders and pages."
    blocks = [
        breakdown(study, "page", "pages", "Pages", *figures, wide=True, note=lacking),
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
