"""How sessions, models and results get drawn. The package's root fills in who draws, so none depends on the report."""

from collections.abc import Callable
from typing import Any, Literal

drawers: dict[Literal["notebook", "document"], Callable[[object], Any]] = {}


def notebook_html(thing: object) -> str | None:
    return drawers["notebook"](thing)


def document(thing: object) -> str:
    """The text of a file that shows the thing alone."""
    return drawers["document"](thing)
