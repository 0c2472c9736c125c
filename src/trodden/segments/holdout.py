"""Held-out bits: how much a session's segment says about pages of it that were hidden."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.segments.features import by_label, incidence, spread_of
from trodden.sessions import Sessions, splits
from trodden.sessions.counting import visitors
from trodden.sessions.url_tree import UrlTree

MIN_SESSIONS = 30
MAX_CHOSEN = 12
_BLENDS = np.array([0.03, 0.1, 0.3, 0.5, 0.8])
_MIN_PAGE_SESSIONS = 3
_MIN_BITS = 0.03
_MIN_ERRORS = 3
_PRICE, _PLATEAU = 0.17, 0.07
_ENOUGH_PEOPLE, _ENOUGH_SHARE = 25, 0.125
CURVE_SCHEMA = {"k": pl.Int64, "bits": pl.Float64, "chosen": pl.Boolean}


class Score(NamedTuple):
    """The bits gained on each test session's hidden pages, and whether most segments rest on enough people."""

    gains: Array
    well_founded: bool


class Holdout:
    """One fold of sessions that have two or more pages. A model is fitted on `train` and places `shown`.

    `shown` holds each test session twice, once with each half of its pages; the other half is hidden. A page too rare
    to learn about is scored as its closest folder that is not. `shown_in` has each view's place in `shown`, or -1, and
    `shown_pages` is `shown` as ones for `sessions.pages`.
    """

    def __init__(self, sessions: Sessions, tree: UrlTree, test: Array, halves: Array) -> None:
        self.sessions, self.is_train, tested = sessions, ~test, int(test.sum())
        places = np.repeat(np.where(test, np.cumsum(test) - 1, -1), sessions.lengths)
        self.shown_in = np.where(places >= 0, places + tested * halves, -1)
        self.shown_pages = incidence(self.shown_in, sessions.page_ids, (2 * tested, len(sessions.pages)))
        train = sessions.matrix(binary=True)[self.is_train]
        targets = _targets(tree, (train @ spread_of(tree.paths, len(tree))).sign().sum(0))
        _, columns = np.unique(targets, return_inverse=True)
        own = np.where(np.bincount(columns)[columns] == 1, columns, -1)
        scored, alone = (spread_of(each[:, None], columns.max() + 1) for each in (columns, own))
        self._train, self._ruled_out = (train @ scored).sign(), self.shown_pages @ alone
        hidden = (self.shown_pages @ scored).tocoo()
        self._rows, self._hidden = (hidden.row + tested) % (2 * tested), hidden.col
        self._visitors = visitors(sessions)[self.is_train].astype(np.int64)
        self._enough = min(_ENOUGH_PEOPLE * (1 - test.mean()), _ENOUGH_SHARE * len(np.unique(self._visitors)))
        self.pages = np.bincount(self._rows % tested, minlength=tested)

    @cached_property
    def train(self) -> Sessions:
        return self.sessions[self.is_train]

    @cached_property
    def shown(self) -> Sessions:
        views = self.sessions.views.with_columns(session=self.shown_in).filter(self.shown_in >= 0)
        return Sessions(views.sort("session", maintain_order=True))

    def score(self, labels: Array, placed: Array, k: int = 1) -> Score:
        """Judge the labels, from `k` clusters, of `train` and of `shown`, against the site's overall popularity.

        A segment's popularity is blended with the site's, by the share that does best. Noise gains nothing.
        """
        count = max(labels.max(), placed.max(), k - 1) + 2
        counts = (by_label(labels + 1, count) @ self._train).toarray().astype(float)
        overall = (counts.sum(0) + 0.5) / (counts.sum(0) + 0.5).sum()
        counts[0] = 0
        inside = (counts + overall) / (counts.sum(1, keepdims=True) + 1)
        if np.ptp(labels) == 0:
            inside[:] = overall
        # A page that was shown cannot be the hidden one, so the others share its probability.
        left = np.maximum(1 - self._ruled_out @ np.vstack((inside, overall)).T, 1e-9)
        segments = placed[self._rows] + 1
        lift = inside[segments, self._hidden] / overall[self._hidden]
        scale = left[self._rows, segments] / left[self._rows, -1]
        blends = _BLENDS[:, None]
        bits = np.log2((blends + (1 - blends) * lift) / (blends + (1 - blends) * scale))
        people = np.bincount(np.unique(self._visitors * count + labels + 1) % count, minlength=count)[1:]
        gains = np.bincount(self._rows % len(self.pages), bits[bits.sum(1).argmax()], len(self.pages))
        return Score(gains, bool(people.min() > 0 and (people < self._enough).mean() <= 1 / 5))


