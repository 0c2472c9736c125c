"""The segments: what sets each apart, a typical visit, a map, and why there are so many."""

from dataclasses import replace

import polars as pl

from trodden.errors import TroddenError
from trodden.report import words
from trodden.report.blocks import Block, Chart, Column, Findings, Profile, Scatter, Table, Text, beside, folded
from trodden.report.sections.breakdowns import breakdown
from trodden.report.study import Study
from trodden.segments import Segments

_TELLING_BITS = 0.5  # on a smaller axis, noise would look like a rise


def find(study: Study) -> Findings:
    study.require_visits()
    is_whole = not study.question.narrows
    site = study.site
    if not is_whole:  # a slice has no store, whose own segments a passing question must not replace
        site = replace(site, sessions=study.visits.whole()[:] if site.live else study.visits, earlier_model=None)
    model, labelled = (
        site.segment_model,
        Study(replace(site, sessions=site.segmented), replace(study.question, where=())),
    )
    listing = breakdown(labelled, "segment", "segments", "Segments", wide=True)
    are_filters = is_whole and not study.has("segment")
    if not are_filters:  # a filter knows other segments than these
        columns = listing.columns[0]._replace(filters=None), *listing.columns[1:]
        listing = replace(listing, columns=columns, command=study.command("segments"))
    files, labels = {"segments": model.describe()}, pl.LazyFrame({"segment": model.labels_, "one_page": model.apart_})
    long_files = {} if site.live else {"session_segments": labels.with_row_index("session")}
    method = (
        "A mixture of multinomials over what each visit saw. Their number is chosen by predicting hidden pages of "
        "held-out visits, and the typical visit is the medoid under the IASS measure."
    )
    lead = (
        listing
        if model.n_clusters_ > 1
        else Text("These visits do not fall into segments, or are too few to tell.", "finding")
    )
    return Findings(
        [lead, *draw(model, are_filters, study.command("segments"))], files, method=method, long_files=long_files
    )


def draw(model: Segments, filters: bool = False, command: str = "") -> list[Block]:
    described = model.describe()
    unplaced = Table(
        "unplaced",
        "Visits that say too little",
        model.one_page_visits(),
        (
            Column("section", "Landing in", "url"),
            Column("page", "Most often on", "page"),
            Column("people", "People"),
            Column("visits", "Visits"),
        ),
        "They saw one page, which tells no segment from another.",
        bar="visits",
        command=command,
    )
    workings = folded("How the segments were found", beside(_map(model, described), _curve(model.curve_)), unplaced)
    profiles = beside(*(Profile(row, filters) for row in described.to_dicts()))
    return [profiles, Text(" ".join(model.notes_)), workings]


def _map(model: Segments, described: pl.DataFrame) -> Scatter | None:
    if described.height < 2:
        return None
    try:
        points = model.map()
    except TroddenError:  # a model that was loaded from a file has no visits to draw
        return None
    points = points.filter(pl.col("segment") >= 0).select("x", "y", group="segment")
    note = f"Each of the {words.count(points.height)} dots is a visit. Visits to like pages lie close together."
    return Scatter("A map of the visits", points, dict(described["segment", "name"].rows()), note)


def _curve(curve: pl.DataFrame) -> Chart | None:
    if curve.height < 2:
        return None
    chosen = curve["chosen"].arg_max() or 0
    return Chart(
        f"Why {words.counted(curve['k'][chosen], 'segment')}",
        curve["k"].cast(pl.String).to_list(),
        {"Bits a page": curve["bits"].to_list()},
        "lines",
        "number",
        "How well each number of segments foretells the pages of other visits, in bits. "
        "Fewer are preferred, unless more do clearly better and each has people enough.",
        chosen=chosen,
        reach=_TELLING_BITS,
    )
