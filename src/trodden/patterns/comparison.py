"""What differs between two periods or two groups of visits, beyond chance, and what explains it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from trodden.display import notebook_html
from trodden.errors import TooLittleDataError, TroddenError
from trodden.patterns.causes import cause_of
from trodden.patterns.contrasts import FEWEST_PEOPLE, Sides, critical_value, is_given, two_groups
from trodden.patterns.conversions import converted
from trodden.patterns.coverage import Period, coverage, visit_days, visits_in
from trodden.patterns.goals import Goals, named_goals
from trodden.patterns.periods import default_periods, paired_days
from trodden.patterns.selection import Filter, clauses_of, mask_of, view_sessions
from trodden.patterns.volume import margin_of_gain
from trodden.quantities import DAY
from trodden.sessions import Dimension, Sessions, require_sessions
from trodden.sessions.counting import Ids
from trodden.sessions.dimensions import dimension_named
from trodden.sessions.where import Clause, Mask

_MEASURED = {
    **dict.fromkeys(("kind", "name"), pl.String),
    **dict.fromkeys(("people", "first_count", "second_count"), pl.Int64),
    **dict.fromkeys(("first", "second", "error", "margin"), pl.Float64),
    "is_share": pl.Boolean,
}
_CAUSE = {"cause_kind": pl.String, "cause_name": pl.String, "cause_share": pl.Float64}


class Comparison(NamedTuple):
    """`table` is that of `changes`."""

    first: Period
    second: Period
    table: pl.DataFrame

    def _repr_html_(self) -> str | None:
        return notebook_html(self)


def changes(
    sessions: Sessions,
    other: Sessions | None = None,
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
    require_sessions(sessions)
    ways = other is not None, bool(compare or at or against), is_given(first) or is_given(second), bool(segment)
    if sum(ways) > 1:
        raise TroddenError("Compare either periods, or segments, or two groups. For groups in one period, use --since.")
    if ways[1] or not any(ways):
        return compare_periods(sessions, compare, at, against, goal=goal, where=where).table
    if other is not None:
        in_second = np.arange(len(sessions) + len(require_sessions(other))) >= len(sessions)
        sessions, groups = _joined(sessions, other), (~in_second, in_second, ("The first", "The second"))
    elif segment:
        groups = _two_segments(sessions, segment, random_state)
    else:
        groups = two_groups(sessions, first, second)
    mask, (in_first, in_second, labels) = mask_of(sessions, where), groups
    clauses = [each for side in (first, second) for each in clauses_of(side) or () if isinstance(each, str)]
    given = [dimension_named(Clause.parse(each).dimension, sessions.dimensions) for each in clauses]
    dimensions = [each for each in _comparable(sessions) if each not in given or each.level == "event"]
    return _compared(sessions, Sides(sessions, in_first & mask, in_second & mask), dimensions, goal, labels)


def compare_periods(
    sessions: Sessions,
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
    periods, mask = default_periods(sessions, period, at, against), mask_of(sessions, where)
    covered, day = coverage(sessions), visit_days(sessions)
    assert covered
    days, pairs = np.arange(len(covered.whole) + 1), paired_days(covered, *periods)
    in_period = (
        [np.isin(days, each).take(day) for each in pairs] if pairs else [visits_in(sessions, p) for p in periods]
    )
    for each, inside in zip(periods, in_period, strict=True):
        if not (inside & mask).any():
            raise TooLittleDataError(f"There are no visits in {each}. The log has {covered.span}.")
    sides = Sides(sessions, in_period[0] & mask, in_period[1] & mask)
    length = len(pairs[0]) if pairs else (periods[0].end - periods[0].start) / DAY
    daily = np.bincount(day.compress(mask) + 1, minlength=len(days))[1:]
    volume = {
        "kind": "overall",
        "name": "visits a day",
        "people": sides.people,
        **dict(zip(("first_count", "second_count"), sides.sizes.tolist(), strict=True)),
        **dict(zip(("first", "second"), sides.sizes / length, strict=True)),
        "margin": margin_of_gain(sides, daily, covered.whole, pairs) / length,
        "is_share": False,
    }
    dimensions = [each for each in _comparable(sessions) if each.known != "from history"]
    labels = str(periods[0]), str(periods[1])
    return Comparison(*periods, _compared(sessions, sides, dimensions, goal, labels, volume))


def _joined(first: Sessions, second: Sessions) -> Sessions:
    views, others = (
        pl.concat([ours, theirs.with_columns(pl.col("session") + len(first))], how="diagonal")
        for ours, theirs in ((first.views, second.views), (first.others, second.others))
    )
    return Sessions(views, others, first.account)


def _two_segments(
    sessions: Sessions, wanted: Sequence[str | int], random_state: int
) -> tuple[Mask, Mask, tuple[str, str]]:
    from trodden.segments import find_segments

    if len(wanted) > 2:
        raise TroddenError("Give --segment once or twice.")
    model = find_segments(sessions, random_state=random_state)
    numbers = [model.number_of(str(each)) for each in wanted]
    masks = [(model.labels_ == number) & ~model.apart_ for number in numbers]
    if len(numbers) == 1:
        return ~masks[0] & ~model.apart_, masks[0], ("The other segments", model.names_[numbers[0]])
    return *two_groups(sessions, *masks)[:2], (model.names_[numbers[0]], model.names_[numbers[1]])


def _comparable(sessions: Sessions) -> list[Dimension]:
    """Times and lengths are compared as visits a day and views per visit."""
    return [each for each in sessions.dimensions.values() if each.holds not in ("time", "number")]


def _compared(
    sessions: Sessions,
    sides: Sides,
    dimensions: list[Dimension],
    goal: Goals,
    labels: tuple[str, str],
    volume: dict[str, Any] | None = None,
) -> pl.DataFrame:
    """Visits a day and each goal are asked about, and have their own 1% of false alarms. All other rows share 1%."""
    figures: dict[tuple[str, str], Ids | Mask] = {
        **{("goal", name): converted(sessions, each).visits for name, each in named_goals(goal).items()},
        ("overall", "bounce rate"): sessions.lengths == 1,
        ("overall", "views per visit"): sessions.lengths,
    }
    dimensions = [each for each in dimensions if not each.is_column or not sessions.views[each.name].is_null().all()]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        shares = pool.map(lambda each: _shares(sessions, sides, each), sorted(dimensions, key=lambda each: each.level))
        overall = pl.DataFrame([*([volume] if volume else []), *_means(sides, figures)], _MEASURED)
        measured = pl.concat([overall, *shares], how="diagonal_relaxed")
    table = _ranked(measured)
    groups = [each for each in dimensions if each.level != "event" and each.known != "afterwards"]
    changed = table.filter("changed").join(overall, on=["kind", "name"], how="semi")["kind", "name"].rows()
    found = [(key, cause_of(sessions, sides, groups, figures.get(key))) for key in changed]
    causes = pl.DataFrame(
        [(*key, *cause) for key, cause in found if cause], {"kind": pl.String, "name": pl.String} | _CAUSE, orient="row"
    )
    table = table.join(causes, on=["kind", "name"], how="left", maintain_order="left")
    return table.with_columns(first_side=pl.lit(labels[0]), second_side=pl.lit(labels[1]))


def _means(sides: Sides, figures: dict[tuple[str, str], Ids | Mask]) -> Iterator[dict[str, Any]]:
    goals = sum(kind == "goal" for kind, _ in figures)
    for (kind, name), values in figures.items():
        row = sides.mean(values)
        margin = row["error"] * critical_value(goals) if kind == "goal" else None
        yield {"kind": kind, "name": name, **row, "margin": margin, "is_share": values.dtype == bool}


def _shares(sessions: Sessions, sides: Sides, dimension: Dimension) -> pl.DataFrame:
    ids, names = sessions.groups(dimension.name)
    visit = view_sessions(sessions) if dimension.level == "event" else None
    if dimension.name == "event":
        visit = sessions.others["session"].fill_null(0).to_numpy()
    table = sides.shares(ids, visit, len(names))
    table = table.with_columns(kind=pl.lit(dimension.name), name=names.cast(pl.String), is_share=True)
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
            pl.when("changed").then(concerned).otherwise("people"),
            descending=True,
            maintain_order=True,
        )
        .select(pl.exclude("error", "margin", "is_share"), "is_share")
    )
