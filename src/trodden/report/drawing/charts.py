"""Charts' geometry. Places are shares of the plot's size, so a chart fits any screen and its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import polars as pl

from trodden.report import words
from trodden.report.blocks import Chart, Scatter, Values

_LETTERS_ACROSS_WIDE, _LETTERS_ACROSS_NARROW = 70, 40


class Axis(NamedTuple):
    """A scale with round steps that takes in zero."""

    low: float
    high: float
    step: float

    @classmethod
    def over(cls, values: Sequence[float], least_step: float) -> "Axis":
        low, high = min(0, *values), max(least_step, *values)
        rough = max((high - low) / 5, least_step)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * times for times in (1, 2, 5, 10) if power * times >= rough)
        return cls(math.floor(low / step) * step, math.ceil(high / step) * step, step)

    def place(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def ticks(self, unit: str) -> list[tuple[float, str]]:
        values = (self.low + self.step * number for number in range(round((self.high - self.low) / self.step) + 1))
        write = (words.NUMBERS | {"count": words.short, "share": words.exact_share})[unit]
        return [(self.place(value), write(round(value, 9))) for value in values]


class Plot(NamedTuple):
    """`heights` has each series' values as shares of the axis. `lines` and `area` are paths in a box 1000 square."""

    up: list[tuple[float, str]]
    across: list[tuple[float, str, bool]]
    heights: list[list[float | None]]
    lines: list[str]
    area: str


def plot(chart: Chart) -> Plot:
    known = [value for values in chart.series.values() for value in values if value is not None]
    axis = Axis.over([chart.reach, *known], 1 if chart.unit in ("count", "size") else 0.001)
    heights = [[None if value is None else axis.place(value) for value in each] for each in chart.series.values()]
    runs = [_runs(each, 1000, 1000) for each in heights]
    area = "".join(f"M{run[0][0]:.1f} 1000L{_points(run)}V1000z" for run in runs[0])
    return Plot(
        axis.ticks(chart.unit), _spread(chart.labels, chart.shape == "columns"), heights, list(map(_line, runs)), area
    )


def highest(series: Iterable[Values]) -> float:
    return max((value or 0 for values in series for value in values), default=0)


def sparkline(values: Values) -> str:
    """A path in a box 100 by 20."""
    most = highest([values]) or 1
    return _line(_runs([None if value is None else value / most for value in values], 100, 20))


def _runs(heights: Values, width: int, height: int) -> list[list[tuple[float, float]]]:
    """The stretches without a gap, as points."""
    return [
        [(_place(slot, len(heights)) * width, (1 - (value or 0)) * height) for slot, value in run]
        for is_gap, run in groupby(enumerate(heights), lambda point: point[1] is None)
        if not is_gap
    ]


def _place(slot: int, slots: int, are_columns: bool = False) -> float:
    """A column stands in the middle of its slot, and a line runs from edge to edge."""
    return (slot + 0.5) / slots if are_columns or slots == 1 else slot / (slots - 1)


def _points(run: Sequence[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f} {y:.1f}" for x, y in run)


def _line(runs: Sequence[Sequence[tuple[float, float]]]) -> str:
    return "".join(f"M{_points(run)}h.01" for run in runs)  # the last stroke makes a dot of a lone point


def _spread(labels: Sequence[str], are_columns: bool) -> list[tuple[float, str, bool]]:
    """The labels that fit a wide plot: each one's place, its text, and whether a narrow plot keeps it."""
    letters = len(labels) * (max(map(len, labels)) + 1)
    wide = math.ceil(letters / _LETTERS_ACROSS_WIDE)
    narrow = wide * math.ceil(letters / _LETTERS_ACROSS_NARROW / wide)
    return [
        (_place(slot, len(labels), are_columns), labels[slot], slot % narrow == 0)
        for slot in range(0, len(labels), wide)
    ]


def clouds(scatter: Scatter) -> list[tuple[int, float, float, str]]:
    """Each group, the middle of its points, and a path of dots in a box 1000 square."""
    both = pl.col("x", "y")
    placed = scatter.points.with_columns(((both - both.min()) / (both.max() - both.min()) * 0.94 + 0.03).fill_nan(0.5))
    dot = pl.format("M{} {}h.01", *((pl.col(name) * 1000).cast(pl.Int32) for name in "xy"))
    return placed.group_by("group").agg(both.median(), dots=dot.str.join()).sort("group").rows()
