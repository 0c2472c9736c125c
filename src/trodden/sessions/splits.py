"""Samples and holdouts."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from trodden.sessions.counting import Ids, visitors

if TYPE_CHECKING:
    from trodden.sessions.model import Sessions

Seed = int | np.random.Generator | None


def sample(count: int, size: int, random_state: Seed = 0) -> NDArray[np.int64]:
    """At most `size` of the numbers below `count`, drawn at random and in order."""
    if count <= size:
        return np.arange(count)
    return np.sort(np.random.default_rng(random_state).choice(count, size, replace=False))


def folds(visitor: Ids, count: int, random_state: Seed = 0) -> Ids:
    """A fold for each visit, the same for all of a visitor's."""
    distinct, number = np.unique(visitor, return_inverse=True)
    return np.random.default_rng(random_state).permutation(len(distinct))[number] % count


def holdout(sessions: "Sessions", share: float, random_state: Seed = 0) -> NDArray[np.bool_]:
    """Whether each visit is held out: all those of a random `share` of the visitors."""
    distinct, number = np.unique(visitors(sessions), return_inverse=True)
    return np.random.default_rng(random_state).permutation(len(distinct))[number] < round(share * len(distinct))


def by_time(sessions: "Sessions", share: float) -> int:
    """The number of the first visit in the latest `share`. A forecast is tested on those, whoever made them."""
    return int(round((1 - share) * len(sessions), 6))
