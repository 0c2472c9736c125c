"""Choosing each method's settings on one stretch of sessions, and scoring them on a later one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from trodden.directories.communities import Communities, Pruning, choose, nearest
from trodden.directories.evaluation import STANDARD_ERRORS, Score, Trial, clearly_beats
from trodden.directories.factors import clustered_plsa, plsa
from trodden.directories.themes import Themes
from trodden.kernels import blocks, in_threads

Key = TypeVar("Key")
Settings = Mapping[str, Any]
GRIDS: dict[str, list[Settings]] = {
    "ocdm": [{"edge_threshold": edge, "headings": kept} for kept in (False, True) for edge in (0.3, 0.1, 0.03, 0.01)],
    "opdm": [{"factors": each} for each in (2, 3, 4, 5, 6, 8, 12, 16, 32, 48)],
    "ocpdm": [
        {"clusters": k, "factors": f} for k, f in ((2, 1), (2, 2), (3, 2), (4, 2), (6, 2), (8, 2), (8, 4), (16, 3))
    ],
}
CLOSENESS = (1.0, 0.5, 0.2)
CURVE_COVERAGES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
SESSIONS_PER_FACTOR = 10
WORTH_A_CHANGE = 0.02
FEW_SESSIONS = 1_500


class Target(NamedTuple):
    """The coverage to aim for, the most communities, and the most categories that one of them may keep."""

    coverage: float
    max_communities: int
    max_categories: int | None
    seed: int


class Choice(NamedTuple):
    """`gains` has each tuning session's net gain, less a charge if the coverage fell short.

    `evidence` compares one method's settings. For latent factors it is the log chance of what was hidden, which tells
    their number far more steadily than gains do.
    """

    settings: Settings
    pruning: Pruning
    communities: int
    gains: NDArray[np.float64]
    evidence: NDArray[np.float64]


@dataclass(frozen=True)
class Outcome:
    """A method's choice, made before the test sessions, and how it then did on them.

    `popular` is as large as its merged directories. `single` is one directory cut by worth, which covers as much or,
    where sizes are limited, is as large.
    """

    choice: Choice
    score: Score
    popular: Score
    single: Score
    curve: list[Score]
    communities: int
    stopped: bool


def find(method: str, settings: Settings, themes: Themes, target: Target) -> Communities:
    if method == "ocdm":
        from trodden.directories.cliques import ocdm

        return ocdm(themes, **settings, most=target.max_communities).at_most(target.max_categories)
    factorize = plsa if method == "opdm" else clustered_plsa
    return Communities.of_factors(themes, *factorize(themes.telling_sets, **settings, seed=target.seed)).at_most(
        target.max_categories
    )


def split(themes: Themes) -> tuple[list[Trial], Trial]:
    """The trials that choose settings, and the test: the last fifth. Few sessions are tuned on in several stretches."""
    cuts = (0.4, 0.5, 0.6, 0.7, 0.8, 1) if len(themes) < FEW_SESSIONS else (0.6, 0.8, 1)
    *tuning, test = (
        Trial(themes, round(start * len(themes)), round(stop * len(themes))) for start, stop in pairwise(cuts)
    )
    return tuning, test


class Attempt:
    """Communities from the sessions before a trial, and how each of the trial's cases fits them."""

    def __init__(self, method: str, settings: Settings, trial: Trial, target: Target) -> None:
        self.trial, self.communities = trial, find(method, settings, trial.earlier, target)
        self.fit = self.communities.interests.of_cases(trial.themes, trial.cases)
        self.nearest = nearest(self.fit)

    def hidden_scores(self, closeness: float) -> NDArray[np.float32]:
        """For each case, the highest threshold at which its directories keep the hidden category."""
        chosen = choose(self.fit, self.nearest, closeness)
        return self.communities.scores[self.trial.cases.hidden[:, None], chosen].max(axis=1)

    def log_chances(self) -> NDArray[np.float64] | None:
        """For each session, the mean log of the chance that latent factors gave to what was hidden."""
        if self.communities.chances is None:
            return None
        cases = self.trial.cases
        chances = (self.fit * self.communities.chances[cases.hidden]).sum(axis=1)
        return self.trial.by_session(np.log(chances, out=np.zeros_like(chances), where=chances > 0))

    def score(self, pruning: Pruning) -> Score:
        chosen = choose(self.fit, self.nearest, pruning.closeness)
        return self.trial.score(self.communities.directories(pruning.threshold), chosen)


