"""Which source, page or other group of visits explains a change: the one without which most of it would be gone."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trodden.patterns.contrasts import Sides, critical_value
from trodden.sessions import Dimension, Sessions
from trodden.sessions.counting import Floats, Ids
from trodden.sessions.merging import Counts
from trodden.sessions.where import Mask

_LEAST_EXPLAINED, _NEARLY_AS_MUCH, _FEWEST_VISITS = 0.5, 0.1, 10


class Cause(NamedTuple):
    cause_kind: str
    cause_name: str
    cause_share: float


def group_sums(
    sessions: Sessions, sides: Sides, dimensions: list[Dimension], values: Mapping[str, Ids | Mask]
) -> list[Counts]:
    """For each group of each dimension, its visits on each side, and their sums of some values."""
    scores = {name: each.take(sides.visits).astype(float) for name, each in values.items()}
    counts = []
    for dimension in dimensions:
        ids, names = sessions.groups(dimension.name)
        cell, columns = 2 * ids.take(sides.visits).astype(np.intp) + sides.side, dict[str, Floats]()
        for name, weights in {"": None, **scores}.items():
            sums = np.bincount(cell, weights, 2 * len(names)).astype(float)
            columns |= {f"first {name}": sums[::2], f"second {name}": sums[1::2]}
        counts.append(Counts(names.to_frame(), columns))
    return counts


def cause_of(sums: list[Counts], dimensions: list[Dimension], value: str = "", scatter: float = 0) -> Cause | None:
    """The group behind a change in the mean of a value of `group_sums`, whose variance is `scatter`, or else in the
    number of visits. None if it is general.

    Of groups that explain nearly as much, the smallest is named: a source rather than its channel.
    """
    found, tested = [], 0
    for dimension, counts in zip(dimensions, sums, strict=True):
        names = counts.keys.to_series()
        visits, scores = (counts.table[f"first {each}", f"second {each}"].to_numpy() for each in ("", value))
        sizes = visits.sum(axis=0)
        rest = sizes - visits
        usable = (visits.sum(axis=1) >= _FEWEST_VISITS) & (rest.min(axis=1) >= _FEWEST_VISITS)
        groups = np.flatnonzero(usable & names.is_not_null().to_numpy())
        if value:
            whole, without, variance = _of_means(sizes, rest[groups], scores.sum(axis=0), scores[groups])
            variance = variance * scatter
        else:
            whole, without, variance = _of_counts(sizes, rest[groups])
        explained, sureness = (1 - without / whole).clip(max=1), abs(whole - without) / np.sqrt(variance)
        tested += len(groups)
        for place in np.flatnonzero(explained >= _LEAST_EXPLAINED):
            cause = Cause(dimension.name, str(names[int(groups[place])]), float(explained[place]))
            found.append((sureness[place], (visits[groups[place]].sum(), bool(dimension.values)), cause))
    sure = [(size, cause) for sureness, size, cause in found if sureness > critical_value(tested)]
    most = max((cause.cause_share for _, cause in sure), default=0)
    best = [each for each in sure if each[1].cause_share >= most - _NEARLY_AS_MUCH]
    return min(best, key=lambda each: each[0])[1] if best else None


def _of_counts(sizes: Ids, rest: Ids) -> tuple[float, Floats, Floats]:
    """The change in all, the change without each group, and the variance of their difference by chance."""
    return np.log(sizes[1] / sizes[0]), np.log(rest[:, 1] / rest[:, 0]), (1 / rest - 1 / sizes).sum(axis=1)


def _of_means(sizes: Ids, rest: Ids, totals: Floats, sums: Floats) -> tuple[float, Floats, Floats]:
    """As for counts, with a variance in units of one visit's."""
    whole, without = np.diff(totals / sizes)[0], np.diff((totals - sums) / rest)[:, 0]
    return whole, without, (1 / rest - 1 / sizes).sum(axis=1)
