"""The rows of a table that a page shows: searched, sorted, cut and written out."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from trodden.report import words
from trodden.report.blocks import Action, Change, Column, Table
from trodden.report.drawing.charts import sparkline
from trodden.report.searching import found_in

ROWS_IN_A_FILE, MOST_ROWS = 50, 1_000
_CSV_UNITS = {"share": "0 to 1", "change": "0.1 is +10%", "times": "ratio", "duration": "seconds", "size": "bytes"}
_NARROW_COLUMNS = 4


class Cell(NamedTuple):
    column: Column
    value: Any
    text: str
    number: str | None
    """What a number sorts and downloads as."""


class Row(NamedTuple):
    cells: list[Cell]
    bar: float
    anchor: str
    to_do: int | None
    line: str = ""
    counts: str = ""
    change: Change | None = None


class Shown(NamedTuple):
    """`found` counts the rows that fit the search. `slots` names the points of each row's line."""

    columns: list[Column]
    rows: list[Row]
    found: int
    slots: Sequence[str]
    change_label: str

    @property
    def is_wide(self) -> bool:
        """Whether a phone has to show each row as a few lines."""
        texts = sum(column.unit not in words.NUMBERS for column in self.columns)
        return len(self.columns) + bool(self.slots) + (texts > 1) > _NARROW_COLUMNS


def anchor(table: str, key: Sequence[object]) -> str:
    return f"{table}-{hashlib.sha256(repr(tuple(map(str, key))).encode()).hexdigest()[:10]}"


def numbers_to_do(table: str, actions: Sequence[Action]) -> dict[str, int]:
    """The number of the thing to do at each anchor in a table."""
    return {anchor(table, action.row): number for number, action in enumerate(actions, 1) if action.table == table}


def csv_heading(column: Column) -> str:
    return f"{column.label} ({_CSV_UNITS[column.unit]})" if column.unit in _CSV_UNITS else column.label


def searched(table: Table, settings: Mapping[str, str]) -> pl.DataFrame:
    """All the rows that fit the reader's search, in the reader's order."""
    frame, order = table.frame, settings.get(f"sort.{table.id}", "")
    if wanted := settings.get(f"find.{table.id}"):
        frame = found_in(frame, [each for each in table.columns if each.unit not in words.NUMBERS], wanted)
    if (name := order.removeprefix("-")) in (column.name for column in table.columns):
        frame = frame.sort(name, descending=order != name, nulls_last=True, maintain_order=True)
    return frame


def for_download(table: Table, settings: Mapping[str, str]) -> pl.DataFrame:
    named = {csv_heading(column): column.name for column in table.columns}
    return searched(table, settings).select(**named)


def shown(table: Table, medium: str, settings: Mapping[str, str], actions: Sequence[Action]) -> Shown:
    """The first rows, and after them any row that advice leads to. Columns with nothing in them are left out."""
    frame = searched(table, settings)
    asked = settings.get(f"rows.{table.id}", "")
    size = min(int(asked), MOST_ROWS) if asked.isdecimal() and len(asked) < 9 else table.rows
    if medium == "file" and not table.screen:
        size = max(size, ROWS_IN_A_FILE)
    top = frame.head(size)
    for key in (action.row for action in actions if action.table == table.id):
        fits = [pl.col(name).eq_missing(value) for name, value in zip(table.key, key, strict=True)]
        top = pl.concat([top, frame.slice(size).filter(fits).head(1)])
    columns = [each for each in table.columns if table.frame[each.name].null_count() < table.frame.height]
    cells = zip(*([_cell(each, value) for value in top[each.name].to_list()] for each in columns), strict=True)
    most = table.frame.select(pl.max(table.bar)).item() if table.bar else None
    bars = [(value or 0) / most for value in top[table.bar].to_list()] if table.bar and most else [0] * top.height
    to_do = numbers_to_do(table.id, actions)
    anchors = [anchor(table.id, key) for key in top.select(table.key).rows()] if to_do else [""] * top.height
    rows = [Row(list(row), bar, at, to_do.get(at)) for row, bar, at in zip(cells, bars, anchors, strict=True)]
    if not table.trends or not rows:
        return Shown(columns, rows, frame.height, (), "")
    slots, lines, changes, label = table.trends(top)
    rows = [
        row._replace(
            line=sparkline(line), counts=" ".join("–" if n is None else f"{n:.0f}" for n in line), change=change
        )
        for row, line, change in zip(rows, lines, changes, strict=True)
    ]
    return Shown(columns, rows, frame.height, slots, label * any(changes))


def _cell(column: Column, value: Any) -> Cell:
    if column.unit not in words.NUMBERS:
        named = column.names.get(value) if column.names else None
        return Cell(column, value, named or words.written(value, column.unit), None)
    if value is None or not math.isfinite(value):
        return Cell(column, None, "", "")
    return Cell(
        column, value, words.written(value, column.unit), str(value) if isinstance(value, int) else f"{value:.6g}"
    )
