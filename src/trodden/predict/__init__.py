"""The next page, prefetching, and classes of session. Each name loads on first use."""

from typing import TYPE_CHECKING

from trodden.lazy import loader

if TYPE_CHECKING:
    from trodden.predict.classes import Classification, NearestNeighbours, classify
    from trodden.predict.evaluation import Evaluation, evaluate
    from trodden.predict.model import NextPage, Prediction
    from trodden.predict.prefetching import Prefetch, prefetch
    from trodden.predict.summary import Outlook, outlook

_HOMES = {
    "classes": ("Classification", "NearestNeighbours", "classify"),
    "evaluation": ("Evaluation", "evaluate"),
    "model": ("NextPage", "Prediction"),
    "summary": ("Outlook", "outlook"),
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
__getattr__ = loader(__name__, _HOMES)
