"""Sessions, models and results in a notebook, drawn by the report's own code."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from trodden import patterns
from trodden.directories import Directories
from trodden.predict import Classification, Evaluation, NextPage, Prefetch
from trodden.report.blocks import Block, Column, Table, Text, beside
from trodden.report.drawing.templating import Canvas, inlined, templates
from trodden.report.page import BLOCK_STYLES
from trodden.report.sections import changes, funnels, goals, menus, overview, prediction, segments
from trodden.report.sections.breakdowns import PEOPLE, VISITS, breakdown
from trodden.report.study import Site, Study
from trodden.segments import Segments
from trodden.sessions import Sessions

_ROWS = 10


def to_html(thing: object) -> str | None:
    """HTML without scripts, or None for a type of object that has no drawing."""
    for drawn, (title, draw) in _DRAWINGS.items():
        if isinstance(thing, drawn):
            values = {"styles": inlined(*BLOCK_STYLES), "title": title or repr(thing), "canvas": Canvas("still")}
            return templates.get_template("notebook.html").render(values, blocks=draw(thing))
    return None


def _sessions(sessions: Sessions) -> list[Block]:
    study = Study(Site(sessions))
    pages = replace(breakdown(study, "page", "pages", "Top pages", PEOPLE, VISITS), command="")
    first = pl.DataFrame({"pages": pl.Series(sessions[:_ROWS].to_lists(), dtype=pl.List(pl.String))})
    columns = Column("pages", "Pages", "path"), Column("views", "Views")
    visits = Table("visits", "The first visits", first.with_columns(views=pl.col("pages").list.len()), columns)
    warnings = [Text(each, "warning") for each in sessions.account.warnings]
    return [*warnings, *overview.headline(study).blocks, beside(pages, visits)]


def _segments(model: Segments) -> list[Block]:
    if model.of != "pages":
        return segments.draw(model)
    columns = Column("name", "Name", "text"), Column("size", "Pages"), Column("pages", "The busiest", "set")
    return [Table("groups", "Groups of pages", model.describe(), columns, rows=50), *map(Text, model.notes_)]


def _next_page(model: NextPage) -> list[Block]:
    entries = pl.Series(model.predict([[]], top=5)[0], dtype=pl.String)
    likely = model.predict_proba([[page] for page in entries])
    columns = (
        Column("entry", "From", "url"),
        Column("page", "Likely next", "url"),
        Column("probability", "Probability", "share"),
    )
    rows = likely.with_columns(entry=entries.gather(likely["history"]))
    said = " ".join([f"The method is {model.method_}, over {len(model.pages_):,} pages.", *model.notes_])
    return [Table("next", "After the commonest entry pages", rows, columns, rows=50), Text(said)]


_DRAWINGS: dict[type, tuple[str, Callable[[Any], list[Block]]]] = {
    Sessions: ("Sessions", _sessions),
    Segments: ("", _segments),
    NextPage: ("", _next_page),
    Directories: ("Directories", lambda model: [*menus.draw(model), Text(model.attribution_ or "")]),
    Evaluation: ("Next-page accuracy", lambda each: [*prediction.draw_evaluation(each), *map(Text, each.notes)]),
    Prefetch: ("Prefetching", prediction.draw_prefetch),
    Classification: ("Classes", lambda each: [Text(each.verdict, "finding"), *goals.draw_classes(each)]),
    patterns.Funnel: ("Funnel", funnels.draw),
    patterns.Comparison: ("What changed", changes.draw),
}
