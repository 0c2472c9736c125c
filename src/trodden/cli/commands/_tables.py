"""What the commands that answer with a table share."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trodden.cli.terminal import show, show_json, show_table

if TYPE_CHECKING:
    import polars as pl


def deliver(table: "pl.DataFrame", output: Path | None, as_json: bool, summary: dict[str, Any]) -> bool:
    """Write the table and print the summary as JSON, as far as they were asked for. True if text is still to print."""
    from trodden.output import as_records, write_table

    if output:
        write_table(table, output)
    if as_json:
        show_json(as_records(summary))
    return not as_json


def show_top(table: "pl.DataFrame", top: int, title: str, percent: Collection[str] = (), empty: str = "") -> None:
    """Print the first rows and say how many are left, or print `empty` if there are none."""
    if table.is_empty():
        show(empty)
        return
    show_table(table.head(top), title, percent)
    if table.height > top:
        show(f"And {table.height - top:,} more: see --top and --output.", style="dim")
