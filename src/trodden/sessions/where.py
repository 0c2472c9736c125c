"""The one filter: `DIM=VALUE`, with `!=`, `>=` and `<=`, and `*` in values."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.errors import TroddenError
from trodden.sessions.dimensions import Dimension, dimension_named, nearest
from trodden.sessions.globs import matches
from trodden.sessions.groupings import calendar
from trodden.sessions.merging import Counts

if TYPE_CHECKING:
    from trodden.sessions.bucketed import Bucketed
    from trodden.sessions.model import Sessions

Where = str | pl.Expr
Mask = NDArray[np.bool_]
UNKNOWN = "(none)"
"""The value that stands for a missing one."""
_SUGGEST_AMONG = 2_000


class Exactly(str):
    """A clause whose value some visit has as it is spelled, so that no other letter case stands in for it."""


class Clause(NamedTuple):
    dimension: str
    operator: str
    value: str
    is_exact: bool = False

    @classmethod
    def parse(cls, text: str) -> "Clause":
        if not (found := re.fullmatch(r"([^=]+?)\s*(!=|>=|<=|==?)(.*)", text.strip(), re.DOTALL)):
            raise TroddenError(f"A filter looks like channel=search, with =, !=, >= or <=, and not like {text!r}.")
        return cls(found[1], found[2].replace("==", "="), found[3].strip(), isinstance(text, Exactly))

    def __str__(self) -> str:
        return self.dimension + self.operator + self.value

    def fits(self, names: pl.Series, dimension: Dimension) -> Mask:
        """Which of a dimension's values the clause names, or lies on the right side of."""
        return names.to_frame("name").select(self._test(names.dtype, dimension).fill_null(False)).to_series().to_numpy()

    def _test(self, dtype: pl.DataType, dimension: Dimension) -> pl.Expr:
        name, value = pl.col("name"), self.value
        text = name.cast(pl.String)
        if self.operator in (">=", "<="):
            name, bound = self._comparable(dtype, dimension)
            return name >= bound if self.operator == ">=" else name <= bound
        if value in ("", UNKNOWN):
            return name.is_null()
        if dimension.holds == "page":
            return (text == value) | matches(name, [value])
        if dimension.holds in ("number", "time") and not dimension.values and "*" not in value:
            name, bound = self._comparable(dtype, dimension)
            return name == bound
        if "*" in value:
            return text.str.contains(f"(?is)^{'.*'.join(map(pl.escape_regex, value.split('*')))}$")
        if dimension.values and value.lower() not in map(str.lower, dimension.values):
            choices = f"{nearest(value, dimension.values)}Choose from {', '.join(dimension.values)}."
            raise TroddenError(f"{dimension.name} is never '{value}'. {choices}")
        is_spelled_so = (text == value).any() | self.is_exact
        return pl.when(is_spelled_so).then(text == value).otherwise(text.str.to_lowercase() == value.lower())

    def _comparable(self, dtype: pl.DataType, dimension: Dimension) -> tuple[pl.Expr, date | float | str]:
        name = pl.col("name")
        try:
            if dtype == pl.Date:
                day = date.fromisoformat(self.value + "-01" * (len(self.value) == len("2025-01")))
                return name, calendar(pl.Series([day]), dimension.name).item()
            if isinstance(dtype, pl.Enum):
                return name.to_physical(), list(map(str.lower, dtype.categories)).index(self.value.lower())
            return name.cast(pl.String).cast(pl.Float64, strict=False), float(self.value)
        except ValueError:
            if dimension.holds in ("text", "page"):
                return name.cast(pl.String), self.value
            example = "2025-01-31" if dtype == pl.Date else next(iter(dimension.values), "3")
            raise TroddenError(f"{dimension.name} takes a value such as {example}, not '{self.value}'.") from None


