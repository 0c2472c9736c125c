"""The first pass over a bucket: the counts that the site is learnt from."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import polars as pl

from trodden.ingest.ordering import changes
from trodden.ingest.site import trails
from trodden.ingest.site.usage import FORM, summed, usage_of
from trodden.ingest.slices import slices
from trodden.store.buckets import Bucket

_COLUMNS = (*trails.COLUMNS, "format", "address", "base_url")
_REFERRAL = ("referrer_host", "referrer_page", "is_asset")


class Survey(NamedTuple):
    usage: pl.DataFrame
    referrals: pl.DataFrame
    """How often browsers named each referrer, for assets and for the rest: in all, `prompt`ly after fetching it, as a
    new one in mid-visit (`steps`), and so without having fetched it (`orphans`)."""
    formats: pl.DataFrame
    """For each format, its `lines`, its `tunnels`, and whether it `has_agents` and `has_referrers`."""
    bot_days: pl.DataFrame
    """The days on which a declared bot took pages at each address."""
    base_urls: pl.DataFrame
    """How often URLs and referrers began with each scheme, host and port."""
    trail: pl.DataFrame | None = None
    """Kept for the next pass, if the whole bucket is in memory anyway."""

    @classmethod
    def of(cls, bucket: Bucket) -> "Survey":
        if bucket.limit is None:
            return _survey(next(slices(bucket, _COLUMNS)))
        return cls.joined([_survey(each)._replace(trail=None) for each in slices(bucket, _COLUMNS)])

    @classmethod
    def joined(cls, surveys: list["Survey"]) -> "Survey":
        if len(surveys) == 1:
            return surveys[0]
        whole = cls(*(pl.concat(tables) for tables in zip(*(each[:-1] for each in surveys), strict=True)))
        return whole._replace(
            usage=summed(whole.usage.lazy(), *FORM).collect(),
            referrals=whole.referrals.group_by(_REFERRAL).sum(),
            bot_days=whole.bot_days.unique(),
            base_urls=whole.base_urls.group_by("base_url").sum(),
        )


def _survey(requests: pl.DataFrame) -> Survey:
    with ThreadPoolExecutor(1) as beside:  # sorting keeps only one core busy
        line_counts = beside.submit(_line_counts, requests)
        trail = trails.trail_of(requests)
        referrals = beside.submit(_referrals, trail)
        usage = usage_of(trail)
    formats, bot_days, base_urls = line_counts.result()
    return Survey(usage, referrals.result(), formats, bot_days, base_urls, trail)


def _line_counts(requests: pl.DataFrame) -> list[pl.DataFrame]:
    formats = requests.lazy().group_by("format", "origin")
    counts = formats.agg(
        lines=pl.len(),
        tunnels=((pl.col("kind") == "tunnel") & pl.col("status").is_between(200, 299)).sum(),
        has_agents=(pl.col("agent") >= "browser").any(),
        has_referrers=(pl.col("referrer_host") != "").any(),
    )
    crawls = requests.lazy().filter(agent="robot", kind="page")
    days = crawls.select("address", day=trails.SECOND // trails.DAY).unique()
    return pl.collect_all([counts, days, requests.lazy().group_by("base_url").len()])


def _referrals(trail: pl.DataFrame) -> pl.DataFrame:
    is_step = changes("referrer_page") & ~changes("who") & (pl.col("second").diff() <= trails.VISIT_SECONDS)
    is_step &= ~trails.NAMES_ITSELF
    counts = trail.lazy().select(
        *("referrer_host", "referrer_page", "from_search"),
        is_asset=pl.col("kind") == "asset",
        len="lines",
        prompt=pl.col("delay") <= trails.PROMPT_SECONDS,
        steps=is_step,
        orphans=is_step & pl.col("parent").is_null(),
    )
    referred = counts.filter(pl.col("referrer_host") != "", ~pl.col("from_search")).drop("from_search")
    return referred.group_by(_REFERRAL).sum().collect()
