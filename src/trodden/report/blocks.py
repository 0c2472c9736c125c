"""What a section returns: tables, figures and charts as data. `templates/blocks.html` has a macro for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import polars as pl

Unit = Literal[
    "text", "url", "page", "set", "path", "moment", "tag",
    "count", "number", "share", "change", "times", "duration", "size",
]  # fmt: skip
"""How a value is written. A `page` leads to what comes before and after it; a `url` need not be a page."""
Values = Sequence[float | None]
SURE = 3
"""The standard errors past which a change is marked. Among dozens on a page, chance takes some past two."""


class Block:
    """A part of a screen."""


@dataclass(frozen=True)
class Text(Block):
    text: str
    tone: Literal["finding", "quiet", "empty", "warning"] = "quiet"


class Column(NamedTuple):
    """`filters` is the dimension that a click on a value filters by, and `names` has values to be written otherwise."""

    name: str
    label: str
    unit: Unit = "count"
    filters: str | None = None
    names: Mapping[Any, str] | None = None


class Change(NamedTuple):
    """On the period before: in points for a share, else as a share of what it was. Chance explains a `level` one."""

    size: float
    verdict: Literal["better", "worse", "level"]

    @classmethod
    def of(cls, size: float, is_sure: bool, more_is_better: bool = True) -> "Change":
        return cls(size, "level" if not is_sure else "better" if (size > 0) == more_is_better else "worse")

    @classmethod
    def of_counts(cls, before: float, now: float) -> "Change | None":
        return cls.of(now / before - 1, abs(now - before) > SURE * (now + before) ** 0.5) if before else None


class Trends(NamedTuple):
    """Counts over time for some rows of a table: a line each, and its change, under the heading `change_label`."""

    labels: Sequence[str]
    lines: Sequence[Values]
    changes: Sequence[Change | None]
    change_label: str


@dataclass(frozen=True)
class Table(Block):
    """A whole table, of which a page shows the first rows.

    `key` has the columns by which advice finds its row. `trends` is asked only about the rows that are shown. A table
    with a `screen` is a glimpse of one that is there in full. Without rows it says `empty`, or is left out.
    """

    id: str
    title: str
    frame: pl.DataFrame
    columns: Sequence[Column]
    note: str = ""
    bar: str | None = None
    command: str = ""
    key: Sequence[str] = ()
    trends: Callable[[pl.DataFrame], Trends] | None = None
    screen: str | None = None
    empty: str = ""
    rows: int = 10


class Figure(NamedTuple):
    label: str
    value: float | None
    unit: Unit = "count"
    change: Change | None = None
    note: str = ""


@dataclass(frozen=True)
class Figures(Block):
    figures: Sequence[Figure]


@dataclass(frozen=True)
class Chart(Block):
    """Series over evenly spaced `labels`, with gaps where a value is None.

    An area's second series is the period before. `days` has each slot's first and last day, for a click to zoom in on.
    `chosen` marks a slot, and the axis goes up to `reach` at least.
    """

    title: str
    labels: Sequence[str]
    series: Mapping[str, Values]
    shape: Literal["area", "columns", "lines"] = "area"
    unit: Unit = "count"
    note: str = ""
    days: Sequence[tuple[str, str]] = ()
    chosen: int | None = None
    reach: float = 0


@dataclass(frozen=True)
class Headline(Block):
    """The main figures by their column's name. Choosing one shows its chart."""

    figures: Mapping[str, Figure]
    charts: Mapping[str, Chart]
    note: str = ""
    change_label: str = ""


@dataclass(frozen=True)
class Grid(Block):
    """Cells that are darker where the value is higher. With a `unit`, each also shows its value."""

    title: str
    rows: Mapping[str, Values]
    labels: Sequence[str]
    note: str = ""
    unit: Unit | None = None
    corner: str = ""


@dataclass(frozen=True)
class Scatter(Block):
    """`points` has `x`, `y` and `group`."""

    title: str
    points: pl.DataFrame
    names: Mapping[int, str]
    note: str = ""


@dataclass(frozen=True)
class Flow(Block):
    """`links` is a table of `patterns.step_flow`, whose names are values of `dimension`."""

    title: str
    links: pl.DataFrame
    dimension: str
    note: str = ""


