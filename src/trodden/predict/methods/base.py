"""What every method of prediction takes and gives."""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np

from trodden.predict.histories import EDGE, Floats, Places, Site, Tokens

CANDIDATES = 40
"""The most pages that are ranked for one history."""


class Forecast(NamedTuple):
    """What comes next, a row for each history: pages in no order, padded with `EDGE` at probability 0."""

    pages: Tokens
    probabilities: Floats
    leave: Floats

    def without(self, token: int) -> Self:
        if token == EDGE:
            return self
        hidden = self.pages == token
        return type(self)(np.where(hidden, EDGE, self.pages), np.where(hidden, 0, self.probabilities), self.leave)

    def best(self, top: int) -> Self:
        order = np.argsort(-self.probabilities, axis=1, kind="stable")[:, : min(top, CANDIDATES)]
        rows = np.arange(len(order))[:, None]
        return type(self)(self.pages[rows, order], self.probabilities[rows, order], self.leave)


class Effort(NamedTuple):
    """A network's size, and the most examples that it learns from."""

    hidden_units: int = 20
    max_examples: int = 32_000

    @property
    def networks(self) -> int:
        """How many networks are averaged. A small budget of examples asks for speed, so it gets one."""
        return min(max(self.max_examples // 8_000, 1), 4)


class Method(ABC):
    """Counts are rebuilt from the trail, so the trail and `weights` are all that a saved model holds."""

    least_clicks: ClassVar[int] = 0

    def __init__(self, site: Site, trail: Tokens) -> None:
        self.site, self.trail = site, trail
        self.weights: dict[str, Floats] = {}

    def learn(self, effort: Effort, rng: np.random.Generator) -> dict[str, Floats]:
        """Give the weights of a method that has any."""
        return {}

    def restore(self, weights: dict[str, Floats]) -> None:
        self.weights = weights

    @abstractmethod
    def forecast(self, asked: Tokens, places: Places) -> Forecast:
        """What follows each of `places` in a trail of histories."""
