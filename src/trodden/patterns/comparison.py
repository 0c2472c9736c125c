"""What differs between two sets of visits, beyond chance."""

from collections.abc import Iterator
from functools import reduce
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.errors import TooLittleDataError
from trodden.patterns.goals import accepted_posts
from trodden.patterns.groupings import group_views, group_visits
from trodden.sessions import Sessions
from trodden.sessions.counting import Floats, Groups, Ids, distinct, pack, run_starts, session_ids, visitors

FALSE_ALARM = 0.01
_FEWEST_PEOPLE = 10
_SCORES_AT_A_TIME = 250_000


class Measure(NamedTuple):
    """Visit `visit[i]` scores 1, or its `value`, on the measure called `names[item[i]]`. All other scores are 0."""

    kind: str
    names: pl.Series
    item: Ids
    visit: Ids
    value: Floats | None = None


def changes(first: Sessions, second: Sessions) -> pl.DataFrame:
    """Compare two sets of visits: their bounce rate and length, and the share of visits that each page, folder, entry
    page, source, campaign, device and form post has.

    `first` and `second` are those rates, from `first_count` and `second_count`. `difference` lies between `low` and
    `high`, for all rows at once, 99 times in 100; `changed` says that 0 does not. The surest large changes come first.
    """
    views = pl.concat([first.views, second.views.with_columns(pl.col("session") + len(first))])
    others = pl.concat([first.others, second.others.with_columns(pl.col("session") + len(first))])
    both = Sessions(views, others, first.account)
    return rank_changes(measure_sides(both, (np.arange(len(both)) >= len(first)).astype(np.int8)))


def measure_sides(sessions: Sessions, side: Ids) -> pl.DataFrame:
    """Each measure's counts and rates on each side, which is 0, 1, or -1 for neither.

    Their difference has a standard `error`, is at `most` so large, and times `scale` is a share of all traffic.
    """
    sizes = np.array([np.count_nonzero(side == each) for each in (0, 1)])
    if not sizes.all():
        raise TooLittleDataError(f"A comparison needs visits on both sides, and has {sizes[0]:,} and {sizes[1]:,}.")
    return pl.concat(map(_Contrast(sessions, side, sizes).table, _measures(sessions)))


def rank_changes(measured: pl.DataFrame) -> pl.DataFrame:
    """Bound each difference, with Bonferroni's allowance for the number of rows, and put the surest first."""
    z = NormalDist().inv_cdf(1 - FALSE_ALARM / 2 / max(measured.height, 1))
    difference, margin = pl.col("second") - pl.col("first"), z * pl.col("error")
    low, high = (each.clip(-pl.col("most"), pl.col("most")) for each in (difference - margin, difference + margin))
    visits_affected = (difference.abs() - margin) * pl.col("scale")
    return (
        measured.with_columns(difference=difference, low=low, high=high)
        .with_columns(changed=(pl.col("low") > 0) | (pl.col("high") < 0))
        .sort(
            "changed",
            pl.when("changed").then(visits_affected).otherwise("people"),
            descending=True,
            maintain_order=True,
        )
        .drop("error", "scale", "most")
    )


def _measures(sessions: Sessions) -> Iterator[Measure]:
    everyone = np.arange(len(sessions), dtype=np.int32)
    bounces = everyone[sessions.lengths == 1]
    yield Measure("overall", pl.Series(["bounce rate"]), np.zeros_like(bounces), bounces)
    yield Measure("overall", pl.Series(["views per visit"]), 0 * everyone, everyone, sessions.lengths.astype(float))
    for by in ("page", "folder"):
        of_view, names = group_views(sessions, by)
        yield Measure(by, names, of_view, session_ids(sessions))
    for by in ("entry", "source", "campaign", "device"):
        group, names = group_visits(sessions, by)
        yield Measure(by, names, group, everyone)
    posts = accepted_posts(sessions)
    form, names = Groups.of(posts["page"])
    yield Measure("post", names, form, posts["session"].to_numpy())


class _Contrast:
    """The difference between two sides' means, with visitors, not visits, as what is independent.

    The compared `visits` are kept in order of visitor; `places` gives each session's place among them, or one
    past the last.
    """

    def __init__(self, sessions: Sessions, side: Ids, sizes: Ids) -> None:
        compared = np.flatnonzero(side >= 0)
        visitor, self.visits = distinct(visitors(sessions)[compared], compared)
        self.places = np.full(len(sessions), len(compared), np.int32)
        self.places[self.visits] = np.arange(len(compared))
        self.side, self.sizes, self.visitor = side[self.visits], sizes, np.cumsum(run_starts(visitor)) - 1
        self.weight = np.array([-1 / sizes[0], 1 / sizes[1]])[self.side]
        self.visitor_weight = np.bincount(self.visitor, self.weight)

    def table(self, measure: Measure) -> pl.DataFrame:
        item, place = distinct(measure.item, self.places[measure.visit])
        cuts = np.unique(np.searchsorted(item, item[_SCORES_AT_A_TIME::_SCORES_AT_A_TIME]))
        parts = (self._sums(measure, *each) for each in zip(np.split(item, cuts), np.split(place, cuts), strict=True))
        first, second, squares, people, own, shared = reduce(np.add, parts)
        pooled = (first + second) / self.sizes.sum()
        # Each visitor adds Σ weight × (value − pooled) to the difference, and the square of that to its variance.
        clustered = own - 2 * pooled * shared + pooled**2 * np.square(self.visitor_weight).sum()
        # That is too small when one side shows a rare thing not at all, so never go below independent visits' variance.
        independent = (squares / self.sizes.sum() - pooled**2) * (1 / self.sizes).sum()
        table = pl.DataFrame(
            {
                "kind": measure.kind,
                "name": measure.names,
                "people": people.astype(np.int64),
                "first_count": first.astype(np.int64),
                "second_count": second.astype(np.int64),
                "first": first / self.sizes[0],
                "second": second / self.sizes[1],
                "error": np.sqrt(np.maximum(clustered, independent).clip(0)),
                "scale": 1 / pooled.clip(1),
                "most": 1.0 if measure.value is None else np.inf,
            }
        )
        return table.filter(pl.col("name").is_not_null(), pl.col("people") >= _FEWEST_PEOPLE)

    def _sums(self, measure: Measure, item: Ids, place: Ids) -> Floats:
        """Over some whole items: each side's total, the sum of squares, the people, and two sums over those people."""
        size, compared = len(measure.names), place < len(self.visits)
        item, place = item[compared].astype(np.intp), place[compared].astype(np.intp)
        value = np.ones(len(place)) if measure.value is None else measure.value[self.visits[place]]
        sides = np.bincount(2 * item + self.side[place], value, 2 * size).reshape(size, 2).T
        visitor = self.visitor[place]
        runs = np.flatnonzero(run_starts(pack(item, visitor)))
        scored = np.add.reduceat(self.weight[place] * value, runs)
        by_person = (None, scored**2, scored * self.visitor_weight[visitor[runs]])
        squares = np.bincount(item, value**2, size)
        return np.array([*sides, squares, *(np.bincount(item[runs], each, size) for each in by_person)], float)
