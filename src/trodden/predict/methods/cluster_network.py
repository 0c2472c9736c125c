"""Mandal and Azad's model, from "Web Access Prediction Model using Clustering and Artificial Neural Network".

Sessions are cut into windows of ten pages, which k-means clusters under cosine. A feed-forward network picks the
cluster from the pages so far, and the cluster's counts give the next page. The paper's network takes a "weighted score"
that it does not define; ours takes the pages themselves. Clusters are weighed by the network's belief in them, so that
the results are probabilities.
"""

import threading
import warnings
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from trodden.predict.histories import EDGE, Floats, Places, Tokens, at_most, session_starts
from trodden.predict.methods.base import Effort
from trodden.predict.methods.chains import Markov, Tally

if TYPE_CHECKING:
    from scipy.sparse import csr_array

WINDOW = 10
_MOST_CLUSTERS = 16
_WINDOWS_A_CLUSTER = 100
_INPUT_PAGES = 5_000
_DOUBT = 10
_PROCESS_SETTINGS = threading.Lock()
"""Thread limits and warning filters belong to the process, so fits take turns to change them."""


class ClusterNetwork(Markov):
    least_clicks = 1_000

    def learn(self, effort: Effort, rng: np.random.Generator) -> dict[str, Floats]:
        from sklearn.cluster import KMeans
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier
        from threadpoolctl import threadpool_limits

        views = np.flatnonzero(self.trail != EDGE)
        opens = (views - session_starts(self.trail, views)) % WINDOW == 1
        window = np.cumsum(opens) - 1
        windows = self._unit_vectors(window, self.trail[views], window[-1] + 1)
        examples = at_most(np.arange(len(views)), effort.max_examples, rng)
        so_far = self._last_pages(self.trail, views[examples])
        count = int(np.clip(windows.shape[0] // _WINDOWS_A_CLUSTER, 2, _MOST_CLUSTERS))
        seed = int(rng.integers(2**31))
        network = MLPClassifier((effort.hidden_units,), learning_rate_init=0.01, max_iter=5, random_state=seed)
        with (
            _PROCESS_SETTINGS,
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            sample = windows[at_most(np.arange(windows.shape[0]), effort.max_examples, rng)]
            clusters = KMeans(count, n_init=1, random_state=seed).fit(sample).predict(windows)[window]
            network.fit(so_far, clusters[examples])
        (inner, outer), (inner_bias, outer_bias) = network.coefs_, network.intercepts_
        if len(outer_bias) == 1:  # scikit-learn gives two classes one logistic output
            outer, outer_bias = np.pad(outer, [(0, 0), (1, 0)]), np.pad(outer_bias, (1, 0))
        outputs = np.searchsorted(network.classes_, clusters).clip(max=len(outer_bias) - 1).astype(np.float32)
        return {"inner": inner, "inner_bias": inner_bias, "outer": outer, "outer_bias": outer_bias, "clusters": outputs}

    def chances(self, asked: Tokens, places: Places, tokens: Tokens) -> Floats:
        weights, (steps, views), last = self.weights, self._counts, asked[places, None]
        hidden = np.maximum(self._last_pages(asked, places) @ weights["inner"] + weights["inner_bias"], 0)
        scores = np.einsum("nh,hk->nk", hidden, weights["outer"]) + weights["outer_bias"]
        beliefs = np.exp(scores - scores.max(axis=1, keepdims=True))
        clusters = np.arange(beliefs.shape[1])
        counts = steps[self.step(last, tokens)[:, :, None] * _MOST_CLUSTERS + clusters]
        totals = views[last.astype(np.int64) * _MOST_CLUSTERS + clusters]
        within = (counts + _DOUBT * super().chances(asked, places, tokens)[:, :, None]) / (totals[:, None] + _DOUBT)
        return np.einsum("ntk,nk->nt", within, beliefs / beliefs.sum(axis=1, keepdims=True)).astype(np.float32)

    @cached_property
    def _counts(self) -> tuple[Tally, Tally]:
        """Steps and views, by the cluster of the window that they are in."""
        places, clusters = np.flatnonzero(self.trail != EDGE), self.weights["clusters"].astype(np.int64)
        pages = self.trail[places]
        steps = self.step(pages, self.trail[places + 1])
        return Tally(steps * _MOST_CLUSTERS + clusters), Tally(pages.astype(np.int64) * _MOST_CLUSTERS + clusters)

    @cached_property
    def _inputs(self) -> NDArray[np.intp]:
        """Each token's input to the network: its rank by views. The rarest pages share the last."""
        return np.argsort(np.argsort(-self.views, kind="stable")).clip(max=_INPUT_PAGES - 1)

    def _last_pages(self, trail: Tokens, places: Places) -> "csr_array":
        ago = np.arange(WINDOW)
        rows, lags = np.nonzero(ago < (places - session_starts(trail, places))[:, None])
        return self._unit_vectors(rows, trail[places[rows] - lags], len(places))

    def _unit_vectors(self, rows: Places, tokens: Tokens, count: int) -> "csr_array":
        from scipy.sparse import csr_array

        cells = np.ones(len(rows), np.float32), (rows.astype(np.int32), self._inputs[tokens].astype(np.int32))
        vectors = csr_array(cells, shape=(count, min(self.site.size, _INPUT_PAGES)))
        row = np.repeat(np.arange(count), np.diff(vectors.indptr))
        vectors.data /= np.sqrt(np.bincount(row, vectors.data**2))[row]
        return vectors
