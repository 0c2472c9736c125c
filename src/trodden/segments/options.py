"""Checking the options of `Segments`."""

from collections.abc import Collection, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from trodden.errors import LimitError, TroddenError
from trodden.segments.methods import METHODS
from trodden.segments.methods.base import Settings
from trodden.similarity.vectors import check_measure

_FLAT_MEASURES = ("cosine", "jaccard", "ass")
_RANGES: dict[str, tuple[type, float, float]] = {
    "threshold": (Real, 0.001, 2),
    "radius": (Real, 1e-6, 1),
    "min_samples": (Integral, 2, 1e6),
    "fuzziness": (Real, 1.01, 10),
    "bins": (Integral, 2, 32),
    "sample_size": (Integral, 2, 1e9),
    "random_state": (Integral, 0, 2**63),
}
_MAX_MATRIX_SESSIONS = 10_000


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if (choice := str(value).lower()) not in choices:
        raise TroddenError(f"{name} cannot be {value!r}. Choose one of: {', '.join(choices)}.")
    return choice


def settings_of(params: Mapping[str, Any]) -> tuple[str, str, Settings, list[str]]:
    """The method, what is clustered, the settings, and a note for each option that the method does not read."""
    name = check_choice("method", params["method"], METHODS)
    of = check_choice("of", params["of"], ("sessions", "visitors", "pages"))
    for option, (number_type, least, most) in _RANGES.items():
        if (value := params[option]) is not None and not (isinstance(value, number_type) and least <= value <= most):  # type: ignore[operator]
            number = "whole number" if number_type is Integral else "number"
            raise TroddenError(f"{option} must be a {number} from {least:g} to {most:,.0f}, not {value!r}.")
    given = {option: params[option] for method in METHODS.values() for option in method.options}
    given["n_clusters"] = _n_clusters(params["n_clusters"])
    unread = [option for option, value in given.items() if value is not None and option not in METHODS[name].options]
    given |= dict.fromkeys(unread)
    given["measure"] = check_measure(given["measure"] or ("cosine" if of == "pages" else "iass"))
    if of == "pages":
        check_choice("The measure between pages", given["measure"], _FLAT_MEASURES)
    given["algorithm"] = check_choice("algorithm", given["algorithm"] or "fasterpam", ("fasterpam", "alternate"))
    sample_size = params["sample_size"] or METHODS[name].sample_size
    if name in ("dbscan", "optics") and sample_size > _MAX_MATRIX_SESSIONS:
        raise LimitError(
            f"{name} holds all its sample's distances, so sample_size is at most {_MAX_MATRIX_SESSIONS:,}."
        )
    seed = int(np.random.default_rng(params["random_state"]).integers(2**31))
    notes = [f"{name} does not use {option}, so it had no effect." for option in unread]
    return name, of, Settings(**given, sample_size=sample_size, seed=seed), notes


def _n_clusters(value: object) -> int | None:
    if value == "auto":
        return None
    if not isinstance(value, int | np.integer) or value < 1:
        raise TroddenError(f"n_clusters must be 'auto' or a whole number of 1 or more, not {value!r}.")
    return int(value)
