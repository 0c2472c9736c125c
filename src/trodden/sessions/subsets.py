"""Some of the visits of several buckets: their numbers among themselves, and putting them together."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.rows import gathered, rows_of_runs
from trodden.sessions.account import Account
from trodden.sessions.counting import Ids
from trodden.sessions.events import logged
from trodden.sessions.where import Mask

if TYPE_CHECKING:
    from trodden.sessions.model import Sessions

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
_BITS_SO_FAR = _BITS.cumsum(axis=1, dtype=np.uint8)


class Subset(NamedTuple):
    """A bit for each visit of the whole, which is little enough to send to every bucket."""

    bits: NDArray[np.uint8]

    def holds(self, numbers: Ids) -> Mask:
        return _BITS[self.bits[numbers >> 3], numbers & 7].view(bool)

    def places(self, numbers: Ids) -> NDArray[np.int32]:
        """The numbers, within the subset, of visits that it holds."""
        in_each = _BITS_SO_FAR[:, -1][self.bits]
        before = np.cumsum(in_each, dtype=np.int32) - in_each
        return before[numbers >> 3] + _BITS_SO_FAR[self.bits[numbers >> 3], numbers & 7] - 1


class Part(NamedTuple):
    """Visits on their way out of a bucket. `left_out` counts the logged views that stay behind."""

    numbers: Ids
    lengths: Ids
    views: pl.DataFrame
    others: pl.DataFrame
    left_out: int


def part_of(bucket: "Sessions", wanted: Ids | None = None) -> Part:
    """All of a bucket, or those of its visits whose numbers are `wanted`."""
    if wanted is None:
        return Part(bucket.numbers, bucket.lengths, bucket.views, bucket.others, 0)
    is_wanted = np.isin(bucket.numbers, wanted)
    taken = bucket[is_wanted]
    left_out = logged(bucket.views) - logged(taken.views)
    return Part(bucket.numbers[is_wanted], taken.lengths, taken.views, taken.others, left_out)


def in_usual_order(others: pl.DataFrame) -> pl.DataFrame:
    """Requests by their time, and then named events by their visit. Ties go by visitor, and so not by bucket."""
    is_named = pl.col("type") == "event"
    keys = is_named, pl.when(is_named).then("session").otherwise(pl.col("time").to_physical()), "visitor"
    return others.sort(keys, maintain_order=True)


def joined(parts: list[Part], account: Account, bots: pl.DataFrame, coverage: pl.DataFrame) -> "Sessions":
    """The parts' visits in the order of their numbers. `parts` is emptied, so that its memory can go early."""
    from trodden.sessions.model import Sessions

    lengths = np.concatenate([part.lengths for part in parts])
    order = np.argsort(np.concatenate([part.numbers for part in parts]), kind="stable")
    firsts = np.cumsum([0, *(len(part.numbers) for part in parts[:-1])]).tolist()
    others = pl.concat(
        part.others.with_columns(pl.col("session") + first) for part, first in zip(parts, firsts, strict=True)
    )
    views = pl.concat([part.views for part in parts], rechunk=False).clone()
    parts.clear()

    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    others = others.with_columns(session=pl.Series(places).gather(others["session"]))

    rows = rows_of_runs((np.cumsum(lengths) - lengths)[order], lengths[order])
    session = np.arange(len(order), dtype=np.int32).repeat(lengths[order])
    views = pl.DataFrame([gathered(views.drop_in_place(name), rows) for name in views.columns])
    return Sessions(views.with_columns(session=session), in_usual_order(others), account, bots, coverage)
