"""The command line: options in, one library call, print."""

import pkgutil
import sys
from importlib import import_module

from trodden.cli import commands
from trodden.cli.app import app
from trodden.cli.terminal import show_error
from trodden.errors import TroddenError

for module in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{module.name}")


def main() -> None:
    try:
        app(prog_name="trodden")
    except TroddenError as error:
        show_error(str(error))
        sys.exit(2)
