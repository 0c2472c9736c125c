"""Communities, whichever method found them: their directories, and who is given which."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from trodden.directories.category_value import worth
from trodden.directories.factors import Matrix, fold_in, shares
from trodden.directories.themes import Cases, Themes
from trodden.directories.tree import ROOT

MERGED = 3
NEWCOMERS = -1
REMEMBERED_SESSIONS = 30
HISTORY_WEIGHT = 8


class Pruning(NamedTuple):
    """A directory keeps the categories that score `threshold` or more. A session is given its nearest community's,
    and those of the next two if they fit it at least `closeness` times as well."""

    threshold: float
    closeness: float


@dataclass(frozen=True)
class Interests:
    """What tells communities apart: each one's distribution over `categories`, as a column, and its share."""

    categories: NDArray[np.int64]
    profiles: Matrix
    prior: Matrix

    def history(self, sets: csr_array, visitors: NDArray[np.int32]) -> Matrix:
        """What each session's visitor did in earlier sessions, as pseudo-counts over the communities."""
        leaning = np.zeros((len(visitors), len(self.prior)), np.float32)
        order = np.argsort(visitors, kind="stable")
        order = order[np.bincount(visitors)[visitors[order]] > 1]
        totals = np.zeros((len(order) + 1, len(self.prior)))
        np.cumsum(self._fit(sets[order], leaning[order], 0.1), axis=0, out=totals[1:])
        now = np.arange(len(order))
        since = np.maximum(np.searchsorted(visitors[order], visitors[order]), now - REMEMBERED_SESSIONS)
        earlier = totals[now] - totals[since]
        leaning[order] = HISTORY_WEIGHT * earlier / (earlier.sum(axis=1, keepdims=True) + 2)
        return leaning

    def of_sessions(self, sets: csr_array, visitors: NDArray[np.int32]) -> Matrix:
        return self._fit(sets, self.history(sets, visitors))

    def of_next_sessions(self, sets: csr_array, visitors: NDArray[np.int32]) -> Matrix:
        """For visitors numbered from 0: how each leans at the start of one more session."""
        everyone = np.unique(visitors)
        extended = vstack([sets, csr_array((len(everyone), sets.shape[1]), dtype=np.float32)], format="csr")
        return self.history(extended, np.concatenate([visitors, everyone]))[len(visitors) :]

    def of_cases(self, themes: Themes, cases: Cases) -> Matrix:
        """How well each community fits the rest of a session and what its visitor did before."""
        return self._fit(cases.rest, self.history(themes.sets, themes.visitors)[cases.session])

    def _fit(self, sets: csr_array, history: Matrix, prior_weight: float = 1) -> Matrix:
        """A row adds up to 1, or to 0 where nothing is known."""
        sets = sets[:, self.categories]
        fit = fold_in(sets, self.profiles, history + np.float32(prior_weight) * self.prior)
        fit[(np.diff(sets.indptr) == 0) & ~history.any(axis=1)] = 0
        return fit


@dataclass(frozen=True)
class Communities:
    """`scores` has a row for each category and a column for each community. Zero means never kept.

    A last column, `NEWCOMERS`, is for sessions of which nothing is known: it ranks categories for everyone.
    """

    interests: Interests
    scores: Matrix
    stopped: bool = False
    """Whether the search for them reached its bound before its end."""
    chances: Matrix | None = None
    """For latent factors, the chance that each category is sought, from which the scores come."""

    @classmethod
    def of(cls, themes: Themes, interests: Interests, scores: Matrix, stopped: bool = False) -> "Communities":
        """Add the newcomers' directory, which at any threshold is about as large as a typical community's."""
        typical = (-np.sort(-scores, axis=0) * interests.prior).sum(axis=1)
        typical *= np.linspace(1, 0.99, len(typical))  # no ties, so that a threshold can end it anywhere
        newcomers = np.zeros(len(scores), np.float32)
        newcomers[themes.most_worthwhile] = typical[: len(themes.most_worthwhile)]
        return cls(interests, np.column_stack([scores, newcomers]), stopped)

    @classmethod
    def of_factors(cls, themes: Themes, profiles: Matrix, mixes: Matrix) -> "Communities":
        """Score a category's worth from the chance that a session which is given the factor's directory seeks it.

        The factor's own distribution is too narrow for that: it leaves out whatever another factor explains. So the
        chance blends what was hidden from sessions whose rest fits the factor, what its members visit, and everyone.
        """
        used = np.bincount(mixes.argmax(axis=1), minlength=mixes.shape[1]) > 0
        mixes = shares(mixes[:, used])
        interests = Interests(themes.telling, np.ascontiguousarray(profiles[:, used]), mixes.mean(axis=0))
        fit = interests.of_cases(themes, themes.cases)
        fit *= np.sqrt(fit)
        sought = shares(themes.hidden_weights @ (shares(fit) * fit.any(axis=1, keepdims=True)), axis=0)
        visited = shares(themes.destinations @ mixes, axis=0)
        chances = (0.7 * sought + 0.2 * visited + 0.1 * themes.popularity[:, None]) * (themes.popularity[:, None] > 0)
        return replace(cls.of(themes, interests, worth(themes.tree, chances)), chances=chances)

    def at_most(self, size: int | None) -> "Communities":
        """The same, with only each community's best categories. Among equals a parent comes first."""
        if size is None:
            return self
        scores = self.scores.copy()
        np.put_along_axis(scores, np.argsort(-scores, axis=0, kind="stable")[size:], 0, axis=0)
        return replace(self, scores=scores)

    def only(self, numbers: NDArray[np.int64]) -> "Communities":
        interests = replace(
            self.interests, profiles=self.interests.profiles[:, numbers], prior=self.interests.prior[numbers]
        )
        return replace(self, interests=interests, scores=self.scores[:, [*numbers, NEWCOMERS]], chances=None)

    def directories(self, threshold: float) -> csr_array:
        """Communities by the categories that they keep."""
        kept = (self.scores >= threshold) & (self.scores > 0)
        kept[ROOT] = False
        return csr_array(kept.T)


def nearest(fit: Matrix) -> NDArray[np.int64]:
    """Each row's best-fitting communities, best first."""
    left, rows = fit.copy(), np.arange(len(fit))
    best = np.empty((len(fit), min(MERGED, fit.shape[1])), np.int64)
    for place in range(best.shape[1]):
        best[:, place] = left.argmax(axis=1)
        left[rows, best[:, place]] = -1
    return best


def choose(fit: Matrix, best: NDArray[np.int64], closeness: float) -> NDArray[np.int64]:
    """Keep those of `best` that are close to the first. The first stands in for the others."""
    fits = np.take_along_axis(fit, best, axis=1)
    return np.where(fits[:, :1] > 0, np.where(fits > closeness * fits[:, :1], best, best[:, :1]), NEWCOMERS)
