"""A trail is what browsers asked for, in order, with each request linked to the fetch of the page that it names."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.ingest.ordering import Rows, changes, visit_order
from trodden.ingest.picking import overlaid, picked
from trodden.lazy import kernel_when_long
from trodden.rows import rows_where

PROMPT_SECONDS = 5
"""Within this time of its page, a request was more likely made by the browser than by a person."""
VISIT_SECONDS = 30 * 60
DAY = 86_400
COLUMNS = (
    *("order", "time", "visitor", "origin", "agent", "method", "status", "kind", "bytes", "network"),
    *("host", "page", "parameter", "query_key", "referrer_host", "referrer_page", "from_search"),
    *("firefox", "browser", "os"),
)
IS_GET = pl.col("method") == "GET"
NAMES_ITSELF = (pl.col("page") == pl.col("referrer_page")).fill_null(False)

SECOND = (pl.col("time").cast(pl.Int64) // 1_000_000).fill_null(0)
_Links = NDArray[np.int32]
_NONE = -1
_IS_CHROMIUM = ~(pl.col("firefox") | (pl.col("browser") == "Safari") | (pl.col("os") == "iOS")).fill_null(False)


def trail_of(requests: pl.DataFrame) -> pl.DataFrame:
    """The requests of all but declared bots. One row stands for a run of assets, and has their number in `lines`.

    - `row` is the request's number in `requests`, `place` that in the trail, and `who` numbers the visitors.
    - `parent` is the place in the trail of the latest fetch of the page that the referrer names, and `delay` the
      seconds since. `previous` is the place of the latest fetch of the request's own page.
    - A request is `unasked` if it comes at once after its page, or together with others from that page.
    """
    head = picked(
        requests, ("visitor", "time", "order", "referrer_page", "kind"), is_browser := requests["agent"] != "robot"
    )
    order = visit_order(head)
    head = head.select(
        "visitor",
        "referrer_page",
        is_asset=pl.col("kind") == "asset",
        second=SECOND,
        row=rows_where(is_browser),
    )
    head = picked(head, head.columns, order)
    repeats = pl.col("is_asset") & pl.col("is_asset").shift() & ~changes("referrer_page") & ~changes("visitor")
    kept = head.with_row_index("place").filter(~(repeats & (pl.col("second").diff() <= PROMPT_SECONDS)))
    place = pl.col("place")
    runs = kept.select(
        "row",
        "second",
        "visitor",
        "referrer_page",
        place=pl.int_range(pl.len(), dtype=pl.UInt32),
        who=pl.col("visitor").rle_id(),
        lines=place.shift(-1, fill_value=head.height) - place,
    )
    requests = overlaid(requests, requests.select(is_chromium=_IS_CHROMIUM).to_series())
    unneeded = (*runs.columns, "time", "agent", "order", "firefox", "browser", "os")
    rest = [name for name in (*COLUMNS, "is_chromium") if name not in unneeded]
    return _linked(runs.hstack(picked(requests, rest, runs["row"])))


def _linked(trail: pl.DataFrame) -> pl.DataFrame:
    kind, status = pl.col("kind"), pl.col("status")
    is_call = pl.col("parameter").is_not_null() | (status == 206) | ~IS_GET | (kind == "speculative")
    is_fetch = (kind != "asset") & (kind != "icon") & pl.col("page").is_not_null() & ~(NAMES_ITSELF & is_call)
    keys = trail.select(
        "who",
        fetched=pl.when(is_fetch).then(pl.col("page").to_physical()),
        named=pl.when(~pl.col("from_search")).then(pl.col("referrer_page").to_physical()),
    )
    parent, previous = (pl.Series(each).replace(_NONE, None).cast(pl.UInt32) for each in latest_fetches(*keys))
    second = pl.col("second")
    is_fetching = IS_GET & ~NAMES_ITSELF & (~status.is_between(300, 399) | (status == 304))
    together = (
        (pl.col("parent") == pl.col("parent").shift())
        & (second.diff() <= 1)
        & changes("page")
        & is_fetching
        & is_fetching.shift()
    ).fill_null(False)
    return (
        trail.with_columns(parent=parent, previous=previous)
        .with_columns(delay=second - second.gather("parent"), together=together)
        .with_columns(
            unasked=(pl.col("delay") <= PROMPT_SECONDS).fill_null(False)
            | pl.col("together")
            | pl.col("together").shift(-1, fill_value=False)
        )
        .drop("together")
    )


def latest_fetches(who: pl.Series, fetched: pl.Series, named: pl.Series) -> tuple[_Links, _Links]:
    """For each row, the same visitor's latest earlier row that fetched the page `named`, and the page `fetched`."""
    pages = [(each + 1).fill_null(0).to_numpy() for each in (fetched, named)]
    latest = np.full(max(each.max(initial=0) for each in pages) + 1, _NONE, np.int32)
    parents, previous = np.empty((2, len(who)), np.int32)
    _link(who.to_numpy(), pages[0], pages[1], latest, parents, previous)
    return parents, previous


@kernel_when_long
def _link(who: Rows, fetched: Rows, named: Rows, latest: _Links, parents: _Links, previous: _Links) -> None:
    """Page 0 is none. `latest` has each page's last fetch by anyone, and a visitor's own come after its `first` row."""
    first = 0
    for row in range(len(who)):
        if who[row] != who[first]:
            first = row
        parents[row] = latest[named[row]] if latest[named[row]] >= first else _NONE
        previous[row] = latest[fetched[row]] if latest[fetched[row]] >= first else _NONE
        if fetched[row]:
            latest[fetched[row]] = row


def flags(rows: pl.DataFrame, places: pl.Series) -> pl.Series:
    """For each of `rows`, whether it is at one of `places`."""
    found = np.zeros(rows.height, bool)
    found[places.to_numpy()] = True
    return pl.Series(found)


def named_by(trail: pl.DataFrame, namers: pl.Expr) -> pl.Series:
    """Whether each row is the parent of one of `namers`."""
    return flags(trail, trail["parent"].filter(trail.select(namers).to_series()).drop_nulls())


def has_later_sibling(trail: pl.DataFrame, siblings: pl.Expr) -> pl.Series:
    """Whether one of `siblings` comes after each row and has the same parent: the visitor went on from there."""
    chosen = trail.select("parent").with_row_index().filter(trail.select(siblings).to_series()).drop_nulls()
    last = np.zeros(trail.height, np.uint32)
    np.maximum.at(last, chosen["parent"].to_numpy(), chosen["index"].to_numpy())
    return (pl.Series(last).gather(trail["parent"]) > pl.int_range(trail.height, eager=True)).fill_null(False)


def ends_visit(trail: pl.DataFrame, steps: pl.Expr) -> pl.Series:
    """Whether each row is the last of `steps` in its visit."""
    chosen = trail.select("who", "second", "place").filter(trail.select(steps).to_series())
    lasts = chosen.filter((changes("who") | (pl.col("second").diff() > VISIT_SECONDS)).shift(-1, fill_value=True))
    return flags(trail, lasts["place"])


def for_visitor(trail: pl.DataFrame, rows: pl.Expr) -> pl.Series:
    """For each row, how many of its visitor's are among `rows`."""
    who = trail["who"].to_numpy()
    chosen = trail["who"].filter(trail.select(rows).to_series()).to_numpy()
    return pl.Series(np.bincount(chosen, minlength=who[-1] + 1 if len(who) else 0).astype(np.int32)[who])