def folds(sessions: Sessions, count: int, rng: np.random.Generator) -> list[Holdout]:
    """A visitor's sessions stay in one fold, unless so few visitors have made them that a fold would be starved."""
    fold = splits.folds(visitors(sessions), count, rng)
    if np.bincount(fold, minlength=count).min() < len(sessions) / count / 3:
        fold = splits.folds(np.arange(len(sessions)), count, rng)
    tree, halves = sessions.url_tree, _halves(sessions, rng)
    return [Holdout(sessions, tree, fold == number, halves) for number in range(count)]


def _halves(sessions: Sessions, rng: np.random.Generator) -> Array:
    """Whether each view's page is in the first of two random halves of its session's pages."""
    session = sessions.views["session"].to_numpy().astype(np.int64)
    cells, of_view = np.unique(session * len(sessions.pages) + sessions.page_ids, return_inverse=True)
    shuffled = np.argsort(cells // len(sessions.pages) + rng.random(len(cells)))
    first = np.empty(len(cells), bool)
    first[shuffled] = np.arange(len(cells)) % 2
    return first[of_view]


def _targets(tree: UrlTree, sessions_by_node: Array) -> Array:
    """For each page, its deepest node that enough sessions touched, or else a place past the nodes."""
    known = ((tree.paths >= 0) & (sessions_by_node[tree.paths] >= _MIN_PAGE_SESSIONS)).sum(1)
    nodes = tree.paths[np.arange(len(known)), np.maximum(known, 1) - 1]
    return np.where(nodes == tree.page_nodes, nodes, nodes + len(tree))


def bits_a_page(holdouts: Sequence[Holdout], scores: Sequence[Score]) -> float:
    return float(sum(each.gains.sum() for each in scores) / sum(each.pages.sum() for each in holdouts))


def clearly_beats(holdouts: Sequence[Holdout], ones: Sequence[Score], others: Sequence[Score], bits: float) -> bool:
    """Whether the first scores lead by `bits` a page, and by more than chance would give on the same sessions."""
    leads = np.concatenate([one.gains - other.gains for one, other in zip(ones, others, strict=True)])
    return bool(leads.sum() > max(bits * sum(each.pages.sum() for each in holdouts), 2 * np.sqrt((leads**2).sum())))


def choose_k(holdouts: Sequence[Holdout], scores: Sequence[Mapping[int, Score]]) -> tuple[int, pl.DataFrame]:
    """Choose the number of segments from each fold's scores at each k, and give the curve.

    Each further segment must add 3 to 5% of the best score, and more than chance would, and few may rest on a
    handful of people. Nothing past a corner, where the curve turns flat, is taken. The answer is 1 when the gain is
    too small to matter or to tell from none.
    """
    counts = np.arange(1, max(scores[0]) + 1)
    by_k = [[fold[k] for fold in scores] for k in counts.tolist()]
    bits = np.array([bits_a_page(holdouts, each) for each in by_k])
    errors = np.sqrt([sum((fold.gains**2).sum() for fold in each) for each in by_k])
    errors /= sum(each.pages.sum() for each in holdouts)
    prices = np.maximum(_PRICE * bits.max() * np.sqrt(counts), errors[bits.argmax()] / 2 * counts)
    well_founded = np.array([np.mean([fold.well_founded for fold in each]) > 0.5 for each in by_k])
    credible = (bits >= _MIN_BITS) & (bits >= _MIN_ERRORS * errors) & well_founded
    left = bits.max() - bits
    corners = left < np.minimum(np.diff(bits, prepend=0) / 3, _PLATEAU * bits.max())
    if (corners & credible).any():
        credible &= counts <= counts[corners & credible][0]
    chosen = int(counts[np.where(credible, bits - prices, -np.inf).argmax()])
    return chosen, pl.DataFrame({"k": counts, "bits": bits, "chosen": counts == chosen}, CURVE_SCHEMA)
