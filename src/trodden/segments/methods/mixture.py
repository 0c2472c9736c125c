"""A mixture of multinomials over the pages, folders and words that a session touched, and what it did.

EM starts with too many components and merges the most alike, which escapes most poor optima and passes through every
k on the way. Each session is weighed against counts that leave it out, so rare pages cannot hold it in place.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trodden.arrays import Array
from trodden.kernels import in_threads, kernel
from trodden.segments.features import Features, actions, has_one_page, in_parts, through_pages
from trodden.segments.holdout import MAX_CHOSEN, MIN_SESSIONS, Holdout, Score, choose_k, clearly_beats, folds
from trodden.segments.methods.base import Fit, Placed, Settings, SoftPlacer, softmax
from trodden.segments.storage import saved_as
from trodden.segments.words import is_home
from trodden.sessions import Sessions

_BLEND = 0.2  # the share of each component that is the site's overall distribution
_WEIGHTS = [1, 0.7, 0.2, 0.7]  # of a page, a folder, a word and an action
_SHARPNESS = 1.5  # pages of one session are not independent: n of them count as this times √n
_SURE = 0.2  # how far one page must take a segment from its prior chance towards certainty
_ACTION_BITS = 0.01
_SPARE_COMPONENTS = 14
_SEARCH_SESSIONS = 4500
_FOLDS, _RESTARTS, _RESTARTED_COMPONENTS = 3, 8, 200
_MERGE_FEATURES = 600
_FIRST_SWEEPS, _SWEEPS_A_MERGE, _LAST_SWEEPS = 12, 3, 12


@saved_as("Mixture")
@dataclass(frozen=True)
class Mixture(SoftPlacer):
    features: Features
    log_lifts: Array
    log_priors: Array

    def rows(self, sessions: Sessions) -> sparse.csr_array:
        return self.features.rows(sessions)

    def scores(self, rows: sparse.csr_array) -> Array:
        return (rows @ self.log_lifts) * _temperatures(rows, _weights(self.features))[:, None] + self.log_priors

    def placed(self, sessions: Sessions) -> Placed:
        rows, priors = self.rows(sessions), softmax(self.log_priors[None])[0]

        def best_and_rise(part: sparse.csr_array) -> Array:
            shares = softmax(self.scores(part))
            best = shares.argmax(1)
            return np.column_stack((best, (shares.max(1) - priors[best]) / (1 - priors[best] + 1e-9)))

        best, rise = in_parts(best_and_rise, rows).T
        is_blank = (np.diff(rows.indptr) == 0) & (len(priors) > 1)
        at_home = is_home(sessions.pages)[sessions.page_ids[sessions.offsets[:-1]]]
        return Placed(best.astype(np.int32), (has_one_page(sessions) & ((rise < _SURE) | at_home)) | is_blank)

    def without_names(self) -> "Mixture":
        return replace(self, features=self.features.without_names())


def fit(sessions: Sessions, settings: Settings) -> Fit:
    """`sessions` come in random order, so the first of them are a sample."""
    searched = sessions if len(sessions) <= _SEARCH_SESSIONS else sessions[:_SEARCH_SESSIONS]
    features, curve = Features.with_words(sessions), None
    spread = features.spread(sessions)
    whole, doing = _Sample(features, through_pages(sessions, spread)), features.with_actions(searched)
    first = whole if searched is sessions else _Sample(features, whole.rows[: len(searched)])
    spread = spread[sessions.pages.search_sorted(searched.pages).to_numpy()]
    is_judged = settings.n_clusters is None or (len(doing.actions) > 0 and len(searched) >= MIN_SESSIONS)
    holdouts = folds(searched, _FOLDS, settings.rng)[: _FOLDS - (first is not whole)] if is_judged else []
    tests = [_Test.of(each, first, spread) for each in holdouts]
    if settings.n_clusters is None:
        paths = in_threads(lambda task: _judge_path(*task), zip(tests, settings.rng.spawn(len(tests)), strict=True))
        k, curve = choose_k(holdouts, [scores for _, scores in paths])
        starts = [models[k] for models, _ in paths]
    else:
        k = settings.n_clusters
        seeds = settings.rng.spawn(min(_RESTARTS, 1 + _RESTARTED_COMPONENTS // k))
        starts = in_threads(lambda rng: _search(first, k, rng), seeds)
    tried = in_threads(lambda start: first.settle(softmax(start.scores(first.rows)), _LAST_SWEEPS), starts)
    shares = max(tried, key=lambda each: each[1])[0]
    shares = shares if first is whole else softmax(first.model(shares).scores(whole.rows))
    if k > 1 and len(doing.actions) and tests and _actions_help(tests, doing, shares[: len(searched)]):
        whole = _Sample(doing, doing.rows(sessions))
    if first is not whole:
        shares, _ = whole.settle(shares, _LAST_SWEEPS // 2)
    return Fit(whole.without_empty(shares), len(sessions), curve=curve)


class _Test(NamedTuple):
    """A holdout as rows: those to fit on, and those to place."""

    holdout: Holdout
    train: "_Sample"
    shown: sparse.csr_array

    @classmethod
    def of(cls, holdout: Holdout, whole: "_Sample", spread: sparse.csr_array) -> "_Test":
        train = _Sample(whole.features, whole.rows[holdout.is_train])
        return cls(holdout, train, ((holdout.shown_pages @ spread).sign() * train.is_seen).tocsr())

    def with_actions(self, features: Features) -> "_Test":
        """An action is shown with the page that it was done on, so that it cannot give a hidden page away."""
        done, is_train = actions(self.holdout.sessions), self.holdout.is_train
        doers = np.where(is_train, np.cumsum(is_train) - 1, -1)[done["session"]]
        train = _Sample(features, features.beside_actions(self.train.rows, doers, done["name"]))
        shown = features.beside_actions(self.shown, self.holdout.shown_in[done["view"]], done["name"])
        return _Test(self.holdout, train, shown)

    def score(self, model: Mixture) -> Score:
        return self.holdout.score(
            model.place_rows(self.train.rows), model.place_rows(self.shown), len(model.log_priors)
        )


def _search(sample: "_Sample", k: int, rng: np.random.Generator) -> Mixture:
    return sample.model(next(shares for shares in sample.merging(k, rng) if shares.shape[1] == k))


def _judge_path(test: _Test, rng: np.random.Generator) -> tuple[dict[int, Mixture], dict[int, Score]]:
    path = test.train.merging(MAX_CHOSEN - 2, rng)
    models = {k: test.train.model(shares) for shares in path if (k := shares.shape[1]) <= MAX_CHOSEN}
    return models, {k: test.score(model) for k, model in models.items()}


def _actions_help(tests: list[_Test], doing: Features, shares: Array) -> bool:
    """Whether form posts and events tell more about held-out visits' hidden pages than the pages shown do alone."""

    def score(test: _Test) -> Score:
        return test.score(test.train.model(test.train.settle(shares[test.holdout.is_train], _SWEEPS_A_MERGE)[0]))

    scores = [score(test.with_actions(doing)) for test in tests], [score(test) for test in tests]
    return clearly_beats([test.holdout for test in tests], *scores, _ACTION_BITS)


