"""The events of every bucket in the order of the whole, for writing them out."""

from collections.abc import Iterator

import polars as pl

from trodden.sessions import Bucketed, Sessions
from trodden.sessions.subsets import in_usual_order
from trodden.store.dealing import dealt
from trodden.store.spilling import Spill

VIEWS_AT_A_TIME = 500_000
_PLACE = "place in the whole"


def views_in_order(sessions: Bucketed, spill: Spill) -> Iterator[pl.LazyFrame]:
    """Consecutive pieces, which can be read until the spill is removed."""
    if isinstance(sessions, Sessions):
        yield sessions.views.lazy()
        return
    count = sessions.total(lambda bucket: bucket.views.height) // VIEWS_AT_A_TIME + 1
    place = pl.col("session").cast(pl.UInt64) * pl.lit((2**64 - 1) // max(1, len(sessions)), pl.UInt64)
    blocks = (
        own.lazy().with_columns(place.alias(_PLACE))
        for own in sessions.each(lambda bucket: _renumbered(bucket, bucket.views))
    )
    piles = dealt(blocks, _PLACE, count, VIEWS_AT_A_TIME, spill)
    while piles:
        yield spill.kept(piles.pop(0).whole().drop(_PLACE).collect().sort("session", maintain_order=True))


def all_others(sessions: Bucketed) -> pl.DataFrame:
    if isinstance(sessions, Sessions):
        return sessions.others
    return in_usual_order(pl.concat(sessions.each(lambda bucket: _renumbered(bucket, bucket.others))))


def _renumbered(bucket: Sessions, events: pl.DataFrame) -> pl.DataFrame:
    return events.with_columns(session=pl.Series(bucket.numbers).gather(events["session"]))
