"""The first pass over a bucket: the counts that the whole log's decisions are made from."""

from dataclasses import dataclass

import polars as pl

from trodden.visits.behaviour import (
    COUNTS,
    EVIDENCE_HOLDS,
    LOOK_AHEAD,
    TRAITS,
    page_requests,
    robot_marks,
    visitor_traits,
)
from trodden.visits.buckets import Bucket, Period

_COLUMNS = (
    *("order", "time", "origin", "format", "address", "visitor", "network", "agent", "method", "status"),
    *("firefox", "kind", "probe", "host", "page", "referrer_host", "referrer_page", "from_search"),
)


@dataclass(frozen=True)
class Survey:
    visitors: pl.DataFrame
    marks: pl.DataFrame
    hosts: pl.DataFrame
    """Each visitor's `views` of each `host`, and the least and greatest page among them."""
    referrals: pl.DataFrame
    """How often browsers named each referrer, for assets and for the rest."""
    pages: pl.DataFrame
    formats: pl.DataFrame
    """For each format, its `lines`, its `tunnels`, and whether it `has_agents`."""

    @classmethod
    def of(cls, bucket: Bucket, chosen: tuple[Period, list[str]]) -> "Survey":
        (since, until), sites = chosen
        widened = since and since - EVIDENCE_HOLDS, until and until + EVIDENCE_HOLDS
        slices = [_survey_slice(requests, sites) for requests in bucket.slices(widened, _COLUMNS, LOOK_AHEAD)]
        whole = cls.joined(slices)
        if len(slices) == 1:
            return whole
        rest = pl.exclude("visitor", *COUNTS, *TRAITS)
        visitors = whole.visitors.group_by("visitor").agg(rest.first(), pl.col(COUNTS).sum(), pl.col(TRAITS).any())
        return cls(**vars(whole) | {"visitors": visitors})

    @classmethod
    def joined(cls, surveys: list["Survey"]) -> "Survey":
        return cls(**{name: pl.concat(vars(each)[name] for each in surveys) for name in vars(surveys[0])})


def _survey_slice(requests: pl.DataFrame, sites: list[str]) -> Survey:
    pages = page_requests(requests)
    own = requests.lazy().filter(~pl.col("is_ahead"))
    views = pages.lazy().filter("is_view", ~pl.col("is_ahead"))
    is_tunnel = (pl.col("kind") == "tunnel") & pl.col("status").is_between(200, 299)
    hosts, referrals, served, formats = pl.collect_all(
        [
            views.drop_nulls("host")
            .group_by("visitor", "host")
            .agg(views=pl.len(), least=pl.min("page"), greatest=pl.max("page")),
            own.filter(pl.col("agent") != "robot", pl.col("referrer_host") != "", ~pl.col("from_search"))
            .group_by("referrer_host", "referrer_page", is_asset=pl.col("kind") == "asset")
            .len(),
            views.select(pl.col("page").unique()),
            own.group_by("format", "origin").agg(
                lines=pl.len(),
                tunnels=is_tunnel.sum(),
                has_agents=(pl.col("agent") >= "browser").any(),
                has_referrers=(pl.col("referrer_host") != "").any(),
            ),
        ]
    )
    return Survey(
        visitor_traits(pages, requests, sites), robot_marks(pages, requests), hosts, referrals, served, formats
    )
