"""The methods side by side, and whether the best is worth more than one directory for everyone."""

from collections.abc import Mapping

import polars as pl

from trodden.directories.evaluation import Score, Trial
from trodden.directories.tuning import CURVE_COVERAGES, Outcome

STANDARD_ERRORS = 1.645  # one-sided, at 95%


def score_table(outcomes: Mapping[str, Outcome], best: str, whole_directory: int) -> pl.DataFrame:
    """A row for each method, and one for `popular` at the size of the best."""

    def row(method: str, score: Score, popular: Score, communities: int) -> dict[str, object]:
        return {
            "method": method,
            "communities": communities,
            **score.figures(),
            "popular_net_gain": float(popular.net_gain),
            "whole_directory_shrinkage": float(1 - score.size / whole_directory),
        }

    rows = [row(method, each.score, each.popular, each.communities) for method, each in outcomes.items()]
    return pl.DataFrame([*rows, row("popular", outcomes[best].popular, outcomes[best].popular, 1)])


def curve_table(outcomes: Mapping[str, Outcome], trial: Trial) -> pl.DataFrame:
    """Each method's figures on the test sessions as its directories grow."""
    sizes = dict.fromkeys(trial.popular_size(coverage) for coverage in CURVE_COVERAGES)
    curves = {**{method: each.curve for method, each in outcomes.items()}, "popular": map(trial.popular, sizes)}
    return pl.DataFrame([{"method": method, **score.figures()} for method, curve in curves.items() for score in curve])


def recommend(best: str, outcome: Outcome, trial: Trial) -> tuple[str, str]:
    """The method to use, and why. Communities must clearly beat `popular` at their size, and match it at their coverage."""
    ours, theirs = outcome.score, outcome.popular
    lead = ours.net_gain - theirs.net_gain
    figures = f"a net gain of {ours.net_gain:.1%} against {theirs.net_gain:.1%}"
    rival = f"one directory of the {round(theirs.size):,} most visited categories"
    advice = "Use that one, 'popular', for everyone."
    if lead <= 0:
        return "popular", f"The communities ({best}) do not beat {rival}: {figures}. {advice}"
    if lead <= STANDARD_ERRORS * ours.error_against(theirs):
        return "popular", (
            f"The communities ({best}) beat {rival}, with {figures}, but on {trial.sessions:,} test sessions "
            f"that could be chance. {advice}"
        )
    matched = trial.popular(trial.popular_size(ours.coverage))
    if matched.net_gain >= ours.net_gain:
        return "popular", (
            f"The communities ({best}) beat {rival}, with {figures}, but the {round(matched.size):,} most visited "
            f"cover as much and gain {matched.net_gain:.1%}. Use 'popular' for everyone."
        )
    return (
        best,
        f"The communities ({best}) beat {rival}, with {figures} on later sessions. Give each its own directory.",
    )
