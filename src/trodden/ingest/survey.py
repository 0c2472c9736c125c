"""The first pass over a bucket: the counts that the whole log's decisions are made from."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl

from trodden.ingest.behaviour import (
    COUNTS,
    LOOK_AHEAD,
    TRAITS,
    page_requests,
    robot_marks,
    visitor_traits,
)
from trodden.store.buckets import Bucket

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
    pages: pl.DataFrame
    referrals: pl.DataFrame
    """How often browsers named each referrer, for assets and for the rest."""
    formats: pl.DataFrame
    """For each format, its `lines`, its `tunnels`, and whether it `has_agents` and `has_referrers`."""

    @classmethod
    def of(cls, bucket: Bucket, sites: list[str]) -> "Survey":
        slices = [_survey_slice(requests, sites) for requests in bucket.slices(_COLUMNS, LOOK_AHEAD)]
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
    with ThreadPoolExecutor(1) as beside:  # sorting and searching keep only one core busy
        line_counts = beside.submit(_line_counts, requests)
        pages = page_requests(requests)
        marks, view_counts = beside.submit(robot_marks, pages, requests), beside.submit(_view_counts, pages)
        visitors = visitor_traits(pages, requests, sites)
    return Survey(visitors, marks.result(), *view_counts.result(), *line_counts.result())


def _view_counts(pages: pl.DataFrame) -> list[pl.DataFrame]:
    views = pages.lazy().filter("is_view", ~pl.col("is_ahead"))
    by_host = views.drop_nulls("host").group_by("visitor", "host")
    hosts = by_host.agg(views=pl.len(), least=pl.min("page"), greatest=pl.max("page"))
    return pl.collect_all([hosts, views.select(pl.col("page").unique())])


def _line_counts(requests: pl.DataFrame) -> list[pl.DataFrame]:
    own, is_referred = requests.lazy().filter(~pl.col("is_ahead")), pl.col("referrer_host") != ""
    linked = own.filter(pl.col("agent") != "robot", is_referred, ~pl.col("from_search"))
    referrals = linked.group_by("referrer_host", "referrer_page", is_asset=pl.col("kind") == "asset").len()
    formats = own.group_by("format", "origin").agg(
        lines=pl.len(),
        tunnels=((pl.col("kind") == "tunnel") & pl.col("status").is_between(200, 299)).sum(),
        has_agents=(pl.col("agent") >= "browser").any(),
        has_referrers=is_referred.any(),
    )
    return pl.collect_all([referrals, formats])
