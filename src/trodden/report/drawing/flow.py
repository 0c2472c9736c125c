"""The flow diagram: a column of pages for each step of a visit, and ribbons as wide as the visits between them."""

from collections import Counter, defaultdict
from typing import NamedTuple

import polars as pl

from trodden.patterns import ELSEWHERE, LEFT

WIDTH, BAR, TOP = 1040, 8, 26
_ALL_VISITS_HEIGHT, _LABEL_HEIGHT, _LETTER_WIDTH = 280, 26, 7.2
_POOLS = {ELSEWHERE: "other", LEFT: "left"}


class Stop(NamedTuple):
    """A page at one step. `role` is `page`, `other` for the pooled rest, or `left` for the visits that ended."""

    name: str
    role: str
    visits: int
    x: float
    y: float
    height: float


class Diagram(NamedTuple):
    """A ribbon is its curve, its width, its two ends and its visits. `letters` is the room for a name."""

    stops: list[Stop]
    ribbons: list[tuple[str, float, Stop, Stop, int]]
    steps: int
    stride: float
    height: int
    letters: int


def laid_out(links: pl.DataFrame) -> Diagram:
    rows = links.select("step", "from", "to", "visits").rows()
    totals = Counter[tuple[int, str]]()
    for step, start, end, visits in rows:
        totals.update({(step + 1, end): visits, **({(step, start): visits} if step == 1 else {})})
    steps = max(step for step, _ in totals)
    stride, scale = WIDTH / steps, _ALL_VISITS_HEIGHT / sum(n for (step, _), n in totals.items() if step == 1)
    stops, bottoms = {}, defaultdict[int, float](lambda: TOP)
    for step, name in sorted(totals, key=lambda at: (at[0], at[1] == LEFT, at[1] == ELSEWHERE, -totals[at], at[1])):
        top, visits = bottoms[step] + _LABEL_HEIGHT, totals[step, name]
        stops[step, name] = Stop(name, _POOLS.get(name, "page"), visits, (step - 1) * stride, top, visits * scale)
        bottoms[step] = top + visits * scale

    sent, received, ribbons = defaultdict[Stop, float](float), defaultdict[Stop, float](float), []
    ends = [(stops[step, start], stops[step + 1, end], visits) for step, start, end, visits in rows]
    for source, target, visits in sorted(ends, key=lambda link: (link[0].y, link[1].y)):
        width, bend = visits * scale, source.x + stride / 2
        left, right = source.y + sent[source] + width / 2, target.y + received[target] + width / 2
        sent[source] += width
        received[target] += width
        curve = (
            f"M{source.x + BAR:.0f} {left:.1f}C{bend:.0f} {left:.1f} {bend:.0f} {right:.1f} {target.x:.0f} {right:.1f}"
        )
        ribbons.append((curve, max(width, 0.5), source, target, visits))
    height = round(max(bottoms.values()) + 6)
    return Diagram(list(stops.values()), ribbons, steps, stride, height, int(stride / _LETTER_WIDTH) - 6)
