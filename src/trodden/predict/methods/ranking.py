"""The default method: counts propose the candidates, and a small network ranks them."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trodden.kernels import blocks, in_threads
from trodden.predict.histories import EDGE, Floats, Places, Site, Tokens, at_most, latest_first
from trodden.predict.methods import network
from trodden.predict.methods.base import CANDIDATES, Effort, Forecast, Method
from trodden.predict.methods.evidence import INPUTS, LEAVE, OTHER, OUTCOMES, Horizon, Precedents
from trodden.progress import announce

_FIRST_EXAMPLE = 0.25
_MOST_PERIODS, _EXAMPLES_A_PERIOD = 20, 500
_LATEST_ENTRIES = 5_000
_INPUTS_OF_FORMAT_1 = 45


class Lesson(NamedTuple):
    """Examples at `places` after `start`, in a period that ends at `stop`."""

    precedents: Precedents
    start: int
    stop: int
    places: Places


def _lessons(precedents: Precedents, most: int, rng: np.random.Generator) -> list[Lesson]:
    """An example's counts come from earlier periods only, or the network would learn to trust them too much."""
    trail = precedents.trail
    periods = int(np.clip(min(most, len(trail)) // _EXAMPLES_A_PERIOD, 4, _MOST_PERIODS))
    edges = np.flatnonzero(trail == EDGE)
    wanted = np.linspace(_FIRST_EXAMPLE * edges[-1], edges[-1], periods + 1)
    cuts = np.unique(edges[(edges.searchsorted(wanted, "right") - 1).clip(min=1)])
    places = at_most(cuts[0] + np.flatnonzero(trail[cuts[0] :] != EDGE), most, rng)
    by_period = np.split(places, places.searchsorted(cuts[1:-1]))
    return [Lesson(precedents, a, b, some - a) for (a, b), some in zip(pairwise(cuts), by_period, strict=False)]


def _outcomes(pages: Tokens, following: Tokens) -> Places:
    proposed = pages == following[:, None]
    return np.select([following == EDGE, proposed.any(axis=1)], [LEAVE, proposed.argmax(axis=1)], OTHER)


class RankingNetwork(Method):
    least_clicks = 500

    def __init__(self, site: Site, trail: Tokens) -> None:
        super().__init__(site, trail)
        self.precedents = Precedents(site, trail)

    @cached_property
    def _everything(self) -> Horizon:
        return self.precedents.horizon(len(self.trail) - 1)

    @cached_property
    def _entries(self) -> tuple[Tokens, Floats]:
        """With no history there is nothing to weigh, so the answer is where the latest visits began."""
        entries = self.trail[1:][self.trail[:-1] == EDGE][-_LATEST_ENTRIES:]
        shares = np.bincount(entries, minlength=CANDIDATES) / len(entries)
        pages = np.argsort(-shares, kind="stable")[:CANDIDATES]
        return np.where(shares[pages] > 0, pages, EDGE).astype(np.int32), shares[pages].astype(np.float32)

    def learn(self, effort: Effort, rng: np.random.Generator) -> dict[str, Floats]:
        """A short trail is read a second time from its last session to its first, for more examples."""
        announce("Counting what came next")
        lessons = _lessons(self.precedents, effort.max_examples, rng)
        spare = effort.max_examples - sum(len(each.places) for each in lessons)
        if spare:
            lessons += _lessons(Precedents(self.site, latest_first(self.trail)), spare, rng)
        ends = np.cumsum([len(each.places) for each in lessons])
        inputs, guess = np.empty((ends[-1], INPUTS, OUTCOMES), np.float32), np.empty((ends[-1], OUTCOMES), np.float32)
        truth = np.empty(ends[-1], np.int64)

        def fill(number: int) -> None:
            precedents, start, stop, places = lessons[number]
            horizon, asked = precedents.horizon(start), precedents.trail[start : stop + 1]
            offset = ends[number] - len(places)
            for first, last in blocks(len(places), _EXAMPLES_A_PERIOD):
                rows = slice(offset + first, offset + last)
                pages, inputs[rows], guess[rows] = precedents.evidence(horizon, asked, places[first:last])
                truth[rows] = _outcomes(pages, asked[places[first:last] + 1])

        in_threads(fill, range(len(lessons)))
        return network.train(inputs, guess, truth, effort, rng)

    def restore(self, weights: dict[str, Floats]) -> None:
        """A model of format 1 gives no weight to the inputs that came after it."""
        lacking = INPUTS - _INPUTS_OF_FORMAT_1 if weights["inner"].shape[1] == _INPUTS_OF_FORMAT_1 else 0
        self.weights = weights | {"inner": np.pad(weights["inner"], ((0, 0), (0, lacking)))}

    def forecast(self, asked: Tokens, places: Places) -> Forecast:
        pages, inputs, guess = self.precedents.evidence(self._everything, asked, places)
        _, chances = network.forward(self.weights, inputs, guess)
        empty = asked[places] == EDGE
        if empty.any():
            chances[empty] = 0
            pages[empty], chances[empty, :CANDIDATES] = self._entries
        return Forecast(pages, chances[:, :CANDIDATES], chances[:, LEAVE])
