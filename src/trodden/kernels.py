"""How inner loops are compiled and spread over threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

from trodden.progress import announce

Function = TypeVar("Function", bound=Callable[..., Any])
Task = TypeVar("Task")
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    """Compile on first call, cache on disk, and run without the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the install nor the user's cache folder can be written
        compiled._cache = _Cache(function)  # type: ignore[attr-defined, no-untyped-call]
    return cast("Function", compiled)


def inlined(function: Function) -> Function:
    """A part of a kernel that is too short to be worth a call."""
    return cast("Function", numba.njit(error_model="numpy", forceinline=True)(function))


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first imports all that it can compile, which takes 0.3 s. Machine code needs only the runtime."""
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


class _CompileNotice(event.Listener):
    def on_start(self, _: object) -> None:
        announce("Compiling, on this first run only")

    def on_end(self, _: object) -> None:
        pass


event.register("numba:compile", _CompileNotice())


def in_threads(work: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """Run `work` on each task, on as many threads as Numba is given, and keep the results in order.

    Tasks that do not depend on the number of threads make results that do not either.
    """
    with ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS) as pool:  # type: ignore[attr-defined]
        return list(pool.map(work, tasks))


def blocks(count: int, size: int) -> list[tuple[int, int]]:
    """Cut `range(count)` into (start, stop) pairs of at most `size`."""
    return [(start, min(start + size, count)) for start in range(0, count, size)]
