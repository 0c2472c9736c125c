"""The requests that a server would log for people's visits."""

import numpy as np
import polars as pl

from trodden.sessions.events import TIME, conform
from trodden.simulate.site import ORIGIN

REQUEST_SCHEMA: dict[str, pl.DataType] = {
    "address": pl.String(),
    "time": TIME,
    "method": pl.String(),
    "url": pl.String(),
    "status": pl.Int16(),
    "bytes": pl.Int64(),
    "referrer": pl.String(),
    "agent": pl.String(),
    "seconds": pl.Float32(),
    "truth": pl.String(),
}
BROWSERS = {
    "desktop": "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/141.0.0.0 Safari/537.36",
    "phone": "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) "
    "Version/18.6 Mobile/15E148 Safari/604.1",
    "tablet": "Mozilla/5.0 (iPad; CPU OS 17_7 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) "
    "Version/17.7 Mobile/15E148 Safari/604.1",
}
_FIRST_VIEW_ASSETS = {"/static/site.css": 18_204, "/static/site.js": 64_310, "/static/logo.svg": 2_871}
_RELOADS, _PICTURES = 0.03, 0.35


def ipv4(number: pl.Expr, first_octet: int) -> pl.Expr:
    """An address in the reserved block 240.0.0.0/4."""
    return pl.format(
        "{}.{}.{}.{}", first_octet + number // 2**24, number // 2**16 % 256, number // 256 % 256, number % 256
    )


def scattered(number: pl.Expr) -> pl.Expr:
    """Neighbouring numbers get different networks. An odd factor keeps those below 2**24 distinct."""
    return number.cast(pl.Int64) * 2_654_435_761 % 2**24


def _address(visitor: pl.Expr) -> pl.Expr:
    ipv6 = pl.format("2001:db8:{}:{}::7", visitor % 9999 + 1, visitor // 9999 + 1)
    return pl.when(visitor % 5 == 4).then(ipv6).otherwise(ipv4(scattered(visitor + 1), 240))


def people_requests(views: pl.DataFrame, others: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """The views of whole sessions with their assets and reloads, and those sessions' failures and form posts."""
    page, referrer, a_second_later = pl.col("page"), pl.col("referrer"), pl.col("time") + pl.duration(seconds=1)
    whole_referrer = pl.when(referrer.str.starts_with("/")).then(ORIGIN + referrer).otherwise(referrer)
    views = views.cast({pl.Categorical: pl.String}).with_columns(
        address=_address(pl.col("visitor")),
        method=pl.lit("GET"),
        url=pl.coalesce(page + "?utm_source=" + pl.col("source") + "&utm_campaign=" + pl.col("campaign"), page),
        status=200,
        referrer=whole_referrer,
        agent=pl.col("device").cast(pl.String).replace_strict(BROWSERS),
        truth=pl.lit("view"),
    )
    chance, first = rng.random(views.height), pl.col("session").is_first_distinct()
    reloads = views.filter(chance < _RELOADS).with_columns(time=a_second_later, seconds=0.05, truth=pl.lit("reload"))
    assets = views.with_columns(referrer=ORIGIN + page, seconds=0.002, truth=pl.lit("asset"))
    shared = [
        assets.filter(first).with_columns(url=pl.lit(url), bytes=size) for url, size in _FIRST_VIEW_ASSETS.items()
    ]
    pictures = assets.filter(chance > 1 - _PICTURES, page != "/").with_columns(
        url="/images" + page + ".jpg", bytes=pl.col("bytes") * 3, time=a_second_later
    )
    is_post = pl.col("type") == "post"
    others = (
        others.cast({pl.Categorical: pl.String})
        .join(views.filter(first).select("session", "address", "agent"), on="session", maintain_order="left")
        .with_columns(
            method=pl.when(is_post).then(pl.lit("POST")).otherwise(pl.lit("GET")),
            url=page,
            bytes=412,
            referrer=whole_referrer,
            seconds=0.05,
            truth=pl.when(is_post).then(pl.lit("other_method")).otherwise(pl.lit("failed")),
        )
    )
    return pl.concat(conform(part, REQUEST_SCHEMA) for part in (views, *shared, pictures, reloads, others))


def combined_lines(requests: pl.DataFrame, timings: bool) -> pl.DataFrame:
    """Requests in the Combined format, with nginx's `rt=$request_time` after it if `timings`."""
    line = pl.format(
        '{} - - [{} +0000] "{} {} HTTP/1.1" {} {} "{}" "{}"',
        "address",
        pl.col("time").dt.strftime("%d/%b/%Y:%H:%M:%S"),
        "method",
        "url",
        "status",
        "bytes",
        pl.col("referrer").fill_null("-"),
        "agent",
    )
    milliseconds = (pl.col("seconds") * 1000).round().cast(pl.Int32)
    timing = pl.format(" rt={}.{}", milliseconds // 1000, (milliseconds % 1000).cast(pl.String).str.zfill(3))
    return requests.select(line + timing if timings else line)
