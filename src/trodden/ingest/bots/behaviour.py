"""How each visitor behaves: the evidence that it is weighed on."""

import numpy as np
import polars as pl

from trodden.ingest.lines.resource_types import IS_DOCUMENT, IS_LOGIN
from trodden.ingest.ordering import changes
from trodden.ingest.picking import picked
from trodden.ingest.site.site_model import SiteModel
from trodden.ingest.site.trails import IS_GET, NAMES_ITSELF, PROMPT_SECONDS, VISIT_SECONDS, flags
from trodden.rows import rows_where
from trodden.sessions.distinct import map_each

ASSET_SECONDS = 60
HUMAN_PACE_SECONDS = (3, 600)
PREFETCH_SECONDS = 15
SLEEP_SECONDS = 3 * 3600
WHO = (
    *("visitor", "address", "subnet", "peer", "network", "network_name", "agent", "oddity"),
    *("browser", "browser_version", "firefox", "protocol", "format", "origin"),
)
COUNTS = {
    "views": "page views",
    "documents": "of them documents, such as PDFs",
    "views_with_assets": "were followed by an asset",
    "clicks": "followed a link at a person's pace",
    "quick_steps": "followed a link within 15 seconds",
    "hasty_steps": "came within 5 seconds of the view before",
    "timed_steps": "came after just the same pause as the view before",
    "unlinked": "had no referrer in mid-visit",
    "reloads": "repeated the page before",
    "refusals": "requests for different pages that were refused",
    "logins": "posts to a login",
}
TRAITS = (
    *("loads_assets", "loads_bare_assets", "names_its_page", "fetches_icon"),
    *("from_search", "human_pace", "revalidates", "names_itself", "enters_within", "names_site"),
)
ARRIVAL = pl.Enum(["direct", "search", "link"])
_ENTRY = ("arrival", "referrer_host", "page", "first_second")


def visitor_traits(
    trail: pl.DataFrame,
    of_requests: pl.DataFrame,
    views: pl.DataFrame,
    unfetched: pl.DataFrame,
    requests: pl.DataFrame,
    site: SiteModel,
) -> pl.DataFrame:
    """A row for each visitor who asked for more than assets: `WHO` it is, how it entered, `COUNTS` and `TRAITS`."""
    starts = rows_where(trail.select(changes("who")).to_series())
    found = {}
    for rows, signs in ((trail, of_requests), (views, _signs_of_views(views, site))):
        for sign in signs:
            whose = rows["who"].filter(sign).to_numpy()
            if sign.name in COUNTS:
                found[sign.name] = np.bincount(whose, minlength=len(starts)).astype(np.int32)
            else:
                found[sign.name] = np.zeros(len(starts), bool)
                found[sign.name][whose] = True
    found["views"] = np.bincount(views["who"].to_numpy(), minlength=len(starts)).astype(np.int32)
    by_parts = np.bincount(unfetched.filter("by_part")["who"].to_numpy(), minlength=len(starts))
    found["loads_assets"] |= by_parts > 0
    found["views_with_assets"] += by_parts.astype(np.int32)

    entries = starts.clone()
    for rows in (trail.select("who", "kind", "place").filter(kind="page"), views):
        firsts = rows.select("who", "place").filter(changes("who"))
        entries = entries.scatter(firsts["who"], firsts["place"])
    host = pl.col("referrer_host")
    arrival = (
        pl.when("from_search").then(pl.lit("search")).when(host != "").then(pl.lit("link")).otherwise(pl.lit("direct"))
    )
    entry = picked(trail, ("row", "from_search", "referrer_host", "page", "second"), entries).rename(
        {"second": "first_second"}
    )
    visitors = picked(requests, WHO, entry["row"]).hstack(
        entry.with_columns(arrival=arrival.cast(ARRIVAL)).select(_ENTRY)
    )
    visitors = visitors.with_columns(**found, hours_awake=_hours_awake(views, len(starts)))
    return visitors.filter(pl.col("is_present") | (pl.col("views") > 0)).drop("is_present")


def merged_visitors(visitors: pl.DataFrame) -> pl.DataFrame:
    """One row for each visitor, from rows for its spans of time."""
    greatest = pl.col("hours_awake").max()
    merged = visitors.group_by("visitor", maintain_order=True).agg(
        pl.col(*WHO[1:], *_ENTRY).first(), pl.col(*COUNTS).sum(), pl.col(TRAITS).any(), greatest
    )
    return merged.select(visitors.columns)


