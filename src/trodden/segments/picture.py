"""The self-organising map's picture."""

from collections.abc import Sequence
from math import isqrt
from xml.sax.saxutils import escape

import numpy as np

from trodden.arrays import Array
from trodden.segments.methods.som import Lattice

_SQUARE, _LEGEND, _LINE = 480, 340, 24


def draw_lattice(lattice: Lattice, numbers: Array, names: Sequence[str]) -> str:
    """A cell for each unit, in its segment's colour, with a disc whose area is the sessions that it won."""
    side = isqrt(len(lattice.units))
    cell, radii = _SQUARE / side, np.sqrt(lattice.hits / lattice.hits.max()) * 0.46
    labels = [escape("".join(filter(str.isprintable, name))) for name in names]
    shapes = []
    for unit, segment in enumerate(numbers[lattice.clusters]):
        y, x = (cell * place for place in divmod(unit, side))
        shapes.append(
            f'<g fill="{_colour(segment)}"><title>{labels[segment]}: {lattice.hits[unit]:,}</title>'
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{cell - 1:.1f}" height="{cell - 1:.1f}" opacity="0.2"/>'
            f'<circle cx="{x + cell / 2:.1f}" cy="{y + cell / 2:.1f}" r="{cell * radii[unit]:.1f}"/></g>'
        )
    for segment, label in enumerate(labels):
        y = _LINE * (segment + 1)
        shapes.append(
            f'<circle cx="{_SQUARE + 24}" cy="{y - 5}" r="7" fill="{_colour(segment)}"/>'
            f'<text x="{_SQUARE + 40}" y="{y}">{label}</text>'
        )
    box = f"0 0 {_SQUARE + _LEGEND} {max(_SQUARE, _LINE * (len(names) + 1))}"
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{box}" role="img" font-family="sans-serif" font-size="14">'
    )
    return "\n".join([head, "<title>Self-organising map</title>", *shapes, "</svg>\n"])


def _colour(segment: int) -> str:
    """Hues a golden angle apart."""
    return f"hsl({(210 + 137.5 * segment) % 360:.0f}, 60%, {38 + 14 * (segment // 4 % 2)}%)"
