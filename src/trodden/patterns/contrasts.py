"""The differences between two sides' visits, and their errors. Visitors, not visits, are what is independent."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.errors import TooLittleDataError, TroddenError
from trodden.patterns.selection import Filter, chooser, clauses_of, in_order_of_people, people, sum_runs
from trodden.sessions import Bucketed, Sessions
from trodden.sessions.bucketed import Choose
from trodden.sessions.counting import Floats, Ids, distinct, pack, run_starts, unpack
from trodden.sessions.where import Mask

FALSE_ALARM = 0.01
FEWEST_PEOPLE = 10


def critical_value(tests: int = 1) -> float:
    """How many standard errors wide an interval is, on each side, with Bonferroni's allowance for several tests."""
    return NormalDist().inv_cdf(1 - FALSE_ALARM / 2 / max(tests, 1))


def two_groups(sessions: Bucketed, first: Filter, second: Filter) -> tuple[Choose, Choose, tuple[str, str]]:
    """The visits of two filters, and a label for each. One alone is compared with all other visits."""
    ours, theirs = chooser(sessions, first), chooser(sessions, second)
    in_first = sessions.reused(ours if is_given(first) else lambda bucket: ~theirs(bucket))
    in_second = sessions.reused(theirs if is_given(second) else lambda bucket: ~ours(bucket))
    if shared := sessions.total(lambda bucket: np.count_nonzero(in_first(bucket) & in_second(bucket))):
        raise TroddenError(
            f"{shared:,} visits are in both groups. Give two different ones, or one to set against the rest."
        )
    return in_first, in_second, (_label(first, "The first group"), _label(second, "The second group"))


def is_given(where: Filter) -> bool:
    return clauses_of(where) != []


def _label(where: Filter, otherwise: str) -> str:
    clauses = clauses_of(where)
    return otherwise if clauses is None else " and ".join(map(str, clauses)) or "The rest"


def sizes_of(in_first: Mask, in_second: Mask) -> Ids:
    return np.array([np.count_nonzero(in_first), np.count_nonzero(in_second)])


def require_both(sizes: Ids) -> Ids:
    if not sizes.all():
        raise TooLittleDataError("A comparison needs visits on both sides, and has {:,} and {:,}.".format(*sizes))
    return sizes


class Compared(NamedTuple):
    """The people on two sides. A difference is a sum over them, and its variance the sum of their parts' squares.

    That is too small when one side shows a rare thing not at all, so it never goes below that of independent visits.
    A visit weighs one over the size of its side, and less than nothing on the first.
    """

    sizes: Ids
    people: int
    squared_weights: float
    squared_gains: float

    @property
    def variance_of_gain(self) -> float:
        """Of the second side's number of visits less the first's."""
        return float(max(self.squared_gains, self.sizes.sum()))

    def mean_and_variance(self, sums: pl.DataFrame) -> tuple[Floats, Floats]:
        """Of each value over the visits of both sides."""
        mean = (sums["first"] + sums["second"]).to_numpy() / self.sizes.sum()
        return mean, np.maximum(sums["squares"].to_numpy() / self.sizes.sum() - mean**2, 0)

    def differences(self, sums: pl.DataFrame) -> pl.DataFrame:
        """From the sums of `Sides`, each side's count and mean, and the standard `error` of their difference."""
        first, second, own, shared = (sums[name].to_numpy() for name in ("first", "second", "own", "shared"))
        pooled, variance = self.mean_and_variance(sums)
        clustered = own - 2 * pooled * shared + pooled**2 * self.squared_weights
        columns = {
            "people": sums["people"],
            "first_count": first,
            "second_count": second,
            "first": first / self.sizes[0],
            "second": second / self.sizes[1],
            "error": np.sqrt(np.maximum(clustered, variance * (1 / self.sizes).sum())),
        }
        return pl.DataFrame(columns)