def tune(method: str, trials: list[Trial], target: Target) -> Choice:
    """Try the method's settings two at a time, until more factors stop helping. Take the simplest good one."""
    most = max(2, min(target.max_communities, len(trials[0].earlier) / SESSIONS_PER_FACTOR))
    grid = [each for each in GRIDS[method] if each.get("clusters", 1) * each.get("factors", 1) <= most]
    choices: list[Choice] = []
    for start, stop in blocks(len(grid), 2):
        before = max((choice.evidence.mean() for choice in choices), default=-np.inf)
        choices += in_threads(lambda settings: _try(method, settings, trials, target), grid[start:stop])
        if method != "ocdm" and max(choice.evidence.mean() for choice in choices[start:]) < before + 0.005:
            break
    close = (choices[place] for place in _unbeaten({place: each.evidence for place, each in enumerate(choices)}))
    return min(close, key=lambda choice: (choice.communities, -choice.evidence.mean()))


def best_method(choices: Mapping[str, Choice]) -> str:
    """The simplest method that none clearly beats on the tuning sessions. OCDM, the least steady, comes last."""
    close = _unbeaten({method: choice.gains for method, choice in choices.items()})
    return min(close, key=lambda method: (method == "ocdm", choices[method].communities, -choices[method].gains.mean()))


def _unbeaten(figures: Mapping[Key, NDArray[np.float64]]) -> list[Key]:
    best = max(figures.values(), key=np.mean)
    return [key for key, own in figures.items() if not clearly_beats(best, own, by=WORTH_A_CHANGE)]


def examine(method: str, choice: Choice, trial: Trial, target: Target) -> Outcome:
    attempt = Attempt(method, choice.settings, trial, target)
    score = attempt.score(choice.pruning)
    curve = [
        attempt.score(pruning)
        for pruning in dict.fromkeys(_prunings_for(CURVE_COVERAGES, [attempt], choice.pruning.closeness))
    ]
    popular, by_worth = trial.of_size(score.size, trial.earlier.most_sought), trial.earlier.most_worthwhile
    single = trial.of_size(score.size, by_worth) if target.max_categories else trial.reaching(score.coverage, by_worth)
    return Outcome(choice, score, popular, single, curve, attempt.fit.shape[1], attempt.communities.stopped)


def _try(method: str, settings: Settings, trials: list[Trial], target: Target) -> Choice:
    """Find the pruning with the best net gain at the target's coverage."""
    attempts = [Attempt(method, settings, trial, target) for trial in trials]
    sessions = [trial.sessions for trial in trials]
    # Far enough above the target that as many later sessions are likely to reach it too.
    aim = target.coverage + STANDARD_ERRORS * np.sqrt(2 * target.coverage * (1 - target.coverage) / sum(sessions))
    gains = {}
    for closeness in CLOSENESS:
        [pruning] = _prunings_for([aim], attempts, closeness)
        scores = [attempt.score(pruning) for attempt in attempts]
        shortfall = max(0, aim - np.average([score.coverage for score in scores], weights=sessions))
        gains[pruning] = np.concatenate([score.gains for score in scores]) - (
            0 if target.max_categories else 2 * shortfall
        )
    pruning = max(gains, key=lambda each: gains[each].mean())
    logs = [each for attempt in attempts if (each := attempt.log_chances()) is not None]
    return Choice(
        settings, pruning, attempts[-1].fit.shape[1], gains[pruning], np.concatenate(logs) if logs else gains[pruning]
    )


def _prunings_for(coverages: Sequence[float], attempts: list[Attempt], closeness: float) -> list[Pruning]:
    """The highest thresholds that reach the coverages, or come as close as any can."""
    scores = np.concatenate([attempt.hidden_scores(closeness) for attempt in attempts])
    weights = np.concatenate([attempt.trial.cases.weight for attempt in attempts])
    order = np.argsort(-scores, kind="stable")[: max(1, np.count_nonzero(scores))]
    reached = np.searchsorted(weights[order].cumsum() / weights.sum(), np.array(coverages) - 1e-9)
    return [Pruning(threshold, closeness) for threshold in scores[order[np.minimum(reached, len(order) - 1)]].tolist()]
