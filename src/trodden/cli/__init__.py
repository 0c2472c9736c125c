"""The command line: options in, one library call, print."""

import sys
from importlib import import_module

from trodden.cli import process
from trodden.cli.app import app
from trodden.cli.terminal import show_error
from trodden.errors import TroddenError

# In the order that --help lists them.
for module in (
    *("report", "sessions", "add", "segments", "stats", "flows", "changes", "mining", "classify"),
    *("prediction", "prefetch", "directories"),
):
    import_module(f"trodden.cli.commands.{module}")
for command in app.registered_commands:
    command.short_help = str(command.callback.__doc__).splitlines()[0]


def main() -> None:
    process.set_up()
    try:
        app(prog_name="trodden")
    except TroddenError as error:
        show_error(str(error))
        sys.exit(2)
