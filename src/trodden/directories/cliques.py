"""Communities as cliques of categories: OCDM with OCIA (Pierrakos and Paliouras)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import entr

from trodden.directories.communities import Communities, Interests
from trodden.directories.factors import shares
from trodden.directories.themes import Themes
from trodden.directories.tree import ROOT
from trodden.segments.features import incidence

MIN_SESSIONS = 3
MAX_VERTICES = 300
MAX_CLIQUES = 5_000
LEAST_USE = 0.01
VOTERS = 2_000
IN_CLIQUE = 2.0  # above any symmetrical uncertainty


def ocdm(themes: Themes, edge_threshold: float, headings: bool, most: int) -> Communities:
    """With `headings`, a leaf that OCIA adds brings the headings above it, or a deep tree becomes one long list."""
    cliques, stopped = maximal_cliques(themes.sets, edge_threshold)
    cliques = _most_useful(cliques, themes.sets, most)
    members = _overlap(cliques, themes.sets).argmax(axis=0)
    mixes = np.eye(cliques.shape[0], dtype=np.float32)[members]
    interests = Interests(
        themes.telling, shares(themes.telling_sets.T @ mixes, axis=0), shares(mixes.sum(axis=0), axis=0)
    )
    weights = themes.sets.sum(axis=0).astype(np.float64) / len(themes)
    scores = np.column_stack([ocia(themes, weights, clique) for clique in cliques.toarray() > 0]).astype(np.float32)
    return Communities.of(themes, interests, themes.tree.with_headings(scores) if headings else scores, stopped)


def maximal_cliques(sets: csr_array, edge_threshold: float) -> tuple[csr_array, bool]:
    """Cliques by categories, and whether the search was cut short.

    Two categories are joined when their shared sessions, over the sessions of the busier one, reach the threshold.
    """
    counts = sets.sum(axis=0)
    busiest = np.argsort(-counts, kind="stable")[:MAX_VERTICES]
    vertices = busiest[counts[busiest] >= min(MIN_SESSIONS, counts.max())]
    together = (sets[:, vertices].T @ sets[:, vertices]).toarray().astype(np.float64)
    joined = together / np.maximum.outer(counts[vertices], counts[vertices]) >= edge_threshold
    found = list(islice(bron_kerbosch(joined), MAX_CLIQUES + 1))
    stopped, found = len(found) > MAX_CLIQUES, found[:MAX_CLIQUES]
    rows = np.repeat(np.arange(len(found)), list(map(len, found)))
    return incidence(rows, vertices[np.concatenate(found)], (len(found), sets.shape[1])), stopped


def bron_kerbosch(joined: NDArray[np.bool_]) -> Iterator[list[int]]:
    """The maximal cliques of a graph, by Bron and Kerbosch's search with Tomita's choice of pivot."""
    neighbours = [{other for other in np.flatnonzero(row).tolist() if other != own} for own, row in enumerate(joined)]

    def extend(clique: list[int], fitting: set[int], untried: set[int]) -> Iterator[list[int]]:
        if not fitting:
            yield clique
        elif untried:
            pivot = max(fitting, key=lambda vertex: len(untried & neighbours[vertex]))
            for vertex in untried - neighbours[pivot]:
                untried.remove(vertex)
                yield from extend([*clique, vertex], fitting & neighbours[vertex], untried & neighbours[vertex])

    everyone = set(range(len(joined)))
    return extend([], everyone.copy(), everyone)


def ocia(themes: Themes, weights: NDArray[np.float64], clique: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Score each leaf outside a clique by its symmetrical uncertainty with its closest ancestor in the clique."""
    above = themes.tree.closest(clique)
    leaves = np.flatnonzero((themes.popularity > 0) & (above != ROOT))
    scores = np.zeros(len(clique))
    # A heading in every session tells nothing of its leaves, so the busier of those come first.
    scores[leaves] = symmetrical_uncertainty(weights[leaves], weights[above[leaves]]) + 1e-6 * weights[leaves]
    scores[clique] = IN_CLIQUE
    return scores


def symmetrical_uncertainty(leaf: NDArray[np.float64], ancestor: NDArray[np.float64]) -> NDArray[np.float64]:
    """2 I(X; Y) / (H(X) + H(Y)), from shares of sessions alone, since every session with the leaf has its ancestor."""
    apart = entr(leaf) + entr(1 - leaf) + entr(ancestor) + entr(1 - ancestor)
    joint = entr(leaf) + entr(ancestor - leaf) + entr(1 - ancestor)
    return 2 * np.maximum(apart - joint, 0) / np.maximum(apart, 1e-12)


def _overlap(cliques: csr_array, sets: csr_array) -> NDArray[np.float32]:
    """The cosine of each clique with each session."""
    used = np.unique(cliques.indices)
    shared = (sets[:, used] @ cliques[:, used].toarray().T).T
    shared /= np.sqrt(np.diff(cliques.indptr), dtype=np.float32)[:, None]
    shared /= np.sqrt(np.diff(sets.indptr), dtype=np.float32)
    return shared


def _most_useful(cliques: csr_array, sets: csr_array, most: int) -> csr_array:
    """Most cliques differ in a category or two. Take in turn the one that brings sessions closest to some clique.

    Stop when none raises the mean cosine by `LEAST_USE`.
    """
    gains = np.ascontiguousarray(_overlap(cliques, sets[:: -(-sets.shape[0] // VOTERS)]))
    left = np.arange(len(gains))
    taken: list[int] = []
    enough = LEAST_USE * gains.shape[1]
    while len(left) and len(taken) < most:
        totals = gains.sum(axis=1)
        best = totals.argmax()
        if taken and totals[best] < enough:
            break
        taken.append(left[best])
        left, gains = left[totals >= enough], np.maximum(gains[totals >= enough] - gains[best], 0)
    return cliques[taken]
