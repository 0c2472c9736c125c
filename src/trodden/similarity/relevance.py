"""How much each page matters to a session: duration (DoP), frequency (FoP) and relevance (RoP) of page."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.sessions import Sessions


@dataclass(frozen=True)
class PageNorms:
    """The median stay and size of each page and of the site. They stand in where a view has none."""

    table: pl.DataFrame
    stay: float | None
    size: float | None

    @classmethod
    def of(cls, *sets: Sessions) -> "PageNorms":
        views = pl.concat(_stays_and_sizes(sessions) for sessions in sets if sessions.has_times or sessions is sets[0])
        stay, size = views.select(pl.col("stay", "size").median()).row(0)
        known = views.clear() if stay is None else views
        return cls(known.group_by("page").median().cast({"page": pl.String}).sort("page"), stay, size)

    def seconds_and_bytes(self, sessions: Sessions) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each view's stay and size, with the gaps filled."""
        usual = sessions.pages.to_frame("page").join(self.table, on="page", how="left", maintain_order="left")
        views = _stays_and_sizes(sessions)
        stay, size = (
            views[name]
            .fill_null(usual[name].fill_null(1 if site is None else site).gather(sessions.page_ids))
            .to_numpy()
            for name, site in (("stay", self.stay), ("size", self.size))
        )
        return stay, size


def _stays_and_sizes(sessions: Sessions) -> pl.DataFrame:
    return sessions.views.select(
        "page",
        stay=pl.Series(sessions.stays, nan_to_null=True).clip(0),
        size=pl.when(pl.col("bytes") > 0).then("bytes").cast(pl.Float32),
    )


class Touched(NamedTuple):
    """The distinct pages of each session, by page id: session `i` has those from `offsets[i]` to `offsets[i + 1]`."""

    offsets: NDArray[np.int64]
    page_ids: NDArray[np.int32]
    dop: NDArray[np.float64]
    fop: NDArray[np.float64]

    @property
    def rop(self) -> NDArray[np.float64]:
        return 2 * self.dop * self.fop / (self.dop + self.fop)


def touched(sessions: Sessions, norms: PageNorms | None = None) -> Touched:
    """Weigh each session's pages. Without `norms`, or without times, DoP repeats FoP."""
    width = max(1, len(sessions.pages))
    cells = sessions.views["session"].to_numpy().astype(np.int64) * width + sessions.page_ids
    order = np.argsort(cells, kind="stable")
    cells = cells[order]
    starts = np.flatnonzero(np.diff(cells, prepend=-1))
    views = np.diff(starts, append=len(cells))
    offsets = np.searchsorted(starts, sessions.offsets)
    dop = fop = _over_largest(views, offsets)
    if norms is not None and norms.stay is not None and sessions.has_times:
        stay, size = (np.add.reduceat(each[order], starts, dtype=float) for each in norms.seconds_and_bytes(sessions))
        dop = _over_largest(stay / (size / views), offsets)
    return Touched(offsets, (cells[starts] % width).astype(np.int32), dop, fop)


def _over_largest(values: NDArray[np.number], offsets: NDArray[np.int64]) -> NDArray[np.float64]:
    """Each value over its session's largest. Where all are 0, all count alike."""
    largest = np.repeat(np.maximum.reduceat(values, offsets[:-1]), np.diff(offsets))
    return np.divide(values, largest, out=np.ones(len(values)), where=largest > 0)


def relevance(sessions: Sessions) -> pl.DataFrame:
    """A row for each page of each session, with its `dop`, `fop` and `rop`.

    These are equations 3 to 5 of the intuitive-dissimilarity paper. The stay on a session's last page, and a missing
    or zero size, take the page's median, or else the site's.
    """
    found = touched(sessions, PageNorms.of(sessions))
    return pl.DataFrame(
        {
            "session": np.repeat(np.arange(len(sessions), dtype=np.int32), np.diff(found.offsets)),
            "page": sessions.pages.gather(found.page_ids),
            "dop": found.dop,
            "fop": found.fop,
            "rop": found.rop,
        }
    )
