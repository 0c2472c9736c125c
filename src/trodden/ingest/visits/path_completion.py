"""Path completion and transactions. A view that these add or repeat is marked `inferred`."""

import math
from collections.abc import Callable

import polars as pl

from trodden.errors import TroddenError
from trodden.ingest.ordering import changes
from trodden.ingest.rules import Rules
from trodden.sessions.events import stay_seconds
from trodden.store.per_bucket import PerBucket


def completed(views: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Insert the pages that Back took from the browser's cache, at the time of the click that shows it.

    The way back follows the browser's history, so a branch that was already left is not walked again.
    """
    rows: list[int] = []
    clocks: list[int] = []
    history: list[tuple[int, int]] = []
    depth_of: dict[int, list[int]] = {}
    seen: dict[int, int] = {}
    steps = views.select(changes("session"), pl.col("page", "referrer").to_physical())
    for row, (is_first, page, referrer) in enumerate(steps.iter_rows()):
        if is_first:
            history, depth_of, seen = [], {}, {}
        if referrer in seen and referrer != page and referrer != history[-1][0]:
            if not depth_of[referrer]:
                depth_of[referrer].append(len(history))
                history.append((referrer, seen[referrer]))
                rows.append(seen[referrer])
            while history[-1][0] != referrer:
                depth_of[history.pop()[0]].pop()
                rows.append(history[-1][1])
        depth_of.setdefault(page, []).append(len(history))
        history.append((page, row))
        seen[page] = row
        rows.append(row)
        clocks += [row] * (len(rows) - len(clocks))
    source, clock = pl.Series(rows, dtype=pl.UInt32), pl.Series(clocks, dtype=pl.UInt32)
    is_added = source != clock
    return views[source].with_columns(
        pl.when(~is_added).then(pl.col("seconds", "referrer")),
        time=views["time"][clock],
        inferred=pl.col("inferred") | is_added,
    )


def by_reference_length(views: PerBucket[pl.DataFrame], rules: Rules) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """End a transaction at each content page: one whose stay passes -ln(1 - γ) / λ, with λ fitted to all stays."""
    stays = stay_seconds().filter(~pl.col("inferred"))
    sums = views.sums(timeless=pl.col("time").is_null(), seconds=stays, stays=stays.is_not_null())
    if sums["timeless"]:
        raise TroddenError("--transactions reference-length needs times, and this input has none.")
    cut_off = -math.log(1 - rules.navigation_share) * sums["seconds"] / max(1, sums["stays"])
    after_content = (stay_seconds() > cut_off).shift().fill_null(False)
    return lambda own: own.with_columns(session=(changes("session") | after_content).cum_sum())


def by_forward_reference(views: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Make a transaction of each path from the entry to a page where the visitor turned back or left."""
    paths: list[list[int]] = []
    path: dict[int, int] = {}
    went_forward = False
    for row, (is_first, page) in enumerate(views.select(changes("session"), pl.col("page").to_physical()).iter_rows()):
        if not is_first and page == next(reversed(path)):
            continue
        if went_forward and (is_first or page in path):
            paths.append(list(path.values()))
        if is_first:
            path = {}
        went_forward = page not in path
        path.setdefault(page, row)
        while next(reversed(path)) != page:
            path.popitem()
    paths += [list(path.values())] * went_forward
    rows = (
        pl.DataFrame({"row": pl.Series(paths, dtype=pl.List(pl.UInt32))}).with_row_index().explode("row").drop_nulls()
    )
    repeated = ~rows["row"].is_first_distinct()
    return views[rows["row"]].with_columns(session=rows["index"], inferred=pl.col("inferred") | repeated)
