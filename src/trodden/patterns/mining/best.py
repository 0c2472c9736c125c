"""The best few patterns, when no support is given: beyond chance, ranked by evidence, and each unlike the others."""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.patterns.mining.association import RULE_COUNTS, with_figures
from trodden.patterns.mining.candidates import TOP, VIEWS_SEARCHED, candidates
from trodden.patterns.mining.chance import Chance, beyond_chance, evidence
from trodden.patterns.mining.finder import Finder
from trodden.patterns.mining.query import Query
from trodden.patterns.mining.tree import Level, support
from trodden.progress import announce

_LONGEST_RULE, _LONGEST_PATTERN = 3, 6
_FEWEST_VISITORS = 5
_RANKED_A_RESULT = 300


class Pool:
    """Candidate patterns, with the counts that chance would give them."""

    def __init__(self, query: Query, longest: int) -> None:
        announce("Looking for the strongest patterns")
        sessions = query.sessions
        self.query, self.top, self.finder = query, query.top or TOP, Finder(sessions)
        self.shown: Counter[int] = Counter()
        self.levels = candidates(query, query.max_length or max(longest, query.min_length), query.focus)
        if self.levels:
            chance = Chance(sessions, self.levels[0], VIEWS_SEARCHED)
            self.expected = [chance.expected(level) for level in self.levels]
            self.excess = [level.count / expected for level, expected in zip(self.levels, self.expected, strict=True)]
        self.fewest_visitors = min(_FEWEST_VISITORS, 1 + sessions.views["visitor"].n_unique() // 20)

    def added(self, level: Level, or_alone: bool = False) -> tuple[Array, Array]:
        """For each page of each pattern: its evidence for belonging with the rest, and whether that is beyond chance.

        With `or_alone`, it must also do better than it does with any part of the rest.
        """
        above, shorter = level.length - 2, level.shorter
        rest = self.excess[above][shorter]
        explained = rest.clip(min=1)
        if or_alone and above:
            core = self.excess[above - 1][self.levels[above].shorter]
            for one, other in combinations(range(level.length), 2):
                through_core = rest[:, one] * rest[:, other] / core[shorter[:, other], one]
                explained[:, [one, other]] = np.maximum(explained[:, [one, other]], through_core[:, None])
        test = level.count[:, None], self.levels[above].count[shorter], self.expected[above + 1][:, None] * explained
        log_tests = level.length * np.log(len(self.query.sessions.pages))
        return evidence(*test), beyond_chance(*test, log_tests) & self.query.admits(level)[:, None]

    def is_widespread(self, holders: Array) -> bool:
        """Whether these sessions are more than the habit of a few visitors."""
        sessions = self.query.sessions
        return sessions.views["visitor"][sessions.offsets[holders]].n_unique() >= self.fewest_visitors

    def ranked(self, scored: list[tuple[Array, Array]]) -> Iterator[list[int]]:
        """Patterns of all lengths, best first. One that reuses a page counts for less, so that the list is varied."""
        heap: list[tuple[float, float, list[int]]] = []
        for scores, patterns in scored:
            best = np.argsort(-scores, kind="stable")[: self.top * _RANKED_A_RESULT]
            heap += zip((-scores[best]).tolist(), scores[best].tolist(), patterns[best].tolist(), strict=True)
        heapq.heapify(heap)
        while heap:
            was, score, pattern = heapq.heappop(heap)
            now = -score / (1 + max(self.shown[page] * (not self.query.wanted[page]) for page in pattern))
            if now == was:
                yield pattern
            else:
                heapq.heappush(heap, (now, score, pattern))

    def names(self, pattern: list[int]) -> list[str]:
        return [self.query.sessions.pages[page] for page in pattern]


def best_patterns(query: Query) -> pl.DataFrame:
    """Itemsets or sequences in which every page belongs, and no two pages are together in a better one."""
    pool, sessions = Pool(query, _LONGEST_PATTERN), len(query.sessions)
    scored = []
    for level in pool.levels[1:]:
        sound = pool.added(level)[1].all(axis=1) & level.has_no_repeats()
        score = evidence(level.count[sound], sessions, pool.expected[level.length - 1][sound])
        scored.append((score, level.as_shown()[sound]))

    def rows() -> Iterator[tuple[list[str], int, int]]:
        together: set[tuple[int, int]] = set()
        for pattern in pool.ranked(scored):
            pairs = set(combinations(sorted(pattern), 2))
            if together.isdisjoint(pairs) and pool.is_widespread(holders := pool.finder.holders(pattern, query.shape)):
                together |= pairs
                pool.shown.update(pattern)
                yield pool.names(pattern), len(holders), len(pool.finder.holders(pattern[:1], "set"))

    schema = pl.Schema({"pages": pl.List(pl.String), "count": pl.Int64(), "started": pl.Int64()})
    table = pl.DataFrame(list(islice(rows(), pool.top)), schema, orient="row")
    count = pl.col("count")
    table = table.select(
        "pages", count, support=support(table["count"], sessions), completion=count / pl.col("started")
    )
    return table.drop("completion") if query.shape == "set" else table


def best_rules(query: Query, min_confidence: float) -> pl.DataFrame:
    """Rules with one consequent that beat all their simpler forms, and join pages that better rules have not joined."""
    pool = Pool(query, _LONGEST_RULE)
    finder, scored = pool.finder, []
    for above, level in zip(pool.levels, pool.levels[1:], strict=False):
        score, sound = pool.added(level, or_alone=True)
        sound &= level.count[:, None] / above.count[level.shorter] >= min_confidence
        itemset, column = np.nonzero(sound)
        antecedent = above.as_shown()[level.shorter[itemset, column]]
        scored.append((score[sound], np.column_stack([antecedent, level.pages[itemset, column]])))

    def count(pattern: list[int]) -> int:
        return len(finder.holders(pattern, "set"))

    def rows() -> Iterator[tuple[list[str], list[str], int, int, int]]:
        group: dict[int, set[int]] = {}
        for rule in pool.ranked(scored):
            joined = group.get(rule[-1], set()).issuperset(rule[:-1])
            if joined or not pool.is_widespread(holders := finder.holders(rule, "set")):
                continue
            backwards = len(rule) == 2 and finder.usually_first(rule[1], rule[0])
            if backwards and len(holders) / count(rule[1:]) >= min_confidence:
                rule.reverse()
            if len(holders) / count(rule[:-1]) >= min_confidence:
                merged = set(rule).union(*(group.get(page, ()) for page in rule))
                group |= dict.fromkeys(merged, merged)
                pool.shown.update(rule)
                yield (
                    pool.names(rule[:-1]),
                    pool.names(rule[-1:]),
                    len(holders),
                    count(rule[:-1]),
                    count(rule[-1:]),
                )

    table = pl.DataFrame(list(islice(rows(), pool.top)), RULE_COUNTS, orient="row")
    return with_figures(table, len(query.sessions))
