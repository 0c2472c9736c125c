"""The Typer application that the commands join."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from trodden.cli.settings import SETTINGS, defaults_in
from trodden.cli.terminal import show_aside
from trodden.version import __version__


class Command(TyperCommand):
    """Refuses an option that is given twice and does not add up, since one of the two would be lost."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = Counter(self.make_parser(ctx).parse_args(args=list(args))[2])
        for option, times in given.items():
            if times > 1 and not option.multiple and not getattr(option, "is_flag", False):
                ctx.fail(f"{max(option.opts, key=len)} takes one value, and was given {times} times.")
        return super().parse_args(ctx, args)


app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"trodden {__version__}")
        raise typer.Exit


@app.callback()
def trodden(
    context: typer.Context,
    config: Annotated[
        Path | None, typer.Option(help=f"Take default options from this file.  [default: {SETTINGS}]")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turn access logs into people's visits, their segments, and the paths that they take.

    Start with: trodden report /var/log/nginx/access.log*
    """
    if config or SETTINGS.is_file():
        context.default_map = defaults_in(config or SETTINGS, context.command.commands)  # type: ignore[attr-defined]
        if not config:
            show_aside(f"Using the options in {SETTINGS}.")
