"""Results on standard output; progress, warnings and errors on standard error. Log text is never read as markup."""

import json
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from trodden import progress

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _console(stderr: bool = False) -> "Console":
    from rich.console import Console

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=160 if piped else None)


def _harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def show(text: str = "", style: str | None = None) -> None:
    _console().print(_harmless(text), style=style, soft_wrap=True)


def show_aside(text: str) -> None:
    _console(stderr=True).print(_harmless(text), style="dim", soft_wrap=True)


def show_warning(text: str) -> None:
    _console(stderr=True).print(_harmless(f"Warning: {text}"), style="yellow", soft_wrap=True)


def show_error(text: str) -> None:
    _console(stderr=True).print(_harmless(f"Error: {text}"), style="red", soft_wrap=True)


def show_json(summary: Any) -> None:
    print(json.dumps(summary, indent=2, default=str, allow_nan=False))


def show_table(table: "pl.DataFrame", title: str | None = None, percent: Collection[str] = ()) -> None:
    """Print a table. Columns named in `percent` hold shares, and lists of pages are joined with commas."""
    from rich import box
    from rich.table import Table

    if title:
        show(f"\n{title}", style="bold")
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, kind in table.schema.items():
        grid.add_column(name.replace("_", " "), justify="right" if kind.is_numeric() else "left", overflow="fold")
    for row in table.iter_rows(named=True):
        grid.add_row(*(_harmless(_cell(value, name in percent)) for name, value in row.items()))
    _console().print(grid)


def _cell(value: object, is_share: bool) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float() if is_share:
            return f"{value:.1%}" if abs(value) >= 0.001 or value == 0 else f"{value:.3%}"
        case float():
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        case int():
            return f"{value:,}"
        case list():
            return ", ".join(map(str, value))
    return str(value)


@contextmanager
def working() -> Iterator[None]:
    """Show the library's progress on a terminal for as long as the block runs."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=_console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)

        def update(activity: str, done: float | None) -> None:
            bar.tasks[0].total = None if done is None else 1.001
            bar.update(task, description=_harmless(activity), completed=done or 0)

        progress.listeners.append(update)
        try:
            yield
        finally:
            progress.listeners.remove(update)
