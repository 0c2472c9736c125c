"""What differs between two sets of visits, beyond chance."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.errors import TooLittleDataError
from trodden.patterns.counting import Floats, Groups, Ids, distinct, pack, run_starts, session_ids, unpack, visitors
from trodden.patterns.goals import accepted_posts
from trodden.patterns.groupings import group_views, group_visits
from trodden.visits import Sessions

FALSE_ALARM = 0.01
_FEWEST_PEOPLE = 10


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
    """Each measure's counts, rates and the standard `error` of their difference. `side` is 0, 1, or -1 for neither."""
    sizes = np.array([np.count_nonzero(side == each) for each in (0, 1)])
    if not sizes.all():
        raise TooLittleDataError(f"A comparison needs visits on both sides, and has {sizes[0]:,} and {sizes[1]:,}.")
    return pl.concat(map(_Contrast(sessions, side, sizes).table, _measures(sessions)))


def rank_changes(measured: pl.DataFrame) -> pl.DataFrame:
    """Bound each difference, with Bonferroni's allowance for the number of rows, and put the surest first."""
    z = NormalDist().inv_cdf(1 - FALSE_ALARM / 2 / max(measured.height, 1))
    difference, margin = pl.col("second") - pl.col("first"), z * pl.col("error")
    visits_affected = (difference.abs() - margin) * pl.col("scale")
    return (
        measured.with_columns(difference=difference, low=difference - margin, high=difference + margin)
        .with_columns(changed=(pl.col("low") > 0) | (pl.col("high") < 0))
        .sort(
            "changed",
            pl.when("changed").then(visits_affected).otherwise("people"),
            descending=True,
            maintain_order=True,
        )
        .drop("error", "scale")
    )


def _measures(sessions: Sessions) -> Iterator[Measure]:
    everyone = np.arange(len(sessions), dtype=np.int32)
    bounces = everyone[sessions.lengths == 1]
    yield Measure("overall", pl.Series(["bounce rate"]), np.zeros_like(bounces), bounces)
    yield Measure("overall", pl.Series(["views per visit"]), 0 * everyone, everyone, sessions.lengths.astype(float))
    for by in ("page", "folder"):
        of_view, names = group_views(sessions, by)
        yield Measure(by, names, *distinct(of_view, session_ids(sessions)))
    for by in ("entry", "source", "campaign", "device"):
        group, names = group_visits(sessions, by)
        yield Measure(by, names, group, everyone)
    posts = accepted_posts(sessions)
    form, names = Groups.of(posts["page"])
    yield Measure("post", names, *distinct(form, posts["session"].to_numpy()))


class _Contrast:
    """The difference between two sides' means, with visitors, not visits, as what is independent."""

    def __init__(self, sessions: Sessions, side: Ids, sizes: Ids) -> None:
        self.side, self.sizes = side, sizes
        self.weight = np.array([-1 / sizes[0], 1 / sizes[1], 0])[side]
        visitor = pl.Series(visitors(sessions)).rank("dense").to_numpy().astype(np.int32)
        self.by_visitor = np.argsort(visitor, kind="stable")
        self.place = np.empty(len(sessions), np.int32)
        self.place[self.by_visitor] = np.arange(len(sessions))
        self.visitor, self.visitor_weight = visitor, np.bincount(visitor, self.weight)

    def table(self, measure: Measure) -> pl.DataFrame:
        size, counted = len(measure.names), self.side[measure.visit] >= 0
        item, place = unpack(np.sort(pack(measure.item[counted], self.place[measure.visit[counted]])))
        visit = self.by_visitor[place]
        value = np.ones(len(visit)) if measure.value is None else measure.value[visit]
        first, second = np.bincount(2 * item + self.side[visit], value, 2 * size).reshape(size, 2).T
        pooled = (first + second) / self.sizes.sum()

        # Each visitor adds Σ weight × (value − pooled) to the difference, and the square of that to its variance.
        visitor = self.visitor[visit]
        runs = np.flatnonzero(run_starts(pack(item, visitor)))
        scored = np.add.reduceat(self.weight[visit] * value, runs)
        expected = pooled[item[runs]] * self.visitor_weight[visitor[runs]]
        clustered = np.bincount(item[runs], scored * (scored - 2 * expected), size)
        clustered = clustered + pooled**2 * np.square(self.visitor_weight).sum()
        # That is too small when one side shows a rare thing not at all, so never go below independent visits' variance.
        independent = (np.bincount(item, value**2, size) / self.sizes.sum() - pooled**2) * (1 / self.sizes).sum()

        table = pl.DataFrame(
            {
                "kind": measure.kind,
                "name": measure.names,
                "people": np.bincount(item[runs], minlength=size),
                "first_count": first.astype(np.int64),
                "second_count": second.astype(np.int64),
                "first": first / self.sizes[0],
                "second": second / self.sizes[1],
                "error": np.sqrt(np.maximum(clustered, independent).clip(0)),
                "scale": 1 / pooled.clip(1),
            }
        )
        return table.filter(pl.col("name").is_not_null(), pl.col("people") >= _FEWEST_PEOPLE)
