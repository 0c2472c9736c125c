"""A category for an unlisted host, from the company that it keeps in sessions."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import rel_entr

from trodden.directories.tree import Tree, incidence, rows_of

MIN_SESSIONS = 5
MIN_VISITORS = 3
MIN_SHARE = 0.6
MIN_LIFT = 2
FALSE_ALARMS = 0.05
MARGIN = 2


def infer(hosts: pl.Series, met: csr_array, sets: csr_array, visitors: NDArray[np.int32], tree: Tree) -> pl.DataFrame:
    """The hosts with clear evidence: `host`, `category`, `sessions` and the `share` of those with the category.

    `met` marks each session's unlisted hosts, and `sets` its categories. A category is clear when most of a host's
    sessions have it, far more than chance allows, for several visitors, and no other branch comes close.
    """
    sessions = met.sum(axis=0).astype(np.float64)
    frequent = np.flatnonzero(sessions >= MIN_SESSIONS)
    met = met[:, frequent].T.tocsr()
    together = met @ sets
    host, category = rows_of(together), together.indices
    count = sessions[frequent][host]
    share, usual = together.data / count, sets.sum(axis=0).astype(np.float64)[category] / sets.shape[0]
    # exp(-evidence) bounds the chance of so high a share (Chernoff).
    evidence = count * (rel_entr(share, usual) + rel_entr(1 - share, 1 - usual)) * (share > usual)
    pairs = pl.DataFrame({"host": host, "category": category, "sessions": count, "share": share, "evidence": evidence})
    clear = (share >= MIN_SHARE) & (share >= MIN_LIFT * usual) & (evidence >= np.log((len(host) + 1) / FALSE_ALARMS))
    best = pairs.filter(clear).sort("evidence", "category").unique("host", keep="last").sort("host")
    chosen = incidence(best["host"].to_numpy(), best["category"].to_numpy(), together.shape)

    branch = tree.with_ancestors(chosen) + chosen @ tree.ancestors.T
    others = csr_array((evidence, category, together.indptr), together.shape)
    rival = (others - others * (branch != 0)).max(axis=1).toarray()[best["host"].to_numpy()]
    witnesses = met[best["host"].to_numpy()] * sets.T.tocsr()[best["category"].to_numpy()]
    people = [len(set(each)) for each in np.split(visitors[witnesses.indices], witnesses.indptr[1:])[:-1]]
    sure = best.filter((best["evidence"].to_numpy() >= MARGIN * rival) & (np.array(people) >= MIN_VISITORS))
    return pl.DataFrame(
        {
            "host": hosts.gather(frequent[sure["host"].to_numpy()]),
            "category": tree.paths.gather(sure["category"]),
            "sessions": sure["sessions"].cast(pl.Int64),
            "share": sure["share"],
        }
    ).sort("sessions", "host", descending=[True, False])
