"""Crowds: groups with far more idle visitors, who take pages and do nothing else, than their people account for."""

from functools import partial

import numpy as np
import polars as pl

from trodden.store.per_bucket import PerBucket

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
_WAY = ("arrival", "shared")
_IS_UNSETTLED = pl.col("crowd") < PLAIN_CROWD
_VERSION = ("browser", "browser_version")


def with_crowds(visitors: PerBucket[pl.DataFrame], idle_odds: pl.Expr) -> PerBucket[pl.DataFrame]:
    """Add the weight of each idle visitor's `crowd`, and what it is a `crowd_of`.

    The weight is the log of the idle visitors found over those expected. People are idle at `idle_odds` where the log
    shows that, and otherwise as often as those who arrived in the same way but are not in the group. The members of
    a plain crowd are not counted again, so that they cast no doubt on the wider groups that they are in.
    """
    members = visitors.lazy().map(partial(_members, idle_odds))
    for name, keys in CROWDS.items():
        if (crowds := _crowds(members, keys)).height:
            members = members.map(partial(_in_crowds, name, crowds))
    return visitors.map(_with_weights, members)


def _members(idle_odds: pl.Expr, visitors: pl.LazyFrame) -> pl.DataFrame:
    rows = visitors.with_row_index().filter(pl.col("is_idle") | pl.col("is_engaged"))
    return rows.select(
        *("index", "arrival", "is_idle", *_VERSION, "peer"),
        pl.when(pl.col("is_apart")).then(pl.col("address", "subnet")),
        engine=pl.when(pl.col("arrival") == "search").then("referrer_host").otherwise(pl.lit("", pl.Categorical)),
        odds=idle_odds,
        shared=~pl.col("is_apart"),
        crowd=pl.lit(0, pl.Float32),
        crowd_of=pl.lit(CROWD.categories[0], CROWD),
    ).collect()


def _crowds(members: PerBucket[pl.DataFrame], keys: tuple[str, ...]) -> pl.DataFrame:
    """The `weight` of each crowd of one kind. Addresses are nearly as many as visitors, so they come in shares."""
    idle, engaged, group = pl.col("idle"), pl.col("engaged"), [*_WAY, *keys]
    is_idler = _IS_UNSETTLED & pl.col("is_idle")
    idlers = members.lazy().map(lambda rows: rows.filter(is_idler).select(*group, "odds").drop_nulls(keys).collect())
    groups = pl.concat(
        share.group_by(group).agg(idle=pl.len().cast(pl.Float64), odds=pl.max("odds")).filter(idle >= _FEWEST_IDLE)
        for share in idlers.in_shares(keys[0] if keys[0] in ("address", "peer", "subnet") else "arrival")
    )
    if groups.is_empty():
        return groups

    def count_all(rows: pl.LazyFrame) -> pl.LazyFrame:
        by_way = rows.filter(_IS_UNSETTLED).group_by(_WAY)
        return by_way.agg(idle_all=pl.sum("is_idle"), engaged_all=(~pl.col("is_idle")).sum())

    def count_engaged(rows: pl.LazyFrame) -> pl.LazyFrame:
        within = rows.filter(_IS_UNSETTLED, ~pl.col("is_idle")).join(groups.lazy(), on=group, how="semi")
        return within.group_by(group).agg(engaged=pl.len().cast(pl.Float64))

    crowds = groups.join(members.summed(count_engaged, *group), on=group, how="left").with_columns(engaged.fill_null(0))
    odds_of_the_rest = (pl.col("idle_all") - idle + 1) / (pl.col("engaged_all") - engaged)
    expected = (engaged + 1) * pl.col("odds").fill_null(odds_of_the_rest)
    crowds = crowds.join(members.summed(count_all, *_WAY), on=_WAY)
    return crowds.select(*group, weight=(idle / (expected + 1)).log().clip(0, HEAVIEST)).filter(pl.col("weight") > 0)


def _in_crowds(name: str, crowds: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    idlers = members.lazy().with_row_index("place").filter(_IS_UNSETTLED, "is_idle")
    found = idlers.join(crowds.lazy(), on=[*_WAY, *CROWDS[name]]).filter(pl.col("weight") > pl.col("crowd"))
    places, weights = found.select("place", pl.col("weight").cast(pl.Float32)).sort("place").collect()
    return members.with_columns(
        members["crowd"].clone().scatter(places, weights), members["crowd_of"].clone().scatter(places, name)
    )


def _with_weights(visitors: pl.DataFrame, members: pl.DataFrame) -> pl.DataFrame:
    weights, kinds = np.zeros(visitors.height, np.float32), np.zeros(visitors.height, np.uint8)
    places = members["index"].to_numpy()
    weights[places], kinds[places] = members["crowd"].to_numpy(), members["crowd_of"].to_physical().to_numpy()
    return visitors.with_columns(crowd=weights, crowd_of=pl.Series(kinds).cat.to(CROWD))


def with_fleets(visitors: PerBucket[pl.DataFrame]) -> PerBucket[pl.DataFrame]:
    """For a member of a `fleet` of real browsers, as referrer spam runs, set its share of the links to its page.

    A fleet has one dated version, and most of its visitors. They claim a link to one page, and go no further.
    """
    count, is_loader = pl.col("len"), pl.col("loads") & pl.col("is_open")
    is_linked = is_loader & (pl.col("arrival") == "link")

    def counted(who: pl.Expr, *keys: str, **counts: pl.Expr) -> pl.DataFrame:
        return visitors.summed(lambda rows: rows.filter(who).group_by(keys).agg(**counts), *keys)

    dated = counted(is_linked & (pl.col("years") > 2 / 3), *_VERSION, "page", len=pl.len(), on=pl.sum("follows_links"))
    found = dated.filter(count >= _SMALLEST_FLEET, pl.col("on") / count < 0.05)
    if found.is_empty():
        return visitors
    fleets = (
        found.join(counted(is_loader, *_VERSION, of_version=pl.len()), on=_VERSION)
        .filter(count > pl.col("of_version") / 2)
        .join(counted(is_linked, "page", of_page=pl.len()), on="page")
        .select(*_VERSION, "page", fleet=(count / pl.col("of_page")).cast(pl.Float32))
    )
    share = pl.when(is_linked).then("fleet").fill_null(0)
    return visitors.map(
        lambda rows: (
            rows.drop("fleet")
            .join(fleets, on=[*_VERSION, "page"], how="left", maintain_order="left")
            .with_columns(share)
        )
    )
