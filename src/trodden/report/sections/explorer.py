"""The data behind the page explorer, which `scripts/explorer.js` draws."""

import polars as pl

from trodden import patterns
from trodden.report import words
from trodden.report.drawing.templating import macro
from trodden.report.section import Findings, Study

_NEIGHBOURS = 10
_BYTES_FOR_ALL, _BYTES_FOR_A_KIND = 2_500_000, 200_000
_BYTES_A_NEIGHBOUR, _BYTES_AN_ESCAPE = 12, 12
_ENDS = {patterns.ENTERED: -1, patterns.LEFT: -1}


def find(study: Study) -> Findings:
    steps = patterns.transitions(study.sessions)
    pages = _busiest(steps, _BYTES_FOR_ALL if study.whole else _BYTES_FOR_A_KIND)
    names = pl.concat([pages["page"], pl.Series(list(_ENDS))])
    numbers = pl.concat([pl.int_range(pages.height, eager=True), pl.Series(list(_ENDS.values()))])
    numbered = steps.with_columns(pl.col("from", "to").replace_strict(names, numbers, default=None)).drop_nulls()
    data = {
        "pages": [words.text(page) for page in pages["page"]],
        "views": pages["views"].to_list(),
        "before": _neighbours(numbered, "to", "from", pages.height),
        "after": _neighbours(numbered, "from", "to", pages.height),
    }
    block = macro("parts", "explorer", data=data, total=len(study.sessions.pages))
    return Findings([block], {"transitions": steps})


def _busiest(steps: pl.DataFrame, budget: int) -> pl.DataFrame:
    """The pages that fit in so many bytes of JSON, busiest first."""
    name = pl.col("page").str.head(words.LONGEST_TEXT)
    escapes = name.str.count_matches(r"[^A-Za-z0-9/._?=:-]")
    cost = name.str.len_chars() + _BYTES_AN_ESCAPE * escapes + _BYTES_A_NEIGHBOUR * (2 * pl.col("ways") + 1)
    arrivals = steps.filter(pl.col("to") != patterns.LEFT).group_by(page="to")
    pages = arrivals.agg(views=pl.sum("count"), ways=pl.len().clip(upper_bound=_NEIGHBOURS))
    return pages.sort("views", "page", descending=[True, False]).filter(cost.cast(pl.Int64).cum_sum() <= budget)


def _neighbours(steps: pl.DataFrame, page: str, other: str, size: int) -> list[list[list[int]]]:
    """For each page, its commonest neighbours as [number, count]. The number -1 is outside the site."""
    lists = steps.group_by(page).agg(pairs=pl.concat_list(other, "count").head(_NEIGHBOURS))
    every = pl.select(pl.int_range(size).alias(page)).join(lists, on=page, how="left", maintain_order="left")
    return [pairs or [] for pairs in every["pairs"].to_list()]
