"""Sessions and the report from 300,000 to 100M lines, a store's daily addition, and a cluster. It writes 25 GB."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path

import polars as pl

from benchmarks.harness import Row, goaccess, made, simulated_log, trodden
from trodden.simulate import simulate
from trodden.store.manifest import Store


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        views, report = ("-o", folder / "views.parquet"), ("-o", folder / "report")
        yield Row("trodden --help", "", trodden("--help", runs=3))
        for lines in 300_000, 3_000_000:
            log = simulated_log(lines)
            yield Row(
                "trodden sessions",
                f"{lines:,} lines",
                trodden("sessions", log, *views, runs=2),
                "GoAccess",
                goaccess(log),
            )
        yield Row(
            "trodden sessions --memory 800MB", "3,000,000 lines", trodden("sessions", log, *views, "--memory", "800MB")
        )
        yield Row(
            "trodden sessions --cluster local",
            "3,000,000 lines",
            trodden("sessions", log, *views, "--cluster", "local"),
        )
        log = simulated_log(30_000_000)
        yield Row("trodden sessions", "30,000,000 lines", trodden("sessions", log, *views))
        yield Row("trodden report --memory 2GB", "30,000,000 lines", trodden("report", log, *report, "--memory", "2GB"))
        yield from _small_files(folder)
        yield from _history(folder)
        yield from _large_store(folder)


def _small_files(folder: Path, lines_each: int = 24) -> Iterator[Row]:
    for count in 5_000, 50_000:
        (files := folder / f"{count} files").mkdir()
        with simulated_log(3_000_000).open("rb") as log:
            for number in range(count):
                (files / f"{number:05}.log").write_bytes(b"".join(islice(log, lines_each)))
        size, store = f"{count:,} files of {lines_each} lines", folder / f"store of {count}"
        yield Row("trodden sessions", size, trodden("sessions", files))
        first = trodden("add", store, files)
        yield Row("trodden add, again", size, trodden("add", store, files), "the first time", first)


def _history(folder: Path, lines: int = 10_000_000) -> Iterator[Row]:
    year = made("year.log", lambda path: simulate(int(lines / 10.5), 5_000, days=365).write_log(path, timings=False))
    earlier, day, store = folder / "earlier.log", folder / "day.log", folder / "store"
    with year.open("rb") as source, earlier.open("wb") as first, day.open("wb") as last:
        count = sum(1 for _ in source)
        source.seek(0)
        first.writelines(islice(source, count * 364 // 365))
        shutil.copyfileobj(source, last)
    yield Row("trodden add", f"a year, {count:,} lines", trodden("add", store, earlier))
    reading = trodden("sessions", day, runs=2)
    yield Row(
        "trodden add", f"a day more, {count // 365:,} lines", trodden("add", store, day), "reading that day", reading
    )
    size = sum(path.stat().st_size for path in store.rglob("*.parquet")) / count
    yield Row("trodden sessions", f"that store, {size:.0f} bytes a line", trodden("sessions", store))


def _large_store(folder: Path, reported_after: tuple[int, ...] = (1, 3, 10)) -> Iterator[Row]:
    """The report on a store as it grows, to show that the time follows the lines and the memory does not."""
    log, store = folder / "period.log", folder / "large store"
    for periods in range(1, max(reported_after) + 1):
        _write_period(log, periods - 1)
        trodden("add", store, log)
        log.unlink()
        if periods in reported_after:
            size = f"a store of {Store.open(store).held.lines():,} lines"
            yield Row(
                "trodden report --memory 2GB",
                size,
                trodden("report", store, "-o", folder / "report", "--memory", "2GB"),
            )
    yield Row(
        "trodden sessions --memory 2GB",
        size,
        trodden("sessions", store, "-o", folder / "views.parquet", "--memory", "2GB"),
    )


def _write_period(log: Path, number: int, visits: int = 952_000, days: int = 36) -> None:
    """About 11M lines that follow those of the period before, from other people on the same site."""
    period = simulate(visits, 5_000, days)
    later = pl.col("visitor") + number * visits, pl.col("time") + timedelta(number * days)
    views, others = (rows.with_columns(later) for rows in (period.sessions.views, period.sessions.others))
    sessions = period.sessions.replace(views=views, others=others)
    replace(period, sessions=sessions, log_seed=number, outage=None).write_log(log, timings=False)
