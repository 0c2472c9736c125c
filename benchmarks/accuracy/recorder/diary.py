"""What the driver notes while a person browses."""

from dataclasses import dataclass, field
from typing import NamedTuple

HOVER_SECONDS = 0.35


class View(NamedTuple):
    visit: int
    page: str
    how: str
    approached: float
    """When the pointer set out for the link."""
    pressed: float


@dataclass
class Diary:
    views: list[View] = field(default_factory=list)
    pauses: list[tuple[float, float]] = field(default_factory=list)
    """When the person would have stopped to read, and for how many seconds. The driver does not wait."""
