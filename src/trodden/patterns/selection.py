"""The visits that a question is about. Counting under a selection costs far less than slicing the sessions."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.arrays import Array
from trodden.errors import TroddenError
from trodden.sessions import Bucketed, Sessions, require_bucketed, require_sessions
from trodden.sessions.bucketed import Choose
from trodden.sessions.counting import Ids, distinct, run_starts, session_ids, visitors
from trodden.sessions.where import Mask

Filter = str | pl.Expr | Sequence[str | pl.Expr] | Mask | pl.Series | Choose | None
"""What `Sessions.filter` takes, a list of such, whether each visit is wanted, or a function that masks a bucket."""
Visits = TypeVar("Visits", bound=Bucketed)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Number = TypeVar("Number", bound=np.generic)
_MOST_REMEMBERED = 32
_UNKNOWN: Any = object()


def remembered(
    work: Callable[Concatenate[Visits, Arguments], Result],
) -> Callable[Concatenate[Visits, Arguments], Result]:
    """Keep a function's latest results for as long as their sessions live."""
    results: WeakKeyDictionary[Visits, dict[Hashable, Any]] = WeakKeyDictionary()

    @wraps(work)
    def recall(sessions: Visits, /, *given: Arguments.args, **named: Arguments.kwargs) -> Result:
        known, key = results.setdefault(sessions, {}), (*given, *named.items())
        result: Result = known.get(key, _UNKNOWN)
        if result is _UNKNOWN:
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            result = known[key] = work(sessions, *given, **named)
        return result

    return recall


def clauses_of(where: Filter) -> list[str | pl.Expr] | None:
    """The parts of a filter, or None if it is a mask or a function."""
    if where is None or isinstance(where, str | pl.Expr):
        return [] if where is None else [where]
    if isinstance(where, Sequence) and all(isinstance(each, str | pl.Expr) for each in where):
        return list(where)
    return None


def chooser(sessions: Bucketed, where: Filter) -> Choose:
    """The filter as a function that gives each of these sessions' buckets its mask."""
    require_bucketed(sessions)
    if callable(where):
        return where
    if (clauses := clauses_of(where)) is not None:
        return sessions.matcher(*clauses)
    mask = np.asarray(where.fill_null(False) if isinstance(where, pl.Series) else where)
    if mask.dtype != bool or mask.shape != (len(sessions),):
        raise TroddenError(
            f"A filter is text such as channel=search, or True or False for each of {len(sessions):,} visits."
        )
    return (lambda _: mask) if isinstance(sessions, Sessions) else lambda bucket: mask[bucket.numbers]


def mask_of(sessions: Sessions, where: Filter) -> Mask:
    return chooser(require_sessions(sessions), where)(sessions)


def counted(sessions: Bucketed, where: Filter, count: Callable[["Selection"], Result]) -> Result:
    """What `count` gives for the chosen visits of each bucket, added up."""
    choose = chooser(sessions, where)
    return sessions.total(lambda bucket: count(Selection(bucket, choose)))


def count_visits(sessions: Bucketed, where: Filter) -> int:
    return counted(sessions, where, lambda chosen: int(np.count_nonzero(chosen.mask)))


class Selection:
    """Some visits: `mask` says which, and `visits` lists them."""

    def __init__(self, sessions: Sessions, where: Filter = None) -> None:
        self.sessions, self.mask = sessions, mask_of(sessions, where)
        self.is_everything = bool(self.mask.all())

    def __len__(self) -> int:
        return len(self.visits)

    @cached_property
    def visits(self) -> Ids:
        return np.flatnonzero(self.mask)

    @cached_property
    def views(self) -> Ids:
        lengths = self.of_visits(self.sessions.lengths)
        return np.arange(lengths.sum()) + (self.of_visits(self.sessions.offsets) - self.offsets[:-1]).repeat(lengths)

    @cached_property
    def offsets(self) -> Ids:
        """Where each visit's views begin among those selected, and where the last one's end."""
        if self.is_everything:
            return self.sessions.offsets
        return np.concatenate(([0], np.cumsum(self.of_visits(self.sessions.lengths))))

    def of_visits(self, values: NDArray[Number]) -> NDArray[Number]:
        return values[: len(self.mask)] if self.is_everything else values.take(self.visits)

    def of_views(self, values: NDArray[Number]) -> NDArray[Number]:
        return values if self.is_everything else values.take(self.views)

    def page_ids(self, pages: pl.Series) -> Ids:
        """Each selected view's place among the pages of the whole."""
        return self.of_views(self.sessions.page_ids_in(pages))

    def count_views(self, of_view: Ids, size: int) -> NDArray[np.int64]:
        """The selected views in each group, without those that path completion put in."""
        is_inferred = inferred(self.sessions)
        return np.bincount(of_view[~self.of_views(is_inferred)] if is_inferred.any() else of_view, minlength=size)


@remembered
def view_sessions(sessions: Sessions) -> NDArray[np.int32]:
    """The visit of each view. A column that is in several chunks is copied for it, so that is done once."""
    return session_ids(sessions)


@remembered
def inferred(sessions: Sessions) -> Mask:
    return sessions.views["inferred"].to_numpy()


@remembered
def people(sessions: Sessions) -> Ids:
    """The visitor of each visit, numbered from 0 without gaps."""
    visitor, visit = distinct(visitors(sessions), np.arange(len(sessions), dtype=np.int32))
    numbers = np.empty(len(sessions), np.int32)
    numbers[visit] = np.cumsum(run_starts(visitor)) - 1
    return numbers


@remembered
def in_order_of_people(sessions: Sessions) -> Ids:
    """The visits, each person's together and in order."""
    return distinct(people(sessions), np.arange(len(sessions), dtype=np.int32))[1].astype(np.intp)


def count_people(sessions: Sessions, group: Ids, visit: Ids, size: int) -> NDArray[np.int64]:
    """The distinct visitors in each group. Only those who visit more than once need sorting out."""
    again = _returns(sessions).take(visit)
    repeated = group.compress(again)
    once = np.bincount(distinct(repeated, people(sessions).take(visit.compress(again)))[0], minlength=size)
    return np.bincount(group, minlength=size) - np.bincount(repeated, minlength=size) + once


def count_with_people(sessions: Sessions, group: Ids, visit: Ids, size: int) -> NDArray[np.int64]:
    """Two rows: how often each group occurs, and for how many visitors."""
    return np.array([np.bincount(group, minlength=size), count_people(sessions, group, visit, size)])


@remembered
def _returns(sessions: Sessions) -> Mask:
    return (np.bincount(people(sessions)) > 1).take(people(sessions))


def sum_runs(values: Array, bounds: Ids) -> Array:
    """The sum of `values[bounds[i]:bounds[i + 1]]`, for each `i`."""
    filled = np.diff(bounds) > 0
    sums = np.zeros(len(filled), np.result_type(values, np.int64))
    sums[filled] = np.add.reduceat(values[: bounds[-1]], bounds[:-1][filled], dtype=np.result_type(values, np.int32))
    return sums
