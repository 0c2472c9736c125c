"""Walks become people's visits: times, visitors, sources, and the failures and form posts on the way."""

from datetime import UTC, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.sessions import Account, Sessions
from trodden.sessions.events import TIME
from trodden.simulate.site import HOST, PLANTED, THANKS
from trodden.simulate.walks import OUTSIDE

FIRST_DAY = datetime(2026, 3, 2, tzinfo=UTC)
SHORTEST_STAY, _LONGEST_STAY = 4, 800  # never as fast as a bot, and two stays never end a session
_CACHED_BACKS = 0.6
_BY_HOUR = (2, 1, 1, 1, 1, 2, 4, 7, 10, 12, 13, 13, 15, 14, 12, 11, 11, 12, 14, 17, 18, 15, 9, 4)
_BY_WEEKDAY = (10, 9, 9, 9, 8, 12, 14)
_DEVICES = {"desktop": 0.48, "phone": 0.45, "tablet": 0.07}
_ARRIVALS = pl.DataFrame(
    [
        ("https://google.com/", "google.com", "search", None, 0.39),
        ("https://bing.com/", "bing.com", "search", None, 0.05),
        ("https://duckduckgo.com/", "duckduckgo.com", "search", None, 0.04),
        ("https://forum.example.org/best-kit", "forum.example.org", "referral", None, 0.07),
        ("https://chatgpt.com/", "chatgpt.com", "ai", None, 0.04),
        ("https://instagram.com/", "instagram.com", "social", "spring-sale", 0.06),
        (None, "newsletter", "email", "weekly-letter", 0.07),
        (None, "direct", "direct", None, 0.28),
    ],
    schema=dict.fromkeys(("referrer", "source", "channel", "campaign"), pl.Categorical()) | {"share": pl.Float64()},
    orient="row",
)
_FAILURES = (
    (*PLANTED.broken_link, 404, False, 0.3),
    (*PLANTED.broken_asset, 404, True, 0.15),
    (*PLANTED.server_error, 500, False, 0.05),
)


def as_sessions(
    steps: pl.DataFrame, pages: pl.DataFrame, kinds: NDArray[np.int64], days: int, rng: np.random.Generator
) -> Sessions:
    steps = _timed(steps, pages, _starts(len(kinds), days, rng), rng)
    steps = steps.filter(~steps["back"] | pl.Series(rng.random(steps.height, np.float32) > _CACHED_BACKS))
    session, page = steps["session"], steps["page"]
    visitor = _visitors(steps, kinds, rng)
    device = pl.Series(_DEVICES.keys(), dtype=pl.Categorical)[rng.choice(3, len(kinds), p=list(_DEVICES.values()))]
    names = pages["page"].cast(pl.Categorical)
    seconds = pages["seconds"].to_numpy()[page] * rng.lognormal(0, 0.35, steps.height)
    arrival = pl.Series(rng.choice(_ARRIVALS.height, len(kinds), p=_ARRIVALS["share"].to_numpy()), dtype=pl.UInt32)
    arrived, internal = pl.col("step_from") == OUTSIDE, pl.lit("internal", pl.Categorical)
    views = (
        _ARRIVALS.drop("share")[arrival[session]]
        .with_columns(step_from=steps["referrer"], page=names[page])
        .select(
            "page",
            session=session,
            visitor=visitor[session],
            time=(steps["second"].cast(pl.Int64) * 1_000_000 + int(FIRST_DAY.timestamp() * 1e6)).cast(TIME),
            url="page",
            bytes=pages["bytes"][page],
            seconds=seconds.clip(max=SHORTEST_STAY).round(3).astype(np.float32),
            referrer=pl.when(arrived).then("referrer").otherwise(names[steps["referrer"].clip(0)]),
            source=pl.when(arrived).then("source").otherwise(internal),
            channel=pl.when(arrived).then("channel").otherwise(internal),
            campaign=pl.when(arrived).then("campaign"),
            query_dropped=arrived & pl.col("campaign").is_not_null(),
            device=device[visitor][session],
        )
    )
    return Sessions(views, _others(views, rng), Account(lines=views.height, sites=[HOST]))


def _starts(visits: int, days: int, rng: np.random.Generator) -> NDArray[np.int64]:
    rhythm = np.outer(np.resize(_BY_WEEKDAY, days), _BY_HOUR).ravel()
    return np.sort(rng.choice(len(rhythm), visits, p=rhythm / rhythm.sum()) * 3600 + rng.integers(3600, size=visits))


def _timed(
    steps: pl.DataFrame, pages: pl.DataFrame, starts: NDArray[np.int64], rng: np.random.Generator
) -> pl.DataFrame:
    stay = np.where(steps["back"], 6, pages["stay"].to_numpy()[steps["page"]]) * rng.lognormal(0, 0.7, steps.height)
    stay = stay.clip(SHORTEST_STAY, _LONGEST_STAY).astype(np.int64)
    elapsed = np.cumsum(stay) - stay
    first = np.searchsorted(steps["session"], np.arange(len(starts)))
    return steps.with_columns(second=(elapsed + (starts - elapsed[first])[steps["session"]]).astype(np.int32))


def _visitors(steps: pl.DataFrame, kinds: NDArray[np.int64], rng: np.random.Generator) -> pl.Series:
    """Each visit's visitor, numbered by first visit. People return as the same kind, and never within the hour."""
    person = (len(kinds) * 0.6 * rng.random(len(kinds)) ** 1.5).astype(np.int64) * (kinds.max() + 1) + kinds
    second = pl.col("second")
    visits = steps.group_by("session").agg(start=second.min(), end=second.max()).sort("session")
    too_soon = (pl.col("start") - pl.col("end").cum_max().shift() < 3600).over("person")
    visits = visits.with_columns(person=person)
    visits = visits.with_columns(person=pl.when(too_soon).then(-1 - pl.col("session")).otherwise("person"))
    return visits.select((pl.col("session").min().over("person").rank("dense") - 1).cast(pl.Int32)).to_series()


def _others(views: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    def near(page: str, share: float, seconds: int) -> pl.DataFrame:
        rows = views.filter(pl.col("page") == page).select("session", "visitor", "time")
        return rows.filter(rng.random(rows.height) < share).with_columns(pl.col("time") + pl.duration(seconds=seconds))

    def request(kind: str, page: str, status: int, asset: bool, referrer: str) -> list[pl.Expr]:
        fields = {"type": kind, "page": page, "status": status, "asset": asset, "referrer": referrer}
        return [pl.lit(value).alias(name) for name, value in fields.items()]

    failures = [
        near(page, share, 2).with_columns(request("failure", target, status, asset, page))
        for page, target, status, asset, share in _FAILURES
    ]
    order = request("post", PLANTED.goal.removeprefix("POST "), 303, False, PLANTED.funnel[-2])
    return pl.concat([*failures, near(THANKS, 1, -1).with_columns(order)]).sort("time", maintain_order=True)
