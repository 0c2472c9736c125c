"""`Sessions`, the one type that the mining packages see."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from trodden.errors import TroddenError
from trodden.estimator import notebook_html
from trodden.sessions.account import Account

if TYPE_CHECKING:
    from scipy.sparse import csr_array

TIME = pl.Datetime("us", "UTC")
VIEW_SCHEMA: dict[str, pl.DataType] = {
    "session": pl.Int32(),
    "visitor": pl.Int32(),
    "time": TIME,
    "page": pl.Categorical(),
    "url": pl.Categorical(),
    "bytes": pl.Int64(),
    "seconds": pl.Float32(),
    "referrer": pl.Categorical(),
    "source": pl.Categorical(),
    "campaign": pl.Categorical(),
    "device": pl.Categorical(),
    "query_dropped": pl.Boolean(),
    "inferred": pl.Boolean(),
}
OTHER_SCHEMA: dict[str, pl.DataType] = {
    "session": pl.Int32(),
    "visitor": pl.Int32(),
    "time": TIME,
    "kind": pl.Enum(["failure", "post", "tunnel"]),
    "page": pl.Categorical(),
    "status": pl.Int16(),
    "asset": pl.Boolean(),
    "referrer": pl.Categorical(),
}


def conform(table: pl.DataFrame, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """Give `table` the schema's columns, with nulls for those that it lacks."""
    given = set(table.columns)
    filled = table.with_columns(pl.lit(None, kind).alias(name) for name, kind in schema.items() if name not in given)
    return filled.select(pl.col(name).cast(kind) for name, kind in schema.items())


def stay_seconds() -> pl.Expr:
    """The time until the session's next view."""
    goes_on = pl.col("session") == pl.col("session").shift(-1)
    return pl.when(goes_on).then(pl.col("time").diff().shift(-1).dt.total_microseconds() / 1e6)


def logged(views: pl.DataFrame) -> int:
    """How many of the views stand for a line of the log."""
    return views.height - int(views["inferred"].sum())


