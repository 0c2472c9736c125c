"""The command line: options in, one library call, print."""

import errno
import os
import sys
from importlib import import_module

from trodden.cli import process
from trodden.cli.app import Command, app
from trodden.cli.terminal import show_error
from trodden.errors import TroddenError

# In the order that --help lists them.
for module in (
    *("report", "explore", "sessions", "explain", "stats", "flows", "changes", "bots", "add", "forget"),
    *("segments", "mining", "classify", "prediction", "prefetch", "directories"),
):
    import_module(f"trodden.cli.commands.{module}")
for command in app.registered_commands:
    command.cls = Command
    command.short_help = str(command.callback.__doc__).splitlines()[0]


def main() -> None:
    process.set_up()
    try:
        try:
            app(prog_name="trodden")
        finally:
            sys.stdout.flush()
    except TroddenError as error:
        show_error(str(error))
        sys.exit(2)
    except OSError as error:
        if error.filename or error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EPIPE, errno.EIO):
            raise
        # Python flushes once more as it leaves, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno != errno.EPIPE:
            show_error(f"The output cannot be written: {error.strerror}.")
        sys.exit(2)