@dataclass(frozen=True)
class Steps(Block):
    """`steps` is the table of a `patterns.Funnel`."""

    title: str
    steps: pl.DataFrame
    leak: str | None
    note: str = ""


@dataclass(frozen=True)
class Tree(Block):
    """`nodes` has `path`, `parent` and the column `weight`, and may have `title`, `link` and `lift`.

    If it `filters`, its paths are this site's pages and folders.
    """

    title: str
    nodes: pl.DataFrame
    weight: str
    unit: Unit = "count"
    note: str = ""
    filters: bool = False


@dataclass(frozen=True)
class Profile(Block):
    """A row of `Segments.describe`."""

    segment: Mapping[str, Any]
    filters: bool = False


@dataclass(frozen=True)
class Shares(Block):
    """One bar, divided among named counts."""

    title: str
    counts: Mapping[str, int]
    note: str = ""


@dataclass(frozen=True)
class Terms(Block):
    title: str
    meanings: Mapping[str, str]


class Action(NamedTuple):
    """A thing to do. Its row in the table `table` of the screen `section` has the key `row`.

    `stake` ranks it among those of its urgency. It is left out if another `explains` its `subject`.
    """

    title: str
    evidence: str
    people: int
    section: str
    estimated: bool = False
    urgency: Literal["urgent", "fault", "idea"] = "idea"
    table: str = ""
    row: tuple[Any, ...] = ()
    stake: float = 0
    subject: str = ""
    explains: tuple[str, ...] = ()


@dataclass(frozen=True)
class Advice(Block):
    """The place of the things to do, which all the sections offer."""

    note: str = ""


@dataclass(frozen=True)
class Explorer(Block):
    """The busiest pages with their neighbours, for a file's own script to look up."""

    site: Mapping[str, Any]
    pages: int


@dataclass(frozen=True)
class Entry(Block):
    """A field of the live page that sets a part of the question, or adds to it if that is a list."""

    name: str
    label: str
    hint: str
    suggestions: Sequence[str]
    button: str


@dataclass(frozen=True)
class Choice(Block):
    """Links on the live page that set a part of the question. `options` has each value's label."""

    name: str
    label: str
    options: Mapping[str, str]
    chosen: str


@dataclass(frozen=True)
class Fitting(Block):
    """A model that is being fitted."""

    activity: str
    done: float | None


@dataclass(frozen=True)
class Refit(Block):
    """Which visits a screen's models were fitted to, with a link to the others."""

    is_refitted: bool


@dataclass(frozen=True)
class Group(Block):
    """Blocks side by side where there is room, one under another, or folded away under a `title`."""

    layout: Literal["beside", "stack", "folded"]
    blocks: Sequence[Block]
    title: str = ""


def is_shown(block: Block | None) -> bool:
    match block:
        case Table():
            return block.frame.height > 0 or bool(block.empty)
        case Tree():
            return block.nodes.height > 0
        case Text():
            return bool(block.text)
        case Group():
            return bool(block.blocks)
    return block is not None


def beside(*blocks: Block | None) -> Group:
    return Group("beside", _shown(blocks))


def stack(*blocks: Block | None) -> Group:
    return Group("stack", _shown(blocks))


def folded(title: str, *blocks: Block | None) -> Group:
    return Group("folded", _shown(blocks), title)


def _shown(blocks: Sequence[Block | None]) -> list[Block]:
    return [block for block in blocks if block and is_shown(block)]


def tables_in(blocks: Sequence[Block]) -> list[Table]:
    nested = [table for block in blocks if isinstance(block, Group) for table in tables_in(block.blocks)]
    return [block for block in blocks if isinstance(block, Table)] + nested


@dataclass
class Findings:
    """What a section found: its blocks, the tables to save beside a report by name, and how it was found."""

    blocks: list[Block]
    files: dict[str, pl.DataFrame] = field(default_factory=dict)
    actions: list[Action] = field(default_factory=list)
    method: str = ""
    error: Exception | None = None
    long_files: dict[str, pl.LazyFrame] = field(default_factory=dict)
    """Those with a row for each visit, which are made as they are written."""
