"""Which sites a log is about, and what that makes of page names and referrers."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from trodden.ingest.lines.page_names import ADDRESS_AS_HOST, site_of
from trodden.ingest.visits.channels import traffic_sources
from trodden.sessions.distinct import map_each


def host_counts(hosts: pl.LazyFrame) -> pl.DataFrame:
    """One row for each host, with its `views` and `visitors`, and the `least` and `greatest` of its pages."""
    return hosts.group_by("host").agg(pl.sum("views", "visitors"), pl.min("least"), pl.max("greatest")).collect()


def viewed_sites(hosts: pl.DataFrame, is_table: bool) -> list[str]:
    """The hosts that people viewed, busiest first. A stray Host header shows at most one of a site's three signs.

    A tracker or a browsing history has no stray hosts, so a table keeps them all if the lesser ones have many views.
    """
    per_host = hosts.with_columns(pl.col("host").cast(pl.String)).sort("views", "host", descending=[True, False])
    signs = pl.sum_horizontal(
        pl.col("least") != pl.col("greatest"),
        pl.col("visitors") >= pl.max_horizontal(2, pl.sum("visitors") / 1000),
        pl.col("views") >= pl.sum("views") / 10,
    )
    named = per_host.filter(signs >= 2, ~pl.col("host").str.contains(ADDRESS_AS_HOST))
    if is_table and named["views"].sum() < 0.95 * int(per_host["views"].sum()):
        return per_host["host"].to_list()
    return (named if named.height else per_host.head(1))["host"].to_list()


def referring_sites(referrals: pl.DataFrame, usage: pl.DataFrame) -> pl.DataFrame:
    """The referrer hosts that are the log's own, with their `share`: their pages are pages that the log serves."""
    pages = usage["page"].filter((usage["fetches"] > 0) & ~usage["is_post"])
    count, is_served = pl.col("len"), pl.col("referrer_page").is_in(pages.implode()).fill_null(False)
    per_host = referrals.group_by(host=pl.col("referrer_host")).agg(
        count.sum(),
        prompt=pl.col("prompt").filter("is_asset").sum(),
        served=count.filter(is_served).sum(),
        pages=pl.col("referrer_page").filter(is_served).n_unique(),
        inner=count.filter(is_served & (pl.col("referrer_page") != "/")).sum(),
        assets=count.filter(is_served & pl.col("is_asset")).sum(),
    )
    served, assets, inner = pl.col("served"), pl.col("assets"), pl.col("inner")
    signs = (pl.col("pages") >= 2) | (assets > assets.sum() / 5) | (inner > inner.sum() / 2)
    loads_its_parts = pl.col("prompt") >= pl.max_horizontal(3, pl.sum("prompt") / 5)
    own = per_host.filter((signs & (served >= count / 2)) | loads_its_parts).sort(
        "served", "host", descending=[True, False]
    )
    weight = pl.when(assets.sum() > 0).then(assets).otherwise(served)
    return own.select(pl.col("host").cast(pl.String), share=weight / weight.sum())


@dataclass(frozen=True)
class Sites:
    own: list[str]
    """The hosts whose referrers are links within the log's sites. The main one is first."""
    named_by_host: bool = False
    every_host_is_own: bool = False

    def named(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Give requests their final `page`, `url` and `referrer`, and their `site`, `source` and `channel`."""
        keys = rows.select("referrer_host", "referrer_page", "utm_source", "medium", "click_id")
        # A link within the only site is named already, and there are as many of those as there are pages.
        is_named = map_each(keys["referrer_host"], pl.first().is_in(self.own) & (not self.named_by_host))
        keys = keys.with_columns(referrer_page=pl.when(is_named).then(None).otherwise("referrer_page"))
        host, page = (pl.col(name).cast(pl.String) for name in keys.columns[:2])
        is_own = host.is_in(self.own) | ((host == "") & page.is_not_null()) | (self.every_host_is_own & (host != ""))
        shown_host = host.str.replace(ADDRESS_AS_HOST, "unnamed.invalid")
        elsewhere = pl.when(host != "").then("https://" + shown_host + page.str.splitn("?", 2).struct[0])

        def describe(keys: pl.DataFrame) -> pl.DataFrame:
            referrer = keys.select(referrer=pl.when(is_own).then(self._page(host, page)).otherwise(elsewhere))
            return referrer.hstack(traffic_sources(keys.with_columns(is_own=is_own)))

        site = pl.when(pl.col("host").is_in(self.own) | self.every_host_is_own).then("host").cast(pl.Categorical)
        rows = _with_distinct(rows, keys, describe).with_columns(
            site=map_each(rows["host"], site), referrer=pl.when(is_named).then("referrer_page").otherwise("referrer")
        )
        return self.with_hosts(rows)

    def base_urls(self, counts: pl.DataFrame) -> dict[str, str]:
        """The commonest beginning of each site's URLs, from how often each `base_url` was seen."""
        bases = counts.group_by(pl.col("base_url").cast(pl.String)).agg(pl.sum("len")).sort("len", "base_url")
        site = site_of(pl.col("base_url").str.splitn("//", 2).struct[1])
        own = bases.select(site.alias("site"), "base_url").filter(
            pl.col("site").is_in(self.own) | self.every_host_is_own
        )
        return dict(own.filter(~pl.col("site").str.contains(ADDRESS_AS_HOST)).rows())

    def with_hosts(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Where there are several sites, put the host in each `page` and `url`."""
        if not self.named_by_host:
            return rows
        host, page, url = (pl.col(name).cast(pl.String) for name in ("host", "page", "url"))
        names = rows.select("host", "page", "url")
        served = pl.when(url.str.starts_with("/")).then("//" + self._page(host, url))
        return _with_distinct(rows, names, lambda keys: keys.select(page=self._page(host, page), url=served))

    def _page(self, host: pl.Expr, path: pl.Expr) -> pl.Expr:
        if not self.named_by_host:
            return path
        is_stray = host.is_null() | (host == "") | (host.str.contains(ADDRESS_AS_HOST) & (not self.every_host_is_own))
        site = pl.when(is_stray).then(pl.lit(self.own[0] if self.own else "")).otherwise(host)
        return pl.when(path.str.starts_with("/")).then(site + path).otherwise(path)


def is_on(sites: list[str], hosts: pl.Series) -> pl.Series:
    """Whether each request is for one of the sites, or names no host."""
    return map_each(hosts, pl.col(hosts.name).is_in(sites).fill_null(True))


def _with_distinct(
    rows: pl.DataFrame, keys: pl.DataFrame, describe: Callable[[pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    """Add categorical columns, worked out once for each distinct row of `keys`."""
    combined = keys.select(pl.all().to_physical()).hash_rows().alias("key")
    distinct = keys.with_columns(combined).unique("key")
    answers = describe(distinct).cast(pl.Categorical).with_columns(distinct["key"])
    return rows.with_columns(combined.to_frame().join(answers, on="key", how="left", maintain_order="left").drop("key"))