def _weights(features: Features) -> Array:
    return np.repeat(_WEIGHTS, features.sizes)


def _temperatures(rows: sparse.csr_array, weights: Array) -> Array:
    return _SHARPNESS / np.sqrt(np.maximum(rows @ weights, 1))


class _Sample:
    """The sessions that EM runs on. Its state is `shares`: each session's share in each component."""

    def __init__(self, features: Features, rows: sparse.csr_array) -> None:
        self.features, self.rows, self.weights = features, rows.sorted_indices(), _weights(features)
        sessions = self.rows.sum(0, dtype=float)
        self.is_seen, self.overall = sessions > 0, np.maximum(sessions, 1) / self.rows.nnz
        self.smoothing = min(100.0, self.rows.nnz / 200)
        self.temperatures = _temperatures(self.rows, self.weights)
        self._seen = self.rows[:, self.is_seen]  # on a huge site, a sample touches few of the columns

    def settle(self, shares: Array, sweeps: int) -> tuple[Array, float]:
        """Run EM from `shares`, and give the new ones and how well they fit."""
        shares = np.array(shares, float, order="C")
        counts = np.ascontiguousarray(self._seen.T @ shares)
        state = shares, counts, counts.sum(0), shares.sum(0), np.empty((3, shares.shape[1]))
        columns = self.weights[self.is_seen], 1 / self.overall[self.is_seen]
        data = self._seen.indptr, self._seen.indices, *columns, self.temperatures, self.smoothing
        fits = [_sweep(*data, *state) for _ in range(sweeps)]
        return shares, fits[-1]

    def merging(self, k: int, rng: np.random.Generator) -> Iterator[Array]:
        """The shares at each number of components, from well above `k` down to one."""
        start = rng.dirichlet(np.full(k + _SPARE_COMPONENTS, 0.1), self.rows.shape[0])
        shares, _ = self.settle(start, _FIRST_SWEEPS)
        busiest = np.argsort(-self.overall * self.is_seen, kind="stable")[: min(_MERGE_FEATURES, self.is_seen.sum())]
        weighted = self.rows.T.tocsr()[busiest] * self.weights[busiest, None]
        while shares.shape[1] > 1:
            kept, gone = _most_alike((weighted @ shares).T.astype(np.float32))
            shares[:, kept] += shares[:, gone]
            shares, _ = self.settle(np.delete(shares, gone, 1), _SWEEPS_A_MERGE)
            yield shares

    def model(self, shares: Array) -> Mixture:
        counts, log_lifts = self._seen.T @ shares, np.zeros((len(self.features), shares.shape[1]), np.float32)
        lifts = (counts / self.overall[self.is_seen, None] + self.smoothing) / (counts.sum(0) + self.smoothing)
        log_lifts[self.is_seen] = np.log(_BLEND + (1 - _BLEND) * lifts) * self.weights[self.is_seen, None]
        return Mixture(self.features, log_lifts, np.log(np.sqrt(shares.sum(0) + 1)))

    def without_empty(self, shares: Array) -> Mixture:
        """Give each component that wins no session the worst-fitting variant of session that others can spare."""
        model, k = self.model(shares), shares.shape[1]
        labels = model.place_rows(self.rows)
        empty = np.setdiff1d(np.arange(k), labels)
        if not len(empty):
            return model
        _, first, variants = np.unique(self.rows @ np.sqrt(np.arange(len(self.features)) + np.pi), True, True)
        fits = (self.rows @ model.log_lifts).max(1) * self.temperatures
        for session in first[np.argsort(fits[first], kind="stable")]:
            if len(empty) and (labels[first] == labels[session]).sum() > 1:
                labels[variants == variants[session]], empty = empty[0], empty[1:]
        return Mixture(self.features, self.model(np.eye(k)[labels]).log_lifts, np.zeros(k))


