"""The second pass over a bucket: with the site known, what each visitor saw and how it behaved."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.ingest.bots.behaviour import WHO, merged_visitors, request_signs, visitor_traits
from trodden.ingest.bots.marks import bot_marks
from trodden.ingest.picking import picked
from trodden.ingest.site import trails
from trodden.ingest.site.cached_views import unfetched_views
from trodden.ingest.site.prefetches import Corrections, with_views
from trodden.ingest.site.site_model import SiteModel
from trodden.ingest.slices import slices
from trodden.rows import rows_where
from trodden.store.buckets import Bucket

_COLUMNS = tuple(dict.fromkeys((*trails.COLUMNS, *WHO, "probe", "verified")))
_OF_VIEWS = (
    *("who", "place", "row", "visitor", "second", "second_shown", "parent"),
    *("host", "page", "route", "referrer_host", "referrer_page", "from_search"),
)


class Observation(NamedTuple):
    visitors: pl.DataFrame
    marks: pl.DataFrame
    hosts: pl.DataFrame
    """Each visitor's `views` of each `host`, and the least and greatest page among them."""
    changed: pl.DataFrame
    unfetched: pl.DataFrame

    @property
    def corrections(self) -> Corrections:
        return Corrections(self.changed, self.unfetched)

    @classmethod
    def joined(cls, observations: list["Observation"]) -> "Observation":
        return cls(*(pl.concat(tables, rechunk=False) for tables in zip(*observations, strict=True)))


@dataclass(frozen=True)
class Observer:
    site: SiteModel
    chosen_sites: list[str]

    def __call__(self, bucket: Bucket, trail: pl.DataFrame | None) -> Observation:
        found = [self.observe(requests, trail) for requests in slices(bucket, _COLUMNS)]
        whole = Observation.joined(found)
        return whole._replace(visitors=merged_visitors(whole.visitors)) if len(found) > 1 else whole

    def observe(self, requests: pl.DataFrame, trail: pl.DataFrame | None) -> Observation:
        trail = trails.trail_of(requests) if trail is None else trail
        trail = with_views(trail.with_columns(self.site.kinds(trail)), self.site)
        with ThreadPoolExecutor(1) as beside:
            signs = beside.submit(request_signs, trail, self.chosen_sites)
            unfetched = unfetched_views(trail, self.site)
            views = _views(trail, unfetched)
            marks, hosts = beside.submit(bot_marks, views, requests), beside.submit(_hosts, views)
            visitors = visitor_traits(trail, signs.result(), views, unfetched, requests, self.site)
        changed = picked(trail, ("row", "turns_out", "second", "second_shown"), trail["turns_out"].is_not_null())
        late = pl.when(pl.col("second_shown") > pl.col("second")).then("second_shown")
        changed = changed.select(order=requests["order"][changed["row"]], kind="turns_out", second=late)
        unfetched = unfetched.select("page", "before", "second", order=requests["order"][unfetched["row"]])
        return Observation(visitors, marks.result(), hosts.result(), changed, unfetched)


def _views(trail: pl.DataFrame, unfetched: pl.DataFrame) -> pl.DataFrame:
    """The trail's views, and before the row that shows it each one that was not fetched."""
    if unfetched.is_empty():
        return picked(trail, _OF_VIEWS, trail["is_view"])
    fetched, shown = rows_where(trail["is_view"]).to_numpy(), unfetched["place"].to_numpy()
    among = fetched.searchsorted(shown)
    views = picked(trail, _OF_VIEWS, pl.Series(np.insert(fetched, among, shown)))
    unknown = dict.fromkeys(("parent", "referrer_host", "referrer_page"))
    own = unknown | {"page": unfetched["page"], "second_shown": unfetched["second"]}
    places = among + np.arange(len(shown))
    return views.with_columns(views[name].scatter(places, values) for name, values in own.items())


def _hosts(views: pl.DataFrame) -> pl.DataFrame:
    by_host = views.lazy().drop_nulls("host").group_by("visitor", "host")
    return by_host.agg(views=pl.len(), least=pl.min("page"), greatest=pl.max("page")).collect()
