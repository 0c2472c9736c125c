"""The ways to predict the next page."""

import numpy as np

from trodden.errors import TroddenError
from trodden.kernels import blocks, in_threads
from trodden.predict.histories import EDGE, Floats, Places, Site, Tokens, at_most, clicks_in
from trodden.predict.methods.base import CANDIDATES, Effort, Forecast, Method
from trodden.predict.methods.chains import Markov, Popularity
from trodden.predict.methods.cluster_network import ClusterNetwork
from trodden.predict.methods.ranking import RankingNetwork

__all__ = [
    "CANDIDATES",
    "METHODS",
    "Effort",
    "Forecast",
    "Method",
    "best_pages",
    "chain_wins",
    "choose",
    "fit_method",
    "ranks_of",
]

METHODS: dict[str, type[Method]] = {
    "network": RankingNetwork,
    "cluster-network": ClusterNetwork,
    "markov": Markov,
    "popularity": Popularity,
}
RANKED = 20
_TRIAL_VIEWS, _TRIAL_CLICKS, _TRIAL_EFFORT = 300_000, 2_000, Effort(max_examples=6_000)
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


def chain_wins(site: Site, trail: Tokens, random_state: int | None) -> bool:
    """Whether the Markov chain puts more of the last fifth's clicks first than a briefly trained network, and ranks
    them better on average.
    """
    edges = np.flatnonzero(trail == EDGE)
    cut = edges[len(edges) * 4 // 5 - 1]
    earlier, later = trail[edges[edges.searchsorted(cut - _TRIAL_VIEWS)] : cut + 1], trail[cut:]
    clicks = at_most(clicks_in(later), _TRIAL_CLICKS, np.random.default_rng(random_state))
    if choose("network", earlier)[0] != "network" or not len(clicks):
        return False
    chain, network = (
        ranks_of(fit_method(name, site, earlier, _TRIAL_EFFORT, random_state), later, clicks)
        for name in ("markov", "network")
    )
    return bool(np.mean(chain == 1) > np.mean(network == 1) and np.mean(1 / chain) > np.mean(1 / network))


def ranks_of(method: Method, asked: Tokens, clicks: Places) -> Floats:
    """Each click's rank among the method's guesses, from 1, or infinity beyond `RANKED`."""
    hits = best_pages(method, asked, clicks, RANKED).pages == asked[clicks + 1, None]
    return np.where(hits.any(axis=1), hits.argmax(axis=1) + 1, np.inf)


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
