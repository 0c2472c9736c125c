"""The kinds of visit: what sets each apart, a typical visit, a map, and why there are so many."""

import polars as pl
from markupsafe import Markup

from trodden import patterns
from trodden.errors import TroddenError
from trodden.report import words
from trodden.report.drawing import charts
from trodden.report.drawing.blocks import Column, aside, beside, table
from trodden.report.drawing.templating import macro
from trodden.report.section import Findings, Kind, Study
from trodden.segments import Segments

_ONE_PAGE = "One-page visits"
_TELLING_BITS = 0.5  # on a smaller axis, noise would look like a rise


def find(study: Study) -> Findings:
    sessions, model = study.sessions, Segments(random_state=study.random_state).fit(study.sessions)
    described = model.describe()
    kinds = [
        Kind(name, people, visits, share, segment, (model.labels_ == segment) & ~model.apart_)
        for segment, name, people, visits, share in described["segment", "name", "people", "visits", "share"].rows()
    ]
    if model.apart_.any():
        apart = patterns.stats(sessions, model.apart_).filter("segment").row(0, named=True)
        kinds.append(Kind(_ONE_PAGE, apart["people"], apart["visits"], apart["share"], None, model.apart_))
    remarks = [] if model.n_clusters_ > 1 else ["These visits do not fall into distinct kinds, or are too few to tell."]
    if model.apart_.mean() > 0.5:
        landings = model.one_page_visits()["section"]
        remarks.append(f"One-page visits land most on {words.listed(map(words.name, landings.head(3)))}.")
    labels = pl.DataFrame({"segment": model.labels_, "one_page": model.apart_}).with_row_index("session")
    tables = {"segments": described, "session_segments": labels}
    method = (
        "A mixture of multinomials over the pages and folders of each visit. Their number is chosen by predicting "
        "hidden pages of held-out visits, and the typical visit is the medoid under the IASS measure."
    )
    return Findings(draw(model), tables, method=method, kinds=kinds, remark=" ".join(remarks))


def draw(model: Segments) -> list[Markup]:
    described = model.describe()
    cards = [macro("parts", "kind", kind=row) for row in described.to_dicts()]
    brief = table(
        _ONE_PAGE,
        model.one_page_visits(),
        Column("section", "Landing in", "url"),
        Column("page", "Most often on", "page"),
        Column("people", "People"),
        Column("visits", "Visits"),
        note="One page says little about a visit's kind, so these are shown apart.",
        bars="visits",
    )
    return [beside(*cards), *map(aside, model.notes_), beside(_map(model, described), _curve(model.curve_)), brief]


def _map(model: Segments, described: pl.DataFrame) -> Markup:
    if described.height < 2:
        return Markup()
    try:
        points = model.map()
    except TroddenError:  # a model that was loaded from a file has no visits to draw
        return Markup()
    points = points.filter(pl.col("segment") >= 0).select("x", "y", group="segment")
    note = f"Each of the {words.count(points.height)} dots is a visit. Visits to like pages lie close together."
    return charts.scatter("A map of the visits", points, dict(described["segment", "name"].rows()), note)


def _curve(curve: pl.DataFrame) -> Markup:
    if curve.height < 2:
        return Markup()
    chosen = curve["chosen"].arg_max() or 0
    return charts.lines(
        f"Why {words.counted(curve['k'][chosen], 'kind')}",
        curve["k"].cast(pl.String).to_list(),
        {"Bits a page": curve["bits"].to_list()},
        words.number,
        "How well each number of kinds foretells the pages of other visits, in bits. "
        "Fewer kinds are preferred, unless more do clearly better and each has people enough.",
        chosen,
        _TELLING_BITS,
    )
