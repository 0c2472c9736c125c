"""The baselines: overall popularity, and a first-order Markov chain."""

import numpy as np
from numpy.typing import NDArray

from trodden.predict.histories import EDGE, Floats, Places, Site, Tokens
from trodden.predict.methods.base import CANDIDATES, Forecast, Method


class Tally:
    """How often each key occurs. Keys that never did count 0."""

    def __init__(self, keys: NDArray[np.int64]) -> None:
        self.keys, self.counts = np.unique(keys, return_counts=True)

    def __getitem__(self, keys: NDArray[np.int64]) -> NDArray[np.int64]:
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        return self.counts[places] * (self.keys[places] == keys)


class Popularity(Method):
    """The pages that are most often clicked on, wherever the visitor is."""

    def __init__(self, site: Site, trail: Tokens) -> None:
        super().__init__(site, trail)
        # An entry page counts for a little, so that pages which nobody clicked on still have an order.
        weights = np.where(trail[:-1] == EDGE, 0.1, 1)
        self.shares = np.bincount(trail[1:], weights, site.size) / weights.sum()
        self.popular = (1 + np.argsort(-self.shares[1:], kind="stable")[: CANDIDATES + 1]).astype(np.int32)

    def forecast(self, asked: Tokens, places: Places) -> Forecast:
        pages = self.candidates(asked[places])
        chances = self.chances(asked, places, np.column_stack([pages, np.full(len(pages), EDGE)]))
        pages = np.where(chances[:, :-1] > 0, pages, EDGE)
        return Forecast(pages, np.where(pages == EDGE, 0, chances[:, :-1]), chances[:, -1])

    def candidates(self, last: Tokens) -> Tokens:
        return np.tile(self.popular, (len(last), 1))

    def chances(self, asked: Tokens, places: Places, tokens: Tokens) -> Floats:
        """The probability that each of a row's `tokens` follows that row's place."""
        last = asked[places, None]
        return (self.shares[tokens] * (tokens != last) / (1 - self.shares[last])).astype(np.float32)


class Markov(Popularity):
    """What followed the last page, backed off to popularity by the number of its followers (Witten and Bell, 1991)."""

    def __init__(self, site: Site, trail: Tokens) -> None:
        super().__init__(site, trail)
        self.steps = Tally(self.step(trail[:-1], trail[1:]))
        self.views = np.bincount(trail[:-1], minlength=site.size)
        before, after = np.divmod(self.steps.keys, site.size)
        self.doubt = np.bincount(before, minlength=site.size) / 2 + 1
        order = np.lexsort((-self.shares[after], -self.steps.counts, before))
        rank = np.arange(len(before)) - np.searchsorted(before, before)
        kept = rank <= CANDIDATES
        self.followers = np.full((site.size, CANDIDATES + 1), EDGE, np.int32)
        self.followers[before[kept], rank[kept]] = after[order][kept]

    def step(self, before: Tokens, after: Tokens) -> NDArray[np.int64]:
        return before.astype(np.int64) * self.site.size + after

    def candidates(self, last: Tokens) -> Tokens:
        followers = self.followers[last]
        listed = (followers[:, :, None] == self.popular).any(axis=1)
        return np.hstack([followers, np.where(listed, EDGE, self.popular)])

    def chances(self, asked: Tokens, places: Places, tokens: Tokens) -> Floats:
        last = asked[places, None]
        counts = self.steps[self.step(last, tokens)] + self.doubt[last] * super().chances(asked, places, tokens)
        return (counts / (self.views[last] + self.doubt[last])).astype(np.float32)