def combined(
    where: Iterable[str], among: Mapping[str, Dimension], size: int, test: Callable[[Dimension, list[Clause]], Mask]
) -> Mask:
    """Several values of one dimension mean *or*, and all else means *and*.

    `test` says which of `size` rows fit any of some clauses on one dimension.
    """
    clauses = [
        each._replace(dimension=dimension_named(each.dimension, among).name) for each in map(Clause.parse, where)
    ]
    chosen = np.ones(size, bool)
    for (name, operator), group in groupby(sorted(clauses), key=lambda each: each[:2]):
        alike = list(group)
        for either in [alike] if operator in ("=", "!=") else [[each] for each in alike]:
            chosen &= test(among[name], either) != (operator == "!=")
    return chosen


def fitting(names: pl.Series, dimension: Dimension, clauses: list[Clause]) -> Mask:
    return np.logical_or.reduce([clause.fits(names, dimension) for clause in clauses])


def matching(sessions: "Sessions", where: Iterable[Where]) -> Mask:
    """Whether each visit passes. At the level of events, a visit passes if any of its own does."""

    def test(dimension: Dimension, clauses: list[Clause]) -> Mask:
        ids, names = sessions.groups(dimension.name)
        fits = fitting(names, dimension, clauses).take(ids)
        rows = sessions.others if dimension.name == "event" else sessions.views
        return _having(rows["session"].filter(fits), len(sessions)) if dimension.level == "event" else fits

    where = list(where)
    chosen = combined([each for each in where if isinstance(each, str)], sessions.dimensions, len(sessions), test)
    for expression in (each for each in where if not isinstance(each, str)):
        of_visits = set(expression.meta.root_names()) <= set(sessions.table.columns)
        try:
            rows = (sessions.table if of_visits else sessions.events).filter(expression)
        except pl.exceptions.PolarsError as error:
            raise TroddenError(f"The filter fits neither `table` nor `events`: {str(error).splitlines()[0]}") from error
        chosen &= _having(rows["session"], len(sessions))
    return chosen


def settled(sessions: "Bucketed", where: Iterable[Where]) -> list[Where]:
    """The filter, such that a bucket that lacks a value does not take another letter case of it."""
    where = list(where)
    clauses = {each: Clause.parse(each) for each in where if type(each) is str}

    def spelled_so(bucket: "Sessions") -> set[str]:
        dimensions = {text: dimension_named(each.dimension, bucket.dimensions) for text, each in clauses.items()}
        of_text = {text: each.name for text, each in dimensions.items() if each.holds == "text"}
        return {text for text, name in of_text.items() if clauses[text].value in bucket.groups(name).names}

    exact = sessions.total(spelled_so) if clauses else set()
    return [Exactly(each) if isinstance(each, str) and each in exact else each for each in where]


def _having(numbers: pl.Series, size: int) -> Mask:
    found = np.zeros(size, bool)
    found[numbers.drop_nulls().to_numpy()] = True
    return found


def no_match(sessions: "Bucketed", where: Iterable[str]) -> str:
    """Say that a filter left nothing, with the nearest values to one that no visit has."""
    clauses = list(map(Clause.parse, where))
    hints = ""
    for clause in (each for each in clauses if each.operator == "="):
        dimension = dimension_named(clause.dimension, sessions.dimensions)
        counts = sessions.total(partial(_occurrences, dimension.name))
        names = counts.keys.to_series()
        if not clause.fits(names, dimension).any():
            busiest = np.argsort(-counts.table["count"].to_numpy(), kind="stable")[:_SUGGEST_AMONG]
            known = names.gather(busiest).drop_nulls().cast(pl.String).to_list()
            usual = f"The commonest are {', '.join(known[:3])}. " if known else f"The input has no {dimension.name}. "
            hints += nearest(clause.value, known) or usual
    return f"No visit matches {' and '.join(map(str, clauses))}. {hints}".strip()


def _occurrences(name: str, sessions: "Sessions") -> Counts:
    ids, names = sessions.groups(name)
    return Counts(names.to_frame(), {"count": np.bincount(ids, minlength=len(names))})
