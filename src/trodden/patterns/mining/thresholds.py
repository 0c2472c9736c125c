"""Mining at a given support, and naming a better one when that gives nothing or too much."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import TYPE_CHECKING

import polars as pl

from trodden.errors import LimitError, TroddenError
from trodden.patterns.mining.query import Query
from trodden.patterns.mining.tree import Level
from trodden.progress import announce

if TYPE_CHECKING:
    from trodden.patterns.mining.database import Database
    from trodden.patterns.mining.search import Found

MAX_PATTERNS = 5_000_000
_TRIAL_PATTERNS, _NEAR_ENOUGH = 200_000, 0.25
_STEPS_A_PATTERN, _STEPS_A_VIEW = 1_000, 200


class NoPatternsWarning(UserWarning):
    """An empty result, with what would give something."""


@dataclass(frozen=True)
class Listing:
    """A full listing. `tabulate` turns levels into its table, or None if that has more rows than allowed."""

    query: Query
    noun: str
    tabulate: Callable[[list[Level], int], pl.DataFrame | None]
    warns: bool = True

    def at(self, min_support: float, max_patterns: int) -> pl.DataFrame:
        if not 0 < min_support <= 1:
            raise TroddenError(f"min_support is a share above 0 and up to 1, such as 0.05 for 5%, not {min_support}.")
        if max_patterns < 1:
            raise TroddenError(f"max_patterns must be 1 or more, not {max_patterns}.")
        announce(f"Mining {self.noun}")
        least = self._count(min_support)
        database = self.query.database(least, self.query.focus)
        table = self._attempt(database, least, max_patterns)
        if table is None:
            raise LimitError(
                f"A support of {_percent(min_support)} gives more than {max_patterns:,} patterns, or as much work. "
                f"{self._support_that_fits(database, least, max_patterns)} You can also limit --max-length, raise "
                "--max-patterns, or give no support and get the best few."
            )
        if table.is_empty():
            self.warn(f"No {self.noun} at a support of {_percent(min_support)}.", below=least)
        return table if self.query.top is None else table.head(self.query.top)

    def warn(self, finding: str, below: int | None = None) -> None:
        if not self.warns:
            return
        advice = self._support_that_gives(below or len(self.query.sessions) + 1)
        warnings.warn(f"{finding} {advice}", NoPatternsWarning, stacklevel=4)

    def _count(self, support: float) -> int:
        """Rounding first keeps 7% of 100 sessions at 7, which floats would make 8."""
        return max(1, math.ceil(round(support * len(self.query.sessions), 9)))

    def _rounded(self, count: int, rounding: str) -> float:
        """A support that is easy to type, near a count."""
        return float(Context(2, rounding).divide(count, len(self.query.sessions)))

    def _attempt(self, database: "Database", least: int, patterns: int) -> pl.DataFrame | None:
        found = self._search(database, least, patterns)
        return None if found is None else self.tabulate(found.levels, patterns)

    def _search(self, database: "Database", least: int, patterns: int) -> "Found | None":
        from trodden.patterns.mining.search import search_unless_hopeless

        longest = int(self.query.sessions.lengths.max(initial=1))
        longest = min(longest, self.query.max_length or longest)
        longest += self.query.keeps != database.keeps  # whether a sequence is closed depends on those one page longer
        steps = patterns * _STEPS_A_PATTERN + len(database.cells) * _STEPS_A_VIEW
        return search_unless_hopeless(database, [least] * longest, patterns, steps)

    def _support_that_fits(self, database: "Database", too_low: int, max_patterns: int) -> str:
        """Bisect until a trial comes near its budget, which is kept small so that the refusal comes quickly."""
        announce("Looking for a support that fits")
        advice, fits = "No support fits, because long runs of pages are shared.", len(self.query.sessions) + 1
        most = min(max_patterns, _TRIAL_PATTERNS)
        while fits > max(too_low + 1, too_low * 1.15):
            middle = max(too_low + 1, math.isqrt(too_low * fits))
            support = self._rounded(middle, ROUND_CEILING)
            found = self._search(database, self._count(support), most)
            if found is None or (table := self.tabulate(found.levels, most)) is None:
                too_low = middle
                continue
            advice, fits = f"A support of {_percent(support)} fits, and gives {table.height:,}.", middle
            if found.budget_used > _NEAR_ENOUGH:
                break
        return advice

    def _support_that_gives(self, too_high: int) -> str:
        database, least = self.query.database(1, self.query.focus), too_high
        while least > 1:
            support = self._rounded((least + 1) // 2, ROUND_FLOOR)
            least = self._count(support)
            table = self._attempt(database, least, _TRIAL_PATTERNS)
            if table is None:
                return f"Try a support near {_percent(support)}, with a small --max-length."
            if table.height:
                most = int(table["count"].to_numpy().max())
                higher = self._rounded(most, ROUND_FLOOR)
                confirmed = self._attempt(database, self._count(higher), _TRIAL_PATTERNS)
                support = support if confirmed is None or confirmed.is_empty() else higher
                return f"A support of {_percent(support)} or less gives some."
        return "No support gives any: the visits are too few or too short, or the filters too strict."


def _percent(share: float) -> str:
    return f"{share * 100:.8f}".rstrip("0").rstrip(".") + "%"
