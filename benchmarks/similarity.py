"""The measures between sessions, beside SciPy's sparse products over a page-by-page matrix."""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from benchmarks.harness import Row, call, process, real_lists
from trodden import Sessions, dissimilarity
from trodden.segments.features import touching, unit_rows
from trodden.sessions.url_tree import UrlTree
from trodden.similarity import MEASURES, Vectors, relevance
from trodden.simulate import simulate


def run() -> Iterator[Row]:
    for count in 1_600, 16_000:
        code = f"import trodden.simulate as s, trodden; trodden.dissimilarity(s.simulate({count}, 5000).sessions)"
        yield Row("dissimilarity, whole process", f"{count:,} simulated sessions", process(sys.executable, "-c", code))
    for count in 100_000, 1_000_000:
        sessions, given = simulate(count, 50_000).sessions, f"{count:,} sessions, 50,000 pages"
        yield Row("relevance", given, call(partial(relevance, sessions), runs=1))
        yield Row("iass to 100 sessions", given, call(partial(dissimilarity, sessions, sessions[:100]), runs=1))
    for name, count in ("nasa", 2_500), ("wikispeedia", 2_000):
        lists = list({frozenset(pages): pages for pages in real_lists(name)}.values())[:count]
        sessions, given = Sessions.from_lists(lists), f"{len(lists):,} distinct {name} sessions"
        cost, peer_cost = (call(partial(each, sessions, measure="iass"), 5) for each in (dissimilarity, with_scipy))
        yield Row("iass", given, cost, "SciPy", peer_cost)
    sessions = Sessions.from_lists(real_lists("wikispeedia")[:8_000])
    for measure in MEASURES:
        row = Row(
            measure, "8,000 Wikispeedia sessions", call(partial(dissimilarity, sessions, measure=measure), runs=2)
        )
        if measure != "alignment":
            row = row._replace(peer="SciPy", peer_cost=call(partial(with_scipy, sessions, measure), runs=1))
        yield row


def with_scipy(sessions: Sessions, measure: str) -> np.ndarray:
    """The same matrix as `dissimilarity`'s, but for pairs of identical sessions under AUSS and AHSS."""
    vectors = Vectors.of(sessions, measure)
    rows = sparse.csr_array((vectors.weights, vectors.page_ids, vectors.offsets))
    if measure == "jaccard":
        found = (rows @ rows.T).toarray()
        found /= vectors.totals[:, None] + vectors.totals - found
    else:
        found = _similarity(rows, vectors.tree, "ass" if measure in ("iass", "cosine") else measure)
    for part in ("auss", "ahss") if measure == "iass" else ():
        np.maximum(found, _similarity(rows, vectors.tree, part), out=found)
    found -= 1
    np.fill_diagonal(found, 0)
    return np.square(found, out=found)


def _similarity(rows: sparse.csr_array, tree: UrlTree, measure: str) -> np.ndarray:
    if measure == "ass":
        return (unit_rows(rows) @ unit_rows(rows).T).toarray()
    ancestors = touching(Sessions.from_lists([page] for page in tree.pages), tree.paths, len(tree))
    shared = (ancestors @ ancestors.T).toarray()
    deeper = np.maximum.outer(shared.diagonal(), shared.diagonal())
    pages = shared / deeper if measure == "ahss" else np.minimum(1, (shared - 1) / np.maximum(1, deeper - 2))
    np.fill_diagonal(pages, 1)
    rows = unit_rows(rows, 1)
    return rows @ (rows @ pages).T
