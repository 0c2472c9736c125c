"""Sessions as sets of categories, and the guessing game that scores a directory on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.directories.category_value import worth
from trodden.directories.matrices import ones, rows_of
from trodden.directories.tree import Tree

MAX_HIDDEN = 6
MAX_TELLING = 5_000


@dataclass(frozen=True)
class Cases:
    """Leaves hidden from their sessions, one at a time. The weights of a session's cases add up to 1."""

    session: NDArray[np.int64]
    hidden: NDArray[np.int64]
    weight: NDArray[np.float64]
    rest: csr_array

    def between(self, start: int, stop: int) -> "Cases":
        rows = slice(*np.searchsorted(self.session, [start, stop]))
        return Cases(self.session[rows], self.hidden[rows], self.weight[rows], self.rest[rows])


@dataclass(frozen=True)
class Themes:
    """Thematic sessions in order of time. `sets` marks each one's categories and their ancestors."""

    tree: Tree
    sets: csr_array
    leaves: csr_array
    visitors: NDArray[np.int32]
    cases: Cases

    @classmethod
    def of(cls, tree: Tree, visits: csr_array, listed: csr_array, visitors: NDArray[np.int32], seed: int) -> "Themes":
        """`visits` marks the listings of each session, and `listed` the categories of each listing."""
        categories = ones(visits @ listed)
        leaves = tree.leaves_of(categories)
        session = rows_of(leaves)
        shuffled = np.lexsort((np.random.default_rng(seed).random(len(session)), session))
        drawn = shuffled[np.arange(len(session)) - leaves.indptr[session] < MAX_HIDDEN]
        session, hidden = session[drawn], leaves.indices[drawn].astype(np.int64)
        # A listing in two categories would give the hidden one away, so it goes whole.
        others = ones(visits[session] > listed.T.tocsr()[hidden])
        cases = Cases(session, hidden, 1 / np.bincount(session)[session], tree.with_ancestors(others @ listed))
        return cls(tree, tree.with_ancestors(categories), leaves, visitors, cases)

    def __len__(self) -> int:
        return len(self.visitors)

    def head(self, count: int) -> "Themes":
        cases = self.cases.between(0, count)
        return Themes(self.tree, self.sets[:count], self.leaves[:count], self.visitors[:count], cases)

    @cached_property
    def telling(self) -> NDArray[np.int64]:
        """The busiest categories. Communities are told apart by these, though their directories may hold any."""
        counts = self.sets.sum(axis=0)
        return np.sort(np.argsort(-counts, kind="stable")[: min(MAX_TELLING, np.count_nonzero(counts))])

    @cached_property
    def telling_sets(self) -> csr_array:
        return self.sets[:, self.telling]

    @cached_property
    def destinations(self) -> csr_array:
        """Categories by sessions: each session's weight of 1, shared among its leaves."""
        shared = self.leaves.copy()
        shared.data /= np.diff(shared.indptr)[rows_of(shared)]
        return shared.T.tocsr()

    @cached_property
    def hidden_weights(self) -> csr_array:
        """`destinations`, by cases. A leaf that was not drawn to be hidden goes with its session's first case."""
        cases, sought = self.cases, self.destinations.tocoo()
        numbers = csr_array((np.arange(len(cases.hidden)) + 1, (cases.hidden, cases.session)), sought.shape)
        own = numbers[sought.row, sought.col] - 1
        case = np.where(own >= 0, own, np.searchsorted(cases.session, sought.col))
        return csr_array((sought.data, (sought.row, case)), (len(self.tree), len(cases.hidden)))

    @cached_property
    def popularity(self) -> NDArray[np.float32]:
        """The chance that each category is the one that a session seeks."""
        return self.destinations.sum(axis=1) / np.float32(len(self))

    @cached_property
    def most_sought(self) -> NDArray[np.int64]:
        """The categories that the sessions reached, most sought first, and each after its ancestors."""
        return _best_first(self.tree.with_headings(self.popularity[:, None])[:, 0])

    @cached_property
    def most_worthwhile(self) -> NDArray[np.int64]:
        """The same, in order of their worth to everyone."""
        return _best_first(worth(self.tree, self.popularity[:, None])[:, 0])


def _best_first(scores: NDArray[np.float32]) -> NDArray[np.int64]:
    return np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
