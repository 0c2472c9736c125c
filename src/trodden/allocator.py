"""The C library's allocator, where it is glibc's."""

import sys
from functools import cache
from typing import Any


@cache
def glibc() -> Any:
    import ctypes

    libc = ctypes.CDLL(None) if sys.platform == "linux" else None
    return libc if hasattr(libc, "malloc_trim") else None


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, for that thread alone."""
    if libc := glibc():
        libc.malloc_trim(0)
