"""How well directories serve later sessions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.directories.search_costs import Integers, Searches, search
from trodden.directories.themes import Themes
from trodden.segments.features import incidence

STANDARD_ERRORS = 1.645  # one-sided, at 95%


class Score(NamedTuple):
    """Means over sessions. `gains` holds each session's net gain, for comparing two scores."""

    coverage: float
    shrinkage: float
    size: float
    path_length: float
    user_gain: float
    net_gain: float
    gains: NDArray[np.float64]

    def figures(self) -> dict[str, float]:
        return {name: float(value) for name, value in self._asdict().items() if name != "gains"}


class Trial:
    """Sessions `start` to `stop`, as a test of directories that were made from those before `start`."""

    def __init__(self, themes: Themes, start: int, stop: int) -> None:
        self.tree, self.sessions = themes.tree, stop - start
        self.earlier, self.themes = themes.head(start), themes.head(stop)
        self.cases = themes.cases.between(start, stop)
        self.weights = self.cases.weight / self.sessions
        self.whole = self._search_in(np.arange(1, len(self.tree)))

    def score(self, directories: csr_array, chosen: Integers) -> Score:
        return self._score(search(self.tree, directories, chosen, self.cases.hidden))

    def of_size(self, size: float, ranked: Integers) -> Score:
        """Score one directory for everyone: the head of a ranking of categories."""
        return self._score(self._search_in(ranked[: round(size)]))

    def reaching(self, coverage: float, ranked: Integers) -> Score:
        """Score the shortest head of a ranking that reaches a coverage, or comes as close as any can."""
        sought = np.bincount(self.cases.hidden, self.weights, len(self.tree))[ranked].cumsum()
        return self.of_size(int(np.searchsorted(sought, min(coverage, sought[-1]) - 1e-9)) + 1, ranked)

    def by_session(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Each session's mean over its cases."""
        return np.bincount(self.cases.session - len(self.earlier), self.cases.weight * values).astype(np.float64)

    def _search_in(self, kept: Integers) -> Searches:
        directory = incidence(np.zeros_like(kept), kept, (1, len(self.tree)))
        return search(self.tree, directory, np.zeros((len(self.weights), 1), np.int64), self.cases.hidden)

    def _score(self, searches: Searches) -> Score:
        # A miss pays for its search and then for the whole tree's path, so it loses what the search cost.
        gain = searches.found - searches.cost / self.whole.cost
        hits = self.weights * searches.found
        coverage, size = hits.sum(), (self.weights * searches.size).sum()
        among_hits = hits / (coverage or 1)
        return Score(
            coverage=coverage,
            shrinkage=1 - size / (len(self.tree) - 1),
            size=size,
            path_length=(among_hits * searches.steps).sum(),
            user_gain=(among_hits * gain).sum(),
            net_gain=(self.weights * gain).sum(),
            gains=self.by_session(gain),
        )


def clearly_beats(one: NDArray[np.float64], other: NDArray[np.float64], by: float = 0) -> bool:
    """Whether one side's figures on the same sessions are higher by more than chance, and by more than `by`."""
    lead = one - other
    return bool(lead.mean() > max(by, STANDARD_ERRORS * lead.std(ddof=1) / np.sqrt(len(lead))))
