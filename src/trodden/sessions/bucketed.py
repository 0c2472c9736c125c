"""Visits in buckets of whole visitors. Counts of people add up across buckets, so only one need be in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from trodden.arrays import Array
from trodden.errors import TroddenError
from trodden.once import once
from trodden.sessions import splits
from trodden.sessions.account import Account
from trodden.sessions.counting import at_entry, visitors
from trodden.sessions.dimensions import DIMENSIONS, Dimension
from trodden.sessions.events import ONLY_OF_OTHERS, logged
from trodden.sessions.merging import Counts, Sum
from trodden.sessions.subsets import Subset, joined, part_of
from trodden.sessions.url_tree import UrlTree
from trodden.sessions.where import Clause, Mask, Where, settled

if TYPE_CHECKING:
    from trodden.sessions.model import Sessions

Result = TypeVar("Result")
Step = Callable[["Sessions"], "Sessions"]
Choose = Callable[["Sessions"], Mask]
_OF_THE_VISITS = ("dimensions", "filled", "pages", "url_tree", "people_range")


class Bucketed(ABC):
    """People's visits, wherever they are: in memory, on disk or on a cluster. A `Sessions` is its own only bucket.

    Each bucket is a `Sessions` with the same columns and time zone. It numbers its sessions from 0 by their start, and
    its `numbers` give their places in the whole. Visitors are numbered across the whole. Only the whole's `bots`,
    `coverage` and counts of lines hold.
    """

    account: Account
    bots: pl.DataFrame
    coverage: pl.DataFrame

    cluster: str | None = None
    """The Dask scheduler that these were read on, and that places them in segments. A slice has none."""

    store: Path | None = None
    """The store that these were read from. A period keeps it, and a filter or a slice does not."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of visits."""

    @abstractmethod
    def each(self, work: Callable[["Sessions"], Result]) -> Iterator[Result]:
        """What `work` gives for each bucket, always in the same order. There is at least one, which may be empty.

        `work` may be sent to another process, so it must not hold on to this object.
        """

    def total(self, count: Callable[["Sessions"], Result]) -> Result:
        """What `count` gives for the buckets, `added` up as it comes."""
        result: Result = Sum(self.each(count)).result()
        return result

    def per_visit(self, work: Callable[["Sessions"], Array]) -> Array:
        """The value that `work` gives each visit, in the order of the whole."""
        values = None
        for numbers, own in self.each(lambda bucket: (bucket.numbers, work(bucket))):
            values = np.empty(len(self), own.dtype) if values is None else values
            values[numbers] = own
        assert values is not None
        return values

    def reused(self, work: Callable[["Sessions"], Result]) -> Callable[["Sessions"], Result]:
        """`work`, for several passes to call. It is done only once for visits that stay in memory."""
        return work

    def map(self, step: Step) -> "Bucketed":
        """These visits as `step` changes each bucket when it is opened. It must keep every visit in its place."""
        return Mapped(self, partial(_in_place, step), len(self))

    def replace(self, **parts: Any) -> "Bucketed":
        """These visits with another `account`, `bots` or `coverage`."""
        return self._same_visits(unchanged, **parts)

    def _same_visits(self, step: Step, **parts: Any) -> "Bucketed":
        same = Mapped(self, step, len(self))
        vars(same).update({name: each for name, each in vars(self).items() if name in _OF_THE_VISITS}, **parts)
        return same

    def for_grouping(self, *dimensions: str) -> "Bucketed":
        """These visits, in buckets whose `groups` of these dimensions are as the whole's would be."""
        step = self._telling_folders(dimensions)
        return self if step is unchanged else self._same_visits(step)

    def _telling_folders(self, dimensions: Iterable[str]) -> Step:
        """A page is its own folder if any page lies under it, though that one be in another bucket."""
        if "folder" not in dimensions:
            return unchanged
        tree = self.url_tree
        folders = tree.names.gather(tree.page_nodes[tree.is_folder[tree.page_nodes]])

        def told(bucket: "Sessions") -> "Sessions":
            bucket.folders_elsewhere = folders
            return bucket

        return told

    def matcher(self, *where: Where) -> Choose:
        """A filter as a function that says whether each visit of a bucket passes."""
        clauses = settled(self, where)
        told = self._telling_folders([Clause.parse(each).dimension.lower() for each in where if isinstance(each, str)])
        return lambda bucket: told(bucket).matching(*clauses)

    def whole(self) -> "Sessions":
        """All the buckets together, in memory."""
        everything = joined(list(self.each(part_of)), self.account, self.bots, self.coverage)
        everything.store, everything.cluster = self.store, self.cluster
        return everything

    def take(self, numbers: ArrayLike) -> "Sessions":
        """The visits with these numbers, in memory and in that order."""
        wanted, order = np.unique(np.asarray(numbers, np.int32), return_inverse=True)
        if len(wanted) and not 0 <= wanted[0] <= wanted[-1] < len(self):
            raise IndexError(f"Visits are numbered from 0 to {len(self) - 1}.")
        parts = list(self.each(partial(part_of, wanted=wanted)))
        account = self.account.counting({"filtered_out": sum(part.left_out for part in parts)})
        taken = joined(parts, account, self.bots, self.coverage)
        return taken if np.array_equal(wanted, numbers) else taken[order]

    def sample(self, size: int, random_state: int | None = 0) -> "Sessions":
        """At most `size` sessions, drawn at random and left in their order."""
        return self.whole() if len(self) <= size else self.take(splits.sample(len(self), size, random_state))

    def _keeping(self, choose: Choose, choose_outside: Choose, reason: str) -> "Bucketed":
        """Some visits, and some of the events outside any. The views that go are counted under `reason`."""

        def chosen(bucket: "Sessions") -> tuple[Array, int]:
            mask = choose(bucket)
            return bucket.numbers[mask], logged(bucket.views.select("inferred").filter(~mask.repeat(bucket.lengths)))

        is_kept, left_out = np.zeros(len(self), bool), 0
        for numbers, views in self.each(chosen):
            is_kept[numbers], left_out = True, left_out + views
        subset = Subset(np.packbits(is_kept))

        def narrowed(bucket: "Sessions") -> "Sessions":
            kept = np.flatnonzero(subset.holds(bucket.numbers))
            part = bucket._subset(kept, choose_outside(bucket), reason)
            part.numbers = subset.places(bucket.numbers[kept])
            return part

        part = Mapped(self, narrowed, int(np.count_nonzero(is_kept)))
        part.account, part.store, part.cluster = self.account.counting({reason: left_out}), None, None
        return part

    def filter(self, *where: Where) -> "Bucketed":
        """The whole visits that pass, as `--where` chooses them.

        A string is `DIM=VALUE`, also with `!=`, `>=` or `<=`, and `*` in values. Several values of one dimension mean
        *or*, and all else *and*. A Polars expression is about the columns of `table`, or else those of `events`.
        """
        if not where:
            return self
        return self._keeping(self.matcher(*where), lambda bucket: bucket.matching_outside(*where), "filtered_out")

    def between(self, since: datetime | None, until: datetime | None) -> "Bucketed":
        """The visits that began from `since` and before `until`, with that period's bots and other lines."""
        if since is None and until is None:
            return self
        zone = ZoneInfo(self.account.timezone)
        since, until = (each and (each if each.tzinfo else each.replace(tzinfo=zone)) for each in (since, until))

        def inside(times: pl.Series) -> Mask:
            moments = times.dt.convert_time_zone("UTC").to_physical()
            start, end = (
                round(each.timestamp() * 1e6) if each else far for each, far in ((since, -(2**62)), (until, 2**62))
            )
            return moments.is_between(start, end, closed="left").fill_null(False).to_numpy()

        part = self._keeping(
            lambda bucket: inside(at_entry(bucket, "time")),
            lambda bucket: inside(bucket._outside_visits["time"]),
            "outside_period",
        )
        covered = inside(self.coverage["time"])
        elsewhen = dict(self.coverage.filter(~covered).drop_nulls().group_by("reason").agg(pl.sum("lines")).iter_rows())
        moved = {reason: -lines for reason, lines in elsewhen.items()} | {"outside_period": sum(elsewhen.values())}
        first, last = (each and each.astimezone(zone) for each in (since, until))
        day = pl.col("day").cast(pl.Datetime)
        bots = self.bots.filter(
            first is None or pl.col("day") >= first.date(), last is None or day < last.replace(tzinfo=None)
        )
        part.store = self.store
        return part.replace(account=part.account.counting(moved), bots=bots, coverage=self.coverage.filter(covered))

    def with_dimension(self, name: str, labels: Iterable[object]) -> "Bucketed":
        """These sessions with a label for each visit, which filters and breakdowns then know by `name`."""
        column = pl.Series(name, labels)
        if len(column) != len(self):
            raise TroddenError(f"There are {len(column):,} labels for {len(self):,} sessions. Give one for each.")
        if name in ONLY_OF_OTHERS or (name in DIMENSIONS and not DIMENSIONS[name].is_column):
            raise TroddenError(f"'{name}' already means something else. Choose another name.")
        return self._labelled(column)

    def _labelled(self, column: pl.Series) -> "Bucketed":
        return self.map(lambda bucket: bucket._labelled(column.gather(bucket.numbers)))

    @once
    def dimensions(self) -> dict[str, Dimension]:
        """What these visits can be split and filtered by: the usual dimensions, and the input's own columns."""
        return next(self.each(lambda bucket: bucket.dimensions))

    @once
    def filled(self) -> set[str]:
        """The columns in which some view has a value."""
        return self.total(lambda bucket: {each.name for each in bucket.views if each.null_count() < len(each)})

    @property
    def has_times(self) -> bool:
        return "time" in self.filled

    @once
    def pages(self) -> pl.Series:
        """The distinct pages, sorted. A page's id is its place here."""
        return self.total(lambda bucket: Counts(bucket.pages.to_frame())).keys.to_series()

    @once
    def url_tree(self) -> UrlTree:
        return UrlTree(self.pages)

    @once
    def people_range(self) -> tuple[int, int]:
        """The people without, and with, the visitors whom the evidence cannot tell from bots."""

        def count(bucket: "Sessions") -> tuple[int, int]:
            people = pl.Series(visitors(bucket))
            return people.filter(~at_entry(bucket, "undecided").fill_null(False)).n_unique(), people.n_unique()

        return self.total(count)

    def summary(self) -> dict[str, Any]:
        """The headline counts, as `trodden sessions --json` prints them."""
        return {
            "lines": self.account.lines,
            "page_views": self.total(lambda bucket: logged(bucket.views)),
            "sessions": len(self),
            "visitors": self.people_range[1],
            "people_range": list(self.people_range),
            "unconfirmed": self.account.unconfirmed,
            "asset_rule": self.account.asset_rule,
            "dropped": {"unreadable": 0, **self.account.dropped},
            "warnings": self.account.warnings,
            "notes": self.account.notes,
            "formats": self.account.formats,
            "columns": self.account.columns,
        }


