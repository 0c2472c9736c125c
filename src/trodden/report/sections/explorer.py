"""What comes just before and after a page. A file cannot ask, so it carries the busiest pages' neighbours."""

import polars as pl

from trodden import patterns
from trodden.report import words
from trodden.report.blocks import Choice, Column, Entry, Explorer, Findings, Table, Text, beside
from trodden.report.searching import nearest_page
from trodden.report.study import Study

_NEIGHBOURS = 10
_BYTES = 2_000_000
_BYTES_A_NEIGHBOUR, _BYTES_AN_ESCAPE = 12, 5
_OUTSIDE = {patterns.ENTERED: "(the visit began here)", patterns.LEFT: "(the visit ended here)"}
_REST = -len(_OUTSIDE) - 1
_SUGGESTIONS = 300
_MOST_VIEWS_FOR_ALL_STEPS, _PAGES_OF_HUGE_LOGS = 5_000_000, 2_000  # pairs of pages grow nearly as views do


def find(study: Study) -> Findings:
    if not study.size:
        return Findings([])
    return _asked(study) if study.site.live else _carried(study)


def _asked(study: Study) -> Findings:
    pages, typed = study.ranking("page")["page"], study.question.page
    hint = "Any part of its address, or a whole URL"
    entry = Entry("page", "Before and after a page", hint, pages.head(_SUGGESTIONS).to_list(), "Show")
    page = nearest_page(pages, typed) if typed else pages[0]
    if page is None:
        return Findings([entry, Text(f"None of these visits saw a page with “{typed}” in its name.", "empty")])
    sides = patterns.neighbours(study.sessions, page, where=study.chosen)
    columns = (
        Column("page", "Page", "page", names=_OUTSIDE),
        Column("count", "Times"),
        Column("share", "Share", "share"),
    )
    tables = [
        Table(
            side,
            f"Just {side} {words.name(page)}",
            rows,
            columns,
            bar="count",
            command=study.command("flows", "--page", page),
        )
        for side, rows in sides._asdict().items()
    ]
    offered = {name: name for name in dict.fromkeys([*pages.head(5), page])}
    return Findings([entry, Choice("page", "The busiest pages", offered, page), beside(*tables)])


def _carried(study: Study) -> Findings:
    every = study.stats("page")
    is_huge = every["views"].sum() > _MOST_VIEWS_FOR_ALL_STEPS and every.height > _PAGES_OF_HUGE_LOGS
    named = every.head(_PAGES_OF_HUGE_LOGS) if is_huge else every
    steps = patterns.transitions(study.sessions, where=study.chosen, among=named["page"] if is_huge else None)
    pages = _busiest(named)
    names = pl.concat([pages["page"], pl.Series(list(_OUTSIDE))])
    numbers = pl.concat([pl.int_range(pages.height, eager=True), pl.Series([-1, -2])])
    near = steps.filter(pl.any_horizontal(pl.col("from", "to").is_in(pages["page"].implode())))
    numbered = near.with_columns(pl.col("from", "to").replace_strict(names, numbers, default=_REST))
    before, after = _neighbours(numbered, "to", "from"), _neighbours(numbered, "from", "to")
    site = {
        "pages": [words.text(page) for page in pages["page"]],
        "views": [sum(count for _, count in pairs) for pairs in before],
        "before": before,
        "after": after,
        "outside": [*_OUTSIDE.values(), patterns.ELSEWHERE],
    }
    method = f"In a log this large, steps are counted among the {named.height:,} busiest pages, and the others as one."
    return Findings([Explorer(site, every.height)], {"transitions": steps}, method=method * is_huge)


def _busiest(pages: pl.DataFrame) -> pl.DataFrame:
    """The pages whose names and neighbours are sure to fit."""
    name = pl.col("page").str.head(words.LONGEST_TEXT)
    ways = pl.col("views").clip(1, _NEIGHBOURS + 1)
    escapes = name.str.count_matches(r"""[<>&'"\\\p{C}]""")
    cost = name.str.len_bytes() + _BYTES_AN_ESCAPE * escapes + _BYTES_A_NEIGHBOUR * (2 * ways + 1)
    return pages.head(10_000).filter(cost.cast(pl.Int64).cum_sum() <= _BYTES)


def _neighbours(steps: pl.DataFrame, page: str, other: str) -> list[list[list[int]]]:
    """For each page, its commonest neighbours as [number, count], and then the rest as one."""
    is_named = (pl.int_range(pl.len()).over(page) < _NEIGHBOURS) & (pl.col(other) != _REST)
    pooled = steps.filter(pl.col(page) >= 0).with_columns(pl.when(is_named).then(other).otherwise(_REST))
    counts = pooled.group_by(page, other).agg(pl.sum("count").cast(pl.Int64))
    ordered = counts.sort(page, pl.col(other) == _REST, -pl.col("count"), other)
    return ordered.group_by(page, maintain_order=True).agg(pairs=pl.concat_list(other, "count"))["pairs"].to_list()
