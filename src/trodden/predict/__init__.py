"""The next page, prefetching, and classes of session. Each name loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trodden.predict.classes import Classification, NearestNeighbours, classify
    from trodden.predict.evaluation import Evaluation, evaluate
    from trodden.predict.model import NextPage, Prediction
    from trodden.predict.prefetching import Prefetch, prefetch
    from trodden.predict.quick import Outlook, outlook

_HOMES = {
    "classes": ("Classification", "NearestNeighbours", "classify"),
    "evaluation": ("Evaluation", "evaluate"),
    "model": ("NextPage", "Prediction"),
    "quick": ("Outlook", "outlook"),
    "prefetching": ("Prefetch", "prefetch"),
}
__all__ = [
    "Classification",
    "Evaluation",
    "NearestNeighbours",
    "NextPage",
    "Outlook",
    "Prediction",
    "Prefetch",
    "classify",
    "evaluate",
    "outlook",
    "prefetch",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
