"""The command line: options in, one library call, print."""

import atexit
import gc
import io
import os
import signal
import sys
from importlib import import_module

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
    _set_up_process()
    try:
        app(prog_name="trodden")
    except TroddenError as error:
        show_error(str(error))
        sys.exit(2)


def _set_up_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Leaving by an exception removes drafts and spilled files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Collecting garbage among the libraries' own objects, while they load and at exit, is a fifth of a small run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    sys.setswitchinterval(0.0002)  # a thread back from Polars should not wait 5 ms for the interpreter
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # idle threads sleep, rather than spin beside ours
    # Polars' allocator, told to reuse freed memory across threads, spares the kernel half of its page faults.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,oversize_threshold:0,muzzy_decay_ms:0")
