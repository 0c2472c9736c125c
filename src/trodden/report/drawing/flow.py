"""The flow diagram: a column of pages for each step of a visit, and ribbons as wide as the visits between them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from markupsafe import Markup

from trodden.report.drawing.templating import macro

WIDTH, BAR, TOP = 1040, 8, 26
ALL_VISITS_HEIGHT = 300
LABEL_HEIGHT = 24
LETTER_WIDTH = 7.2


@dataclass
class Stop:
    """A page at one step. `kind` is `page`, `other` for the pooled rest, or `left` for the visits that ended."""

    step: int
    name: str
    kind: str
    visits: int
    x: float = 0
    y: float = 0
    height: float = 0


def flow(title: str, stops: list[Stop], links: Iterable[tuple[int, int, int]], note: str = "") -> Markup:
    """Draw stops from the top of each step down. A link is two places in `stops` and the visits between them."""
    steps = sorted({stop.step for stop in stops})
    stride = WIDTH / len(steps)
    scale = ALL_VISITS_HEIGHT / sum(stop.visits for stop in stops if stop.step == steps[0])
    bottoms: dict[int, float] = dict.fromkeys(steps, TOP)
    for stop in stops:
        stop.x, stop.y, stop.height = (
            steps.index(stop.step) * stride,
            bottoms[stop.step] + LABEL_HEIGHT,
            stop.visits * scale,
        )
        bottoms[stop.step] = stop.y + stop.height

    sent: dict[int, float] = defaultdict(float)
    received: dict[int, float] = defaultdict(float)
    ribbons = []
    for first, second, visits in sorted(links):
        source, target, width = stops[first], stops[second], visits * scale
        start, end = source.y + sent[first] + width / 2, target.y + received[second] + width / 2
        sent[first] += width
        received[second] += width
        bend = source.x + stride / 2
        curve = (
            f"M{source.x + BAR:.0f} {start:.1f}C{bend:.0f} {start:.1f} {bend:.0f} {end:.1f} {target.x:.0f} {end:.1f}"
        )
        ribbons.append((curve, max(width, 0.5), source, target, visits))

    box = {"width": WIDTH, "height": round(max(bottoms.values()) + 6), "bar": BAR, "stride": stride}
    letters = int(stride / LETTER_WIDTH) - 6
    return macro(
        "charts", "flow", title=title, note=note, stops=stops, ribbons=ribbons, steps=len(steps), letters=letters, **box
    )
