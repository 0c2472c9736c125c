"""Visits, views or events in groups, by one dimension or two."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.errors import TroddenError
from trodden.sessions import Bucketed, Dimension, Sessions, require_bucketed
from trodden.sessions.counting import Groups, Ids
from trodden.sessions.dimensions import dimension_named

By = str | Sequence[object] | NDArray[Any] | pl.Series
"""A dimension's name, two such in a list or with a comma between, or a label for each visit."""
_MOST_DIMENSIONS, _MOST_CELLS_IN_A_TABLE = 2, 1 << 24


class Cells(NamedTuple):
    """The row of `keys` that each thing belongs in. Some rows may have nothing, and a null key means no group."""

    ids: Ids
    keys: pl.DataFrame


def split_names(by: str | Sequence[str]) -> list[str]:
    return [name.strip() for each in ([by] if isinstance(by, str) else by) for name in each.split(",")]


def resolve(sessions: Bucketed, by: By) -> tuple[Bucketed, list[Dimension]]:
    """The dimensions that `by` stands for, and sessions that have them: segments are found if need be."""
    require_bucketed(sessions)
    if isinstance(by, str) and by in sessions.dimensions:
        names = [by]
    elif isinstance(by, str):
        names = split_names(by)
    elif isinstance(by, list | tuple) and all(isinstance(each, str) for each in by) and _are_names(sessions, by):
        names = [name for each in by for name in ([each] if each in sessions.dimensions else split_names(each))]
    else:
        labelled = sessions.with_dimension("segment", pl.Series(by))
        return labelled, [labelled.dimensions["segment"]]
    dimensions = [dimension_named(name, sessions.dimensions) for name in names]
    if not 0 < len(set(dimensions)) == len(dimensions) <= _MOST_DIMENSIONS:
        raise TroddenError(
            f"A breakdown is by one dimension or two different ones, not by {', '.join(names) or 'none'}."
        )
    if sessions.dimensions["segment"] in dimensions and "segment" not in sessions.filled and len(sessions):
        from trodden.segments import segmented

        sessions = segmented(sessions)
    return sessions.for_grouping(*(each.name for each in dimensions)), dimensions


def _are_names(sessions: Bucketed, by: Sequence[str]) -> bool:
    return len(by) != len(sessions) or all(name in sessions.dimensions for name in split_names(by))


def crossed(groupings: Sequence[Groups]) -> Cells:
    """A cell for each pair of values, or for each value of one dimension."""
    if len(groupings) == 1:
        return Cells(groupings[0].ids, groupings[0].names.to_frame())
    first, second = groupings
    width, size = max(len(second.names), 1), len(first.names) * len(second.names)
    ids = np.multiply(first.ids, width, dtype=np.int64)
    ids += second.ids
    if size <= _MOST_CELLS_IN_A_TABLE:
        is_used = np.zeros(size, bool)
        is_used[ids] = True
        cells, ids = np.flatnonzero(is_used), (np.cumsum(is_used, dtype=np.int32) - 1).take(ids)
    else:
        cells, ids = np.unique(ids, return_inverse=True)
    keys = pl.DataFrame([first.names.gather(cells // width), second.names.gather(cells % width)])
    return Cells(ids.astype(np.int32, copy=False), keys)


def resolve_for_visits(sessions: Bucketed, by: By | None) -> tuple[Bucketed, list[Dimension]]:
    """As `resolve`, for no dimensions or those of which a visit has one value."""
    if by is None or (isinstance(by, list | tuple) and not by):
        return sessions, []
    sessions, dimensions = resolve(sessions, by)
    for each in dimensions:
        if each.level == "event":
            raise TroddenError(f"A visit may have several of '{each.name}'. Split by entry, or filter with --where.")
    return sessions, dimensions


def cells_of_visits(sessions: Sessions, dimensions: list[Dimension], visits: Ids) -> Cells:
    """The cell of each of some visits. Without dimensions there is one cell, with no keys."""
    if not dimensions:
        return Cells(np.zeros(len(visits), np.int32), pl.DataFrame())
    groupings = [sessions.groups(each.name) for each in dimensions]
    return crossed([Groups(ids.take(visits), names) for ids, names in groupings])


def finer_keys(keys: pl.DataFrame, cell: Ids, **more: Ids) -> pl.DataFrame:
    """The keys of rows that each lie in a `cell`, and that `more` keys tell apart."""
    return _before(keys[cell], pl.DataFrame(more)) if keys.width else pl.DataFrame(more)


def with_keys(table: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
    """Put each row's keys first, and leave out the rows that belong to no group."""
    if not keys.width:
        return table
    both = _before(keys, table)
    return both.drop_nulls(both.columns[: keys.width])


def _before(keys: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    return keys.rename({name: f"by_{name}" for name in keys.columns if name in table.columns}).hstack(table)
