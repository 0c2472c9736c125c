"""Trodden shows the paths that people wear into a website.

Public names load on first use, so that `trodden --help` imports none of the numerical libraries.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "TroddenError": "errors",
    "read": "store",
    "add": "store",
    "Sessions": "visits",
    "dissimilarity": "similarity",
    "Segments": "segments",
    "itemsets": "patterns",
    "sequences": "patterns",
    "rules": "patterns",
    "funnel": "patterns",
    "classify": "predict",
    "NextPage": "predict",
    "Directories": "directories",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trodden' has no attribute {name!r}")
    return getattr(import_module(f"trodden.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
