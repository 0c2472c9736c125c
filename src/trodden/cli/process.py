"""Settings of the whole process, which a command may change and a library may not."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from trodden.allocator import glibc, release_freed_memory

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def set_up() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Leaving by an exception removes drafts and spilled files.
    for each in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(each) != signal.SIG_IGN:  # as under nohup
            signal.signal(each, lambda number, _: sys.exit(128 + number))
    # Collecting garbage among the libraries' own objects, while they load and at exit, is a fifth of a small run.
    gc.set_threshold(1_000_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(100_000))  # once they are loaded
    atexit.register(gc.freeze)
    sys.setswitchinterval(0.0002)  # a thread back from Polars should not wait 5 ms for the interpreter
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # idle threads sleep, rather than spin beside ours
    # Polars' allocator, told to reuse freed memory across threads, spares the kernel half of its page faults.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,oversize_threshold:0,dirty_decay_ms:800,muzzy_decay_ms:0")


@contextmanager
def reusing_chunks() -> Iterator[None]:
    """glibc gives each chunk of a log back to the kernel, and faults the next one in. Have it keep them for a while."""
    if not (libc := glibc()):
        yield
        return
    libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    yield
    libc.mallopt(_M_TRIM_THRESHOLD, 32 << 20)
    libc.mallopt(_M_MMAP_THRESHOLD, 8 << 20)
    release_freed_memory()
