"""Crowds: groups with far more idle visitors, who take pages and do nothing else, than their people account for."""

import numpy as np
import polars as pl

CROWDS = {
    "address": ("address",),
    "peer": ("peer",),
    "subnet": ("subnet",),
    "agent": ("browser", "browser_version"),
    "arrival": ("engine",),
}
"""What a crowd's members share beside their way of arriving, narrowest first."""
CROWD = pl.Enum(list(CROWDS))
PLAIN_CROWD = 2.0
HEAVIEST = 4.0
_FEWEST_IDLE = 3
_SMALLEST_FLEET = 20


def with_crowds(visitors: pl.DataFrame, idle_odds: pl.Expr) -> pl.DataFrame:
    """Add the weight of each idle visitor's `crowd`, and what it is a `crowd_of`.

    The weight is the log of the idle visitors found over those expected. People are idle at `idle_odds` where the log
    shows that, and otherwise as often as those who arrived in the same way but are not in the group. The members of
    a plain crowd are not counted again, so that they cast no doubt on the wider groups that they are in.
    """
    shared = ~pl.col("is_apart")
    rows = visitors.with_row_index().filter(pl.col("is_idle") | pl.col("is_engaged"))
    rows = rows.select(
        *("index", "arrival", "is_idle", "is_engaged", "browser", "browser_version", "peer"),
        pl.when(pl.col("is_apart")).then(pl.col("address", "subnet")),
        engine=pl.when(pl.col("arrival") == "search").then(pl.col("referrer_host").to_physical()).otherwise(0),
        odds=idle_odds,
        shared=shared,
    )
    weights, kinds = np.zeros(visitors.height, np.float32), np.zeros(visitors.height, np.uint8)
    for number, keys in enumerate(CROWDS.values()):
        found = _weighed(rows, keys)
        places, weight = found["index"].to_numpy(), found["weight"].to_numpy()
        is_heavier = weight > weights[places]
        weights[places[is_heavier]], kinds[places[is_heavier]] = weight[is_heavier], number
        rows = rows.filter(weights[rows["index"].to_numpy()] < PLAIN_CROWD)
    return visitors.with_columns(crowd=weights, crowd_of=pl.Series(kinds).cat.to(CROWD))


def _weighed(rows: pl.DataFrame, keys: tuple[str, ...]) -> pl.DataFrame:
    idle, engaged, group = pl.col("idle"), pl.col("engaged"), ["arrival", "shared", *keys]
    counts = {"idle": pl.sum("is_idle").cast(pl.Float64), "engaged": pl.sum("is_engaged").cast(pl.Float64)}
    ways = rows.group_by("arrival", "shared").agg(**counts)
    groups = rows.drop_nulls(keys).group_by(group).agg(**counts, odds=pl.first("odds")).filter(idle >= _FEWEST_IDLE)
    odds_of_the_rest = (pl.col("idle_all") - idle + 1) / (pl.col("engaged_all") - engaged)
    expected = (engaged + 1) * pl.col("odds").fill_null(odds_of_the_rest)
    crowds = groups.join(ways, on=("arrival", "shared"), suffix="_all")
    crowds = crowds.select(*group, weight=(idle / (expected + 1)).log().clip(0, HEAVIEST))
    return rows.filter("is_idle").join(crowds.filter(pl.col("weight") > 0), on=group).select("index", "weight")


def fleets(visitors: pl.DataFrame) -> pl.Series:
    """For a member of a fleet of real browsers, as referrer spam runs, the fleet's share of the links to its page.

    A fleet has one dated version, and most of its visitors. They claim a link to one page, and go no further.
    """
    version, count = ["browser", "browser_version"], pl.col("len")
    loaders = visitors.lazy().filter("loads", "is_open")
    linked = loaders.filter(arrival="link")
    found = (
        linked.filter(pl.col("years") > 2 / 3)
        .group_by(*version, "page")
        .agg(pl.len(), pl.mean("follows_links"))
        .join(loaders.group_by(version).agg(of_version=pl.len()), on=version)
        .filter(count >= _SMALLEST_FLEET, count > pl.col("of_version") / 2, pl.col("follows_links") < 0.05)
        .join(linked.group_by("page").agg(of_page=pl.len()), on="page")
    )
    members = linked.join(found, on=[*version, "page"]).select("visitor", share=count / pl.col("of_page")).collect()
    return visitors["visitor"].replace_strict(*members, default=0, return_dtype=pl.Float32)
