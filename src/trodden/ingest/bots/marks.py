"""Deeds that alone show a bot: reading robots.txt, probing, and outrunning any reader."""

from datetime import timedelta

import numpy as np
import polars as pl

from trodden.ingest.lines.resource_types import PLAIN_PROBE
from trodden.ingest.picking import picked
from trodden.sessions.distinct import map_each

TOO_FAST_PAGES, TOO_FAST_SECONDS = 20, 60
EVIDENCE_HOLDS = timedelta(days=1)
MARK = pl.Enum(["robot_robots_txt", "robot_probe", "robot_speed"])
_WHO = ("visitor", "address", "network", "time", "origin")


def bot_marks(views: pl.DataFrame, requests: pl.DataFrame) -> pl.DataFrame:
    """When a visitor broke each `rule`. A day's first and last time stand for the rest.

    A crawler may follow a link to a login page, so only the plainest probes unmask one as an `impostor`.
    """
    is_suspect = requests["probe"] | (requests["kind"] == "robots_txt")
    suspects = picked(requests, (*_WHO, "agent", "verified", "probe", "page"), is_suspect)
    is_plain = map_each(suspects["page"], pl.col("page").str.contains(PLAIN_PROBE))
    rule = pl.when("probe").then(pl.lit("robot_probe", MARK)).otherwise(pl.lit("robot_robots_txt", MARK))
    suspects = suspects.with_columns(rule=rule, impostor=is_plain & ~suspects["verified"].fill_null(False))
    suspects = suspects.filter((pl.col("agent") != "robot") | pl.col("impostor"))
    fast = picked(requests, _WHO, _too_fast(views)["row"])
    fast = fast.with_columns(rule=pl.lit("robot_speed", MARK), impostor=False)
    marks = pl.concat([suspects.select(fast.columns), fast]).filter(origin="server").drop("origin")
    time, same_day = pl.col("time"), ("visitor", "rule", "impostor", pl.col("time").dt.date())
    return marks.filter((time == time.min().over(same_day)) | (time == time.max().over(same_day))).unique()


def _too_fast(views: pl.DataFrame) -> pl.DataFrame:
    """The views that bring a visitor to 20 different pages within 60 seconds."""
    who, second, back = pl.col("who"), pl.col("second"), TOO_FAST_PAGES - 1
    dense = (who == who.shift(back)) & (second - second.shift(back) <= TOO_FAST_SECONDS)
    suspects = views["who"].filter(views.select(dense).to_series()).unique()
    views = views.select("who", "row", "page", "route", moment=who.cast(pl.Int64) * 2**40 + second)
    views = views.filter(who.is_in(suspects.implode()))
    # A view keeps its page in the count for 60 seconds, or until the next view of that page takes over.
    moment = pl.col("moment")
    expiry = pl.min_horizontal(moment + TOO_FAST_SECONDS + 1, moment.shift(-1).over("who", "page", "route"))
    starts, ends = views["moment"].to_numpy(), np.sort(views.select(expiry).to_series().to_numpy())
    return views.filter(starts.searchsorted(starts, "right") - ends.searchsorted(starts, "right") >= TOO_FAST_PAGES)