def request_signs(trail: pl.DataFrame, sites: list[str]) -> pl.DataFrame:
    """Whether each row of the trail adds to each of the `COUNTS` and `TRAITS` that need no views."""
    kind, is_referred = pl.col("kind"), (pl.col("referrer_host") != "").fill_null(False)
    is_page = IS_GET & ((kind == "page") | pl.col("is_view"))
    moment = trail.select(pl.col("who").cast(pl.Int64) * 2**40 + pl.col("second") + 2**39).to_series().to_numpy()
    last_page = np.maximum.accumulate(moment * trail.select(is_page.fill_null(False)).to_series().to_numpy())
    follows_page = pl.lit(pl.Series(moment - last_page <= ASSET_SECONDS))
    is_asset = (kind == "asset") & follows_page & ~NAMES_ITSELF
    posts = trail.select("page").with_row_index().filter(trail["method"] == "POST")
    logins = flags(trail, posts.filter(map_each(posts["page"], pl.col("page").str.contains(IS_LOGIN)))["index"])
    return trail.select(
        is_present=is_page | (pl.col("method") == "POST"),
        logins=logins,
        refusals=(kind == "page") & pl.col("status").is_between(400, 428) & pl.col("previous").is_null(),
        views_with_assets=is_asset & is_page.shift(),
        loads_assets=is_asset & is_referred,
        loads_bare_assets=is_asset & ~is_referred,
        names_its_page=kind.is_in(["icon", "background", "script_post"])
        & (pl.col("delay") <= ASSET_SECONDS)
        & pl.col("is_view").gather("parent"),
        revalidates=is_page & (pl.col("status") == 304) & pl.col("previous").is_null(),
        fetches_icon=(kind == "icon") & follows_page,
        names_site=pl.col("referrer_host").is_in(sites) if sites else pl.lit(False),
    )


def _signs_of_views(views: pl.DataFrame, site: SiteModel) -> pl.DataFrame:
    gap, same_page = pl.col("gap"), pl.col("same_page")
    views = views.select(
        "page",
        "referrer_host",
        "from_search",
        gap=pl.when(~changes("who")).then(pl.col("second_shown").diff()),
        same_page=~changes("page") & ~changes("route"),
        linked=pl.col("parent").is_not_null() & ~NAMES_ITSELF,
        enters_within=changes("who") & site.is_own_referrer & pl.col("parent").is_null() & ~NAMES_ITSELF,
        names_itself=NAMES_ITSELF & changes("who") & site.is_own_referrer,
    )
    paced = ~same_page & gap.is_between(*HUMAN_PACE_SECONDS)
    follows_link = ~same_page & pl.col("linked")
    return views.select(
        "from_search",
        "names_itself",
        "enters_within",
        documents=map_each(views["page"], pl.col("page").str.contains(IS_DOCUMENT)),
        clicks=follows_link & paced,
        quick_steps=follows_link & (gap <= PREFETCH_SECONDS),
        hasty_steps=~same_page & (gap <= PROMPT_SECONDS),
        timed_steps=(gap > PROMPT_SECONDS) & (gap.diff().abs() <= 2 + gap // 50),
        unlinked=(pl.col("referrer_host") == "") & ~same_page & (gap <= VISIT_SECONDS),
        reloads=same_page & gap.is_not_null(),
        human_pace=paced & paced.shift(),
    )


def _hours_awake(views: pl.DataFrame, visitors: int) -> pl.Series:
    """Each visitor's longest stretch of views with no pause long enough for sleep."""
    second = pl.col("second")
    wakes = changes("who") | (second.diff() >= SLEEP_SECONDS)
    sleeps = views.select(wakes.shift(-1, fill_value=True)).to_series()
    ends, starts = views.select("who", "second").filter(sleeps), views.select(second.filter(wakes))
    longest = np.zeros(visitors, np.int32)
    np.maximum.at(
        longest, ends["who"].to_numpy(), ((ends["second"] - starts["second"]) // 3600).cast(pl.Int32).to_numpy()
    )
    return pl.Series(longest)
