"""Charts. Places are shares of the plot's size, so that a chart fits any screen and its text keeps its size."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import polars as pl
from markupsafe import Markup

from trodden.report import words
from trodden.report.drawing.templating import macro

_LETTERS_ACROSS_WIDE, _LETTERS_ACROSS_NARROW = 80, 42


class Axis(NamedTuple):
    """A scale with round steps that takes in zero."""

    low: float
    high: float
    step: float

    @classmethod
    def over(cls, values: Sequence[float], least_step: float = 0.001) -> "Axis":
        low, high = min(0, *values), max(least_step, *values)
        rough = max((high - low) / 4, least_step)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * times for times in (1, 2, 5, 10) if power * times >= rough)
        return cls(math.floor(low / step) * step, math.ceil(high / step) * step, step)

    def place(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def ticks(self, write: Callable[[float], str]) -> list[tuple[float, str]]:
        values = (self.low + self.step * number for number in range(round((self.high - self.low) / self.step) + 1))
        return [(self.place(value), write(value)) for value in values]


def _spread(labels: Sequence[str]) -> list[tuple[float, str, bool]]:
    """The labels that fit a wide plot: the middle of each one's slot, its text, and whether a narrow plot keeps it."""
    letters = len(labels) * (max(map(len, labels)) + 1)
    wide = math.ceil(letters / _LETTERS_ACROSS_WIDE)
    narrow = wide * math.ceil(letters / _LETTERS_ACROSS_NARROW / wide)
    return [((slot + 0.5) / len(labels), labels[slot], slot % narrow == 0) for slot in range(0, len(labels), wide)]


def columns(title: str, labels: Sequence[str], values: Sequence[int], note: str = "") -> Markup:
    axis = Axis.over(values, least_step=1)
    bars = [(axis.place(value), f"{label}: {value:,}") for label, value in zip(labels, values, strict=True)]
    ticks = {"across": _spread(labels), "up": axis.ticks(words.count)}
    return macro("charts", "columns", title=title, note=note, bars=bars, **ticks)


def spark(title: str, values: Sequence[int]) -> Markup:
    """Columns without axes, to stand beside a figure."""
    return macro("charts", "spark", title=title, values=values, most=max(values))


def lines(
    title: str,
    labels: Sequence[str],
    series: Mapping[str, Sequence[float]],
    write: Callable[[float], str],
    note: str = "",
    chosen: int | None = None,
    reach: float = 0,
) -> Markup:
    """One line for each series, over evenly spaced `labels`. `chosen` marks a slot; the axis goes up to `reach`."""
    axis = Axis.over([reach, *(value for values in series.values() for value in values)])
    slots = [(slot + 0.5) / len(labels) for slot in range(len(labels))]
    points = {
        name: [
            (x, 1 - axis.place(y), f"{name}, {label}: {write(y)}")
            for x, y, label in zip(slots, ys, labels, strict=True)
        ]
        for name, ys in series.items()
    }
    ticks = {"across": _spread(labels), "up": axis.ticks(write)}
    mark = None if chosen is None else slots[chosen]
    return macro("charts", "lines", title=title, note=note, series=points, mark=mark, **ticks)


def scatter(title: str, points: pl.DataFrame, names: Mapping[int, str], note: str = "") -> Markup:
    """Points with `x`, `y` and `group`. A group's letter stands at its middle, so that colour is not the only cue."""
    both = pl.col("x", "y")
    placed = points.with_columns(((both - both.min()) / (both.max() - both.min()) * 0.94 + 0.03).fill_nan(0.5))
    groups = placed.group_by("group").agg("x", "y", left=pl.median("x"), top=pl.median("y")).sort("group")
    clouds = [
        (
            group,
            names[group],
            left,
            top,
            "".join(f"M{x * 1000:.0f} {y * 1000:.0f}h.01" for x, y in zip(xs, ys, strict=True)),
        )
        for group, xs, ys, left, top in groups.iter_rows()
    ]
    return macro("charts", "scatter", title=title, note=note, clouds=clouds)


def heat(title: str, rows: Mapping[str, Sequence[int]], labels: Sequence[str], note: str = "") -> Markup:
    """A grid that is darker where the count is higher."""
    most = max(1, *(value for values in rows.values() for value in values))
    return macro("charts", "heat", title=title, note=note, rows=rows, labels=labels, most=most, across=_spread(labels))
