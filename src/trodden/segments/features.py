"""Sessions as sparse rows of the pages, folders, words and actions that they touched."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from trodden.arrays import Array
from trodden.segments.pages import own_words
from trodden.segments.storage import DIGEST, digests, saved_as
from trodden.segments.words import is_dated, shared_words
from trodden.sessions import Sessions
from trodden.sessions.counting import places_in

_ROWS_AT_A_TIME = 50_000
_LEAST_ACTORS = 20


def _no_names() -> pl.Series:
    return pl.Series(dtype=pl.String)


@saved_as("Features")
@dataclass(frozen=True)
class Features:
    """The columns that a model knows, in this order. A page that it has not seen counts for its folders and words."""

    pages: pl.Series
    folders: pl.Series
    words: pl.Series = field(default_factory=_no_names)
    actions: pl.Series = field(default_factory=_no_names)

    @classmethod
    def of(cls, sessions: Sessions) -> "Features":
        """Pages and all their folders."""
        tree = sessions.url_tree
        return cls(sessions.pages, tree.names.filter(tree.is_folder & (tree.depths > 0)))

    @classmethod
    def with_words(cls, sessions: Sessions) -> "Features":
        """Pages, the folders that are no dates, and the words that pages share."""
        plain = cls.of(sessions)
        words = shared_words(own_words(sessions), len(sessions.pages))
        return cls(plain.pages, plain.folders.filter(~is_dated(plain.folders)), words)

    def with_actions(self, sessions: Sessions) -> "Features":
        counted = actions(sessions).unique(["session", "name"]).group_by("name").len()
        return replace(self, actions=counted.filter(pl.col("len") >= _LEAST_ACTORS)["name"].sort())

    def without_names(self) -> "Features":
        return Features(*map(digests, (self.pages, self.folders, self.words, self.actions)))

    @property
    def sizes(self) -> list[int]:
        return [len(self.pages), len(self.folders), len(self.words), len(self.actions)]

    def __len__(self) -> int:
        return sum(self.sizes)

    def spread(self, sessions: Sessions) -> sparse.csr_array:
        """For each of the sessions' pages, a one for itself, its folders and its words, as far as they are known."""
        tree, starts = sessions.url_tree, np.cumsum(self.sizes)
        folders = places(tree.names, self.folders)
        above = np.where((tree.paths >= 0) & (folders[tree.paths] >= 0), folders[tree.paths] + starts[0], -1)
        spread = spread_of(np.column_stack((places(sessions.pages, self.pages), above)), starts[1])
        if not len(self.words):
            return spread
        return sparse.hstack((spread, word_matrix(own_words(sessions), self.words, len(sessions.pages))), "csr")

    def rows(self, sessions: Sessions) -> sparse.csr_array:
        """A one for each known page, folder, word and action of each session."""
        rows = through_pages(sessions, self.spread(sessions))
        if not len(self.actions):
            return rows
        done = actions(sessions)
        return self.beside_actions(rows, done["session"].to_numpy(), done["name"])

    def beside_actions(self, rows: sparse.csr_array, doers: Array, names: pl.Series) -> sparse.csr_array:
        """The rows with the actions' columns, given each action's row and name."""
        done = incidence(doers, places(names, self.actions), (rows.shape[0], len(self.actions)))
        return sparse.hstack((rows, done), "csr")


def actions(sessions: Sessions) -> pl.DataFrame:
    """The `session` and `name` of each form post and named event, and the `view` that it was done on."""
    done = sessions.others.select("session", "type", "name", "step")
    done = done.filter(pl.col("type").is_in(["post", "event"]), pl.col("session").is_not_null())
    views = sessions.offsets[done["session"].to_numpy()] + np.maximum(done["step"].to_numpy() - 1, 0)
    return done.select("session", pl.col("name").cast(pl.String), view=views)


def word_matrix(words: pl.DataFrame, known: pl.Series, pages: int) -> sparse.csr_array:
    """Pages by known words, from the rows of `page_words`."""
    return incidence(words["page"].to_numpy(), places(words["word"], known), (pages, len(known)))


def places(names: pl.Series, known: pl.Series) -> Array:
    """Each name's place among the known ones, or -1. A saved model knows names by their digests."""
    return places_in(digests(names) if known.dtype == DIGEST else names, known)


def incidence(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """A one at each (row, column), however often the pair is given. A pair with a -1 is passed over."""
    known = (rows >= 0) & (columns >= 0)
    cells = rows[known].astype(np.int32), columns[known].astype(np.int32)
    matrix = sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), shape=shape)
    matrix.data[:] = 1
    return matrix


def touching(sessions: Sessions, columns: Array, width: int) -> sparse.csr_array:
    """Ones for the columns that each session's pages stand for. `columns` has a row a page, padded with -1."""
    return through_pages(sessions, spread_of(columns, width))


def through_pages(sessions: Sessions, spread: sparse.csr_array) -> sparse.csr_array:
    """Ones for the columns that each session's pages have in `spread`."""
    views = (np.ones(len(sessions.page_ids), np.float32), sessions.page_ids, sessions.offsets.astype(np.int32))
    rows = sparse.csr_array(views, shape=(len(sessions), spread.shape[0])) @ spread
    rows.data[:] = 1
    return rows


def spread_of(columns: Array, width: int) -> sparse.csr_array:
    """Pages by columns, from a row of columns for each page that is padded with -1."""
    used = columns >= 0
    starts = np.concatenate(([0], np.cumsum(used.sum(1)))).astype(np.int32)
    return sparse.csr_array((np.ones(starts[-1], np.float32), columns[used], starts), shape=(len(columns), width))


def rarities(rows: sparse.csr_array) -> Array:
    """The inverse document frequency of each column."""
    return np.log((1 + rows.shape[0]) / rows.sum(0, dtype=float))


def unit_rows(rows: sparse.csr_array, order: int = 2) -> sparse.csr_array:
    """Scale each row to a length of one, in the given norm."""
    lengths = np.maximum(rows.power(order).sum(1) ** (1 / order), 1e-12)
    return sparse.csr_array(
        (rows.data / np.repeat(lengths, np.diff(rows.indptr)), rows.indices, rows.indptr), rows.shape
    )


def by_label(labels: Array, count: int) -> sparse.csr_array:
    """The matrix whose product with rows adds up the rows of each label."""
    cells = (np.ones(len(labels), np.float32), (labels.astype(np.int32), np.arange(len(labels), dtype=np.int32)))
    return sparse.csr_array(cells, shape=(count, len(labels)))


def in_parts(work: Callable[[Any], Array], rows: Any, size: int = _ROWS_AT_A_TIME) -> Array:
    """Run `work` on one slice of the rows after another, so that its scratch memory stays small."""
    count = rows.shape[0] if hasattr(rows, "shape") else len(rows)
    return np.concatenate([work(rows[start : start + size]) for start in range(0, max(count, 1), size)])


def has_one_page(sessions: Sessions) -> NDArray[np.bool_]:
    starts = sessions.offsets[:-1]
    return np.minimum.reduceat(sessions.page_ids, starts) == np.maximum.reduceat(sessions.page_ids, starts)


def draw(sessions: Sessions, among: NDArray[np.bool_], size: int, rng: np.random.Generator) -> Sessions:
    """At most `size` of the chosen sessions, in random order."""
    return sessions[rng.permutation(np.flatnonzero(among))[:size]]
