"""Running any method: which sessions it sees, how many segments it is asked for, and what the user should be told."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.errors import LimitError
from trodden.progress import announce
from trodden.segments.features import draw, has_one_page
from trodden.segments.holdout import MAX_CHOSEN, MIN_SESSIONS, Score, choose_k, folds
from trodden.segments.methods import METHODS, Method
from trodden.segments.methods.base import Fit, Placer, Settings
from trodden.sessions import Sessions
from trodden.similarity import Vectors

MAX_CLUSTERS = 200
_CURVE_SESSIONS = 3000
_TOO_FEW_KINDS = 4  # below this many distinct sessions there is no density, and no embedding to speak of


@dataclass(frozen=True)
class Everyone(Placer):
    """One segment."""

    def place(self, sessions: Sessions) -> Array:
        return np.zeros(len(sessions), np.int32)


def run(name: str, items: Sessions, settings: Settings, noun: str) -> tuple[Fit, Array, list[str]]:
    """Fit a method. Also gives the items that are shown apart, and notes in which they are called by `noun`."""
    method, several = METHODS[name], ~has_one_page(items)
    takes_k, wanted = "n_clusters" in method.options, settings.n_clusters
    measure = settings.measure if "measure" in method.options else "cosine"
    # The mixture learns which pages go together, and an item of one page has nothing to say about that.
    sets_apart = name == "mixture" and noun != "pages" and _kinds(items, several, settings, measure) >= (wanted or 1)
    among = several if sets_apart else np.ones(len(items), bool)
    kinds, notes = _kinds(items, among, settings, measure), []
    if takes_k and wanted is None and name != "gaussian" and several.sum() < MIN_SESSIONS:
        what = "are in two or more sessions" if noun == "pages" else "have two or more pages"
        notes.append(
            f"Too little data to tell kinds apart: {several.sum():,} {noun} {what}, and it takes {MIN_SESSIONS}."
        )
        return Fit(Everyone(), len(items)), ~among, notes
    if wanted and wanted > kinds:
        notes.append(f"{wanted} segments were asked for, but the number of different {noun} is {kinds}.")
        settings = replace(settings, n_clusters=kinds)
    if (settings.n_clusters or 0) > MAX_CLUSTERS:
        raise LimitError(f"n_clusters can be at most {MAX_CLUSTERS}. For finer groups, segment each segment again.")
    if kinds == 1 or settings.n_clusters == 1 or (not takes_k and kinds < _TOO_FEW_KINDS):
        notes += [] if wanted else [f"The {noun} are too few or too alike to tell kinds apart."]
        return Fit(Everyone(), len(items)), ~among, notes

    curve = None
    if wanted is None and not method.picks_own_k:
        k, curve = _judge_each_k(method, draw(items, several, _CURVE_SESSIONS, settings.rng), settings)
        settings = replace(settings, n_clusters=k)
    announce("Finding segments")
    fit = _fit(method, _sample(name, items, among, settings), settings)
    fit.curve = fit.curve if curve is None else curve
    if fit.fitted_on < among.sum():
        notes.append(f"Fitted on a sample of {fit.fitted_on:,} {noun}; all {len(items):,} were then placed.")
    return fit, ~among, notes


def _fit(method: Method, sample: Sessions, settings: Settings) -> Fit:
    return Fit(Everyone(), len(sample)) if settings.n_clusters == 1 else method.fit(sample, settings)


def _sample(name: str, items: Sessions, among: Array, settings: Settings) -> Sessions:
    if name == "threshold-kmeans":  # it reads sessions in their order, and takes no seed
        return items[:: -(-len(items) // settings.sample_size)]
    if name == "kmedoids" and len(items) <= settings.sample_size:  # it merges and samples for itself
        return items
    return draw(items, among, settings.sample_size, settings.rng)


def _kinds(items: Sessions, among: Array, settings: Settings, measure: str) -> int:
    """The number of items that differ under a measure, counted only as far as it could matter."""
    for size in min(settings.sample_size, 2000), settings.sample_size:
        found = _count_distinct(draw(items, among, size, settings.rng), measure)
        if found >= max(settings.n_clusters or 0, _TOO_FEW_KINDS) or size >= among.sum():
            break
    return found


def _count_distinct(items: Sessions, measure: str = "cosine") -> int:
    return len(Vectors.of(items, measure).distinct()[0])


def _judge_each_k(method: Method, sample: Sessions, settings: Settings) -> tuple[int, pl.DataFrame]:
    holdouts = folds(sample, 3, settings.rng)[: 1 if len(sample) > _CURVE_SESSIONS // 2 else 3]
    most = min(MAX_CHOSEN, *(_count_distinct(each.train) for each in holdouts))
    scores: list[dict[int, Score]] = [{} for _ in holdouts]
    for k in range(1, most + 1):
        announce("Choosing the number of segments", k / most)
        for holdout, found in zip(holdouts, scores, strict=True):
            placer = _fit(method, holdout.train, replace(settings, n_clusters=k)).placer
            found[k] = holdout.score(placer.place(holdout.train), placer.place(holdout.shown), k)
    return choose_k(holdouts, scores)
