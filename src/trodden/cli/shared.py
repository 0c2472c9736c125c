"""The arguments and options that commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trodden.cli.terminal import show_warning, working
from trodden.options import ReadOptions

if TYPE_CHECKING:
    from trodden.visits import Sessions

AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as JSON, and nothing else.")]
Seed = Annotated[int, typer.Option("--random-state", min=0, help="The seed: the same one gives the same result.")]
TableOutput = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write the whole table to a .csv, .parquet or .json file.")
]
Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT...", help="Logs, event tables, saved sessions, folders, a store, or -.")
]


@dataclass(frozen=True)
class Source:
    """A command's input and reading options."""

    inputs: list[str]
    options: dict[str, Any]

    def read(self) -> "Sessions":
        """Read the sessions, with progress, and print the warnings that belong above every result."""
        from trodden.store import read

        with working():
            sessions = read(*self.inputs, **self.options)
        for warning in sessions.account.warnings:
            show_warning(warning)
        return sessions


def reads_input(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's first parameter, a `Source`, into the INPUT argument and all the reading options."""
    keyword = inspect.Parameter.KEYWORD_ONLY
    own = [each.replace(kind=keyword) for each in list(inspect.signature(command).parameters.values())[1:]]
    reading = [
        inspect.Parameter(
            each.name, keyword, default=None, annotation=(list[str] | None) if each.default == () else each.type
        )
        for each in fields(ReadOptions)
    ]

    @functools.wraps(command)
    def with_source(inputs: list[str], **given: Any) -> None:
        options = {each.name: value for each in reading if (value := given.pop(each.name)) is not None}
        command(Source(inputs, options), **given)

    parameters = [inspect.Parameter("inputs", keyword, annotation=Inputs), *own, *reading]
    with_source.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_source.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_source
