"""`simulate`, and the log that goes with its sessions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.errors import LimitError, TroddenError
from trodden.output import replacing
from trodden.progress import announce
from trodden.sessions import Sessions
from trodden.simulate.bots import bot_requests
from trodden.simulate.lines import REQUEST_SCHEMA, combined_lines, people_requests
from trodden.simulate.people import FIRST_DAY, as_sessions
from trodden.simulate.site import PLANTED, SECTIONS, Planted, lay_out
from trodden.simulate.walks import Links, walk

_RANGES = {"visits": (1, 10_000_000), "pages": (40, 1_000_000), "days": (1, 3_660)}
_VISITS_AT_A_TIME = 20_000
_OUTAGE_DAYS = 4


@dataclass(frozen=True)
class Simulation:
    """People's `sessions`, each one's true kind (a place in `KINDS`), and the log that they and the bots leave."""

    sessions: Sessions
    kinds: NDArray[np.int64] = field(repr=False)
    pages: pl.DataFrame = field(repr=False)
    log_seed: int = field(repr=False)
    outage: datetime | None = field(repr=False)
    """When the server began to refuse `planted.blocked_engine`."""
    planted: Planted = field(default=PLANTED, repr=False)

    def requests(self) -> pl.DataFrame:
        """The fields of every log line, in order. `truth` is `view`, or the reason for which the line is none."""
        return pl.concat(self._blocks())

    def write_log(self, path: str | Path, timings: bool = True) -> Path:
        """Write a Combined log, a block at a time. With `timings`, each line ends in `rt=` and its seconds."""
        with replacing(Path(path)) as draft, draft.open("wb") as file:
            for block in self._blocks():
                combined_lines(block, timings).write_csv(file, include_header=False, quote_style="never")
        return Path(path)

    def _blocks(self) -> Iterator[pl.DataFrame]:
        """Requests in time order. Those that fall after the next block's first visit wait for that block."""
        rng = np.random.default_rng(self.log_seed)
        views, offsets, total = self.sessions.views, self.sessions.offsets, len(self.sessions)
        waiting = pl.DataFrame(schema=REQUEST_SCHEMA)
        for first in range(0, total, _VISITS_AT_A_TIME):
            announce("Writing the simulated log", first / total)
            stop = min(first + _VISITS_AT_A_TIME, total)
            others = self.sessions.others.filter(pl.col("session").is_between(first, stop - 1))
            people = people_requests(views[offsets[first] : offsets[stop]], others, rng)
            bots = bot_requests(self.pages, views["time"][offsets[first:stop]], first, self.outage, rng)
            block = pl.concat([waiting, people, bots]).sort("time", maintain_order=True)
            ready = block["time"].search_sorted(views["time"][int(offsets[stop])]) if stop < total else block.height
            waiting = block[ready:]
            yield block[:ready]


def simulate(visits: int = 5_000, pages: int = 120, days: int = 28, random_state: int | None = 0) -> Simulation:
    """Simulate people's visits to an outdoor shop with guides, a blog and help pages."""
    for name, value in {"visits": visits, "pages": pages, "days": days}.items():
        least, most = _RANGES[name]
        if not least <= value <= most:
            mistake = LimitError if value > most else TroddenError
            raise mistake(f"A simulation takes from {least:,} to {most:,} {name}, not {value:,}.")
    announce("Simulating visits")
    rng = np.random.default_rng(random_state)
    site = lay_out(pages, rng)
    links = Links(site, rng)
    kinds = rng.choice(len(SECTIONS), visits, p=[section.share for section in SECTIONS])
    sessions = as_sessions(walk(links, kinds, rng), site, kinds, days, rng)
    outage = FIRST_DAY + timedelta(days - _OUTAGE_DAYS) if days >= 3 * _OUTAGE_DAYS else None
    return Simulation(sessions, kinds, site, int(rng.integers(2**32)), outage)
