"""The whole report beside GoAccess's, the first run ever, the demo, and how long the page takes to open."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.catalogue import Catalogue
from benchmarks.harness import Row, call, goaccess, made, process, real, simulated_log, trodden
from trodden import read
from trodden.report import PAGE_NAME, write_report


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        empty_cache = "env", f"NUMBA_CACHE_DIR={folder / 'cache'}", sys.executable, "-m", "trodden"
        yield Row("trodden demo, first run ever", "5,000 visits", process(*empty_cache, "demo", "-o", folder / "demo"))
        yield Row("trodden demo", "5,000 visits", trodden("demo", "-o", folder / "demo", runs=2))

        for count in 300_000, 3_000_000:
            log, lines = simulated_log(count), f"{count:,} lines"
            ours = trodden("report", log, "-o", folder / "ours", runs=2)
            yield Row("trodden report", lines, ours, "GoAccess", goaccess(log))
            yield Row("write_report", lines, call(partial(write_report, read(log), folder / "ours"), runs=2))
            yield from _opening(folder / "ours" / PAGE_NAME)

        log = made("catalogue.log", partial(Catalogue().write_log, lines=2_000_000))
        ours = trodden("report", log, "-o", folder / "ours")
        yield Row("trodden report", "2,000,000 lines, 1.6M distinct URLs", ours, "GoAccess", goaccess(log))

        for log in real("logs/*.gz"):
            yield Row("trodden report", log.name, trodden("report", log, "-o", folder / "ours", runs=2))


def _opening(page: Path) -> Iterator[Row]:
    """From the request to the first frame after the page's script has run."""
    if not (chromium := shutil.which("chromium")):
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        cost = call(lambda: (tab.goto(page.as_uri()), tab.evaluate("new Promise(requestAnimationFrame)")), runs=1)
    yield Row("Opening the page in Chromium", f"{page.stat().st_size / 1e6:.1f} MB", cost)
