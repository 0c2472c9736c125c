"""The ways to predict the next page."""

import numpy as np

from trodden.errors import TroddenError
from trodden.kernels import blocks, in_threads
from trodden.predict.histories import EDGE, Places, Site, Tokens, clicks_in
from trodden.predict.methods.base import CANDIDATES, Effort, Forecast, Method
from trodden.predict.methods.chains import Markov, Popularity
from trodden.predict.methods.cluster_network import ClusterNetwork
from trodden.predict.methods.ranking import RankingNetwork

__all__ = ["CANDIDATES", "METHODS", "Effort", "Forecast", "Method", "best_pages", "choose", "fit_method"]

METHODS: dict[str, type[Method]] = {
    "network": RankingNetwork,
    "cluster-network": ClusterNetwork,
    "markov": Markov,
    "popularity": Popularity,
}
_LEAST_VISITS = 20
_BLOCK = 500


def choose(wanted: str, trail: Tokens) -> tuple[str, list[str]]:
    """The method to use: the wanted one, or with too little data the counts, and a note that says so."""
    if wanted not in METHODS:
        raise TroddenError(f"There is no method {wanted!r}. Choose one of: {', '.join(METHODS)}.")
    clicks, visits, needed = len(clicks_in(trail)), np.count_nonzero(trail == EDGE) - 1, METHODS[wanted].least_clicks
    if not needed or (clicks >= needed and visits >= _LEAST_VISITS):
        return wanted, []
    return "markov", [
        f"A network needs {needed:,} clicks and {_LEAST_VISITS} visits to learn from. With {clicks:,} and {visits:,},"
        " plain counts predict instead."
    ]


def fit_method(name: str, site: Site, trail: Tokens, effort: Effort, random_state: int | None) -> Method:
    method = METHODS[name](site, trail)
    method.weights = method.learn(effort, np.random.default_rng(random_state))
    return method


def best_pages(method: Method, asked: Tokens, places: Places, top: int) -> Forecast:
    """The `top` pages after each place, likeliest first."""
    if len(places) <= _BLOCK:
        return method.forecast(asked, places).without(method.site.private).best(top)
    parts = in_threads(lambda block: best_pages(method, asked, places[slice(*block)], top), blocks(len(places), _BLOCK))
    return Forecast(*map(np.concatenate, zip(*parts, strict=True)))
