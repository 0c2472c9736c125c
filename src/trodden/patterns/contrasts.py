"""The differences between two sides' visits, and their errors. Visitors, not visits, are what is independent."""

from statistics import NormalDist

import numpy as np
import polars as pl

from trodden.errors import TooLittleDataError, TroddenError
from trodden.patterns.selection import Filter, clauses_of, in_order_of_people, mask_of, people, sum_runs
from trodden.sessions import Sessions
from trodden.sessions.counting import Floats, Ids, distinct, pack, run_starts, unpack
from trodden.sessions.where import Mask

FALSE_ALARM = 0.01
FEWEST_PEOPLE = 10


def critical_value(tests: int = 1) -> float:
    """How many standard errors wide an interval is, on each side, with Bonferroni's allowance for several tests."""
    return NormalDist().inv_cdf(1 - FALSE_ALARM / 2 / max(tests, 1))


def two_groups(sessions: Sessions, first: Filter, second: Filter) -> tuple[Mask, Mask, tuple[str, str]]:
    """The visits of two filters, and a label for each. One alone is compared with all other visits."""
    masks = [mask_of(sessions, each) if is_given(each) else None for each in (first, second)]
    in_first, in_second = (~masks[1 - place] if mask is None else mask for place, mask in enumerate(masks))  # type: ignore[operator]
    if shared := np.count_nonzero(in_first & in_second):
        raise TroddenError(
            f"{shared:,} visits are in both groups. Give two different ones, or one to set against the rest."
        )
    return in_first, in_second, (_label(first, "The first group"), _label(second, "The second group"))


def is_given(where: Filter) -> bool:
    return clauses_of(where) != []


def _label(where: Filter, otherwise: str) -> str:
    clauses = clauses_of(where)
    return otherwise if clauses is None else " and ".join(map(str, clauses)) or "The rest"


class Sides:
    """Two sets of visits. A difference is a sum over visitors, and its variance the sum of their parts' squares.

    That is too small when one side shows a rare thing not at all, so it never goes below that of independent visits.

    Most visitors have one visit, and counts are all that they need. So `visits` has first those of the first side, then
    those of the second, and then the visits of the others, each one's together.
    """

    def __init__(self, sessions: Sessions, in_first: Mask, in_second: Mask) -> None:
        self.sizes = np.array([np.count_nonzero(in_first), np.count_nonzero(in_second)])
        if not self.sizes.all():
            raise TooLittleDataError(
                "A comparison needs visits on both sides, and has {:,} and {:,}.".format(*self.sizes)
            )
        compared, person, order = in_first | in_second, people(sessions), in_order_of_people(sessions)
        again = compared & (np.bincount(person.compress(compared), minlength=len(person)) > 1).take(person)
        repeats = order.compress(again.take(order))
        lone = [np.flatnonzero(each & ~again) for each in (in_first, in_second)]
        self.visits, self._bounds = np.concatenate([*lone, repeats]), np.cumsum([0, *map(len, lone), len(repeats)])
        self.side = in_second.take(self.visits)
        self._count = len(sessions)
        self._weights = np.array([-1, 1]) / self.sizes
        self._lone = self._bounds[2]
        starts = run_starts(person.take(repeats))
        self._person, self._starts = np.cumsum(starts, dtype=np.int32) - 1, np.flatnonzero(starts)
        self._weight = self._weights.take(self.side[self._lone :])
        self._person_weight = np.bincount(self._person, self._weight)
        self._squared_weights = np.diff(self._bounds)[:2] @ self._weights**2 + np.square(self._person_weight).sum()
        self.people = int(self._lone) + len(self._starts)

    def variance_of_gain(self) -> float:
        """Of the second side's number of visits less the first's."""
        gains = np.bincount(self._person, 2.0 * self.side[self._lone :] - 1)
        return float(max(self._lone + np.square(gains).sum(), len(self.visits)))

    def mean(self, values: Ids | Floats | Mask) -> dict[str, float]:
        """The sums and means of a value that each visit has, and the standard `error` of their difference."""
        values = values.take(self.visits).astype(float)
        second = float(values.compress(self.side).sum())
        first = float(values.sum()) - second
        values -= values.mean()
        parts = np.bincount(self._person, self._weight * values[self._lone :])
        squares = np.array([np.square(each).sum() for each in np.split(values, self._bounds[1:3])])
        clustered = squares[:2] @ self._weights**2 + np.square(parts).sum()
        independent = squares.sum() / len(values) * (1 / self.sizes).sum()
        counts = {"people": self.people, "first_count": round(first), "second_count": round(second)}
        means = {"first": first / self.sizes[0], "second": second / self.sizes[1]}
        return counts | means | {"error": np.sqrt(max(clustered, independent))}

    def shares(self, item: Ids, visit: Ids | None, size: int) -> pl.DataFrame:
        """The share of visits that have each of `size` items. Visit `visit[i]`, or else visit `i`, has `item[i]`."""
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
        pooled, of_lone = (first + second) / self.sizes.sum(), self._weights**2 @ alone
        own, shared = (sum_runs(scored * each, edges) for each in (scored, self._person_weight.take(person.take(runs))))
        clustered = of_lone + own - 2 * pooled * (of_lone + shared) + pooled**2 * self._squared_weights
        independent = pooled * (1 - pooled) * (1 / self.sizes).sum()
        columns = {
            "people": alone.sum(axis=0) + np.diff(edges),
            "first_count": first,
            "second_count": second,
            "first": first / self.sizes[0],
            "second": second / self.sizes[1],
            "error": np.sqrt(np.maximum(clustered, independent)),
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
