"""Sentences, figures, tables and trees."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import polars as pl
from markupsafe import Markup

from trodden.report import words
from trodden.report.drawing.templating import macro

ROWS = 50
LONGEST_LIST = 8


def _joined(separator: str) -> Callable[[Sequence[str]], str]:
    def join(pages: Sequence[str]) -> str:
        rest = [f"{len(pages) - LONGEST_LIST:,} more"] if len(pages) > LONGEST_LIST else []
        return separator.join([*(words.text(page, 80) for page in pages[:LONGEST_LIST]), *rest])

    return join


_TEXTS: dict[str, Callable[[Any], str]] = {
    "text": words.text,
    "url": words.text,
    "page": words.text,
    "set": _joined(" + "),
    "path": _joined(" → "),
}
_NUMBERS: dict[str, Callable[[Any], str]] = {
    "count": words.count,
    "number": words.number,
    "share": words.share,
    "change": "{:+,.0%}".format,
    "times": words.times,
    "duration": words.duration,
    "size": words.size,
}


class Column(NamedTuple):
    """A table's column, its heading, and how it is written. A `page` opens in the page explorer; a `url` does not."""

    name: str
    label: str
    kind: str = "count"

    @property
    def numeric(self) -> bool:
        return self.kind in _NUMBERS

    def cell(self, value: Any) -> tuple[str, str | None]:
        """What is shown and, for a number, the value that sorts and exports."""
        if value is None or (self.numeric and not math.isfinite(value)):
            return "", None
        if self.numeric:
            return _NUMBERS[self.kind](value), str(value) if isinstance(value, int) else f"{value:.6g}"
        return _TEXTS[self.kind](value), None


def table(
    title: str, frame: pl.DataFrame, *columns: Column, note: str = "", bars: str | None = None, rows: int = ROWS
) -> Markup:
    """The first rows of `frame`, with a bar for the column `bars`. Empty columns, and an empty table, are left out."""
    top = frame.head(rows)
    if top.is_empty():
        return Markup()
    shown = [column for column in columns if top[column.name].null_count() < top.height]
    cells = zip(*([column.cell(value) for value in top[column.name].to_list()] for column in shown), strict=True)
    lengths = (top[bars] / top[bars].max()).fill_nan(0).fill_null(0).to_list() if bars else [0] * top.height
    lines = list(zip(lengths, cells, strict=True))
    return macro("blocks", "table", title=title, note=note, columns=shown, rows=lines, total=frame.height)


def sentence(text: str) -> Markup:
    return macro("blocks", "sentence", text=text, kind="finding")


def aside(text: str) -> Markup:
    """Small print: a sample's size, a caveat, or why there is nothing to show."""
    return macro("blocks", "sentence", text=text, kind="quiet")


def warning(text: str) -> Markup:
    return macro("blocks", "sentence", text=text, kind="warning")


def figures(pairs: Iterable[tuple[str, str]]) -> Markup:
    """Large numbers, each above its label."""
    return macro("blocks", "figures", pairs=list(pairs))


def beside(*blocks: Markup) -> Markup:
    """Side by side where there is room."""
    return group("beside", *blocks)


def group(kind: str, *blocks: Markup) -> Markup:
    """Blocks laid out by the style `kind`, or nothing if all are empty."""
    return macro("blocks", "group", kind=kind, blocks=blocks) if any(blocks) else Markup()


def folded(title: str, *blocks: Markup) -> Markup:
    return macro("blocks", "folded", title=title, blocks=blocks) if any(blocks) else Markup()


class Branch(NamedTuple):
    name: str
    share: float
    amount: str
    children: list["Branch"]


def branches(nodes: pl.DataFrame, weight: str, write: Callable[[Any], str]) -> list[Branch]:
    """Nest rows with a `path` and a `parent`, in their order. A folder that only holds one other gives way to it."""
    rows = nodes.select("path", "parent", weight).rows()
    most = max((amount for _, _, amount in rows), default=0) or 1
    made = {path: Branch(path, amount / most, write(amount), []) for path, _, amount in rows}
    roots: list[Branch] = []
    for path, parent, _ in rows:
        (made[parent].children if parent in made else roots).append(made[path])

    def shortened(branch: Branch) -> Branch:
        if len(branch.children) == 1 and branch.children[0].share == branch.share:
            return shortened(branch.children[0])
        return branch._replace(children=[shortened(child) for child in branch.children])

    return [shortened(root) for root in roots]


def tree(title: str, roots: Sequence[Branch], note: str = "") -> Markup:
    return macro("blocks", "tree", title=title, note=note, branches=roots) if roots else Markup()
