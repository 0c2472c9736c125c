"""What a store was told to forget. It is kept as rules, so that the lines stay out when their log is added again."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

_IDENTITIES = ("address", "visitor", "user")


class Erasure(NamedTuple):
    """The lines of some pseudonyms, or of everyone, from `start` and before `end`."""

    who: list[int] | None
    start: int
    end: int

    def covers(self) -> pl.Expr:
        during = pl.col("time").to_physical().is_between(self.start, self.end, closed="left")
        if self.who is None:
            return during
        who = pl.Series(self.who, dtype=pl.UInt64).implode()
        return during & pl.any_horizontal(pl.col(_IDENTITIES).is_in(who)).fill_null(False)


def is_erased(erasures: Iterable[Erasure]) -> pl.Expr:
    return pl.any_horizontal(pl.lit(False), *(each.covers() for each in erasures))