class Sides:
    """One bucket's visits on two sides, which have `sizes` in all. What it gives adds up across buckets.

    Of a value, it gives the sum on the `first` and the `second` side, and of its `squares`. With each person's weighted
    sum of it, `own` adds up the squares of those, and `shared` their products with the person's weight.

    Most visitors have one visit, and counts are all that they need. So `visits` has first those of the first side, then
    those of the second, and then the visits of the others, each one's together.
    """

    def __init__(self, sessions: Sessions, in_first: Mask, in_second: Mask, sizes: Ids) -> None:
        compared, person, order = in_first | in_second, people(sessions), in_order_of_people(sessions)
        again = compared & (np.bincount(person.compress(compared), minlength=len(person)) > 1).take(person)
        repeats = order.compress(again.take(order))
        lone = [np.flatnonzero(each & ~again) for each in (in_first, in_second)]
        self.visits, self._bounds = np.concatenate([*lone, repeats]), np.cumsum([0, *map(len, lone), len(repeats)])
        self.side = in_second.take(self.visits)
        self._count = len(sessions)
        self._weights = np.array([-1, 1]) / sizes
        self._lone = self._bounds[2]
        starts = run_starts(person.take(repeats))
        self._person = np.cumsum(starts, dtype=np.int32) - 1
        self._weight = self._weights.take(self.side[self._lone :])
        self._person_weight = np.bincount(self._person, self._weight)
        gains = np.bincount(self._person, 2.0 * self.side[self._lone :] - 1)
        self.compared = Compared(
            sizes_of(in_first, in_second),
            int(self._lone + starts.sum()),
            np.diff(self._bounds)[:2] @ self._weights**2 + np.square(self._person_weight).sum(),
            self._lone + np.square(gains).sum(),
        )

    def sums(self, values: Ids | Mask) -> dict[str, float]:
        """Of a whole number that each visit has."""
        values = values.take(self.visits).astype(np.int64)
        second, parts = int(values.compress(self.side).sum()), np.split(values, self._bounds[1:3])
        scored, squares = np.bincount(self._person, self._weight * parts[2]), [np.square(each).sum() for each in parts]
        return {
            "people": self.compared.people,
            "first": int(values.sum()) - second,
            "second": second,
            "squares": int(sum(squares)),
            "own": self._weights**2 @ squares[:2] + np.square(scored).sum(),
            "shared": self._weights**2 @ [each.sum() for each in parts[:2]] + (scored * self._person_weight).sum(),
        }

    def item_sums(self, item: Ids, visit: Ids | None, size: int) -> pl.DataFrame:
        """Of having each of `size` items. Visit `visit[i]`, or else visit `i`, has `item[i]`."""
        alone, item, place = self._split(item, visit, size)
        person = self._person.take(place)
        is_run = run_starts(item) | run_starts(person)
        runs = np.flatnonzero(is_run)
        in_second, touches = (
            self.side[self._lone :].take(place),
            np.searchsorted(item, np.arange(size + 1, dtype=np.int32)),
        )
        scored, edges = np.bincount(np.cumsum(is_run) - 1, self._weight.take(place)), np.searchsorted(runs, touches)
        seconds = sum_runs(in_second, touches)
        first, second = alone[0] + np.diff(touches) - seconds, alone[1] + seconds
        of_lone = self._weights**2 @ alone
        own, shared = (sum_runs(scored * each, edges) for each in (scored, self._person_weight.take(person.take(runs))))
        columns = {
            "people": alone.sum(axis=0) + np.diff(edges),
            "first": first,
            "second": second,
            "squares": first + second,
            "own": of_lone + own,
            "shared": of_lone + shared,
        }
        return pl.DataFrame(columns)

    def _split(self, item: Ids, visit: Ids | None, size: int) -> tuple[Ids, Ids, Ids]:
        """Each item's count on each side among people with one visit; and the others' items and visits, sorted."""
        if visit is None:
            *lone, item = np.split(item.take(self.visits), self._bounds[1:3])
            alone = np.array([np.bincount(each, minlength=size) for each in lone])
            return alone, *distinct(item, np.arange(len(item), dtype=np.int32))
        # One sort, by part, item and place, serves all three parts of `visits` and the visits on neither side.
        part = np.arange(3).repeat(np.diff(self._bounds))
        of_visits = np.full(self._count, 3 * size << 32)
        of_visits[self.visits] = pack(part * size, np.arange(len(part)) - self._bounds.take(part))
        keys = of_visits[visit]
        unpack(keys)[0][:] += item
        keys.sort()
        is_new, bounds = run_starts(keys), np.searchsorted(keys, np.arange(3 * size + 1) << 32)
        repeats = slice(bounds[2 * size], bounds[-1])
        item, place = unpack(keys[repeats].compress(is_new[repeats]))
        return sum_runs(is_new, bounds[: 2 * size + 1]).reshape(2, size), item - 2 * size, place
