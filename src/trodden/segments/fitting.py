"""Running any method: which sessions it sees, how many segments it is asked for, and what the user should be told."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.errors import LimitError
from trodden.progress import announce
from trodden.segments.features import draw, has_one_page
from trodden.segments.holdout import MAX_CHOSEN, MIN_SESSIONS, Score, bits_a_page, choose_k, folds
from trodden.segments.methods import METHODS, Method
from trodden.segments.methods.base import NOISE, Fit, Placed, Placer, Settings
from trodden.segments.methods.topics import find_topics, with_browsers, with_leanings
from trodden.segments.storage import saved_as
from trodden.sessions import Sessions
from trodden.similarity import Vectors

MAX_CLUSTERS = 200
_CURVE_SESSIONS, _TOPIC_SESSIONS = 3000, 100_000
_FEW_OF_SEVERAL, _ENOUGH_OF_SEVERAL = 0.4, 500
_MOST_TOPICS = 30
_CLEAR_LEAD = 1.25
_LEAST_VARIETY = 4  # below this many distinct sessions there is no density, and no embedding to speak of


@saved_as("Everyone")
@dataclass(frozen=True)
class Everyone(Placer):
    """One segment."""

    def place(self, sessions: Sessions) -> Array:
        return np.zeros(len(sessions), np.int32)

    def placed(self, sessions: Sessions) -> Placed:
        return Placed(self.place(sessions), has_one_page(sessions))


def run(name: str, items: Sessions, settings: Settings, noun: str) -> Fit:
    """Fit a method. Its notes call the items by `noun`."""
    several = ~has_one_page(items)
    if name == "mixture" and noun != "pages" and several.mean() <= _FEW_OF_SEVERAL:
        return _topics_or_mixture(items, several, settings, noun)
    return _run(name, items, several, settings, noun)


def verdict(fit: Fit, found: int, noun: str) -> list[str]:
    """A note, where a fit ends in no segments or in fewer than were asked for."""
    if fit.curve is not None and found == 1:
        return [f"No distinct segments were found: no grouping of these {noun} holds up on held-out data."]
    if found == 0:
        return ["No dense groups were found: everything is noise."]
    if found == 1 and not fit.asked_for and not isinstance(fit.placer, Everyone):
        return [f"No distinct segments were found: this method puts the {noun} in one group."]
    if fit.asked_for and found < fit.asked_for:
        return [f"{fit.asked_for} segments were asked for, but this method could tell only {found} apart."]
    return []


def _topics_or_mixture(items: Sessions, several: Array, settings: Settings, noun: str) -> Fit:
    """Topics, unless they place few items, or there are items of several pages enough to show the mixture better."""
    announce("Finding topics")
    sample, wanted = items.sample(_TOPIC_SESSIONS, settings.seed), settings.n_clusters
    topics = find_topics(sample, min(wanted or MAX_CHOSEN - 1, _MOST_TOPICS))
    if topics is None or topics.weights.shape[1] < (wanted or 0) or topics.placed(sample).says_little.mean() > 2 / 3:
        return _run("mixture", items, several, settings, noun)
    topics = with_leanings(topics if wanted else with_browsers(topics, sample), sample)
    if several.sum() >= _ENOUGH_OF_SEVERAL:
        mixture = _run("mixture", items, several, settings, noun)
        if _says_more(mixture.placer, topics, draw(items, several, _CURVE_SESSIONS, settings.rng), settings):
            return mixture
    note = f"{1 - several.mean():.0%} of the {noun} have one page, so the segments are topics: pages that share words."
    return Fit(topics, len(sample), asked_for=wanted, sets_apart=True, notes=[note])


def _says_more(mixture: Placer, topics: Placer, sample: Sessions, settings: Settings) -> bool:
    """The mixture may have been fitted on these sessions, and the topics not, so it must lead by far."""
    holdout = folds(sample, 3, settings.rng)[0]

    def bits(placer: Placer) -> float:
        placed = map(placer.placed, (holdout.train, holdout.shown))
        train, shown = (np.where(each.says_little & (placer is topics), NOISE, each.clusters) for each in placed)
        return bits_a_page([holdout], [holdout.score(train, shown)])

    return bits(mixture) > _CLEAR_LEAD * max(bits(topics), 0)


def _run(name: str, items: Sessions, several: Array, settings: Settings, noun: str) -> Fit:
    method = METHODS[name]
    takes_k, wanted = "n_clusters" in method.options, settings.n_clusters
    measure = settings.measure if "measure" in method.options else "cosine"
    # The mixture learns which pages go together, and an item of one page has nothing to say about that.
    sets_apart = name == "mixture" and noun != "pages" and _variety(items, several, settings, measure) >= (wanted or 1)
    among = several if sets_apart else np.ones(len(items), bool)
    variety = _variety(items, among, settings, measure)
    notes: list[str] = []
    everyone = Fit(Everyone(), len(items), sets_apart=sets_apart, notes=notes)
    if takes_k and wanted is None and name != "gaussian" and several.sum() < MIN_SESSIONS:
        what = "in two or more sessions" if noun == "pages" else "with two or more pages"
        notes.append(f"Too little data for segments: it takes {MIN_SESSIONS} {noun} {what}, and has {several.sum()}.")
        return everyone
    if wanted and wanted > variety:
        notes.append(f"{wanted} segments were asked for, but the number of different {noun} is {variety}.")
        settings = replace(settings, n_clusters=variety)
    if (settings.n_clusters or 0) > MAX_CLUSTERS:
        raise LimitError(f"n_clusters can be at most {MAX_CLUSTERS}. For finer groups, segment each segment again.")
    if variety == 1 or settings.n_clusters == 1 or (not takes_k and variety < _LEAST_VARIETY):
        notes += [] if wanted else [f"The {noun} are too few or too alike to tell segments apart."]
        return everyone

    curve, asked_for = None, settings.n_clusters
    if wanted is None and not method.picks_own_k:
        k, curve = _judge_each_k(method, draw(items, several, _CURVE_SESSIONS, settings.rng), settings)
        settings = replace(settings, n_clusters=k)
    announce("Finding segments")
    fit = _fit(method, _sample(name, items, among, settings), settings)
    if fit.fitted_on < among.sum():
        notes.append(f"Fitted on a sample of {fit.fitted_on:,} {noun}; all {len(items):,} were then placed.")
    curve = fit.curve if curve is None else curve
    return replace(fit, curve=curve, asked_for=asked_for, sets_apart=sets_apart, notes=notes)


def _fit(method: Method, sample: Sessions, settings: Settings) -> Fit:
    return Fit(Everyone(), len(sample)) if settings.n_clusters == 1 else method.fit(sample, settings)


def _sample(name: str, items: Sessions, among: Array, settings: Settings) -> Sessions:
    if name == "threshold-kmeans":  # it reads sessions in their order, and takes no seed
        return items[:: -(-len(items) // settings.sample_size)]
    if name == "kmedoids" and len(items) <= settings.sample_size:  # it merges and samples for itself
        return items
    return draw(items, among, settings.sample_size, settings.rng)


def _variety(items: Sessions, among: Array, settings: Settings, measure: str) -> int:
    """The number of items that differ under a measure, counted only as far as it could matter."""
    if measure == "cosine":
        sums = items.matrix(binary=True) @ np.sqrt(np.arange(len(items.pages)) + np.pi)  # alike only for the same pages
        return len(np.unique(sums[settings.rng.permutation(np.flatnonzero(among))[: settings.sample_size]]))
    for size in min(settings.sample_size, 2000), settings.sample_size:
        found = _count_distinct(draw(items, among, size, settings.rng), measure)
        if found >= max(settings.n_clusters or 0, _LEAST_VARIETY) or size >= among.sum():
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
