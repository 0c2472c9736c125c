"""What rules would have done for later visits: in people's browsers, and in a cache in front of the site."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl

_CACHE_REQUESTS = 200_000


class Replay(NamedTuple):
    """`covered` clicks went to a page that was waiting. The figures in bytes are None for a log without sizes."""

    sessions: int
    views: int
    clicks: int
    covered: int
    covered_share: float
    people: int
    """Those with a covered click."""
    prefetches: int
    wasted_bytes: int | None
    wasted_per_view: float | None
    wasted_share: float
    """Wasted bytes over the bytes of the pages viewed; without sizes, wasted prefetches over views."""


def _prefetches(steps: pl.DataFrame, rules: pl.DataFrame) -> pl.DataFrame:
    fetched = steps.join(rules.select("source", target="next", cost="size"), on="source")
    return fetched.with_columns(used=pl.col("next").eq_missing(pl.col("target")) & pl.col("would_serve"))


def wasted_bytes(steps: pl.DataFrame, rules: pl.DataFrame) -> float:
    return float(_prefetches(steps, rules).filter(~pl.col("used"))["cost"].sum())


def replay(steps: pl.DataFrame, rules: pl.DataFrame, has_sizes: bool) -> Replay:
    fetched, wasted, clicks = _prefetches(steps, rules), wasted_bytes(steps, rules), steps["next"].count()
    hits = fetched.filter("used")
    return Replay(
        sessions=steps["session"].n_unique(),
        views=steps.height,
        clicks=clicks,
        covered=hits.height,
        covered_share=hits.height / max(clicks, 1),
        people=hits["visitor"].n_unique(),
        prefetches=fetched.height,
        wasted_bytes=round(wasted) if has_sizes else None,
        wasted_per_view=wasted / steps.height if has_sizes else None,
        wasted_share=wasted / float(steps["size"].sum()),
    )


class Cache:
    """Holds `capacity` bytes, and drops what was least recently used."""

    def __init__(self, sizes: Sequence[float], capacity: float) -> None:
        self.sizes, self.capacity, self.used, self.fetches = sizes, capacity, 0.0, 0
        self.held: OrderedDict[int, None] = OrderedDict()

    def get(self, url: int) -> bool:
        """Whether the URL was held. Afterwards it is, if it fits."""
        if url in self.held:
            self.held.move_to_end(url)
            return True
        self.fetches += 1
        if self.sizes[url] <= self.capacity:
            self.held[url] = None
            self.used += self.sizes[url]
            while self.used > self.capacity and len(self.held) > 1:
                self.used -= self.sizes[self.held.popitem(last=False)[0]]
        return False


def replay_cache(
    steps: pl.DataFrame, rules: pl.DataFrame, warm: Sequence[int], sizes: Sequence[float], capacity: float
) -> pl.DataFrame:
    """Each policy's `hit_rate` on people's views, from an empty cache, and the `fetches` that the site had to serve."""
    requests = steps.filter("exact").sort("time", maintain_order=True)["source"].head(_CACHE_REQUESTS).to_list()
    following = dict(rules.group_by("source").agg("next").iter_rows())

    def run(loaded: Sequence[int], ahead: Mapping[int, list[int]]) -> tuple[float, int]:
        cache, hits = Cache(sizes, capacity), 0
        for url in reversed(loaded):
            cache.get(url)
        for url in requests:
            hits += cache.get(url)
            for likely in ahead.get(url, ()):
                cache.get(likely)
        return hits / max(len(requests), 1), cache.fetches

    rows = [("LRU", *run([], {})), ("warmed", *run(warm, {})), ("warmed and prefetching", *run(warm, following))]
    return pl.DataFrame(rows, schema=["policy", "hit_rate", "fetches"], orient="row")
