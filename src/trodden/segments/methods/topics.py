"""Topics: pages gathered round the words that they share, for sites where most visits have one page.

Such visits show nothing of which pages go together, so the pages' words must. The visits of several pages then have
a veto: where they show that people do not keep to the topics, there are none. A page whose words
say nothing leans to the topic of the pages beside it, since a blog's month or a shop's shelf often has one subject.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from trodden.arrays import Array
from trodden.segments.features import Features, by_label, has_one_page, places, spread_of, word_matrix
from trodden.segments.methods.base import Placed, SoftPlacer
from trodden.segments.storage import digests, saved_as
from trodden.segments.words import is_dated, is_home, page_titles, page_words, shared_words
from trodden.sessions import Sessions
from trodden.sessions.counting import count_distinct, visitors

_MOST_WORDS = 5000
_LEAST_PEOPLE, _LEAST_SHARE = 20, 0.01
_LEAST_BROWSERS = 3
_BUSIEST_PAGE = 0.3  # how much of its busiest page counts for a word: one popular page makes no topic
_COMPOUND_LETTERS = 5  # a keyword this long also claims the words that begin with it
_KEYWORD, _COMPANION = 100, 0.75
_ENOUGH = 0.5
_SHARPNESS = 4
_GUESS = 0.1  # a visit that says nothing is likelier a browser's than any one topic's
_LEAST_LEANING = 0.4
_FEW_WITNESSES = 10
_LOYALTY = 0.1, 0.25


@saved_as("Leanings")
@dataclass(frozen=True)
class Leanings:
    """For each of the `folders`, the share of its pages in each cluster, where that share is large."""

    folders: pl.Series
    shares: Array

    def of_pages(self, sessions: Sessions) -> Array:
        """Those of each page's closest known folder."""
        tree = sessions.url_tree
        known, closest = places(tree.names, self.folders), np.full(len(tree.pages), -1)
        for nodes in tree.paths.T:
            closest = np.where((nodes >= 0) & (known[nodes] >= 0), known[nodes], closest)
        return np.pad(self.shares, ((0, 1), (0, 0)))[closest]


@saved_as("Topics")
@dataclass(frozen=True)
class Topics(SoftPlacer):
    """`weights` has a row a word and a column a topic. Each topic has one of the `keywords`.

    With `browsed`, there is one more cluster, for visits to no topic that have several pages or touch one of those.
    `leanings` settle what the words leave open. They never outweigh a word, nor place a visit of one page.
    """

    words: pl.Series
    weights: Array
    keywords: pl.Series
    browsed: Features | None = None
    leanings: Leanings | None = None

    def pages(self, sessions: Sessions) -> Array:
        """For each of the sessions' pages, a one for its cluster, if it has one."""
        has = word_matrix(page_words(sessions.pages, page_titles(sessions)), self.words, len(sessions.pages))
        subjects = _subjects(has, self.weights)
        if self.browsed is None:
            return subjects
        is_browsed = np.diff(self.browsed.spread(sessions).indptr) > 0
        return np.column_stack((subjects, is_browsed & ~subjects.any(1)))

    def rows(self, sessions: Sessions) -> Array:
        """A row reaches 1 only where the visit says enough."""
        pages, seen, topics = self.pages(sessions), sessions.matrix(binary=True), self.weights.shape[1]
        rows, leaning = seen @ pages, np.zeros((1, pages.shape[1]), np.float32)
        if self.leanings is not None:
            leaning = seen @ (self.leanings.of_pages(sessions) * ~pages.any(1, keepdims=True))
            leaning *= (1 - _GUESS) / (1 + leaning.sum(1, keepdims=True))
        if self.browsed is not None:
            is_off_topic = ~rows[:, :topics].any(1)
            rows[:, topics] = rows[:, topics].clip(_GUESS, 1) * is_off_topic
            wanders = np.flatnonzero(is_off_topic & ~has_one_page(sessions))
            rows[wanders, (rows + leaning)[wanders].argmax(1)] = 1
        return rows + leaning

    def scores(self, rows: Array) -> Array:
        return _SHARPNESS * rows

    def placed(self, sessions: Sessions) -> Placed:
        rows = self.rows(sessions)
        return Placed(rows.argmax(1), rows.max(1) < 1)

    def without_names(self) -> "Topics":
        browsed = None if self.browsed is None else self.browsed.without_names()
        leanings = self.leanings and replace(self.leanings, folders=digests(self.leanings.folders))
        return Topics(digests(self.words), self.weights, digests(self.keywords), browsed, leanings)


def find_topics(sessions: Sessions, most: int) -> Topics | None:
    """Up to `most` topics that each have people enough. None unless there are two, and visits keep to them."""
    words, pages, people = page_words(sessions.pages, page_titles(sessions)), len(sessions.pages), visitors(sessions)
    known = shared_words(words, pages)
    has, seen = word_matrix(words, known, pages), sessions.matrix(binary=True)
    readers = count_distinct(sessions.page_ids, np.repeat(people, sessions.lengths), pages)
    busiest = np.sort(np.argsort(-(has.T @ np.sqrt(readers)), kind="stable")[:_MOST_WORDS])
    known, has = known.gather(busiest), has[:, busiest]
    keywords = _keywords(known, has, np.sqrt(readers), 2 * most)
    least = _enough_people(sessions)
    while len(keywords) >= 2:
        weights = _weights(known, has, keywords)
        rows = seen @ _subjects(has, weights)
        sizes = count_distinct(rows.argmax(1)[rows.any(1)], people[rows.any(1)], len(keywords))
        if sizes.min() >= least and len(keywords) <= most:
            return Topics(known, weights, known.gather(keywords)) if _is_kept_to(rows) else None
        del keywords[sizes.argmin()]
    return None


