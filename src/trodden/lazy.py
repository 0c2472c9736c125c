"""Public names and kernels that load on first use, so that a command imports only the libraries that it needs."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from importlib import import_module
from typing import Any, TypeVar, cast

Loop = TypeVar("Loop", bound=Callable[..., Any])
_LONGEST_UNCOMPILED = 10_000


def loader(package: str, homes: Mapping[str, Sequence[str]]) -> Callable[[str], Any]:
    """A package's `__getattr__`. `homes` gives each of its modules, with the names to take from it."""

    def load(name: str) -> Any:
        for module, names in homes.items():
            if name in names:
                return getattr(import_module(f"{package}.{module}"), name)
        if name in homes:
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load


def kernel_when_long(loop: Loop) -> Loop:
    """A kernel that runs as plain Python while its first array is short, which is quicker than loading Numba."""
    compiled = cache(lambda: import_module("trodden.kernels").kernel(loop))

    @wraps(loop)
    def run(*arrays: Any) -> Any:
        return (loop if len(arrays[0]) <= _LONGEST_UNCOMPILED else compiled())(*arrays)

    return cast("Loop", run)
