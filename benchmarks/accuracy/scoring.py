"""Hold what Trodden and GoAccess count in a recorded log against what its browsers really showed."""

import gzip
import json
import subprocess
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

import polars as pl

from trodden import read

RECORDINGS = Path(__file__).parents[2] / "tests/accuracy/recordings"
# A log may date a view by its prefetch, or by the next request that names it: up to one stay on a page away.
_SAME_VIEW = timedelta(minutes=6)


class Counts(NamedTuple):
    people: int
    views: int


class Score(NamedTuple):
    true: Counts
    """Its views are those that the log shows, with repeats of a page folded into one."""
    hidden: int
    """Views that no log could show."""
    counted: Counts
    guessed: int
    """Hidden views that were counted all the same. They are neither right nor wrong for the error."""
    missed: pl.DataFrame
    invented: pl.DataFrame

    @property
    def people_error(self) -> float:
        return (self.counted.people - self.true.people) / self.true.people

    @property
    def views_error(self) -> float:
        return (self.counted.views - self.guessed - self.true.views) / self.true.views


def recorded_sites() -> list[str]:
    return sorted(path.stem for path in RECORDINGS.glob("*.csv"))


def log_of(site: str) -> Path:
    return RECORDINGS / f"{site}.log.gz"


def truth_of(site: str) -> Path:
    return RECORDINGS / f"{site}.csv"


def true_views(site: str) -> pl.DataFrame:
    """Everything that people saw, with a `trace` of "none" where the log cannot show it. Bots have no views."""
    return pl.read_csv(truth_of(site), try_parse_dates=True).drop_nulls("page")


def score(site: str) -> Score:
    return compare(true_views(site), read(log_of(site)).views)


def compare(truth: pl.DataFrame, counted: pl.DataFrame) -> Score:
    seen = _folded(truth)
    shown = _folded(truth.filter(pl.col("trace") != "none"))
    hidden = seen.join(shown, on=["address", "time"], how="anti")
    views = counted.select("time", pl.col("page").cast(pl.String).str.replace(r"(.)/$", "$1"))
    missed, surplus = _unpaired(shown, views)
    _, invented = _unpaired(hidden, surplus)
    return Score(
        true=Counts(truth["address"].n_unique(), shown.height),
        hidden=seen.height - shown.height,
        counted=Counts(counted["visitor"].n_unique(), counted.height),
        guessed=surplus.height - invented.height,
        missed=missed,
        invented=invented,
    )


def goaccess_counts(site: str) -> Counts:
    """Unique visitors, and hits in the Requested Files panel, with crawlers ignored."""
    options = "--no-global-config", "--log-format=COMBINED", "--ignore-crawlers", "--no-progress", "--output=json"
    lines = gzip.decompress(log_of(site).read_bytes())
    report = json.loads(
        subprocess.run(["goaccess", "-", *options], input=lines, capture_output=True, check=True).stdout
    )
    return Counts(report["general"]["unique_visitors"], report["requests"]["metadata"]["hits"]["total"]["value"])


def _folded(views: pl.DataFrame) -> pl.DataFrame:
    return views.filter(pl.col("page").ne_missing(pl.col("page").shift()).over("address", "visit"))


def _unpaired(true: pl.DataFrame, counted: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What is left of each table when views of one page are paired off, the nearest in time first."""
    pairs = sorted(
        (abs(time - other_time), row, other_row)
        for row, (time, page) in enumerate(true.select("time", "page").rows())
        for other_row, (other_time, other_page) in enumerate(counted.rows())
        if page == other_page and abs(time - other_time) <= _SAME_VIEW
    )
    partners: dict[int, int] = {}
    for _, row, other_row in pairs:
        if row not in partners and other_row not in partners.values():
            partners[row] = other_row
    row = pl.int_range(pl.len())
    return true.remove(row.is_in(list(partners))), counted.remove(row.is_in(list(partners.values())))
