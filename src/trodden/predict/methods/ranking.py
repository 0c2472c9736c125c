"""The default method: counts propose the candidates, and a small network ranks them."""

from functools import cached_property

import numpy as np

from trodden.kernels import blocks, in_threads
from trodden.predict.methods import network
from trodden.predict.methods.base import CANDIDATES, Effort, Forecast, Method
from trodden.predict.methods.evidence import INPUTS, LEAVE, OTHER, OUTCOMES, Horizon, Precedents
from trodden.predict.trail import EDGE, Floats, Places, Site, Tokens, at_most, session_starts
from trodden.progress import announce

_FIRST_EXAMPLE = 0.25
_PERIODS = 12
_ENTRY_SHARE = 0.03


class RankingNetwork(Method):
    least_clicks = 500

    def __init__(self, site: Site, trail: Tokens) -> None:
        super().__init__(site, trail)
        self.precedents = Precedents(site, trail)

    @cached_property
    def _everything(self) -> Horizon:
        return self.precedents.horizon(len(self.trail) - 1)

    def learn(self, effort: Effort, rng: np.random.Generator) -> dict[str, Floats]:
        """An example's counts come from earlier periods only, or the network would learn to trust them too much."""
        announce("Counting what came next")
        trail = self.trail
        cuts = session_starts(trail, np.linspace(_FIRST_EXAMPLE * len(trail), len(trail) - 1, _PERIODS + 1).astype(int))
        cuts = np.unique(cuts[cuts > 0])
        later = np.arange(cuts[0], cuts[-1])
        views = at_most(later[trail[later] != EDGE], effort.max_examples, rng)
        places = np.union1d(views, at_most(later[trail[later] == EDGE], int(_ENTRY_SHARE * len(views)), rng))
        inputs = np.empty((len(places), INPUTS, OUTCOMES), np.float32)
        guess, pages = np.empty((len(places), OUTCOMES), np.float32), np.empty((len(places), CANDIDATES), np.int32)

        def fill(period: int) -> None:
            horizon, (first, last) = self.precedents.horizon(cuts[period]), places.searchsorted(cuts[period:][:2])
            asked = trail[cuts[period] : cuts[period + 1] + 1]
            for start, stop in blocks(last - first, 500):
                rows = slice(first + start, first + stop)
                pages[rows], inputs[rows], guess[rows] = self.precedents.evidence(
                    horizon, asked, places[rows] - cuts[period]
                )

        in_threads(fill, range(len(cuts) - 1))
        following = trail[places + 1]
        proposed = pages == following[:, None]
        truth = np.select([following == EDGE, proposed.any(axis=1)], [LEAVE, proposed.argmax(axis=1)], OTHER)
        return network.train(inputs, guess, truth, effort.hidden_units, rng)

    def forecast(self, asked: Tokens, places: Places) -> Forecast:
        pages, inputs, guess = self.precedents.evidence(self._everything, asked, places)
        _, chances = network.forward(self.weights, inputs, guess)
        return Forecast(pages, chances[:, :CANDIDATES], chances[:, LEAVE])