class Mapped(Bucketed):
    """Other buckets, as `step` changes each when it is opened. It gives the result its `numbers` among `size`."""

    def __init__(self, source: Bucketed, step: Step, size: int) -> None:
        self._source, self._step, self._size = source, step, size
        self.account, self.bots, self.coverage = source.account, source.bots, source.coverage
        self.store, self.cluster = source.store, source.cluster

    def __len__(self) -> int:
        return self._size

    def each(self, work: Callable[["Sessions"], Result]) -> Iterator[Result]:
        step = self._step
        return self._source.each(lambda bucket: work(step(bucket)))

    def total(self, count: Callable[["Sessions"], Result]) -> Result:
        step = self._step
        return self._source.total(lambda bucket: count(step(bucket)))


def unchanged(bucket: "Sessions") -> "Sessions":
    return bucket


def _in_place(step: Step, bucket: "Sessions") -> "Sessions":
    changed = step(bucket)
    changed.numbers = bucket.numbers
    return changed


def require_bucketed(given: object) -> Bucketed:
    if not isinstance(given, Bucketed):
        raise not_sessions(given)
    return given


def not_sessions(given: object) -> TroddenError:
    return TroddenError(
        f"This takes Sessions, not {type(given).__name__}. "
        "Make them with trodden.read, Sessions.from_lists or Sessions.from_frame."
    )
