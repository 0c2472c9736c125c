"""Choosing each method's settings on one stretch of sessions, and scoring them on a later one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.directories.communities import Communities, Cut, choose, nearest
from trodden.directories.evaluation import STANDARD_ERRORS, Score, Trial, is_clear_lead
from trodden.directories.factors import clustered_plsa, plsa
from trodden.directories.themes import Themes
from trodden.kernels import in_threads

Settings = Mapping[str, Any]
GRIDS: dict[str, list[Settings]] = {
    "ocdm": [{"edge_threshold": each} for each in (0.4, 0.2, 0.1, 0.05, 0.02, 0.01)],
    "opdm": [{"factors": each} for each in (2, 3, 4, 5, 6, 8, 12, 16, 32, 48)],
    "ocpdm": [
        {"clusters": k, "factors": f} for k, f in ((2, 1), (2, 2), (3, 2), (4, 2), (6, 2), (8, 2), (8, 4), (16, 3))
    ],
}
CLOSENESS = (1.0, 0.5, 0.2)
CURVE_COVERAGES = (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
SESSIONS_PER_FACTOR = 10
FEW_SESSIONS = 1_500


class Goal(NamedTuple):
    """The coverage to aim for, the most communities, and the most categories that one of them may keep."""

    coverage: float
    max_communities: int
    max_size: int | None
    seed: int


class Choice(NamedTuple):
    """`gains` has each tuning session's net gain, and `merit` is their mean less a charge for falling short."""

    settings: Settings
    cut: Cut
    gains: NDArray[np.float64]
    merit: float


@dataclass(frozen=True)
class Outcome:
    """A method's choice, made before the test sessions, and how it then did on them."""

    choice: Choice
    score: Score
    popular: Score
    single: Score
    curve: list[Score]
    communities: int
    stopped: bool


def find(method: str, settings: Settings, themes: Themes, goal: Goal) -> Communities:
    if method == "ocdm":
        from trodden.directories.cliques import ocdm

        return ocdm(themes, **settings, most=goal.max_communities).at_most(goal.max_size)
    factorize = plsa if method == "opdm" else clustered_plsa
    return Communities.of_factors(themes, *factorize(themes.sets, **settings, seed=goal.seed)).at_most(goal.max_size)


def split(themes: Themes) -> tuple[list[Trial], Trial]:
    """The trials that choose settings, and the test: the last fifth. Few sessions are tuned on in several stretches."""
    cuts = (0.4, 0.5, 0.6, 0.7, 0.8, 1) if len(themes) < FEW_SESSIONS else (0.6, 0.8, 1)
    *tuning, test = (
        Trial(themes, round(start * len(themes)), round(stop * len(themes))) for start, stop in pairwise(cuts)
    )
    return tuning, test


class Attempt:
    """Communities from the sessions before a trial, and how each of the trial's cases fits them."""

    def __init__(self, method: str, settings: Settings, trial: Trial, goal: Goal) -> None:
        self.trial, self.communities = trial, find(method, settings, trial.earlier, goal)
        self.fit = self.communities.interests.of_cases(trial.themes, trial.cases)
        self.nearest = nearest(self.fit)

    def hidden_scores(self, closeness: float) -> NDArray[np.float32]:
        """For each case, the highest threshold at which its directories keep the hidden category."""
        chosen = choose(self.fit, self.nearest, closeness)
        return self.communities.scores[self.trial.cases.hidden[:, None], chosen].max(axis=1)

    def score(self, cut: Cut) -> Score:
        chosen = choose(self.fit, self.nearest, cut.closeness)
        return self.trial.score(self.communities.directories(cut.threshold), chosen)


def tune(method: str, trials: list[Trial], goal: Goal) -> Choice:
    """The simplest settings that no others clearly beat in net gain at the goal's coverage."""
    most = max(2, min(goal.max_communities, len(trials[0].earlier) / SESSIONS_PER_FACTOR))
    grid = [each for each in GRIDS[method] if each.get("clusters", 1) * each.get("factors", 1) <= most]
    choices = in_threads(lambda settings: max(_cuts(method, settings, trials, goal), key=lambda c: c.merit), grid)
    best = max(choices, key=lambda choice: choice.merit)
    return next(each for each in choices if not is_clear_lead(best.merit - each.merit, best.gains, each.gains))


def examine(method: str, choice: Choice, trial: Trial, goal: Goal) -> Outcome:
    attempt = Attempt(method, choice.settings, trial, goal)
    score = attempt.score(choice.cut)
    curve = [attempt.score(cut) for cut in dict.fromkeys(_cuts_for(CURVE_COVERAGES, [attempt], choice.cut.closeness))]
    rivals = trial.popular(score.size), trial.single_at(score.coverage)
    return Outcome(choice, score, *rivals, curve, attempt.fit.shape[1], attempt.communities.stopped)


def _cuts(method: str, settings: Settings, trials: list[Trial], goal: Goal) -> Iterator[Choice]:
    attempts = [Attempt(method, settings, trial, goal) for trial in trials]
    sessions = [trial.sessions for trial in trials]
    # Far enough above the goal that as many later sessions are likely to reach it too.
    aim = goal.coverage + STANDARD_ERRORS * np.sqrt(2 * goal.coverage * (1 - goal.coverage) / sum(sessions))
    for closeness in CLOSENESS:
        [cut] = _cuts_for([aim], attempts, closeness)
        scores = [attempt.score(cut) for attempt in attempts]
        gains = np.concatenate([score.gains for score in scores])
        coverage = np.average([score.coverage for score in scores], weights=sessions)
        shortfall = 0 if goal.max_size else max(0, aim - coverage)
        yield Choice(settings, cut, gains, gains.mean() - 2 * shortfall)


def _cuts_for(coverages: Sequence[float], attempts: list[Attempt], closeness: float) -> list[Cut]:
    """The highest thresholds that reach the coverages, or come as close as any can."""
    scores = np.concatenate([attempt.hidden_scores(closeness) for attempt in attempts])
    weights = np.concatenate([attempt.trial.cases.weight for attempt in attempts])
    order = np.argsort(-scores, kind="stable")[: max(1, np.count_nonzero(scores))]
    reached = np.searchsorted(weights[order].cumsum() / weights.sum(), np.array(coverages) - 1e-9)
    return [Cut(threshold, closeness) for threshold in scores[order[np.minimum(reached, len(order) - 1)]].tolist()]