def with_browsers(topics: Topics, sessions: Sessions) -> Topics:
    """Add the visits that look round the site outside any topic, if enough people make them."""
    several = sessions[~has_one_page(sessions)]
    if not len(several):
        return topics
    browses, people = ~topics.rows(several).any(1), visitors(several)
    if len(np.unique(people[browses])) < _enough_people(sessions):
        return topics
    features = Features.of(several)
    rows = features.rows(several)
    browsers = (by_label(people[browses], people.max() + 1) @ rows[browses]).sign().sum(0)
    is_theirs = (browsers >= _LEAST_BROWSERS) & (browses @ rows > browses.mean() * rows.sum(0))
    on_pages, on_folders = np.split(is_theirs, [len(features.pages)])
    pages = features.pages.filter(on_pages & ~is_home(features.pages))
    folders = features.folders.filter(on_folders & ~is_dated(features.folders))
    return replace(topics, browsed=Features(pages, folders.filter(folders.str.contains("/"))))


def with_leanings(topics: Topics, sessions: Sessions) -> Topics:
    """Add what each folder's pages are about. The folder above counts as one page more."""
    tree, pages = sessions.url_tree, topics.pages(sessions)
    counts = spread_of(tree.paths[:, 1:], len(tree)).T @ pages
    shares = np.zeros_like(counts)
    for depth in range(1, tree.paths.shape[1]):
        nodes = np.flatnonzero(tree.depths == depth)
        shares[nodes] = (counts[nodes] + shares[tree.parents[nodes]]) / (counts[nodes].sum(1, keepdims=True) + 1)
    known = tree.is_folder & counts.any(1)
    return replace(topics, leanings=Leanings(tree.names.filter(known), (shares * (shares >= _LEAST_LEANING))[known]))


def _enough_people(sessions: Sessions) -> float:
    return max(_LEAST_PEOPLE, _LEAST_SHARE * len(np.unique(visitors(sessions))))


def _keywords(words: pl.Series, has: sparse.csr_array, appeal: Array, most: int) -> list[int]:
    """In turn, the rare word with most appeal on the pages that no earlier keyword is on."""
    if not len(words):
        return []
    by_word = has.T.tocsr()
    keywords: list[int] = []
    rarity, left = np.log(has.shape[0] / by_word.sum(1)), appeal / np.sqrt(np.maximum(has.sum(1), 1))
    while len(keywords) < most:
        busiest = np.maximum.reduceat(left[by_word.indices], by_word.indptr[:-1])
        scores = (by_word @ left - (1 - _BUSIEST_PAGE) * busiest) * rarity * (by_word @ (left > 0) >= 2)
        if scores.max() <= 0:
            break
        keywords.append(int(scores.argmax()))
        left = left * (has @ _family(words, keywords[-1]) == 0)
    return keywords


def _family(words: pl.Series, keyword: int) -> Array:
    word = words[keyword]
    return (words.str.starts_with(word) if len(word) >= _COMPOUND_LETTERS else words == word).to_numpy()


def _weights(words: pl.Series, has: sparse.csr_array, keywords: list[int]) -> Array:
    """A page's earliest keyword decides. Any other word counts by the share of its pages that are the topic's."""
    own = np.column_stack([_family(words, keyword) for keyword in keywords]).astype(np.float32)
    claims = has @ own > 0
    together = has.T @ (claims & (claims.cumsum(1) == 1)).astype(np.float32)
    decisive = _KEYWORD * np.arange(len(keywords), 0, -1)
    companions = _COMPANION * together / (has.sum(0)[:, None] + 1)
    return np.where(own.any(1, keepdims=True), own * decisive, companions).astype(np.float32)


def _subjects(has: sparse.csr_array, weights: Array) -> Array:
    """For each page, a one for its topic, or none where its words are too little to go by."""
    about = has @ weights
    return np.eye(weights.shape[1], dtype=np.float32)[about.argmax(1)] * (about.max(1, keepdims=True) >= _ENOUGH)


def _is_kept_to(counts: Array) -> bool:
    """Whether two pages of a visit share a topic more often than chance has it (Cohen's kappa), or too few can tell.

    `counts` has each visit's pages in each topic.
    """
    counts = counts[counts.sum(1) >= 2]
    if len(counts) < _FEW_WITNESSES:
        return True
    pages = counts.sum(1)
    observed = ((counts * (counts - 1)).sum(1) / (pages * (pages - 1))).mean()
    chance = min(((counts / pages[:, None]).mean(0) ** 2).sum(), 1 - 1e-9)
    error = np.sqrt(chance / (1 - chance) / len(counts))
    return bool((observed - chance) / (1 - chance) > np.clip(3 * error, *_LOYALTY))
