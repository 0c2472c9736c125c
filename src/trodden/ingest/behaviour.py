"""How each visitor behaves: the evidence for the robot rules."""

from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.store.buckets import in_visit_order

TOO_FAST_PAGES, TOO_FAST_SECONDS = 20, 60
ASSET_SECONDS = 60
HUMAN_PACE_SECONDS = (3, 600)
PREFETCH_SECONDS = 15
LOOK_AHEAD = timedelta(seconds=2 * HUMAN_PACE_SECONDS[1])
EVIDENCE_HOLDS = timedelta(days=1)
MARK = pl.Enum(["robot_robots_txt", "robot_probe", "robot_speed"])
COUNTS = ("views", "clicks", "quick_steps")
TRAITS = (
    "loads_assets",
    "loads_bare_assets",
    "from_search",
    "follows_links",
    "human_pace",
    "was_referred",
    "names_site",
)

_SECOND = (pl.col("time").cast(pl.Int64) // 1_000_000).fill_null(0).cast(pl.UInt64, wrap_numerical=True)
_WAS_REFERRED = pl.col("referrer_host") != ""


def page_requests(requests: pl.DataFrame) -> pl.DataFrame:
    """The pages, served or failed, that anything but a declared robot asked for, in visit order."""
    wanted = (pl.col("kind") == "page") & (pl.col("method") == "GET") & (pl.col("agent") != "robot")
    served = pl.col("status").is_between(200, 299) | (pl.col("status") == 304)
    rows = requests.drop("kind", "method", "probe", "status").with_columns(is_view=requests.select(served).to_series())
    return in_visit_order(rows.filter(requests.select(wanted & (served | (pl.col("status") >= 400))).to_series()))


def visitor_traits(pages: pl.DataFrame, requests: pl.DataFrame, sites: list[str]) -> pl.DataFrame:
    """One row for each visitor of `pages`: who it is, the search `engine` it first came from, `COUNTS` and `TRAITS`.

    A click is a view that follows a link from the view before it, at a person's pace.
    """
    visitor, page = pl.col("visitor"), pl.col("page")
    goes_on = (visitor == visitor.shift()) & (page != page.shift()) & pl.col("is_view") & pl.col("is_view").shift()
    gap = pl.col("time").diff().dt.total_seconds()
    paced = goes_on & gap.is_between(*HUMAN_PACE_SECONDS)
    follows_link = goes_on & (pl.col("referrer_page") == page.shift()) & ~pl.col("from_search")
    is_asset, is_bare = pl.col("kind") == "asset", ~_WAS_REFERRED.fill_null(True)
    assets = requests.select(moment=visitor + _SECOND, referred=is_asset & ~is_bare, bare=is_asset & is_bare)
    moments = pages.select(visitor + _SECOND).to_series().to_numpy()
    naming_site = requests["visitor"].filter(requests["referrer_host"].is_in(sites) if sites else [False])
    signs = pages.select(
        views=pl.col("is_view") & ~pl.col("is_ahead"),
        clicks=follows_link & paced & ~pl.col("is_ahead"),
        quick_steps=follows_link & (gap <= PREFETCH_SECONDS) & ~pl.col("is_ahead"),
        loads_assets=pl.Series(_is_followed(moments, assets["moment"].filter(assets["referred"]))),
        loads_bare_assets=pl.Series(_is_followed(moments, assets["moment"].filter(assets["bare"]))),
        from_search="from_search",
        follows_links=follows_link,
        human_pace=paced & paced.shift(),
        was_referred=_WAS_REFERRED,
        names_site=visitor.is_in(naming_site.implode()),
    ).fill_null(False)
    starts = pages.select(visitor.ne_missing(visitor.shift()).arg_true()).to_series().to_numpy()
    traits = {name: np.logical_or.reduceat(signs[name].to_numpy(), starts) for name in TRAITS}
    counts = {name: np.add.reduceat(signs[name].to_numpy(), starts, dtype=np.int32) for name in COUNTS}
    engine = pl.when("from_search").then("referrer_host")
    who = pages.select("visitor", "address", "network", "agent", "firefox", "format", "origin", engine=engine)[starts]
    return who.with_columns(**counts, **traits)


def _is_followed(moments: NDArray[np.uint64], assets: pl.Series) -> NDArray[np.bool_]:
    """A moment is a visitor's 64-bit pseudonym plus a second, so only that visitor's own moments lie near it."""
    if assets.is_empty():
        return np.zeros(len(moments), bool)
    later = np.sort(assets.to_numpy())
    return later.take(later.searchsorted(moments), mode="clip") - moments <= ASSET_SECONDS


def robot_marks(pages: pl.DataFrame, requests: pl.DataFrame) -> pl.DataFrame:
    """When a visitor read robots.txt, probed, or was too fast. A day's first and last time stand for the rest."""
    who = ("visitor", "address", "network", "time")
    suspects = requests.select(*who, "agent", "origin", "probe", "kind").filter(
        pl.col("probe") | (pl.col("kind") == "robots_txt"), pl.col("agent") != "robot"
    )
    rule = pl.when("probe").then(pl.lit("robot_probe", MARK)).otherwise(pl.lit("robot_robots_txt", MARK))
    fast = _too_fast(pages).select(*who, "origin", rule=pl.lit("robot_speed", MARK))
    marks = pl.concat([suspects.select(*who, "origin", rule=rule), fast]).filter(origin="server").drop("origin")
    time, same_day = pl.col("time"), ("visitor", "rule", pl.col("time").dt.date())
    return marks.filter((time == time.min().over(same_day)) | (time == time.max().over(same_day))).unique()


def _too_fast(pages: pl.DataFrame) -> pl.DataFrame:
    """The views that bring a visitor to 20 different pages within 60 seconds."""
    visitor, back = pl.col("visitor"), TOO_FAST_PAGES - 1
    dense = (visitor == visitor.shift(back)) & (_SECOND - _SECOND.shift(back) <= TOO_FAST_SECONDS)
    suspects = pages["visitor"].filter(pages.select(dense).to_series()).unique()
    views = pages.filter(visitor.is_in(suspects.implode()), "is_view").with_columns(
        moment=visitor.rle_id().cast(pl.UInt64) * 2**40 + _SECOND
    )
    # A view keeps its page in the count for 60 seconds, or until the next view of that page takes over.
    moment = pl.col("moment")
    expiry = pl.min_horizontal(moment + TOO_FAST_SECONDS + 1, moment.shift(-1).over("visitor", "page"))
    starts, ends = views["moment"].to_numpy(), np.sort(views.select(expiry).to_series().to_numpy())
    return views.filter(starts.searchsorted(starts, "right") - ends.searchsorted(starts, "right") >= TOO_FAST_PAGES)
