"""The `--goal` option."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trodden.cli.shared import Source
from trodden.cli.terminal import show_warning, working
from trodden.errors import TroddenError

if TYPE_CHECKING:
    from trodden.sessions import Bucketed, Sessions


def _spelled_out(context: typer.Context, given: list[str] | None) -> list[str] | None:
    """Replace the name of a goal in trodden.toml by that goal."""
    settings = {each.partition("=")[0]: each for each in (context.default_map or {}).get("goal", ())}
    return given and [settings.get(each, each) for each in given]


def goal_option(text: str) -> Any:
    return typer.Option("--goal", metavar="[NAME=]GOAL", callback=_spelled_out, help=text)


Goal = Annotated[
    list[str] | None,
    goal_option("Count conversions to a page pattern, 'POST /path', an event, or a goal in trodden.toml. Repeatable."),
]


def read_for(source: Source, goals: Sequence[str] | None) -> "Sessions":
    """All of `bucketed_for`, in memory."""
    with bucketed_for(source, goals) as sessions, working():
        return sessions.whole()


@contextmanager
def bucketed_for(source: Source, goals: Sequence[str] | None) -> Iterator["Bucketed"]:
    """Read the input with the query parameters that the goals name, and say which goals nobody reached."""
    from trodden.patterns import unreached
    from trodden.patterns.goals import query_parameters

    with ExitStack() as cleanup:
        sessions = None
        if named := query_parameters(goals):
            keeping = source.options | {"keep_param": [*source.options.get("keep_param", ()), *named]}
            with suppress(TroddenError):  # a store and saved sessions have their names already
                sessions = cleanup.enter_context(replace(source, options=keeping).bucketed())
        sessions = cleanup.enter_context(source.bucketed()) if sessions is None else sessions
        for sentence in unreached(sessions, goals) if len(sessions) else ():
            show_warning(sentence)
        yield sessions
