"""Record sites anew: `python -m benchmarks.accuracy.recorder FOLDER [SITE...]`. Sites are built in FOLDER."""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks.accuracy.recorder import browsers
from benchmarks.accuracy.recorder.bots import BOTS
from benchmarks.accuracy.recorder.diary import Diary
from benchmarks.accuracy.recorder.people import Person
from benchmarks.accuracy.recorder.servers import Served, free_port, nginx
from benchmarks.accuracy.recorder.sites import SITES
from benchmarks.accuracy.recorder.transcript import Client, write_recording
from benchmarks.accuracy.scoring import log_of, truth_of


def record(name: str, folder: Path) -> None:
    site, port = SITES[name], free_port()
    folder.mkdir(parents=True, exist_ok=True)
    with (
        site.start(folder, port) as directives,
        tempfile.TemporaryDirectory() as scratch,
        nginx(Path(scratch), directives, port, site.cached) as served,
        served.log.open() as log,
    ):
        clients = []
        for client, diary in _visitors(name, served._replace(has_trailing_slashes=site.has_trailing_slashes)):
            time.sleep(0.3)  # nginx logs the requests that a closing browser broke off.
            clients.append(Client(client, log.read(), diary))
            print(f"{name}: {client}, {len(diary.views)} views, {len(clients[-1].log.splitlines())} lines", flush=True)
    write_recording(clients, log_of(name), truth_of(name))


def _visitors(name: str, site: Served) -> Iterator[tuple[str, Diary]]:
    for number in range(SITES[name].people):
        random = Random(f"{name} {number}")
        client, start = ("Firefox", browsers.firefox) if number % 4 == 1 else ("Chromium", browsers.chromium)
        with start(random.choices(browsers.PLATFORMS, [6, 3, 1])[0], site.search_engine) as browser:
            diary = Person(browser, site, random).browse()
        yield client, diary
    for client, crawl in BOTS.items():
        crawl(site)
        yield client, Diary()


if __name__ == "__main__":
    for each in sys.argv[2:] or SITES:
        record(each, Path(sys.argv[1]).resolve() / each)
