"""A category for an unlisted host, from the company that it keeps in sessions."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from trodden.directories.matrices import rows_of
from trodden.directories.tree import Tree
from trodden.patterns.mining import chance

MIN_SESSIONS = 5
MIN_VISITORS = 3
MIN_SHARE = 0.6
MIN_LIFT = 2
MARGIN = 2


def infer(hosts: pl.Series, met: csr_array, sets: csr_array, visitors: NDArray[np.int32], tree: Tree) -> pl.DataFrame:
    """The hosts with clear evidence: `host`, `category`, `sessions` and the `share` of those with the category.

    `met` marks each session's unlisted hosts, and `sets` its categories. A category is clear when most of a host's
    sessions have it, far more than chance allows, for several visitors. Where another comes close, the host gets
    the heading that they share, if there is one.
    """
    sessions = met.sum(axis=0).astype(np.float64)
    frequent = np.flatnonzero(sessions >= MIN_SESSIONS)
    met = met[:, frequent].T.tocsr()
    together = met @ sets
    host, category = rows_of(together), together.indices
    count = sessions[frequent][host]
    share, usual = together.data / count, sets.sum(axis=0).astype(np.float64)[category] / sets.shape[0]
    evidence = chance.evidence(together.data.astype(np.float64), count, count * usual)
    pairs = pl.DataFrame({"host": host, "category": category, "evidence": evidence})
    clear = (share >= MIN_SHARE) & (share >= MIN_LIFT * usual)
    clear &= evidence >= np.log((len(host) + 1) / chance.FALSE_ALARMS)
    best = pairs.filter(clear).sort("evidence", "category").unique("host", keep="last")
    rivals = pairs.join(best, on="host", suffix="_best").filter(MARGIN * pl.col("evidence") > pl.col("evidence_best"))
    rivals_of, holding = rivals.select("host", "category").rows_by_key("host"), sets.T.tocsr()
    rows = []
    for number, category in best.select("host", "category").iter_rows():
        common = _common_heading(tree, category, [rival for (rival,) in rivals_of[number]])
        witnesses = np.intersect1d(_row(met, number), _row(holding, common), assume_unique=True)
        if len(set(visitors[witnesses])) >= MIN_VISITORS:
            seen = len(_row(met, number))
            rows.append((hosts[int(frequent[number])], tree.paths[common], seen, len(witnesses) / seen))
    table = pl.DataFrame(
        rows, {"host": pl.String, "category": pl.String, "sessions": pl.Int64, "share": pl.Float64}, orient="row"
    )
    return table.sort("sessions", "host", descending=[True, False])


def _common_heading(tree: Tree, category: int, rivals: list[int]) -> int:
    """Climb until every rival is above or below. That may end at the root, which no session counts."""
    while not all(tree.related(category, rival) for rival in rivals):
        category = int(tree.parents[category])
    return category


def _row(matrix: csr_array, number: int) -> NDArray[np.int32]:
    return matrix.indices[matrix.indptr[number] : matrix.indptr[number + 1]]
