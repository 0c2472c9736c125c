"""The busiest pages, where visits begin and end, and the URL tree."""

import polars as pl
from markupsafe import Markup

from trodden import patterns
from trodden.report import words
from trodden.report.drawing.blocks import ROWS, Column, beside, branches, table, tree
from trodden.report.section import Findings, Study

PAGE = Column("page", "Page", "page")


def find(study: Study) -> Findings:
    pages = patterns.stats(study.sessions)
    folders = patterns.url_tree(study.sessions, top=150 if study.whole else 60)
    entries = table(
        "Where visits begin",
        _ranked(pages, "entries"),
        PAGE,
        Column("entries", "Visits"),
        Column("bounce_rate", "One page only", "share"),
        bars="entries",
    )
    exits = table(
        "Where visits end",
        _ranked(pages, "exits").with_columns(rate=pl.col("exits") / pl.col("visits")),
        PAGE,
        Column("exits", "Visits"),
        Column("rate", "Of its visits", "share"),
        bars="exits",
    )
    outline = tree(
        "The site by traffic",
        branches(folders, "views", words.count),
        f"Page views at or under the {folders.height} busiest folders and pages. Open a folder to look inside.",
    )
    return Findings([busiest(pages), beside(entries, exits), outline], {"pages": pages, "folders": folders})


def busiest(pages: pl.DataFrame, rows: int = ROWS) -> Markup:
    return table(
        "Top pages",
        pages,
        PAGE,
        Column("people", "People"),
        Column("visits", "Visits"),
        Column("views", "Views"),
        Column("stay_median", "Typical stay", "duration"),
        bars="visits",
        rows=rows,
    )


def _ranked(pages: pl.DataFrame, by: str) -> pl.DataFrame:
    return pages.filter(pl.col(by) > 0).sort(by, descending=True, maintain_order=True)
