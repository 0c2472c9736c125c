"""The methods side by side on one log, and the experiment of the intuitive-dissimilarity paper."""

import time
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.errors import TooLittleDataError
from trodden.progress import announce
from trodden.segments.estimator import Segments
from trodden.segments.features import draw, has_one_page
from trodden.segments.holdout import MIN_SESSIONS, Holdout, bits_a_page, folds
from trodden.segments.methods import METHODS
from trodden.segments.options import check_choice
from trodden.segments.validity import Validity, validity
from trodden.sessions import Sessions, require_sessions
from trodden.similarity import dissimilarity
from trodden.similarity.vectors import WEIGHTED

SAMPLE_SIZE = 4000
_PAPERS_COUNTS = (5, 10, 15, 20)
_PAPERS_VIEWS = 4
_FLOATS = dict.fromkeys(("bits", "agreement", *Validity._fields), pl.Float64)


def compare(
    sessions: Sessions,
    method: str | Sequence[str] | None = None,
    n_clusters: Any = "auto",
    measure: str = "iass",
    random_state: int | None = 0,
) -> pl.DataFrame:
    """Score methods on a sample of the sessions that have two or more pages, best `bits` first.

    Methods that take a number of segments all get the same one: by default, that which the mixture chooses (at least
    2). `measure` serves the indices and the methods that take one.
    """
    chosen = [method] if isinstance(method, str) else method or METHODS
    names = dict.fromkeys(check_choice("method", name, METHODS) for name in chosen)
    rng = np.random.default_rng(random_state)
    sample = _sample(require_sessions(sessions), ~has_one_page(sessions), "two or more pages", rng)
    halves, squared = folds(sample, 2, rng), dissimilarity(sample, measure=measure)
    if n_clusters == "auto":
        n_clusters = max(2, Segments(random_state=random_state).fit(sample).n_clusters_)
    rows = []
    for done, name in enumerate(names):
        announce(f"Trying {name}", done / len(names))
        options = {"n_clusters": n_clusters, "measure": measure}
        model = Segments(method=name, random_state=random_state).set_params(
            **{option: value for option, value in options.items() if option in METHODS[name].options}
        )
        held_out = _held_out(model, halves, sample)
        start = time.perf_counter()
        labels = model.fit_predict(sample)
        seconds = time.perf_counter() - start
        found = {"method": name, "segments": model.n_clusters_, "noise": (labels < 0).mean()}
        rows.append(found | held_out | validity(squared, labels)._asdict() | {"seconds": seconds})
    return pl.DataFrame(rows, schema_overrides=_FLOATS).sort("bits", descending=True, maintain_order=True)


def measures_experiment(sessions: Sessions, random_state: int | None = 0, runs: int = 3) -> pl.DataFrame:
    """The paper's table 3: its K-medoids under four measures, at k = 5, 10, 15 and 20, on sessions of 4 or more views.

    Each figure is the median of `runs` random starts. As in the paper, each measure's indices use its own distances,
    so only `bits` is on one scale for all.
    """
    rng = np.random.default_rng(random_state)
    sample = _sample(sessions, (sessions.lengths >= _PAPERS_VIEWS) & ~has_one_page(sessions), "four or more views", rng)
    halves, rows = folds(sample, 2, rng), []
    for done, measure in enumerate(WEIGHTED):
        squared = dissimilarity(sample, measure=measure)
        for k, seed in product(_PAPERS_COUNTS, rng.integers(2**31, size=runs).tolist()):
            announce(f"Trying {measure}", done / len(WEIGHTED))
            model = Segments(k, "kmedoids", seed, measure=measure, algorithm="alternate")
            found = validity(squared, model.fit_predict(sample))._asdict()
            rows.append({"measure": measure, "k": k} | _held_out(model, halves, sample) | found)
    # An index that divides by zero is infinite, and counts as that in a median.
    indices = pl.col(Validity._fields)
    each_run = pl.DataFrame(rows, schema_overrides=_FLOATS).with_columns(indices.fill_null(np.inf))
    medians = each_run.group_by("measure", "k", maintain_order=True).median()
    return medians.with_columns(pl.when(indices.is_finite()).then(indices))


def _sample(sessions: Sessions, among: Array, having: str, rng: np.random.Generator) -> Sessions:
    if among.sum() < MIN_SESSIONS:
        raise TooLittleDataError(
            f"A comparison takes {MIN_SESSIONS} sessions of {having}, and there are {among.sum()}. Give a longer log."
        )
    return draw(sessions, among, SAMPLE_SIZE, rng)


def _held_out(model: Segments, halves: Sequence[Holdout], sample: Sessions) -> dict[str, float]:
    """Fit on each half: the bits on the other half, and how far the two models agree on the whole."""
    from sklearn.metrics import adjusted_rand_score

    scores, labels = [], []
    for half in halves:
        scores.append(half.score(model.fit_predict(half.train), model.predict(half.shown)))
        labels.append(model.predict(sample))
    return {"bits": bits_a_page(halves, scores), "agreement": adjusted_rand_score(*labels)}
