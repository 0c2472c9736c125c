"""How the server answered people: what failed, and what was slow."""

import numpy as np
import polars as pl

from trodden.sessions import Sessions
from trodden.sessions.counting import Spread, count_distinct, session_ids, visitors

SLOW_SECONDS = 1.0
_FEWEST_TIMINGS = 5
_NO_FAULT = (401, 407, 408, 416, 444, 499)  # asked to sign in, or the client gave up or was cut off


def faults(sessions: Sessions) -> pl.DataFrame:
    """Failed requests, ranked by the people who made them.

    `kind` is `page`, `asset` or `server error`. `linked_from` is the referrer that sent the most people, one on the
    site if there is any, since that is a link that the owner can mend; `links` counts the referrers.
    """
    status, referrer, visitor = pl.col("status"), pl.col("referrer"), pl.col("visitor")
    kind = pl.when(status >= 500).then(pl.lit("server error")).when("asset").then(pl.lit("asset"))
    harmless = status.is_in(_NO_FAULT) | (pl.col("asset") & (status == 405))  # browsers try pingback links with GET
    failures = sessions.others.filter(pl.col("type") == "failure", ~harmless.fill_null(False))
    failures = failures.with_columns(kind=kind.otherwise(pl.lit("page")))
    keys = ["page", "kind"]
    links = (
        failures.filter(referrer != pl.col("page"))
        .group_by(*keys, "referrer")
        .agg(followers=visitor.n_unique())
        .with_columns(referrer.cast(pl.String))
        .with_columns(on_site=~referrer.str.contains("://", literal=True))
        .sort("on_site", "followers", "referrer", descending=[True, True, False])
        .group_by(keys)
        .agg(linked_from=referrer.first(), on_site=pl.col("on_site").first(), links=pl.len())
    )
    counts = failures.group_by(keys).agg(status.mode().min(), people=visitor.n_unique(), hits=pl.len())
    return (
        counts.join(links, on=keys, how="left")
        .with_columns(pl.col("page").cast(pl.String), pl.col("on_site").fill_null(False), pl.col("links").fill_null(0))
        .sort("people", "on_site", "hits", *keys, descending=[True, True, True, False, False])
    )


def records_failures(sessions: Sessions) -> bool:
    """Whether the input was an access log, so that finding no faults in it means that there were none."""
    return not set(sessions.account.formats) <= {"session lists", "event table"}


def slow_pages(sessions: Sessions) -> pl.DataFrame:
    """Serve times in seconds, slowest median first, for pages with five or more. `slow` marks a median of a second."""
    seconds, size = sessions.views["seconds"].to_numpy(), len(sessions.pages)
    times = Spread(sessions.page_ids, seconds, size)
    timed = np.flatnonzero((times.count >= _FEWEST_TIMINGS)[sessions.page_ids])
    columns = {
        "page": sessions.pages,
        "people": count_distinct(sessions.page_ids[timed], visitors(sessions)[session_ids(sessions)[timed]], size),
        "views": times.count,
        "seconds_median": times.quantile(0.5).round(6),
        "seconds_p95": times.quantile(0.95).round(6),
    }
    table = pl.DataFrame(columns).filter(pl.col("views") >= _FEWEST_TIMINGS)
    ranked = table.sort("seconds_median", descending=True, maintain_order=True)
    return ranked.with_columns(slow=pl.col("seconds_median") >= SLOW_SECONDS)
