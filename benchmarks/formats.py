"""`trodden sessions` on a million lines of each format, beside Combined's time for as many bytes."""

import gzip
import shutil
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.harness import Cost, Row, trodden
from tests.logs.writers import EVENT_WRITERS, WRITERS, write, written
from trodden.simulate import simulate

LINES = 1_000_000


def with_bad_lines(lines: pl.Series) -> pl.Series:
    """One line in a hundred is cut off, at a place that varies."""
    number = pl.int_range(pl.len())
    cut = pl.first().str.head(number // 100 % 90 + 1)
    return lines.to_frame().select(pl.when(number % 100 == 0).then(cut).otherwise(pl.first())).to_series()


def run():
    requests = simulate(LINES // 10).requests().head(LINES)
    with tempfile.TemporaryDirectory() as name:
        log, views = Path(name, "input.log"), Path(name, "views.parquet")
        combined = written(requests, WRITERS["Combined"])
        size = write(log, combined).stat().st_size
        seconds_a_byte = trodden("sessions", log, "-o", views, runs=2).seconds / size

        def row(name, path, size, *options):
            cost = trodden(
                "sessions", path, "-o", views, *options, runs=2 if size < 150e6 else 1
            )  # short runs are noisy
            given = f"{name}, {size / 1e6:.0f} MB"
            return Row("sessions", given, cost, "Combined, as many bytes", Cost(seconds_a_byte * size))

        with log.open("rb") as plain, gzip.open(packed := log.with_suffix(".gz"), "wb", compresslevel=4) as archive:
            shutil.copyfileobj(plain, archive)
        yield row("Combined, gzip", packed, size)
        yield row("Combined, 1% bad lines", log, write(log, with_bad_lines(combined)).stat().st_size)
        for format_name, writer in (WRITERS | EVENT_WRITERS).items():
            size = write(log, written(requests, writer), writer.header).stat().st_size
            yield row(format_name, log, size, *(["--format", writer.format] if writer.format else []))
        write(log, combined.head(1000), "a" * 100_000_000 + "\n")
        yield Row("sessions", "Combined after a line of 100 MB", trodden("sessions", log, "-o", views))
