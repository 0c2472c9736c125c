"""What a long run is doing now. The library reports it here, and the command line shows it."""

from collections.abc import Callable

Listener = Callable[[str, float | None], None]
listeners: list[Listener] = []


def announce(activity: str, done: float | None = None) -> None:
    """Say what is under way and, if it is known, the share of it that is done."""
    for listener in listeners:
        listener(activity, done)
