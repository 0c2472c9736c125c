"""What a request's URL and its referrer say, worked out once for each distinct one."""

import polars as pl

from trodden.ingest.lines.addresses import Identities
from trodden.ingest.lines.campaigns import campaign_fields
from trodden.ingest.lines.page_names import Naming, base_urls, split_urls
from trodden.ingest.lines.queries import actions, dropped_pairs, with_pairs
from trodden.ingest.lines.resource_types import (
    LOADS_FILES,
    kinds_in_a_table,
    kinds_of_urls,
    with_data_calls_as_pages,
)
from trodden.sessions.distinct import describe_each
from trodden.store.schema import KIND

_SEARCH_ENGINE = (
    r"^(?:(?:[a-z]+\.)*search\.[a-z.]+|(?:(?:m|encrypted|images|cn|html|lite)\.)?"
    r"(?:google|bing|baidu|yahoo|duckduckgo|yandex|ecosia|qwant|startpage|kagi|sogou|ask)\.[a-z]{2,3}(?:\.[a-z]{2})?"
    r"|com\.google\.android\.googlequicksearchbox)$"
)


def describe_targets(naming: Naming, identities: Identities, is_table: bool, targets: pl.Series) -> pl.DataFrame:
    tunnel = r"^([^/\s]+):\d+$"
    urls = targets.str.replace(tunnel, "https://$1/") if targets.str.contains(tunnel).any() else targets
    if is_table:
        kinds = kinds_in_a_table(parts := split_urls(urls, keeps_fragments=True))
    else:
        kinds = kinds_of_urls(parts := with_data_calls_as_pages(split_urls(urls)))
        kinds = kinds.with_columns(kind=pl.when(parts["is_data"]).then(pl.lit("speculative", KIND)).otherwise("kind"))
    named = naming.name(parts)
    pairs = parts["query"].str.count_matches("(?:^|&)[^&#]").fill_null(0)
    kept_pairs = named["url"].str.count_matches("[?&]") * named["url"].str.contains("?", literal=True)
    dropped = dropped_pairs(
        pl.select(pl.when(kinds["kind"] != "asset").then(parts["query"])).to_series(), naming.kept_keys
    )
    places = dropped["query"].is_not_null().arg_true()
    keys = (identities.pseudonyms(dropped["query"][places]) % 2**32).cast(pl.UInt32)
    described = [
        parts.select("host", query_dropped=pairs > kept_pairs, query_key=keys.clear(len(urls)).scatter(places, keys)),
        base_urls(urls).to_frame("base_url"),
        dropped,
        campaign_fields(parts["query"]),
        _coded(named),
        kinds,
    ]
    return pl.concat(described, how="horizontal").with_columns(pl.col(pl.String).cast(pl.Categorical))


def _coded(named: pl.DataFrame) -> pl.DataFrame:
    """Most URLs are their page's name, and need not be looked up a second time."""
    pages, places = named["page"].cast(pl.Categorical), (named["page"] != named["url"]).arg_true()
    return pl.DataFrame([pages, pages.alias("url").scatter(places, named["url"][places].cast(pl.Categorical))])


def with_actions(requests: pl.DataFrame, targets: pl.Series) -> pl.DataFrame:
    """A post's `parameter` is the pair that names its action, and its `url` keeps that."""
    places = (requests["method"] == "POST").arg_true()
    if places.is_empty():
        return requests
    found = describe_each(targets[places], lambda each: actions(split_urls(each)["query"]).to_frame("action"))
    is_named = pl.col("url").cast(pl.String).str.contains(pl.col("action"), literal=True)
    action = pl.when(~is_named).then("action")
    posts = found.with_columns(requests["url"][places]).select(parameter=action, url=with_pairs(pl.col("url"), action))
    return requests.with_columns(
        requests[each.name].clone().scatter(places, each) for each in posts.cast(pl.Categorical)
    )


def describe_listed_pages(pages: pl.Series) -> pl.DataFrame:
    return (
        pages.cast(pl.Categorical)
        .to_frame("page")
        .with_columns(
            *(pl.lit(None, pl.Categorical).alias(name) for name in ("host", "base_url", "url", "parameter")),
            kind=pl.lit("page", KIND),
            query_dropped=pl.lit(None, pl.Boolean),
            probe=False,
            probe_if_refused=False,
        )
    )


def describe_referrers(naming: Naming, referrers: pl.Series) -> pl.DataFrame:
    """A referrer's host and page. The host is null where none is logged, and empty for a visit without one."""
    parts = split_urls(referrers.replace(["", "-"], None))
    from_search = parts["host"].str.contains(_SEARCH_ENGINE).fill_null(False)
    parts = parts.with_columns(query=pl.when(~from_search).then("query"))
    is_page = pl.col("path").str.starts_with("/")
    return parts.select(
        referrer_host=pl.when(referrers.is_not_null()).then(pl.col("host").fill_null("")).cast(pl.Categorical),
        referrer_page=pl.when(is_page).then(naming.name(parts)["page"]).cast(pl.Categorical),
        from_search=from_search,
        referrer_base=base_urls(referrers).cast(pl.Categorical),
        for_a_file=pl.col("path").str.contains(LOADS_FILES),
    )
