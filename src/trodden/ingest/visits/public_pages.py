"""Which pages are public, and so may go into what is served or published."""

from collections.abc import Iterable

import polars as pl

from trodden.sessions.distinct import distinct_values
from trodden.sessions.events import IS_SERVED, is_arrival
from trodden.store.per_bucket import PerBucket, folded

FEWEST_NETWORKS = 5
NETWORK = pl.coalesce(pl.col("^subnet$"), pl.col("visitor").cast(pl.UInt64)).alias("network")
"""Where the input has no addresses, each person stands for a network."""
# A link preview or an assistant fetches what one person pasted, which may be private.
_CRAWLERS = ("search", "ai_training", "ai_search", "seo")


def crawled_pages(bots: pl.DataFrame) -> pl.Series:
    is_crawled = bots.select(IS_SERVED & pl.col("purpose").is_in(_CRAWLERS)).to_series()
    return distinct_values(bots["page"].filter(is_crawled)).drop_nulls()


def public_pages(views: PerBucket[pl.DataFrame], bots: pl.DataFrame) -> pl.Series:
    """A page is public if a crawler was served it, or people on five networks saw it and some entered there."""
    crawled = crawled_pages(bots)
    entered = views.distinct(lambda own: distinct_values(own.filter(is_arrival()).select("page").collect()["page"]))
    in_doubt = pl.col("page").is_in(entered.filter(~entered.is_in(crawled.implode())).implode())
    uses = views.lazy().each(lambda own: few_networks(own.filter(in_doubt).select(NETWORK, key="page")))
    return pl.concat([crawled, seen_widely(uses).rename("page")])


def few_networks(uses: pl.LazyFrame) -> pl.DataFrame:
    """For each `key`, no more of its networks than it takes to tell whether it was seen widely."""
    pairs = uses.select("key", "network").unique().sort(pl.col("key").to_physical())
    return pairs.filter(pl.col("key").ne_missing(pl.col("key").shift(FEWEST_NETWORKS))).collect()


def seen_widely(uses: Iterable[pl.DataFrame]) -> pl.Series:
    """The keys that have five networks, from each bucket's `few_networks`."""
    keys = folded(uses, lambda several: few_networks(pl.concat(several).lazy()))["key"]
    return keys.filter(keys == keys.shift(FEWEST_NETWORKS - 1))
