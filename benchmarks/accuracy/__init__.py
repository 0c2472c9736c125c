"""People and page views against the truth, on logs that real browsers left. `recorder` makes those logs."""

import shutil
from collections.abc import Iterator

from benchmarks.accuracy.scoring import goaccess_counts, recorded_sites, score
from benchmarks.harness import MissingError

COLUMNS = (
    *("Site", "People", "Trodden", "GoAccess"),
    *("Page views", "Trodden", "GoAccess", "Missed", "Invented", "Views no log shows", "Of them counted"),
)


def run() -> Iterator[tuple[object, ...]]:
    if not shutil.which("goaccess"):
        raise MissingError("it needs GoAccess on the PATH.")
    for site in recorded_sites():
        ours, theirs = score(site), goaccess_counts(site)
        people, views = ours.true
        yield (
            *(site, people, _beside(ours.counted.people, people), _beside(theirs.people, people)),
            *(views, _beside(ours.counted.views - ours.guessed, views), _beside(theirs.views, views)),
            *(ours.missed.height, ours.invented.height, ours.hidden, ours.guessed),
        )


def _beside(count: int, truth: int) -> str:
    return f"{count:,} ({count / truth - 1:+.0%})"
