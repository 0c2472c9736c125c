"""The arguments and options that commands share."""

import functools
import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trodden.cli.process import reusing_chunks
from trodden.cli.reading_options import READING_OPTIONS
from trodden.cli.terminal import show_aside, show_warning, working
from trodden.errors import FileError

if TYPE_CHECKING:
    from trodden.sessions import Account, Sessions
    from trodden.sessions.bucketed import Bucketed

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
AsJson = Annotated[bool, typer.Option("--json", help="Print the summary as JSON, and nothing else.")]
Seed = Annotated[
    int, typer.Option("--random-state", metavar="N", min=0, help="The seed: the same one gives the same result.")
]


def _table_name(path: Path | None) -> Path | None:
    """Refuse a name that cannot be written before the work, not after it."""
    from trodden.output import check_table_name

    if path:
        check_table_name(path)
    return path


TableOutput = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        callback=_table_name,
        help="Write the whole table to a .csv, .parquet or .json file.",
    ),
]
Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT...", help="Logs, event tables, saved sessions, folders, a store, or -.")
]


@dataclass(frozen=True)
class Source:
    """A command's input and reading options."""

    inputs: list[str]
    options: dict[str, Any]

    def without(self, name: str) -> "Source":
        return Source(self.inputs, {key: each for key, each in self.options.items() if key != name})

    def read(self, with_tunnels: bool = False) -> "Sessions":
        """All of `bucketed`, in memory."""
        with self.bucketed(with_tunnels) as sessions, working():
            return sessions.whole()

    @contextmanager
    def bucketed(self, with_tunnels: bool = False) -> Iterator["Bucketed"]:
        """Read the sessions, with progress, and print the warnings that belong above every result."""
        from trodden.ingest.reading import read_bucketed

        with ExitStack() as cleanup:
            with working(), reusing_chunks():
                if any(each.lower().lstrip().startswith("segment") for each in self.options.get("where", ())):
                    from trodden.ingest.visits.selection import filtered
                    from trodden.segments import segmented

                    sessions = cleanup.enter_context(read_bucketed(*self.inputs, **self.options | {"where": None}))
                    sessions = filtered(segmented(sessions), self.options["where"])
                else:
                    sessions = cleanup.enter_context(read_bucketed(*self.inputs, **self.options))
                sessions = sessions.whole().with_tunnels() if with_tunnels else sessions
            _show_remarks(sessions.account)
            yield sessions


def _show_remarks(account: "Account") -> None:
    for warning in account.warnings:
        show_warning(warning)
    columns = dict(account.columns)
    if layout := columns.pop("layout", None):
        show_aside(f"Read with this layout, which was worked out: {layout}\nTo correct it, edit it for --format.")
    if columns:
        own = [name for role, name in columns.items() if role.startswith("own.")]
        taken = ", ".join(f"{role}={name}" for role, name in columns.items() if not role.startswith("own."))
        more = f" Dimensions: {', '.join(own)}." * bool(own)
        show_aside(f"Read as {', '.join(account.formats)}: {taken}.{more} --columns corrects any of them.")
    for sample in account.samples:
        show_aside(f"Unreadable line: {sample}")


def reads_input(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's first parameter, a `Source`, into the INPUT argument and all the reading options."""

    def with_source(inputs: list[str], options: dict[str, Any], **own: Any) -> None:
        files = [each for name, each in own.items() if isinstance(each, Path) and name != "output"]
        _refuse_input_as_output(own.get("output"), [*map(Path, inputs), *files])
        command(Source(inputs, options), **own)

    first, *own = inspect.signature(command).parameters.values()
    functools.update_wrapper(with_source, command)
    _set_parameters(with_source, [first.replace(name="inputs", annotation=Inputs), *own])
    return takes_options(READING_OPTIONS)(with_source)


def _refuse_input_as_output(output: Path | None, inputs: list[Path]) -> None:
    """In a folder of inputs, only saved sessions can be both read and taken for an earlier result."""
    if not (output and output.is_file()):
        return
    from trodden.ingest.files.session_files import open_sessions

    for path in filter(os.path.exists, inputs):
        is_inside = output.resolve().is_relative_to(path.resolve())
        if path.samefile(output) or (is_inside and open_sessions(str(output)) is not None):
            raise FileError(output, "is part of this command's input, so it is left alone. Choose another name.")


def takes_options(names: Iterable[str]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these reading options. It gets those that were given as one dictionary, `options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_options(**given: Any) -> None:
            options = {name: value for name in names if (value := given.pop(name)) is not None}
            command(options=options, **given)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]
        added = [inspect.Parameter(name, _KEYWORD, default=None, annotation=READING_OPTIONS[name]) for name in names]
        _set_parameters(with_options, own + added)
        return with_options

    return decorate


def _set_parameters(command: Callable[..., None], parameters: list[inspect.Parameter]) -> None:
    command.__signature__ = inspect.Signature([each.replace(kind=_KEYWORD) for each in parameters])  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
