"""The pages and sequences that some marked sessions hold more often than the others do."""

from itertools import combinations

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.patterns.mining.candidates import TOP, candidates
from trodden.patterns.mining.chance import FALSE_ALARMS, MARGIN, evidence
from trodden.patterns.mining.query import Query
from trodden.patterns.mining.tree import Level
from trodden.sessions import Sessions

_Row = tuple[float, list[int], int, int]
"""Minus the score, the page ids, and the counts among the marked sessions and the rest."""

_LONGEST = 4
_NEARLY_ALL = 0.95
_EVIDENCE_OF_GAIN = 5
_COLUMNS = pl.Schema(
    {"pages": pl.List(pl.String), "count": pl.Int64(), "other_count": pl.Int64(), "nearly_always": pl.Boolean()}
)


def contrast(sessions: Sessions, marked: Array, top: int = TOP) -> pl.DataFrame:
    """The `top` pages and then the `top` sequences, beyond chance and strongest first.

    `count` and `share` are of the marked sessions, and `other_count` and `other_share` of the rest. Pages that marked
    sessions `nearly_always` hold would swamp the others, so they do not count towards `top`, and make one sequence of
    their own. Any other sequence must tell more than each of its parts does.
    """
    levels = candidates(Query(sessions, "gaps", top=top), _LONGEST, marked)
    inside, total = int(marked.sum()), len(sessions)
    always = np.zeros(len(sessions.pages), bool)
    pages: list[_Row] = []
    sequences: list[_Row] = []
    the_way: list[_Row] = []
    for level in levels:
        score = _difference(level.in_focus, inside, level.count, total)
        sound = score >= level.length * np.log(len(sessions.pages)) - np.log(FALSE_ALARMS)
        sound &= level.in_focus * (total - inside) >= MARGIN * (level.count - level.in_focus) * inside
        sound &= level.has_no_repeats()
        if level.above is None:
            always[level.page[sound & (level.in_focus >= _NEARLY_ALL * inside)]] = True
            pages = _rows(level, sound, score)
            continue
        the_way = _rows(level, sound & always[level.pages].all(axis=1), score)[:1] or the_way
        parts = level.above.in_focus[level.shorter], level.above.count[level.shorter]
        gain = _difference(level.in_focus[:, None], parts[0], level.count[:, None], parts[1]).min(axis=1)
        sequences += _rows(level, sound & (gain >= _EVIDENCE_OF_GAIN) & ~always[level.pages].any(axis=1), score)

    chosen = []
    together: set[tuple[int, int]] = set()
    for row in [*the_way, *sorted(sequences)]:
        if together.isdisjoint(pairs := set(combinations(sorted(row[1]), 2))):
            together |= pairs
            chosen.append(row)
    rows = [
        (sessions.pages[pattern].to_list(), count, other, bool(always[pattern].all()))
        for _, pattern, count, other in pages[: top + always.sum()] + chosen[:top]
    ]
    shares = {"share": pl.col("count") / inside, "other_share": pl.col("other_count") / (total - inside)}
    table = pl.DataFrame(rows, _COLUMNS, orient="row").with_columns(**shares)
    return table.select("pages", "count", "share", "other_count", "other_share", "nearly_always")


def _difference(both: Array, marked: Array | int, holders: Array, total: Array | int) -> Array:
    """Half the G statistic for marked sessions being commoner among a pattern's holders than among the rest."""
    rest, rate = total - holders, marked / total
    unmarked_rest = np.maximum(rest - (marked - both), 1e-9)
    return evidence(both, holders, holders * rate) + evidence(unmarked_rest, rest, rest * (1 - rate) + 1e-9)


def _rows(level: Level, chosen: Array, score: Array) -> list[_Row]:
    columns = -score, level.pages, level.in_focus, level.count - level.in_focus
    return sorted(zip(*(column[chosen].tolist() for column in columns), strict=True))