class Sessions:
    """People's visits.

    `views` has a row for each page view, in order, with sessions numbered from 0 by their start. A `referrer` on the
    site is spelled as that page's name, and another site's as `https://host/path`. `source` is `direct`, `internal` or
    the referring host; `campaign` is the `utm_campaign` or `utm_source`; `device` is `desktop`, `phone` or `tablet`.
    What the input does not give is null.

    `others` has people's failures, form posts and proxy tunnels; `session` is null for those outside any session.
    `account` tells where every line went.
    """

    cluster: str | None = None
    """The Dask scheduler that these were read on, and that places them in segments. A slice has none."""

    def __init__(self, views: pl.DataFrame, others: pl.DataFrame | None = None, account: Account | None = None) -> None:
        self.views = conform(views, VIEW_SCHEMA).with_columns(pl.col("inferred").fill_null(False))
        self.others = pl.DataFrame(schema=OTHER_SCHEMA) if others is None else conform(others, OTHER_SCHEMA)
        self.account = account or Account(lines=logged(self.views))

    @classmethod
    def from_lists(cls, lists: Iterable[Sequence[object]]) -> "Sessions":
        """Take lists of pages as they are: no cleaning, order kept."""
        lists = list(lists)
        for number, pages in enumerate(lists):
            if isinstance(pages, str) or len(pages) == 0:
                raise TroddenError(f"Session {number} must be a list of one or more pages, not {pages!r}.")
        session = np.repeat(np.arange(len(lists), dtype=np.int32), [len(pages) for pages in lists])
        page = pl.Series([str(page) for pages in lists for page in pages], dtype=pl.String)
        return cls(pl.DataFrame({"session": session, "visitor": session, "page": page}))

    @classmethod
    def from_frame(cls, frame: Any, **options: Any) -> "Sessions":
        """Read a Polars, pandas or Arrow table of events as `trodden.read` reads a file, with the same options.

        A table with the columns of `views` is taken as it is.
        """
        from trodden.ingest.pipeline import from_events
        from trodden.ingest.resessionising import prepare_again
        from trodden.ingest.rules import Rules, checked

        rules = Rules.of(checked(**options))
        try:
            table = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
        except (TypeError, ValueError) as error:
            raise TroddenError(f"This is not a table with one type in each column: {error}") from error
        if not VIEW_SCHEMA.keys() <= set(table.columns):
            return from_events(table, rules)
        views = table.sort("session", maintain_order=True).with_columns(pl.col("session").rle_id())
        return prepare_again(cls(views), rules)

    def with_tunnels(self) -> "Sessions":
        """These sessions cut again, with a forward proxy's CONNECT tunnels as views of `host/`."""
        from trodden.ingest.resessionising import with_tunnels

        return with_tunnels(self)

    def _repr_html_(self) -> str | None:
        return notebook_html(self)

    def __len__(self) -> int:
        return self.views["session"][-1] + 1 if self.views.height else 0

    def __repr__(self) -> str:
        return f"<Sessions: {len(self):,} sessions, {self.views.height:,} views, {len(self.pages):,} pages>"

    def __getitem__(self, chosen: int | slice | ArrayLike) -> "Sessions":
        """The sessions that a slice, indices or a mask choose, numbered from 0 in that order."""
        chosen = chosen if isinstance(chosen, slice) else np.asarray(chosen, None if np.size(chosen) else int)
        numbers = np.atleast_1d(np.arange(len(self), dtype=np.int32)[chosen])
        lengths = self.lengths[numbers]
        session = np.repeat(np.arange(len(numbers), dtype=np.int32), lengths)
        rows = np.arange(len(session)) + (self.offsets[numbers] - (np.cumsum(lengths) - lengths))[session]
        renumbered = pl.DataFrame({"session": numbers}).with_row_index("new")
        others = self.others.join(renumbered, on="session", maintain_order="left").with_columns(session="new")
        return Sessions(self.views[rows].with_columns(session=session), others, self.account)

    def sample(self, size: int, random_state: int | None = 0) -> "Sessions":
        """At most `size` sessions, drawn at random and left in their order."""
        if len(self) <= size:
            return self
        return self[np.sort(np.random.default_rng(random_state).choice(len(self), size, replace=False))]

    def to_lists(self) -> list[list[str]]:
        pages = self.views["page"].to_list()
        return [pages[start:stop] for start, stop in zip(self.offsets[:-1], self.offsets[1:], strict=True)]

    @cached_property
    def _distinct_pages(self) -> pl.Series:
        return self.views["page"].unique().sort()

    @cached_property
    def pages(self) -> pl.Series:
        """The distinct pages, sorted. A page's id is its place here."""
        return self._distinct_pages.cast(pl.String)

    @cached_property
    def page_ids(self) -> NDArray[np.int32]:
        """The page id of each view."""
        codes = self._distinct_pages.to_physical().to_numpy()
        ids = np.zeros(codes.max(initial=0) + 1, np.int32)
        ids[codes] = np.arange(len(codes))
        return ids[self.views["page"].to_physical().to_numpy()]

    def page_ids_in(self, pages: pl.Series) -> NDArray[np.int32]:
        """Each view's place in another list of pages, such as a model's, or -1 for a page that it lacks."""
        places = self.pages.replace_strict(pages, pl.int_range(len(pages), eager=True), default=-1)
        return places.cast(pl.Int32).to_numpy()[self.page_ids]

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.bincount(self.views["session"].to_numpy()).astype(np.int64)

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Session `i` is the views from `offsets[i]` up to `offsets[i + 1]`."""
        return np.concatenate(([0], np.cumsum(self.lengths)))

    @property
    def has_times(self) -> bool:
        return self.views["time"].null_count() < self.views.height

    @cached_property
    def stays(self) -> NDArray[np.float32]:
        """Seconds from each view to the next; NaN for a session's last view, and without times."""
        return self.views.select(stay_seconds().cast(pl.Float32)).to_series().to_numpy(writable=True)

    @property
    def table(self) -> pl.DataFrame:
        """One row for each session: who, when, how long, where it began and ended, and where it came from."""
        first, last = self.views[self.offsets[:-1]], self.views.select("time", "page")[self.offsets[1:] - 1]
        return first.select(
            "session",
            "visitor",
            start="time",
            duration=(last["time"] - first["time"]).dt.total_microseconds() / 1e6,
            views=self.lengths,
            entry="page",
            exit=last["page"],
            source="source",
            campaign="campaign",
            device="device",
        )

    def matrix(self, binary: bool = False) -> "csr_array":
        """The session-by-page matrix of view counts, or of ones. Its columns are `pages`."""
        from scipy.sparse import csr_array

        cells = (np.ones(len(self.page_ids), np.float32), self.page_ids.copy(), self.offsets.astype(np.int32))
        counts = csr_array(cells, shape=(len(self), len(self.pages)))
        counts.sum_duplicates()
        if binary:
            counts.data[:] = 1
        return counts

    def summary(self) -> dict[str, Any]:
        """The headline counts, as `trodden sessions --json` prints them."""
        return {
            "lines": self.account.lines,
            "page_views": logged(self.views),
            "sessions": len(self),
            "visitors": self.views["visitor"].n_unique(),
            "unconfirmed": self.account.unconfirmed,
            "asset_rule": self.account.asset_rule,
            "dropped": {"unreadable": 0, **self.account.dropped},
            "warnings": self.account.warnings,
            "notes": self.account.notes,
        }


def require_sessions(given: object) -> Sessions:
    if not isinstance(given, Sessions):
        raise TroddenError(
            f"This takes Sessions, not {type(given).__name__}. "
            "Make them with trodden.read, Sessions.from_lists or Sessions.from_frame."
        )
    return given
