"""Which pages are public, and so may go into what is served or published."""

import polars as pl

from trodden.sessions.events import IS_SERVED, is_arrival

FEWEST_NETWORKS = 5
NETWORK = pl.coalesce(pl.col("^subnet$"), pl.col("visitor").cast(pl.UInt64)).alias("network")
"""Where the input has no addresses, each person stands for a network."""
# A link preview or an assistant fetches what one person pasted, which may be private.
_CRAWLERS = ("search", "ai_training", "ai_search", "seo")


def crawled_pages(bots: pl.DataFrame) -> pl.Series:
    return bots.filter(IS_SERVED, pl.col("purpose").is_in(_CRAWLERS))["page"].unique().drop_nulls()


def with_public(views: pl.DataFrame, bots: pl.DataFrame) -> pl.DataFrame:
    """A page is public if a crawler was served it, or people on five networks saw it and some entered there."""
    crawled, page = crawled_pages(bots), pl.col("page")
    entered = views["page"].filter(views.select(is_arrival()).to_series()).unique()
    in_doubt = views.lazy().filter(page.is_in(entered.filter(~entered.is_in(crawled.implode())).implode()))
    seen_widely = (
        in_doubt.group_by("page").agg(networks=NETWORK.n_unique()).filter(pl.col("networks") >= FEWEST_NETWORKS)
    )
    return views.with_columns(public=page.is_in(pl.concat([crawled, seen_widely.collect()["page"]]).implode()))
