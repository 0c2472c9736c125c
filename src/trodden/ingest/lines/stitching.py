"""Joining a table's anonymous ids to the users who signed in with them, over the whole input.

A row with a user is that user's. A row without one goes to whoever signed in on that device nearest in time, so a
shared computer joins nobody's histories, and one user's devices are one person.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

_TIME_BITS = 33  # seconds from 1970 to 2242
_ALIAS_STEPS = 3
_SECONDS = (pl.col("time").cast(pl.Int64) // 1_000_000).fill_null(0).clip(0, 2**_TIME_BITS - 1)
Ids = NDArray[np.uint64]


def sign_ins(requests: pl.LazyFrame) -> pl.DataFrame:
    """When each `user` was on each `device`: an anonymous id or, in a table without those, a session."""
    device = pl.when(pl.col("visitor") != pl.col("user")).then("visitor").otherwise("visit")
    user_id = pl.col("user_id") if "user_id" in requests.collect_schema() else pl.lit(None)
    return (
        requests.filter(pl.col("user").is_not_null(), device != pl.col("user"))
        .select("user", device=device, second=_SECONDS, user_id=user_id)
        .group_by("device", "user", span=pl.col("second") // 1800)
        .agg(pl.first("user_id").cast(pl.String), first=pl.min("second"), last=pl.max("second"))
        .collect(engine="streaming")
    )


@dataclass(frozen=True)
class Stitches:
    """`devices` are sorted. Each of `starts` is a device's place and a second, from which it has one of `users`."""

    devices: Ids
    starts: NDArray[np.int64]
    users: Ids
    names: pl.DataFrame
    """The `user_id` of each `visitor` who signed in, where the rows still have those."""

    @classmethod
    def of(cls, found: Sequence[pl.DataFrame]) -> "Stitches":
        if not (found := [each for each in found if each.height]):
            return cls(np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.uint64), pl.DataFrame())
        links = pl.concat(found).group_by("device", "user", "span").agg(pl.min("first"), pl.max("last", "user_id"))
        is_new = pl.col("device").ne_missing(pl.col("device").shift())
        halfway = (pl.min_horizontal(pl.col("last").shift(), "first") + pl.col("first") + 1) // 2
        place = is_new.cum_sum().cast(pl.Int64) - 1
        turns = links.sort("device", "first", "user").with_columns(
            start=place * 2**_TIME_BITS + pl.when(is_new).then(0).otherwise(halfway)
        )
        turns = turns.filter(is_new | (pl.col("user") != pl.col("user").shift()))
        names = links.drop_nulls("user_id").select("user_id", visitor="user").unique("visitor")
        devices = turns["device"].unique(maintain_order=True)
        stitches = cls(devices.to_numpy(), turns["start"].to_numpy(), turns["user"].to_numpy(), names)
        # Mixpanel and PostHog have one column for both kinds of id, so a "user" may later sign in as another.
        for _ in range(_ALIAS_STEPS):
            stitches = replace(stitches, users=stitches.owners(stitches.users, turns["first"].to_numpy()))
        return stitches

    def owners(self, ids: Ids, seconds: NDArray[np.int64]) -> Ids:
        """Whose each id was at that second. One that nobody signed in with is its own."""
        distinct, which = np.unique(ids, return_inverse=True)  # sorted ids are found many times faster
        place = np.searchsorted(self.devices, distinct).clip(max=len(self.devices) - 1)
        first, end = (np.searchsorted(self.starts, (place + more) << _TIME_BITS) for more in (0, 1))
        is_known = self.devices[place] == distinct
        owners = np.where(is_known, self.users[first], distinct)[which]
        shared = np.flatnonzero((is_known & (end - first > 1))[which])
        moments = (place[which[shared]] << _TIME_BITS) + seconds[shared]
        owners[shared] = self.users[np.searchsorted(self.starts, moments, side="right") - 1]
        return owners

    def apply(self, requests: pl.LazyFrame) -> pl.LazyFrame:
        """Give the rows of tables their person as `visitor` and `address`. Each row is treated alone."""
        if not len(self.devices):
            return requests
        known = requests.select(pl.coalesce("user", "visitor"), _SECONDS).collect()
        person = pl.Series(self.owners(*(column.to_numpy() for column in known)))
        has_id = pl.col("address") == pl.col("visitor")
        stitched = requests.with_columns(visitor=person, has_id=has_id)
        stitched = stitched.with_columns(address=pl.when("has_id").then("visitor").otherwise("address")).drop("has_id")
        if not self.names.height or "user_id" not in requests.collect_schema():
            return stitched
        names = self.names.lazy().select("visitor", signed_in=pl.col("user_id").cast(pl.Categorical))
        stitched = stitched.join(names, on="visitor", how="left", maintain_order="left")
        return stitched.with_columns(user_id=pl.coalesce("signed_in", "user_id")).drop("signed_in")


def with_running_visits(rows: pl.DataFrame, gap_minutes: float) -> pl.DataFrame:
    """Put a row that names no visit, such as a server's purchase, into its visitor's nearest one within the gap."""
    visit = rows["visit"]
    if not 0 < visit.null_count() < len(visit) or rows["time"].has_nulls():
        return rows
    times = rows.select("visitor", "time", "visit").with_row_index().sort("time")
    near = times.filter(pl.col("visit").is_null()).join_asof(
        times.drop_nulls("visit").select("visitor", "time", near="visit"),
        on="time",
        by="visitor",
        strategy="nearest",
        tolerance=f"{int(gap_minutes * 60)}s",
        check_sortedness=False,
    )
    return rows.with_columns(visit.clone().scatter(near["index"], near["near"]))
