"""The methods side by side, and whether the best is worth more than one directory for everyone."""

from collections.abc import Mapping

import polars as pl

from trodden.directories.evaluation import Score, Trial, clearly_beats
from trodden.directories.tuning import CURVE_COVERAGES, Outcome


def score_table(outcomes: Mapping[str, Outcome], best: str, whole_directory: int) -> pl.DataFrame:
    """A row for each method, and one for `popular` at the size of the best."""

    def row(method: str, score: Score, communities: int, popular: Score, single: Score | None) -> dict[str, object]:
        return {
            "method": method,
            "communities": communities,
            **score.figures(),
            "popular_net_gain": float(popular.net_gain),
            "single_net_gain": float(single.net_gain) if single else None,
            "whole_directory_shrinkage": float(1 - score.size / whole_directory),
        }

    rows = [row(method, each.score, each.communities, each.popular, each.single) for method, each in outcomes.items()]
    return pl.DataFrame([*rows, row("popular", outcomes[best].popular, 1, outcomes[best].popular, None)])


def curve_table(outcomes: Mapping[str, Outcome], trial: Trial) -> pl.DataFrame:
    """Each method's figures on the test sessions as its directories grow."""
    curves = {method: each.curve for method, each in outcomes.items()}
    curves["popular"] = [trial.reaching(coverage, trial.earlier.most_sought) for coverage in CURVE_COVERAGES]
    rows = [{"method": method, **score.figures()} for method, curve in curves.items() for score in curve]
    return pl.DataFrame(rows).unique(maintain_order=True)


def recommend(best: str, outcome: Outcome) -> tuple[str, str]:
    """What to use, and why: the best method, `popular` or `single`.

    Communities must clearly beat `popular` at their size. They must also clearly beat a single directory that is cut
    as theirs are, or their lead comes from the cut and not from telling people apart.
    """
    ours, popular, single = outcome.score, outcome.popular, outcome.single
    rival = f"one directory of the {round(popular.size):,} most visited categories"
    figures = f"a net gain of {ours.net_gain:.1%} against {popular.net_gain:.1%}"
    won, use_popular = f"The communities ({best}) beat {rival}, with {figures}", "Use 'popular' for everyone."
    if ours.net_gain <= popular.net_gain:
        return "popular", f"The communities ({best}) do not beat {rival}: {figures}. {use_popular}"
    if ours.net_gain <= 0:
        return "popular", f"{won}, but neither saves effort against the whole tree. Keep that, or use 'popular'."
    if not clearly_beats(ours.gains, popular.gains):
        return "popular", f"{won}, but on {len(ours.gains):,} test sessions that could be chance. {use_popular}"
    if not clearly_beats(ours.gains, single.gains):
        return "single", (
            f"{won}. But a single directory, cut in the same way, gains {single.net_gain:.1%}, "
            "which they do not clearly beat. Use that one for everyone."
        )
    return best, f"{won} on later sessions. Give each its own directory."


def coverage_notes(wanted: float, score: Mapping[str, float], curve: pl.DataFrame) -> list[str]:
    notes = []
    if score["coverage"] < wanted - 0.02:
        notes.append(f"The directories covered {score['coverage']:.0%} of what was sought, short of {wanted:.0%}.")
    peak = curve.sort("net_gain").row(-1, named=True)
    if peak["net_gain"] > score["net_gain"] + 0.05:
        notes.append(
            f"At {peak['coverage']:.0%} coverage, with {peak['size']:,.0f} categories, the net gain would be "
            f"{peak['net_gain']:.1%}. Try --coverage {peak['coverage']:.1f}."
        )
    return notes
