"""Where visits go step by step, and the links that people look for and do not find."""

import polars as pl

from trodden import patterns
from trodden.errors import TooLittleDataError
from trodden.report import words
from trodden.report.blocks import Action, Block, Column, Findings, Flow, Table, Text, folded
from trodden.report.study import Study

_STEPS = 4
_MOST_POOLED = 2 / 3
_NOTE = "Visits of two or more pages, from left to right. A wider band is more visits."


def find(study: Study) -> Findings:
    study.require_visits()
    if not study.by_length[1:].any():
        raise TooLittleDataError("Each of these visits saw one page, so there are no paths to show.")
    by_page, by_folder = (
        patterns.step_flow(study.sessions, steps=_STEPS, by=by, where=study.chosen, min_length=2)
        for by in ("page", "folder")
    )
    columns = (
        Column("from", "From", "url"),
        Column("to", "To", "url"),
        Column("step", "Step"),
        Column("visits", "Visits"),
    )
    command = study.command("flows", "--steps", str(_STEPS), "--top", "6", where=[*study.where, "views>=2"])
    listing = Table("flow", "Steps between pages", by_page, columns, bar="visits", command=command)
    diagrams: list[Block] = [Flow("The first pages of a visit", by_page, "page", _NOTE)]
    if by_folder["from"].n_unique() >= 3:
        diagrams.append(Flow("The first pages of a visit, by folder", by_folder, "folder", _NOTE))
    # Where visits scatter over many pages, nearly all of the picture would be the pooled rest.
    pooled = by_page.select((pl.col("visits") * (pl.col("from") == patterns.ELSEWHERE)).sum() / pl.sum("visits")).item()
    first, *other = diagrams[::-1] if pooled > _MOST_POOLED else diagrams
    title = f"By {'page' if pooled > _MOST_POOLED else 'folder'}, and as a table" if other else "The same as a table"
    return Findings([first, folded(title, *other, listing)], {"flow": by_page})


def find_missing_links(study: Study) -> Findings:
    if not study.size:
        return Findings([])
    links = patterns.missing_links(study.visits)
    if links.is_empty():
        none = "No page is often backed out of on the way to another, so no link seems to be missing."
        return Findings([Text(none if patterns.shows_backtracks(study.visits) else "")], {"missing_links": links})
    listing = Table(
        "missing_links",
        "Links that people looked for",
        links,
        (
            Column("page", "They glanced at", "page"),
            Column("wanted", "Went back, and settled on", "page"),
            Column("people", "People"),
            Column("share", "Of the first page's visits", "share"),
        ),
        "Nobody is seen to go straight from the first page to the second, so a link there would save the detour.",
        bar="people",
        command=study.command("missing-links"),
        key=("page", "wanted"),
    )
    actions = [
        Action(
            f"Add a link from {words.name(page)} to {words.name(wanted)}",
            f"{words.share(share)} of visits to the first page go back and then settle on the second.",
            people,
            "paths",
            table="missing_links",
            row=(page, wanted),
            stake=people * study.recent_share * 0.5,
        )
        for page, wanted, people, share in links["page", "wanted", "people", "share"].head(2).rows()
    ]
    method = "Backtracks, after Srikant and Yang (2001), kept when Wilson's lower bound on their share passes 5%."
    return Findings([listing], {"missing_links": links}, actions, method)
