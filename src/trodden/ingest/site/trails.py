"""A trail is what browsers asked for, in order, with each request linked to the fetch of the page that it names."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.ingest.ordering import changes, stable_order, visit_order
from trodden.ingest.picking import overlaid, picked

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
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it keeps keys distinct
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
        row=is_browser.arg_true().rechunk(),
    )[order]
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


def latest_fetches(who: pl.Series, fetched: pl.Series, named: pl.Series) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """For each row, the same visitor's latest earlier row that fetched the page `named`, and the page `fetched`."""
    # Each row is a question and then an offer. Sorted by visitor and page, a question follows its answer.
    pages = np.empty((len(who), 2), np.uint32)
    pages[:, 0], pages[:, 1] = ((each + 1).fill_null(0).to_numpy() for each in (named, fetched))
    slots = np.flatnonzero(pages)
    keys = (who.to_numpy().astype(np.uint64)[slots >> 1] << np.uint64(32) | pages.ravel()[slots]) * _SCATTER
    order = stable_order(keys)
    slots, keys = slots[order].astype(np.int32), keys[order]
    offers = np.maximum.accumulate(np.arange(len(slots), dtype=np.int32) * (slots & 1))[:-1]
    answers = slots[offers]
    is_answered = (keys[offers] == keys[1:]) & (answers & 1 == 1)
    found = np.full(pages.size, _NONE, np.int32)
    found[slots[1:]] = np.where(is_answered, answers >> 1, _NONE)
    return found[0::2], found[1::2]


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
