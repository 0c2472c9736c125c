"""Crawl budget: what each search engine fetches, where it meets errors and redirects, and what it misses."""

from pathlib import Path

import polars as pl

from trodden.ingest.bots.bot_counts import REDIRECTS
from trodden.ingest.files.sitemaps import sitemap_urls
from trodden.ingest.lines.page_names import Naming, split_urls
from trodden.patterns.bots.load import AS_TEXT, IS_ERROR, REQUESTS, Filter, chosen, log_days, share_of
from trodden.sessions import Bucketed, Sessions
from trodden.sessions.events import IS_SERVED
from trodden.sessions.merging import Counts

_IS_REDIRECT = pl.col("status").is_in(REDIRECTS)
_FEWEST_READERS = 3
_LEAST_CRAWLED = 0.5
"""An engine that fetched less of the pages that people read is not trying to have them all."""


def by_engines(sessions: Bucketed, where: Filter = None) -> pl.DataFrame:
    return chosen(sessions, where).filter(purpose="search")


def search_engines(sessions: Bucketed, where: Filter = None) -> pl.DataFrame:
    """A row for each engine. `days_between` is the median wait before it fetches a page again on another day, and
    `parameter_share` the share of its requests whose query selects no content.
    """
    counts, days = by_engines(sessions, where), log_days(sessions).filter(missing=False).height
    fetched = counts.filter(IS_SERVED).select("bot", "page", "day").unique().sort("day")
    waits = fetched.with_columns(wait=pl.col("day").diff().dt.total_days().over("bot", "page"))
    pace = waits.group_by("bot").agg(pages=pl.n_unique("page"), days_between=pl.median("wait"))
    table = counts.group_by("bot").agg(
        REQUESTS.sum(),
        per_day=REQUESTS.sum() / max(days, 1),
        error_rate=share_of(IS_ERROR),
        redirect_share=share_of(_IS_REDIRECT),
        parameter_share=share_of(pl.col("has_query")),
        last_seen=pl.max("day"),
    )
    table = table.join(pace, on="bot", how="left").with_columns(pl.col("pages").fill_null(0)).with_columns(AS_TEXT)
    first = ("bot", "requests", "per_day", "pages", "days_between")
    return table.select(*first, pl.exclude(first)).sort(-REQUESTS, "bot")


def crawl_errors(sessions: Bucketed, where: Filter = None) -> pl.DataFrame:
    """Each page and status on which an engine failed, and whether it has been `served` that page on a later day."""
    counts = by_engines(sessions, where)
    errors = counts.filter(IS_ERROR).group_by("bot", "page", "status")
    failed = errors.agg(REQUESTS.sum(), first_seen=pl.min("day"), last_seen=pl.max("day"))
    served = counts.filter(IS_SERVED).group_by("bot", "page").agg(mended=pl.max("day"))
    table = failed.join(served, on=["bot", "page"], how="left").with_columns(AS_TEXT)
    table = table.with_columns(mended=(pl.col("mended") > pl.col("last_seen")).fill_null(False))
    return table.sort("mended", -REQUESTS, "bot", "page", "status")


def redirect_chains(sessions: Bucketed, where: Filter = None) -> pl.DataFrame:
    """Pages whose redirect leads to another redirect, at `then`.

    No log has the Location, so it takes a second redirect within seconds after most of the page's. One crawler may
    only be working through its list, so it also takes two engines, three days, or another spelling of the same page.
    """
    redirects = by_engines(sessions, where).filter(_IS_REDIRECT)
    is_sure = (pl.n_unique("bot") >= 2) | (pl.n_unique("day") >= 3)
    hops = redirects.group_by("page", then="redirected_again_at").agg(REQUESTS.sum(), is_sure=is_sure)
    usual = hops.filter(REQUESTS >= 2, REQUESTS.sum().over("page") / 2 < REQUESTS).drop_nulls()
    usual = usual.filter(pl.col("is_sure") | (pl.col("then") == pl.col("page"))).drop("is_sure")
    return usual.with_columns(AS_TEXT).sort(-REQUESTS, "page")


def uncrawled_pages(sessions: Bucketed, where: Filter = None) -> pl.DataFrame:
    """The public pages that people read, and that an engine which fetched half of them has not asked for."""
    readers = _readers(sessions, pl.col("page"), pl.col("public").fill_null(True))
    readers = readers.filter(pl.col("people") >= _FEWEST_READERS).cast({"page": pl.Categorical})
    fetched = by_engines(sessions, where).select("bot", "page").unique().join(readers, on="page", how="semi")
    engines = fetched.group_by("bot").len().filter(pl.col("len") >= _LEAST_CRAWLED * readers.height).select("bot")
    missed = engines.join(readers, how="cross").join(fetched, on=["bot", "page"], how="anti")
    return missed.with_columns(AS_TEXT).sort(-pl.col("people").cast(pl.Int64), "page", "bot")


def unfetched_urls(sessions: Bucketed, sitemap: str | Path, where: Filter = None) -> pl.DataFrame:
    """The sitemap's pages that no search engine asked for, with the `people` who read each and other bots' requests."""
    parts = split_urls(pl.Series(sitemap_urls(Path(sitemap))))
    options = sessions.account.options
    pages = Naming(options.get("keep_param", ()), options.get("keep_ids", ())).name(parts)["page"]
    has_hosts = (
        not pl.concat([sessions.pages, sessions.bots["page"].head(100).cast(pl.String)]).str.starts_with("/").any()
    )
    listed = (parts["host"].fill_null("") + pages if has_hosts else pages).to_frame("page").unique().drop_nulls()

    key = pl.col("page").cast(pl.String).str.to_lowercase().alias("key")  # IIS's pages are named in lower case

    table = listed.with_columns(key)
    table = table.join(by_engines(sessions, where).select(key), on="key", how="anti")
    table = table.join(_readers(sessions, key).cast({"people": pl.Int64}), on="key", how="left")
    table = table.join(sessions.bots.group_by(key).agg(other_bots=REQUESTS.sum()), on="key", how="left")
    return table.drop("key").fill_null(0).sort("people", "other_bots", "page")


def _readers(sessions: Bucketed, by: pl.Expr, *among: pl.Expr) -> pl.DataFrame:
    def count(bucket: Sessions) -> Counts:
        views = bucket.views.lazy().filter(*among) if among else bucket.views.lazy()
        return Counts.by(views.group_by(by).agg(people=pl.n_unique("visitor")).collect(), by.meta.output_name())

    return sessions.total(count).rows
