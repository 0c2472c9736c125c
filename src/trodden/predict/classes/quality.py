"""How well the neighbours do on sessions that they were not shown."""

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.predict.classes.neighbours import NearestNeighbours
from trodden.progress import announce
from trodden.sessions import Sessions, splits
from trodden.sessions.counting import visitors

FOLDS = 5
_VISITORS_A_FOLD = 4
_Z_95 = 1.96


def deal_folds(sessions: Sessions, rng: np.random.Generator) -> Array:
    """Each session's fold. A visitor's sessions are alike, so they stay together unless visitors are very few."""
    visitor = visitors(sessions)
    are_few = len(np.unique(visitor)) < FOLDS * _VISITORS_A_FOLD
    return splits.folds(np.arange(len(sessions)) if are_few else visitor, FOLDS, rng)


def held_out_shares(model: NearestNeighbours, sessions: Sessions, labels: Array, folds: Array) -> Array:
    """Each session's neighbours by class, from the other folds."""
    shares = np.zeros((len(sessions), len(model.classes_)))
    for fold in range(FOLDS):
        announce("Testing on held-out visits", fold / FOLDS)
        held = folds == fold
        trial = NearestNeighbours(**model.get_params()).fit(sessions[~held], labels[~held])
        shares[np.ix_(held, np.searchsorted(model.classes_, trial.classes_))] = trial.predict_proba(sessions[held])
    return shares


def quality_by_class(classes: Array, labels: Array, shares: Array) -> pl.DataFrame:
    predicted, rows = shares.argmax(axis=1), []
    for place, name in enumerate(classes.tolist()):
        actual, claimed, score = labels == name, predicted == place, shares[:, place]
        auc, error = _auc(actual, score)
        rows.append(
            {
                "label": name,
                "visits": int(actual.sum()),
                "base_rate": actual.mean(),
                "top_tenth": _among_best(actual, score, 0.1),
                "precision": actual[claimed].mean() if claimed.any() else None,
                "recall": claimed[actual].mean(),
                "auc": auc,
                "auc_low": max(0.0, auc - _Z_95 * error),
                "auc_high": min(1.0, auc + _Z_95 * error),
            }
        )
    return pl.DataFrame(rows, schema_overrides={"precision": pl.Float64}).sort(
        "visits", "label", descending=[True, False]
    )


def _auc(actual: Array, score: Array) -> tuple[float, float]:
    """The chance that a member outranks a non-member, and its standard error.

    The variance is twice Hanley and McNeil's (1982), since in cross-validation each session is both judge and judged.
    """
    members, others = int(actual.sum()), int((~actual).sum())
    auc = (pl.Series(score).rank().to_numpy()[actual].mean() - (members + 1) / 2) / others
    spread = (
        auc * (1 - auc) + (members - 1) * (auc / (2 - auc) - auc**2) + (others - 1) * (2 * auc**2 / (1 + auc) - auc**2)
    )
    return float(auc), float(np.sqrt(2 * max(spread, 0) / (members * others)))


def _among_best(actual: Array, score: Array, share: float) -> float:
    """The rate among the highest scores. Sessions that tie for the last places share them."""
    places = max(1, round(share * len(score)))
    last = np.sort(score)[-places]
    above = score > last
    return float((actual[above].sum() + (places - above.sum()) * actual[score == last].mean()) / places)
