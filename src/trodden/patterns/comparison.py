"""What differs between two periods or two groups of visits, beyond chance, and what explains it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from trodden.display import notebook_html
from trodden.errors import TooLittleDataError, TroddenError
from trodden.patterns.causes import cause_of, group_sums
from trodden.patterns.contrasts import (
    FEWEST_PEOPLE,
    Compared,
    Sides,
    critical_value,
    is_given,
    require_both,
    sizes_of,
    two_groups,
)
from trodden.patterns.conversions import converted
from trodden.patterns.coverage import Period, coverage, visit_days, visits_in
from trodden.patterns.goals import Goals, named_goals
from trodden.patterns.periods import default_periods, paired_days
from trodden.patterns.selection import Filter, chooser, clauses_of, view_sessions
from trodden.patterns.volume import margin_of_gain
from trodden.quantities import DAY
from trodden.sessions import Bucketed, Dimension, Sessions, require_bucketed
from trodden.sessions.bucketed import Choose
from trodden.sessions.counting import Ids
from trodden.sessions.dimensions import dimension_named
from trodden.sessions.merging import Counts
from trodden.sessions.where import Clause, Mask

_MEASURED = {
    **dict.fromkeys(("kind", "name"), pl.String),
    **dict.fromkeys(("people", "first_count", "second_count"), pl.Int64),
    **dict.fromkeys(("first", "second", "error", "margin"), pl.Float64),
    "is_share": pl.Boolean,
}
Figure = tuple[str, str]
"""A kind and a name."""
_LENGTH = "overall", "views per visit"
_SURE_DIGITS = 9  # later ones depend on the order in which buckets were added, and must not break a tie
_CAUSE = {"cause_kind": pl.String, "cause_name": pl.String, "cause_share": pl.Float64}


class Comparison(NamedTuple):
    """`table` is that of `changes`."""

    first: Period
    second: Period
    table: pl.DataFrame

    def _repr_html_(self) -> str | None:
        return notebook_html(self)


def changes(
    sessions: Bucketed,
    other: Bucketed | None = None,
    *,
    compare: str | None = None,
    at: str | None = None,
    against: str | None = None,
    first: Filter = None,
    second: Filter = None,
    segment: Sequence[str | int] = (),
    goal: Goals = None,
    where: Filter = None,
    random_state: int = 0,
) -> pl.DataFrame:
    """Compare two periods (see `compare_periods`), the groups that two filters choose, or `sessions` with `other`.

    One filter alone is set against the rest, and so is one `segment`, a number or a name. The figures are visits a day,
    views per visit, the bounce rate, each goal's conversion rate, and the share of visits that each value of each
    dimension has. `first` and `second` are those figures, from `first_count` and `second_count`. `difference` lies
    between `low` and `high` with 99% confidence, and `changed` says that 0 does not. `cause_name` is the value of the
    dimension `cause_kind` without which `cause_share` of a change would be gone. The surest large changes come first.

    >>> sessions = Sessions.from_lists([["/a", "/thanks"]] * 30 + [["/a"]] * 30 + [["/b"]] * 60)
    >>> changes(sessions, first="entry=/a", second="entry=/b", goal="/thanks")["kind", "first", "second"].row(0)
    ('goal', 0.5, 0.0)
    """
    require_bucketed(sessions)
    ways = other is not None, bool(compare or at or against), is_given(first) or is_given(second), bool(segment)
    if sum(ways) > 1:
        raise TroddenError("Compare either periods, or segments, or two groups. For groups in one period, use --since.")
    if ways[1] or not any(ways):
        return compare_periods(sessions, compare, at, against, goal=goal, where=where).table
    if other is not None:
        is_other = np.arange(len(sessions) + len(require_bucketed(other))) >= len(sessions)
        sessions = _joined(sessions.whole(), other.whole())
        groups = *two_groups(sessions, None, is_other)[:2], ("The first", "The second")
    elif segment:
        groups = _two_segments(sessions, segment, random_state)
    else:
        groups = two_groups(sessions, first, second)
    choose, (in_first, in_second, labels) = chooser(sessions, where), groups
    clauses = [each for side in (first, second) for each in clauses_of(side) or () if isinstance(each, str)]
    given = [dimension_named(Clause.parse(each).dimension, sessions.dimensions) for each in clauses]
    dimensions = [each for each in _comparable(sessions) if each not in given or each.level == "event"]

    @sessions.reused
    def sides(bucket: Sessions) -> tuple[Mask, Mask]:
        mask = choose(bucket)
        return in_first(bucket) & mask, in_second(bucket) & mask

    sizes = require_both(sessions.total(lambda bucket: sizes_of(*sides(bucket))))
    return _compared(sessions, sides, sizes, dimensions, goal, labels)


def compare_periods(
    sessions: Bucketed,
    period: str | None = None,
    at: str | None = None,
    against: str | None = None,
    *,
    goal: Goals = None,
    where: Filter = None,
) -> Comparison:
    """Compare the log's last `period`, such as `7d` or `week`, with the one before it. See `default_periods`.

    A day that the log lacks, wholly or in part, is left out, and so is the day that it would have met.
    """
    periods, choose = default_periods(sessions, period, at, against), sessions.reused(chooser(sessions, where))
    covered = coverage(sessions)
    assert covered
    midnights, pairs = covered.midnights, paired_days(covered, *periods)

    @sessions.reused
    def sides(bucket: Sessions) -> tuple[Mask, Mask]:
        days, day, mask = np.arange(len(midnights)), visit_days(bucket, midnights), choose(bucket)
        earlier, later = (
            (np.isin(days, each).take(day) for each in pairs) if pairs else (visits_in(bucket, p) for p in periods)
        )
        return earlier & mask, later & mask

    def count(bucket: Sessions) -> tuple[Ids, Ids]:
        day = visit_days(bucket, midnights).compress(choose(bucket))
        return sizes_of(*sides(bucket)), np.bincount(day + 1, minlength=len(midnights))[1:]

    sizes, daily = sessions.total(count)
    for each, size in zip(periods, sizes, strict=True):
        if not size:
            raise TooLittleDataError(f"There are no visits in {each}. The log has {covered.span}.")
    length = len(pairs[0]) if pairs else (periods[0].end - periods[0].start) / DAY

    def volume(compared: Compared) -> dict[str, Any]:
        return {
            "kind": "overall",
            "name": "visits a day",
            "people": compared.people,
            **dict(zip(("first_count", "second_count"), sizes.tolist(), strict=True)),
            **dict(zip(("first", "second"), sizes / length, strict=True)),
            "margin": margin_of_gain(compared, daily, covered.whole, pairs) / length,
            "is_share": False,
        }

    dimensions = [each for each in _comparable(sessions) if each.known != "from history"]
    labels = str(periods[0]), str(periods[1])
    return Comparison(*periods, _compared(sessions, sides, sizes, dimensions, goal, labels, volume))


def _joined(first: Sessions, second: Sessions) -> Sessions:
    views, others = (
        pl.concat([ours, theirs.with_columns(pl.col("session") + len(first))], how="diagonal")
        for ours, theirs in ((first.views, second.views), (first.others, second.others))
    )
    return Sessions(views, others, first.account)


def _two_segments(
    sessions: Bucketed, wanted: Sequence[str | int], random_state: int
) -> tuple[Choose, Choose, tuple[str, str]]:
    from trodden.segments import find_segments

    if len(wanted) > 2:
        raise TroddenError("Give --segment once or twice.")
    model = find_segments(sessions, random_state=random_state)
    numbers = [model.number_of(str(each)) for each in wanted]
    masks = [(model.labels_ == number) & ~model.apart_ for number in numbers]
    if len(numbers) == 1:
        return *two_groups(sessions, ~masks[0] & ~model.apart_, masks[0])[:2], (
            "The other segments",
            model.names_[numbers[0]],
        )
    return *two_groups(sessions, *masks)[:2], (model.names_[numbers[0]], model.names_[numbers[1]])


def _comparable(sessions: Bucketed) -> list[Dimension]:
    """Times and lengths are compared as visits a day and views per visit."""
    return [each for each in sessions.dimensions.values() if each.holds not in ("time", "number")]


def _compared(
    sessions: Bucketed,
    masks: Callable[[Sessions], tuple[Mask, Mask]],
    sizes: Ids,
    dimensions: list[Dimension],
    goal: Goals,
    labels: tuple[str, str],
    volume: Callable[[Compared], dict[str, Any]] | None = None,
) -> pl.DataFrame:
    """Visits a day and each goal are asked about, and have their own 1% of false alarms. All other rows share 1%."""
    goals, sessions = named_goals(goal), sessions.for_grouping(*(each.name for each in dimensions))
    dimensions = [each for each in dimensions if not each.is_column or each.name in sessions.filled]
    by_level = sorted(dimensions, key=lambda each: each.level)
    sides_of = sessions.reused(lambda bucket: Sides(bucket, *masks(bucket), sizes))

    def count(bucket: Sessions) -> tuple[Compared, dict[Figure, dict[str, float]], list[Counts]]:
        sides = sides_of(bucket)
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            shares = pool.map(lambda each: _item_sums(bucket, sides, each), by_level)
            sums = {figure: sides.sums(values) for figure, values in _figures(bucket, goals).items()}
            return sides.compared, sums, list(shares)

    compared, sums, shares = sessions.total(count)
    overall = pl.DataFrame([*([volume(compared)] if volume else []), *_means(compared, sums, len(goals))], _MEASURED)
    table = _ranked(pl.concat([overall, *(_shares(compared, each) for each in shares)], how="diagonal_relaxed"))
    groups = [each for each in dimensions if each.level != "event" and each.known != "afterwards"]
    changed = table.filter("changed").join(overall, on=["kind", "name"], how="semi")["kind", "name"].rows()

    def count_groups(bucket: Sessions) -> list[Counts]:
        values = {str(figure): each for figure, each in _figures(bucket, goals).items() if figure in changed}
        return group_sums(bucket, sides_of(bucket), groups, values)

    by_group = sessions.total(count_groups) if changed else []
    variances = dict(zip(sums, compared.mean_and_variance(pl.DataFrame(list(sums.values())))[1], strict=True))
    found = [
        (key, cause_of(by_group, groups, str(key), variances[key]) if key in sums else cause_of(by_group, groups))
        for key in changed
    ]
    causes = pl.DataFrame(
        [(*key, *cause) for key, cause in found if cause], {"kind": pl.String, "name": pl.String} | _CAUSE, orient="row"
    )
    table = table.join(causes, on=["kind", "name"], how="left", maintain_order="left")
    return table.with_columns(first_side=pl.lit(labels[0]), second_side=pl.lit(labels[1]))


def _figures(sessions: Sessions, goals: dict[str, str]) -> dict[Figure, Ids | Mask]:
    return {
        **{("goal", name): converted(sessions, each).visits for name, each in goals.items()},
        ("overall", "bounce rate"): sessions.lengths == 1,
        _LENGTH: sessions.lengths,
    }


def _means(compared: Compared, sums: dict[Figure, dict[str, float]], goals: int) -> Iterator[dict[str, Any]]:
    rows = compared.differences(pl.DataFrame(list(sums.values()))).to_dicts()
    for (kind, name), row in zip(sums, rows, strict=True):
        margin = row["error"] * critical_value(goals) if kind == "goal" else None
        yield {"kind": kind, "name": name, **row, "margin": margin, "is_share": (kind, name) != _LENGTH}


def _item_sums(sessions: Sessions, sides: Sides, dimension: Dimension) -> Counts:
    ids, names = sessions.groups(dimension.name)
    visit = view_sessions(sessions) if dimension.level == "event" else None
    if dimension.name == "event":
        visit = sessions.others["session"].fill_null(0).to_numpy()
    return Counts(names.to_frame(), sides.item_sums(ids, visit, len(names)))


def _shares(compared: Compared, sums: Counts) -> pl.DataFrame:
    names = sums.keys.to_series()
    table = compared.differences(sums.table)
    table = table.with_columns(kind=pl.lit(names.name), name=names.cast(pl.String), is_share=True)
    return table.filter(pl.col("name").is_not_null(), pl.col("people") >= FEWEST_PEOPLE)


def _ranked(measured: pl.DataFrame) -> pl.DataFrame:
    """Bound each difference. Changed rows come first, goals at their head, by the least share of traffic concerned."""
    first, second, is_share = pl.col("first"), pl.col("second"), pl.col("is_share")
    difference = second - first
    margin = pl.col("margin").fill_null(pl.col("error") * critical_value(measured["margin"].null_count()))
    low, high = (
        pl.when(is_share).then(each.clip(-1, 1)).otherwise(each) for each in (difference - margin, difference + margin)
    )
    concerned = (difference.abs() - margin) / pl.when(is_share).then(1).otherwise((first + second) / 2)
    enough = pl.col("people") >= FEWEST_PEOPLE
    return (
        measured.with_columns(difference=difference, low=low, high=high)
        .with_columns(changed=enough & ((pl.col("low") > 0) | (pl.col("high") < 0)))
        .sort(
            "changed",
            pl.col("kind") == "goal",
            pl.when("changed").then(concerned.round_sig_figs(_SURE_DIGITS)).otherwise("people"),
            descending=True,
            maintain_order=True,
        )
        .select(pl.exclude("error", "margin", "is_share"), "is_share")
    )
