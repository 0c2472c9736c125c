"""Keeping segments' numbers and names from one fit to the next, and renaming them.

A table of names has a row for each `segment` number ever given: its `name`, and what it was last `found_as`. A
segment that is no longer found keeps its row, so that its number is not used for another and it can come back.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from trodden.arrays import Array
from trodden.errors import TroddenError
from trodden.segments.description import UNPLACED
from trodden.segments.names import numbered

_LEAST_OVERLAP = 0.5


def name_table(names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame({"name": names, "found_as": names}, dict.fromkeys(("name", "found_as"), pl.String))


def carry_over(old: pl.DataFrame, before: Array, found: Sequence[str], now: Array) -> tuple[Array, pl.DataFrame]:
    """The number for each newly `found` segment, and the new table of names.

    `before` and `now` label the same visits by the old and the new model, with -1 for none. A new segment takes over
    from the old one that it overlaps most (by Dice's coefficient), or else from one that was found under its name.
    """
    both = np.zeros((len(found) + 1, old.height + 1))
    np.add.at(both, (now, before), 1)
    overlaps = (2 * both / np.maximum(both.sum(1, keepdims=True) + both.sum(0), 1))[:-1, :-1]
    same_name = np.array(found, object)[:, None] == old["found_as"].to_numpy()
    claims = np.where(overlaps >= _LEAST_OVERLAP, 1 + overlaps, 0) + 0.2 * same_name
    numbers = np.full(len(found), -1, np.int32)
    while claims.max(initial=0) > 0:
        new, kept = np.unravel_index(claims.argmax(), claims.shape)
        numbers[new], claims[new], claims[:, kept] = kept, 0, 0
    fresh = np.flatnonzero(numbers < 0)
    numbers[fresh] = old.height + np.arange(len(fresh))
    added = name_table(numbered([found[each] for each in fresh.tolist()], old["name"].to_list()))
    table = pl.concat([old, added])
    return numbers, table.with_columns(table["found_as"].clone().scatter(numbers, list(found)))


def number_of(names: Sequence[str], wanted: int | str) -> int:
    """A number goes before a name that reads like one."""
    typed = str(wanted).strip().casefold()
    for known in (map(str, range(len(names))), map(str.casefold, names)):
        if typed in (listed := list(known)):
            return listed.index(typed)
    choices = "; ".join(f"{number}: {name}" for number, name in enumerate(names))
    raise TroddenError(f"There is no segment {wanted}. Give the number or the name of one of these. {choices}")


def renamed(table: pl.DataFrame, changes: Mapping[int | str, str]) -> pl.DataFrame:
    old = table["name"].to_list()
    new = {number_of(old, segment): " ".join(str(name).split()) for segment, name in changes.items()}
    names = [new.get(number, name) for number, name in enumerate(old)]
    folded = [name.casefold() for name in (*names, UNPLACED)]
    for name in new.values():
        if not name or folded.count(name.casefold()) > 1:
            raise TroddenError(f"Each segment needs a name of its own, and '{name}' is {'taken' if name else 'empty'}.")
    return table.with_columns(name=pl.Series(names, dtype=pl.String))