def _most_alike(counts: Array) -> tuple[int, int]:
    """The two components whose merging loses the least likelihood."""
    overall = counts.sum(0) / counts.sum()

    def likelihood(rows: Array) -> Array:
        lifts = rows / ((rows.sum(1, keepdims=True) + 1e-9) * overall)
        return (rows * np.log(_BLEND + (1 - _BLEND) * lifts)).sum(1)

    apart, (ones, others) = likelihood(counts), np.triu_indices(len(counts), 1)
    pair = (apart[ones] + apart[others] - likelihood(counts[ones] + counts[others])).argmin()
    return ones[pair], others[pair]


@kernel
def _sweep(
    starts: Array,
    features: Array,
    weights: Array,
    rarities: Array,
    temperatures: Array,
    smoothing: float,
    shares: Array,
    counts: Array,
    totals: Array,
    sizes: Array,
    scratch: Array,
) -> float:
    """Take each session out of the counts, share it among the components again, and put it back."""
    scales, products, scores = scratch[0], scratch[1], scratch[2]
    components, fit = len(totals), 0.0
    for session in range(len(temperatures)):
        start, stop, share = starts[session], starts[session + 1], shares[session]
        for k in range(components):
            totals[k] -= (stop - start) * share[k]
            sizes[k] -= share[k]
            scales[k], products[k], scores[k] = (1 - _BLEND) / (totals[k] + smoothing), 1, 0
        for entry in range(start, stop):
            feature = features[entry]
            count, rarity = counts[feature], rarities[feature]
            for k in range(components):
                count[k] -= share[k]
                products[k] *= _BLEND + (count[k] * rarity + smoothing) * scales[k]
            # Logarithms are the dear part: take one for each run of features of equal weight, before it can overflow.
            if entry + 1 == stop or weights[features[entry + 1]] != weights[feature] or (entry - start) % 32 == 31:
                for k in range(components):
                    scores[k] += weights[feature] * np.log(products[k])
                    products[k] = 1
        best, total = -np.inf, 0.0
        for k in range(components):
            best = scores[k] if scores[k] > best else best
        for k in range(components):
            share[k] = np.exp(temperatures[session] * (scores[k] - best)) * np.sqrt(sizes[k] + 1)
            total += share[k]
        for k in range(components):
            share[k] /= total
            totals[k] += (stop - start) * share[k]
            sizes[k] += share[k]
            fit += share[k] * scores[k]
        for entry in range(start, stop):
            count = counts[features[entry]]
            for k in range(components):
                count[k] += share[k]
    return fit
