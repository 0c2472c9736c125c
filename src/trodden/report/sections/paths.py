"""Where visits go step by step, and the links that people look for and do not find."""

from typing import Any

import polars as pl
from markupsafe import Markup

from trodden import patterns
from trodden.errors import TooLittleDataError
from trodden.report import words
from trodden.report.drawing.blocks import Column, folded, sentence, table
from trodden.report.drawing.flow import Stop, flow
from trodden.report.section import Action, Findings, Study

_POOLS = {patterns.ELSEWHERE: "other", patterns.LEFT: "left"}
_STEPS = 4
_MOST_POOLED = 2 / 3


def find(study: Study) -> Findings:
    if study.sessions.lengths.max() < 2:
        raise TooLittleDataError("Each of these visits saw one page, so there are no paths to show.")
    went_on = (pl.col("step") > 1) | (pl.col("to") != patterns.LEFT)
    by_page = patterns.step_flow(study.sessions, steps=_STEPS).filter(went_on)
    by_folder = patterns.step_flow(study.sessions, steps=_STEPS, by="folder").filter(went_on)
    listing = table(
        "Steps between pages",
        by_page,
        Column("from", "From", "page"),
        Column("to", "To", "page"),
        Column("step", "Step"),
        Column("visits", "Visits"),
        rows=200 if study.whole else 30,
    )
    pages = _diagram("The first pages of a visit", by_page, root="/ (home page)")
    folders = _diagram("The first pages of a visit, by folder", by_folder, root="/ (top-level pages)")
    # Where visits scatter over many pages, nearly all of the picture would be the pooled rest.
    pooled = by_page.select((pl.col("visits") * (pl.col("from") == patterns.ELSEWHERE)).sum() / pl.sum("visits")).item()
    if by_folder["from"].n_unique() < 3:
        blocks = [pages]
    elif pooled > _MOST_POOLED:
        blocks = [folders, folded("The same by page", pages)]
    else:
        blocks = [pages, folded("The same by folder", folders)]
    return Findings([*blocks, folded("The same as a table", listing)], {"flow": by_page})


def _diagram(title: str, links: pl.DataFrame, root: str) -> Markup:
    links = links.with_columns(pl.col("from", "to").replace("/", root))
    firsts = links.filter(step=1).select("step", "visits", name="from")
    laters = links.select(pl.col("step") + 1, "visits", name="to")
    pools_last = pl.col("name").replace_strict(list(_POOLS), [1, 2], default=0)
    totals = pl.concat([firsts, laters]).group_by("step", "name").agg(pl.sum("visits"))
    rows = totals.sort("step", pools_last, -pl.col("visits"), "name").iter_rows()
    stops = [Stop(step, name, _POOLS.get(name, "page"), visits) for step, name, visits in rows]
    place = {(stop.step, stop.name): number for number, stop in enumerate(stops)}
    ribbons = [(place[step, start], place[step + 1, end], visits) for step, start, end, visits in links.iter_rows()]
    return flow(title, stops, ribbons, "Visits of two or more pages, from left to right. A wider band is more visits.")


def find_missing_links(study: Study) -> Findings:
    links = patterns.missing_links(study.sessions)
    listing = table(
        "Links that people looked for",
        links,
        Column("page", "They glanced at", "page"),
        Column("wanted", "Went back, and settled on", "page"),
        Column("people", "People"),
        Column("share", "Of the first page's visits", "share"),
        note="Nobody is seen to go straight from the first page to the second, so a link there would save the detour.",
        bars="people",
    )
    none = sentence("No page is often backed out of on the way to another, so no link seems to be missing.")
    method = "Backtracks, after Srikant and Yang (2001), kept when Wilson's lower bound on their share passes 5%."
    return Findings([listing or none], {"missing_links": links}, list(map(_add, links.head(2).to_dicts())), method)


def _add(link: dict[str, Any]) -> Action:
    page, wanted = words.name(link["page"]), words.name(link["wanted"])
    evidence = f"{words.share(link['share'])} of visits to the first page go back and then settle on the second."
    return Action(f"Add a link from {page} to {wanted}", evidence, link["people"], "links")
