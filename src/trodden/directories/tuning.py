"""Choosing each method's settings on one stretch of sessions, and scoring them on a later one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trodden.directories.communities import Communities, Cut, choose, nearest
from trodden.directories.evaluation import Score, Trial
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


class Goal(NamedTuple):
    """The coverage to aim for, the most communities, and the most categories that one of them may keep."""

    coverage: float
    max_communities: int
    max_size: int | None
    seed: int


class Choice(NamedTuple):
    settings: Settings
    cut: Cut
    score: Score
    merit: float


@dataclass(frozen=True)
class Outcome:
    """A method's choice, made before the test sessions, and how it then did on them."""

    choice: Choice
    score: Score
    popular: Score
    curve: list[Score]
    communities: int
    stopped: bool


def find(method: str, settings: Settings, themes: Themes, goal: Goal) -> Communities:
    if method == "ocdm":
        from trodden.directories.cliques import ocdm

        return ocdm(themes, **settings, most=goal.max_communities).at_most(goal.max_size)
    factorize = plsa if method == "opdm" else clustered_plsa
    return Communities.of_factors(themes, *factorize(themes.sets, **settings, seed=goal.seed)).at_most(goal.max_size)


def tune(method: str, trial: Trial, goal: Goal) -> Choice:
    """The settings with the best net gain at the goal's coverage. Of those within a standard error, the simplest."""
    most = min(goal.max_communities, len(trial.earlier) / SESSIONS_PER_FACTOR)
    grid = [each for each in GRIDS[method] if each.get("clusters", 1) * each.get("factors", 1) <= max(most, 2)]
    choices = in_threads(lambda settings: max(_cuts(method, settings, trial, goal), key=lambda c: c.merit), grid)
    best = max(choices, key=lambda choice: choice.merit)
    return next(each for each in choices if best.merit - each.merit <= best.score.error_against(each.score))


def _cuts(method: str, settings: Settings, trial: Trial, goal: Goal) -> Iterator[Choice]:
    communities = find(method, settings, trial.earlier, goal)
    fit = communities.interests.of_cases(trial.themes, trial.cases)
    best = nearest(fit)
    # One standard error above the goal, so that later sessions are likely to reach it too.
    aim = goal.coverage + np.sqrt(goal.coverage * (1 - goal.coverage) / trial.sessions)
    for closeness in CLOSENESS:
        chosen = choose(fit, best, closeness)
        threshold = trial.threshold_for(aim, communities.scores, chosen)
        score = trial.score(communities.directories(threshold), chosen)
        shortfall = 0 if goal.max_size else max(0, goal.coverage - score.coverage)
        yield Choice(settings, Cut(threshold, closeness), score, score.net_gain - 2 * shortfall)


def examine(method: str, choice: Choice, trial: Trial, goal: Goal) -> Outcome:
    communities = find(method, choice.settings, trial.earlier, goal)
    fit = communities.interests.of_cases(trial.themes, trial.cases)
    chosen = choose(fit, nearest(fit), choice.cut.closeness)
    score = trial.score(communities.directories(choice.cut.threshold), chosen)
    thresholds = dict.fromkeys(trial.threshold_for(each, communities.scores, chosen) for each in CURVE_COVERAGES)
    curve = [trial.score(communities.directories(threshold), chosen) for threshold in thresholds]
    return Outcome(choice, score, trial.popular(score.size), curve, fit.shape[1], communities.stopped)
