"""The Typer application that the commands join."""

from typing import Annotated

import typer

from trodden import __version__

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"trodden {__version__}")
        raise typer.Exit


@app.callback()
def trodden(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turn access logs into people's visits, the kinds of visit, and the paths that they take.

    Start with: trodden report /var/log/nginx/access.log*
    """
