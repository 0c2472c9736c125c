"""Association rules from frequent itemsets (Agrawal and Srikant, 1994)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.patterns.mining.query import Query
from trodden.patterns.mining.tree import Level, most_first, support

_PAGES = pl.List(pl.String)
RULE_COUNTS = pl.Schema(
    {"antecedent": _PAGES, "consequent": _PAGES, "count": pl.Int64(), "given": pl.Int64(), "base": pl.Int64()}
)
"""`given` counts the sessions that hold the antecedent, and `base` those that hold the consequent."""


class _Splits(NamedTuple):
    """Itemsets cut in two, as places in their levels. `moved` is the last column that went to the consequent."""

    itemset: Array
    antecedent: Array
    consequent: Array
    moved: Array


def with_figures(counts: pl.DataFrame, sessions: int) -> pl.DataFrame:
    confidence = pl.col("count") / pl.col("given")
    figures = {
        "support": pl.lit(support(counts["count"], sessions)),
        "confidence": confidence,
        "lift": confidence * sessions / pl.col("base"),
    }
    return counts.select("antecedent", "consequent", "count", **figures)


def all_rules(query: Query, min_confidence: float, levels: list[Level], most: int) -> pl.DataFrame | None:
    """Every rule that passes, the most frequent first and then the most confident, or None for more than `most`."""
    parts = []
    for level in levels:
        for size, splits in _confident_splits(levels, level, np.flatnonzero(query.admits(level)), min_confidence):
            if (most := most - len(splits.itemset)) < 0:
                return None
            parts.append((level, levels[level.length - size - 1], levels[size - 1], splits))
    pages = query.sessions.pages
    tables = [
        pl.DataFrame(
            {
                "antecedent": given.names(pages, splits.antecedent),
                "consequent": base.names(pages, splits.consequent),
                "count": whole.count[splits.itemset],
                "given": given.count[splits.antecedent],
                "base": base.count[splits.consequent],
            }
        )
        for whole, given, base, splits in parts
    ]
    table = pl.concat([pl.DataFrame(schema=RULE_COUNTS), *tables], rechunk=True)
    order = most_first(-table["given"].to_numpy())
    order = order[most_first(table["count"].to_numpy()[order])]
    return with_figures(table[order], len(query.sessions))


def _confident_splits(
    levels: list[Level], level: Level, itemsets: Array, min_confidence: float
) -> Iterator[tuple[int, _Splits]]:
    """Move pages to the consequent one at a time. Confidence only falls on the way, so a failed rule is not grown."""
    splits = _Splits(itemsets, itemsets, np.zeros_like(itemsets), np.full(len(itemsets), -1))
    for size in range(1, level.length):
        before, after = levels[level.length - size], levels[level.length - size - 1]
        grown = []
        for column in range(size - 1, level.length):
            itemset, antecedent, consequent, _ = (each[splits.moved < column] for each in splits)
            antecedent = before.shorter[antecedent, column - size + 1]
            kept = level.count[itemset] / after.count[antecedent] >= min_confidence
            itemset, antecedent = itemset[kept], antecedent[kept]
            consequent = levels[size - 1].find(consequent[kept], level.pages[itemset, column])
            grown.append(_Splits(itemset, antecedent, consequent, np.full(len(itemset), column)))
            yield size, grown[-1]
        splits = _Splits(*map(np.concatenate, zip(*grown, strict=True)))
