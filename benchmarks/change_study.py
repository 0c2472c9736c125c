"""How often `changes` reports a change in logs that have none, and finds a fall that they have.

Each log is written as text and read back, as a user's would be.
"""

import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import trodden

LOGS, VISITS_A_DAY, FALL = 200, 200, 0.25
DESIGNS = (28, 0.1), (14, 0.05), (14, 0.1)
COLUMNS = "Days in the log", "Spread of a day", "No change, but one is shown", "A 25% fall is found"
_START = datetime(2026, 3, 2)
_AGENT = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:148.0) Gecko/20100101 Firefox/148.0"
_REFERRERS = np.array(["https://www.google.com/", "-", "https://www.bing.com/", "https://t.co/", "https://a.example/"])


def visits(seed: int, days: int, fall: float = 0, spread: float = 0.1) -> pl.DataFrame:
    """A site's page views. The weekend is 30% to 80% as busy as the week, and each day is off by about `spread`.

    A fifth of the visits are by fifty regulars. `fall` takes that share of the visits from the log's second half.
    """
    random = np.random.default_rng(seed)
    rhythm = np.array([*random.uniform(0.9, 1.1, 5), *[random.uniform(0.3, 0.8)] * 2])
    usual = VISITS_A_DAY * np.resize(np.roll(rhythm / rhythm.mean(), random.integers(7)), days)
    usual[days - days // 14 * 7 :] *= 1 - fall
    day = np.arange(days).repeat(random.poisson(usual * random.lognormal(0, spread, days)))
    start, count = np.sort(day * 86_400 + random.integers(0, 86_400, len(day))), len(day)
    visitor = np.where(random.random(count) < 0.2, random.integers(0, 50, count), 50 + np.arange(count))
    lengths = random.geometric(0.55, count)
    session = np.arange(count).repeat(lengths)
    step = np.arange(len(session)) - (np.cumsum(lengths) - lengths)[session]
    page = pl.format("/{}/{}", pl.col("number") % 4, "number")
    columns = {
        "session": session,
        "visitor": visitor[session],
        "time": pl.Series(start[session] + 40 * step) * timedelta(seconds=1) + _START,
        "number": random.zipf(1.4, len(session)) % 60,
        "source": random.choice(_REFERRERS, count, p=[0.5, 0.25, 0.1, 0.1, 0.05])[session],
    }
    return pl.DataFrame(columns).with_columns(page=page).drop("number")


def write_log(views: pl.DataFrame, path: Path) -> Path:
    visitor, own = pl.col("visitor"), "https://site.example" + pl.col("page")
    client = pl.format(
        "240.{}.{}.7 - - [{} +0000]", visitor // 250, visitor % 250, pl.col("time").dt.strftime("%d/%b/%Y:%T")
    )
    referrer = own.shift().over("session").fill_null(pl.col("source"))
    requests = [(pl.col("page"), referrer), (pl.lit("/site.css"), own)]
    lines = [pl.format(f'{{}} "GET {{}} HTTP/2.0" 200 9000 "{{}}" "{_AGENT}"\n', client, *each) for each in requests]
    path.write_text(views.sort("time").select(pl.concat_str(lines).str.join()).item())
    return path


def run() -> Iterator[tuple[object, ...]]:
    fell = (pl.col("name") == "visits a day") & (pl.col("difference") < 0)
    with tempfile.TemporaryDirectory() as folder:

        def changed(*design: Any) -> Iterator[pl.DataFrame]:
            logs = (write_log(visits(seed, *design), Path(folder, "access.log")) for seed in range(LOGS))
            return (trodden.changes(trodden.read(log)).filter("changed") for log in logs)

        for days, spread in DESIGNS:
            alarms = sum(table.height > 0 for table in changed(days, 0, spread))
            found = sum(table.filter(fell).height for table in changed(days, FALL, spread))
            yield days, f"{spread:.0%}", f"{alarms} of {LOGS}", f"{found} of {LOGS}"
