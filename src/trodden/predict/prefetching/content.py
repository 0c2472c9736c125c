"""Evidence that a page is content, and safe to fetch unasked: nobody bookmarks an action."""

import polars as pl

from trodden.sessions import Sessions
from trodden.sessions.events import is_arrival

# A restored tab or a hidden referrer makes a rare entry at any URL.
_FEWEST_ENTRANTS, _LEAST_ENTRY_SHARE = 2, 0.01
_SMALLEST_FOLDER = 3


def content_pages(sessions: Sessions) -> pl.Series:
    """The pages where people enter the site, or at most of whose folder's pages they do. The root is no folder."""
    page, entrants = pl.col("page"), pl.col("entrants")
    counts = (
        sessions.views.select("page", "visitor", is_arrival=is_arrival())
        .group_by("page")
        .agg(people=pl.n_unique("visitor"), entrants=pl.col("visitor").filter("is_arrival").n_unique())
        .with_columns(page.cast(pl.String))
    )
    # Pages that differ only in their query are a folder of their own, or `/shop/add?id=1` would pass with `/shop`.
    folder = pl.coalesce(page.str.extract(r"^([^?]*\?)"), page.str.extract(r"^([^/]*/.+)/"))
    is_entered = entrants >= pl.max_horizontal(1, pl.col("people") * _LEAST_ENTRY_SHARE)
    in_content = folder.is_not_null() & ((pl.len() >= _SMALLEST_FOLDER) & (is_entered.mean() > 0.5)).over(folder)
    # In such a folder, a page that many see and none enters at stands out, as an action would.
    expected = pl.col("people") * (entrants / pl.col("people")).median().over(folder)
    stands_out = (entrants == 0) & (expected >= 5)
    return counts.filter((is_entered & (entrants >= _FEWEST_ENTRANTS)) | (in_content & ~stands_out))["page"]
