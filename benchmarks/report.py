"""The whole report beside GoAccess's, the first run ever, the demo, and how long the page takes to open."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import REAL_DATA, Cost, Row, call, made, process, trodden
from trodden import read
from trodden.report import PAGE_NAME, write_report
from trodden.simulate import simulate


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        empty_cache = "env", f"NUMBA_CACHE_DIR={folder / 'cache'}", sys.executable, "-m", "trodden"
        yield Row("trodden demo, first run ever", "5,000 visits", process(*empty_cache, "demo", "-o", folder / "demo"))
        yield Row("trodden demo", "5,000 visits", trodden("demo", "-o", folder / "demo", runs=2))

        for visits, lines in (28_500, "300,000 lines"), (285_000, "3M lines"):
            log = made(f"report-{visits}.log", partial(_write_log, visits))
            ours = trodden("report", log, "-o", folder / "ours", runs=2)
            yield Row("trodden report", lines, ours, "GoAccess", _goaccess(log, folder))
            yield Row("write_report", lines, call(partial(write_report, read(log), folder / "ours"), runs=2))
            yield from _opening(folder / "ours" / PAGE_NAME)

        for log in sorted((REAL_DATA / "logs").glob("*.gz")):
            yield Row("trodden report", log.name, trodden("report", log, "-o", folder / "ours", runs=2))


def _write_log(visits: int, path: Path) -> None:
    simulate(visits, pages=5_000).write_log(path, timings=False)


def _goaccess(log: Path, folder: Path) -> Cost | None:
    if not shutil.which("goaccess"):
        return None
    return process("goaccess", log, "--log-format=COMBINED", "--no-progress", "-o", folder / "goaccess.html")


def _opening(page: Path) -> Iterator[Row]:
    """From the request to the first frame after the page's script has run."""
    if not (chromium := shutil.which("chromium")):
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        cost = call(lambda: (tab.goto(page.as_uri()), tab.evaluate("new Promise(requestAnimationFrame)")), runs=1)
    yield Row("Opening the page in Chromium", f"{page.stat().st_size / 1e6:.1f} MB", cost)
