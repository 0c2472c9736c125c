"""The crawlers that visit each site beside its people, each at its own pace."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.accuracy.recorder import browsers
from benchmarks.accuracy.recorder.servers import Served

_PAGES_IN_A_BROWSER = 20


def _wget(site: Served) -> None:
    # wget would follow WordPress's link to //localhost, which is another port.
    options = f"--quiet --no-proxy --mirror --page-requisites --accept-regex=^{site.url}/"
    with tempfile.TemporaryDirectory() as folder:
        ended = subprocess.run(["wget", *options.split(), "-P", folder, site.url], check=False)
    if ended.returncode != 8:  # Some link was answered with an error.
        ended.check_returncode()


def _scrapy(site: Served, is_disguised: bool) -> None:
    disguise = f"USER_AGENT={browsers.chromium_agent(browsers.PLATFORMS[0])}"
    settings = ["-s", disguise if is_disguised else "ROBOTSTXT_OBEY=1", "-s", "TELNETCONSOLE_ENABLED=0"]
    spider = Path(__file__).parents[1] / "sources/spider.py"
    command = "scrapy", "runspider", spider, "--loglevel=ERROR", "-a", f"url={site.url}/", *settings
    subprocess.run([sys.executable, "-m", *command], check=True)


def _headless(site: Served, is_disguised: bool) -> None:
    """Open pages breadth first, by their addresses, as a crawler built on a browser does."""
    with browsers.chromium(browsers.PLATFORMS[0] if is_disguised else None, site.search_engine) as browser:
        found = [f"{site.url}/"]
        for number in range(_PAGES_IN_A_BROWSER):
            browser.get(found[number])
            links = browser.execute_script("return [...document.links].map((a) => a.origin + a.pathname)")
            found = list(dict.fromkeys([*found, *(link for link in links if link.startswith(f"{site.url}/"))]))


BOTS: dict[str, Callable[[Served], None]] = {
    "wget": _wget,
    "Scrapy": partial(_scrapy, is_disguised=False),
    "Scrapy as Chrome": partial(_scrapy, is_disguised=True),
    "headless Chromium": partial(_headless, is_disguised=False),
    "headless Chromium as Chrome": partial(_headless, is_disguised=True),
}
