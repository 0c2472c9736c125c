"""Finding the rows of a format 1 store that a new log brings again.

They have no fingerprint, and since they were stored the rules may have renamed their pages or named their visitors
another way. So they are sought without pages, without visitors, and without either.
"""

from collections.abc import Collection

import polars as pl

from trodden.ingest.files.overlaps import chances, is_among, numbered, pair_counts, shared_rows
from trodden.store.log_sets import LogSet
from trodden.store.machines import Machines
from trodden.store.parts import PLACE, is_at

LEAST_SHARE = 1 / 2
SHORTEST_OVERLAP = 3
_OLD, _NEW = 0, 1


def find_superseded(found: LogSet, machines: Machines, new: Collection[int]) -> pl.Series:
    """The `PLACE` of each such row."""
    is_new = pl.col("log").is_in(list(new)) & ~is_at(found.copies)
    source = pl.when(pl.col("fingerprint").is_null()).then(_OLD).when(is_new).then(_NEW).alias("source")

    def alike_in(*columns: str) -> tuple[pl.DataFrame, pl.DataFrame]:
        rows = numbered(shared_rows(found, machines, pl.struct(columns).hash(), source).sort("log", "line"))
        ours = rows.filter(source=_NEW).select("key", "nth", original="log", new_line=pl.col("line").cast(pl.Int64))
        return rows.filter(source=_OLD), ours

    def twins(*columns: str) -> pl.DataFrame:
        return pl.DataFrame.join(*alike_in(*columns), on=["key", "nth"])

    same_requests = _beyond_chance(twins("time", "address", "status", "bytes"), found, machines)

    same_pages = twins("time", "page").with_columns(shift=pl.col("new_line") - pl.col("line"))
    in_step = same_pages.filter(pl.col("shift") == pl.col("shift").mode().min().over("log", "original"))
    shifts = _beyond_chance(in_step, found, machines).select("log", "original", "shift").unique()
    old, ours = alike_in("time")
    shifted = old.join(shifts, on="log").with_columns(new_line=pl.col("line") + pl.col("shift"))
    same_runs = shifted.join(ours, on=["key", "original", "new_line"], how="semi")

    # A file that is now read as another format may have kept nothing but its times.
    in_place = _beyond_chance(twins("time", "line"), found, machines)
    reread = [(a, b) for a, b in pair_counts(in_place) if found.logs[a].formats != found.logs[b].formats]
    same_lines = in_place.filter(is_among(reread))
    return pl.concat(rows.select(PLACE) for rows in (same_requests, same_runs, same_lines)).to_series().unique()


def _beyond_chance(twins: pl.DataFrame, found: LogSet, machines: Machines) -> pl.DataFrame:
    """The twins of those pairs of logs that have too many to be two servers', or the two sides of a rotation."""
    counts = pair_counts(twins)
    possible = chances(counts, found, machines)
    related = [
        pair
        for pair, count in counts.items()
        if count >= max(LEAST_SHARE * possible[pair], min(SHORTEST_OVERLAP, *(found.logs[n].requests for n in pair)))
    ]
    return twins.filter(is_among(related))
