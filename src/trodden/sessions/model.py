"""`Sessions`, the one type that the mining packages see."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from trodden.arrays import Array
from trodden.display import notebook_html
from trodden.errors import TroddenError
from trodden.once import once
from trodden.rows import rows_of_runs
from trodden.sessions.account import Account
from trodden.sessions.bucketed import Bucketed, Choose, Result, Step, not_sessions, unchanged
from trodden.sessions.counting import Groups, at_entry, places_in, run_starts, visitors
from trodden.sessions.dimensions import DIMENSIONS, Dimension, dimension_named
from trodden.sessions.distinct import distinct_values, places_among
from trodden.sessions.events import (
    BOT_SCHEMA,
    COVERAGE_SCHEMA,
    ONLY_OF_OTHERS,
    OWN_IDS,
    as_others,
    as_views,
    conform,
    interleaved,
    logged,
    stay_seconds,
    view_schema,
)
from trodden.sessions.url_tree import UrlTree
from trodden.sessions.where import Mask, Where, matching

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Sessions(Bucketed):
    """People's visits.

    `events` is all that they did, in order, each with a `type` and a `name`. It is held in two parts, so that kernels
    read page views without a copy. `views` has the page views, with sessions numbered from 0 by their start. `others`
    has form posts, failures, named events and proxy tunnels; `step` counts the views of the visit before each, and
    `session` is null outside any visit.

    A `referrer` on the site is spelled as that page's name, and another site's as `https://host/path`. What the input
    does not give is null. `bots` counts the bots' requests, `coverage` the lines of each quarter hour, and `account`
    tells where every line went.

    >>> Sessions.from_lists([["/", "/pricing"], ["/blog"]]).filter("page=/pricing").to_lists()
    [['/', '/pricing']]
    """

    folders_elsewhere: pl.Series | None = None
    """For a bucket, the pages of the whole that have others under them."""

    def __init__(
        self,
        views: pl.DataFrame,
        others: pl.DataFrame | None = None,
        account: Account | None = None,
        bots: pl.DataFrame | None = None,
        coverage: pl.DataFrame | None = None,
    ) -> None:
        self.views = as_views(views)
        self.others = as_others(pl.DataFrame() if others is None else others, self.views)
        self.account = account or Account(lines=logged(self.views))
        self.bots = conform(pl.DataFrame() if bots is None else bots, BOT_SCHEMA)
        self.coverage = conform(pl.DataFrame() if coverage is None else coverage, COVERAGE_SCHEMA)
        self._groups: dict[str, Groups] = {}

    def replace(self, **parts: Any) -> "Sessions":
        """These sessions with other `views`, `others`, `account`, `bots` or `coverage`."""
        own = {name: getattr(self, name) for name in ("views", "others", "account", "bots", "coverage")}
        changed = Sessions(**own | parts)
        changed.store = self.store
        return changed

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
        from trodden.ingest.frames import from_frame

        return from_frame(frame, **options)

    def with_tunnels(self) -> "Sessions":
        """These sessions cut again, with a forward proxy's CONNECT tunnels as views of `host/`."""
        from trodden.ingest.visits.resessionising import with_tunnels

        return with_tunnels(self)

    def _repr_html_(self) -> str | None:
        return notebook_html(self)

    def __len__(self) -> int:
        return self.views["session"][-1] + 1 if self.views.height else 0

    def each(self, work: Callable[["Sessions"], Result]) -> Iterator[Result]:
        yield work(self)

    def per_visit(self, work: Callable[["Sessions"], Array]) -> Array:
        return work(self)

    def reused(self, work: Callable[["Sessions"], Result]) -> Callable[["Sessions"], Result]:
        return cache(work)

    def map(self, step: Step) -> "Sessions":
        return step(self)

    def _telling_folders(self, dimensions: Iterable[str]) -> Step:
        return unchanged

    def whole(self) -> "Sessions":
        return self

    def take(self, numbers: ArrayLike) -> "Sessions":
        return self[numbers]

    @cached_property
    def numbers(self) -> NDArray[np.int32]:
        """Each visit's number in the whole that this is a bucket of."""
        return np.arange(len(self), dtype=np.int32)

    def __repr__(self) -> str:
        return f"<Sessions: {len(self):,} sessions, {self.views.height:,} views, {len(self.pages):,} pages>"

    def __getitem__(self, chosen: int | slice | ArrayLike) -> "Sessions":
        """The sessions that a slice, indices or a mask choose, numbered from 0 in that order."""
        chosen = chosen if isinstance(chosen, slice) else np.asarray(chosen, None if np.size(chosen) else int)
        numbers = np.atleast_1d(np.arange(len(self), dtype=np.int32)[chosen])
        if not isinstance(chosen, slice):
            return self._subset(numbers, self._outside_visits["visitor"].is_in(visitors(self)[numbers]).to_numpy())
        begun = at_entry(self, "time").search_sorted(self._outside_visits["time"], side="right")
        return self._subset(numbers, np.isin(np.maximum(begun.cast(pl.Int64).to_numpy() - 1, 0), numbers))

    @cached_property
    def _outside_visits(self) -> pl.DataFrame:
        return self.others.filter(pl.col("session").is_null())

    def _subset(self, numbers: NDArray[np.integer[Any]], outside: Mask, reason: str = "filtered_out") -> "Sessions":
        """Some visits, and some of the events outside any. The views that go are counted under `reason`."""
        lengths = self.lengths[numbers]
        session = np.repeat(np.arange(len(numbers), dtype=np.int32), lengths)
        views = self.views[rows_of_runs(self.offsets[numbers], lengths)].with_columns(session=session)
        others = self.others
        if others.height:
            renumbered = pl.DataFrame({"session": numbers, "new": np.arange(len(numbers))}).cast(pl.Int32)
            within = others.join(renumbered, on="session", maintain_order="left").with_columns(session="new")
            others = pl.concat([within.drop("new"), self._outside_visits.filter(outside)])
        account = self.account.counting({reason: logged(self.views) - logged(views)})
        return Sessions(views, others, account, self.bots, self.coverage)

    def matching(self, *where: Where) -> Mask:
        """Whether each visit passes the filter. See `filter`."""
        return matching(self, where)

    def matching_outside(self, *where: Where) -> Mask:
        """Whether each row of `others` that is outside any visit passes, as if it were a visit of its own."""
        return self._lone_visits.matching(*where)

    @cached_property
    def _lone_visits(self) -> "Sessions":
        alone = self._outside_visits.drop(ONLY_OF_OTHERS).with_columns(session=pl.int_range(pl.len()))
        return Sessions(alone, account=self.account)

    def _keeping(self, choose: Choose, choose_outside: Choose, reason: str) -> "Sessions":
        return self._subset(np.flatnonzero(choose(self)), choose_outside(self), reason)

    def _labelled(self, column: pl.Series) -> "Sessions":
        column = column.cast(pl.String).cast(pl.Categorical)
        views, others = (rows.with_columns(column.gather(rows["session"])) for rows in (self.views, self.others))
        labelled = self.replace(views=views, others=others)
        labelled.cluster = self.cluster
        labelled._groups = {name: each for name, each in self._groups.items() if name != column.name}
        return labelled

    if TYPE_CHECKING:

        def filter(self, *where: Where) -> "Sessions": ...
        def between(self, since: datetime | None, until: datetime | None) -> "Sessions": ...
        def with_dimension(self, name: str, labels: Iterable[object]) -> "Sessions": ...

    @once
    def dimensions(self) -> dict[str, Dimension]:
        known = {*view_schema(), *OWN_IDS}
        own = {name: Dimension(name, "visit", name) for name in self.views.columns if name not in known}
        return own | {name: each for name, each in DIMENSIONS.items() if each.level != "bot"}

    def groups(self, name: str) -> Groups:
        """A dimension's value for each visit or, at the level of events, each view. `event` is of `others`."""
        dimension = dimension_named(name, self.dimensions)
        if (name := dimension.name) not in self._groups:
            if dimension.derive:
                found = dimension.derive(self)
            else:
                found = Groups.of(self.views[name] if dimension.level == "event" else at_entry(self, name))
            self._groups[name] = Groups(found.ids, found.names.alias(name))
        return self._groups[name]

    @cached_property
    def events(self) -> pl.DataFrame:
        return interleaved(self.views, self.others)

    @cached_property
    def local_starts(self) -> pl.Series:
        """When each visit began, in the log's own time zone."""
        return at_entry(self, "time").dt.convert_time_zone(self.account.timezone)

    @cached_property
    def public_pages(self) -> pl.Series:
        """The pages that may be published. Where the input holds no evidence either way, as lists do, all may."""
        return self.views["page"].filter(self.views["public"].fill_null(True)).unique().cast(pl.String).sort()

    def to_lists(self) -> list[list[str]]:
        pages = self.views["page"].to_list()
        return [pages[start:stop] for start, stop in zip(self.offsets[:-1], self.offsets[1:], strict=True)]

    @cached_property
    def _distinct_pages(self) -> pl.Series:
        return distinct_values(self.views["page"]).sort()

    @cached_property
    def pages(self) -> pl.Series:
        return self._distinct_pages.cast(pl.String)

    @cached_property
    def page_ids(self) -> NDArray[np.int32]:
        """The page id of each view."""
        return places_among(self.views["page"], self._distinct_pages)

    @cached_property
    def url_tree(self) -> UrlTree:
        return UrlTree(self.pages)

    def page_ids_in(self, pages: pl.Series) -> NDArray[np.int32]:
        """Each view's place in another list of pages, such as a model's, or -1 for a page that it lacks."""
        return self.page_ids if pages is self.pages else places_in(self.pages, pages)[self.page_ids]

    def referrer_ids_in(self, pages: pl.Series) -> NDArray[np.int32]:
        """The place of each view's referrer in a list of pages, or -1."""
        coded = self._distinct_pages if pages is self.pages else pages.cast(pl.Categorical)
        return places_among(self.views["referrer"], coded)

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    @cached_property
    def offsets(self) -> NDArray[np.int64]:
        """Session `i` is the views from `offsets[i]` up to `offsets[i + 1]`."""
        return np.append(np.flatnonzero(run_starts(self.views["session"].to_numpy())), self.views.height)

    @cached_property
    def stays(self) -> NDArray[np.float32]:
        """Seconds from each view to the next; NaN for a session's last view, and without times."""
        return self.views.select(stay_seconds().cast(pl.Float32)).to_series().to_numpy(writable=True)

    @cached_property
    def table(self) -> pl.DataFrame:
        """One row for each session: who, when, how long, where it began and ended, and its dimensions."""
        first, last = self.views[self.offsets[:-1]], self.views.select("time", "page")[self.offsets[1:] - 1]
        usual = ("source", "campaign", "device")
        more = [name for name, each in self.dimensions.items() if each.is_column and each.level != "event"]
        return first.select(
            "session",
            "visitor",
            start="time",
            duration=(last["time"] - first["time"]).dt.total_microseconds() / 1e6,
            views=self.lengths,
            entry="page",
            exit=last["page"],
        ).with_columns(first.select(*dict.fromkeys([*usual, *more, *(each for each in OWN_IDS if each in first)])))

    def matrix(self, binary: bool = False) -> "csr_array":
        """The session-by-page matrix of view counts, or of ones. Its columns are `pages`."""
        from scipy.sparse import csr_array

        cells = (np.ones(len(self.page_ids), np.float32), self.page_ids.copy(), self.offsets.astype(np.int32))
        counts = csr_array(cells, shape=(len(self), len(self.pages)))
        counts.sum_duplicates()
        if binary:
            counts.data[:] = 1
        return counts


def require_sessions(given: object) -> Sessions:
    if not isinstance(given, Sessions):
        raise not_sessions(given)
    return given
