"""Sessions, models and results in a notebook, drawn by the report's own code."""

from collections.abc import Callable
from typing import Any

import polars as pl
from markupsafe import Markup

from trodden import patterns
from trodden.directories import Directories
from trodden.predict import Classification, Evaluation, NextPage, Prefetch
from trodden.report.drawing.blocks import Column, aside, beside, sentence, table, warning
from trodden.report.drawing.templating import inlined, macro
from trodden.report.section import Study
from trodden.report.sections import changes, goal, kinds, menus, pages, prediction, traffic
from trodden.segments import Segments
from trodden.sessions import Sessions

_ROWS = 10


def to_html(thing: object) -> str | None:
    """HTML without scripts, or None for a kind of object that has no drawing."""
    for kind, (title, draw) in _DRAWINGS.items():
        if isinstance(thing, kind):
            styles = inlined("styles/blocks.css", "styles/charts.css")
            return str(macro("parts", "notebook", styles=styles, title=title or repr(thing), blocks=draw(thing)))
    return None


def _sessions(sessions: Sessions) -> list[Markup]:
    blocks = [*map(warning, sessions.account.warnings), *traffic.headline(Study(sessions)).blocks]
    lengths = pl.Series(sessions.lengths[:_ROWS])
    first = pl.DataFrame({"pages": pl.Series(sessions[:_ROWS].to_lists(), dtype=pl.List(pl.String)), "views": lengths})
    visits = table("The first visits", first, Column("pages", "Pages", "path"), Column("views", "Views"))
    return [*blocks, beside(pages.busiest(patterns.stats(sessions), _ROWS), visits)]


def _segments(model: Segments) -> list[Markup]:
    if model.of != "pages":
        return kinds.draw(model)
    columns = Column("name", "Name", "text"), Column("size", "Pages"), Column("pages", "The busiest", "set")
    return [table("Groups of pages", model.describe(), *columns), *map(aside, model.notes_)]


def _next_page(model: NextPage) -> list[Markup]:
    entries = pl.Series(model.predict([[]], top=5)[0], dtype=pl.String)
    likely = model.predict_proba([[page] for page in entries])
    listing = table(
        "After the commonest entry pages",
        likely.with_columns(entry=entries.gather(likely["history"])),
        Column("entry", "From", "url"),
        Column("page", "Likely next", "url"),
        Column("probability", "Probability", "share"),
    )
    return [
        listing,
        aside(" ".join([f"The method is {model.method_}, over {len(model.pages_):,} pages.", *model.notes_])),
    ]


def _directories(model: Directories) -> list[Markup]:
    return [*menus.draw(model), *([aside(model.attribution_)] if model.attribution_ else [])]


_DRAWINGS: dict[type, tuple[str, Callable[[Any], list[Markup]]]] = {
    Sessions: ("Sessions", _sessions),
    Segments: ("", _segments),
    NextPage: ("", _next_page),
    Directories: ("Directories", _directories),
    Evaluation: ("Next-page accuracy", lambda each: [*prediction.draw_evaluation(each), *map(aside, each.notes)]),
    Prefetch: ("Prefetching", prediction.draw_prefetch),
    Classification: ("Classes", lambda each: [sentence(each.verdict), *goal.draw_classes(each)]),
    patterns.Funnel: ("Funnel", goal.draw_funnel),
    patterns.Comparison: ("What changed", changes.draw),
}
