"""What the reader asks to see. On the live page all of it is in the URL."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlencode

from trodden.errors import TroddenError

_LISTS = ("where", "goal", "step")
_OF_TABLES = ("find", "sort", "rows")
_MOST_ITEMS, _LONGEST_VALUE = 30, 2_000


@dataclass(frozen=True)
class Question:
    """`since` and `until` are the first and last day. Without them, `days` counts back from the log's last day."""

    screen: str = "overview"
    where: tuple[str, ...] = ()
    since: str = ""
    until: str = ""
    days: str = ""
    compare: str = ""
    goal: tuple[str, ...] = ()
    step: tuple[str, ...] = ()
    page: str = ""
    every: str = ""
    refit: str = ""
    metric: str = ""
    tables: Mapping[str, str] = field(default_factory=dict, compare=False)
    """How each table is searched, sorted and cut, under names such as `find.pages`. No figure depends on it."""

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> "Question":
        """Read a query string's pairs. The filter form adds one as `dimension`, `operator` and `value`."""
        pairs = [(name, value) for name, value in pairs if value.strip()]
        if len(pairs) > 4 * _MOST_ITEMS or any(len(value) > _LONGEST_VALUE for _, value in pairs):
            raise TroddenError("This link is too long to be one of this page's.")
        last = dict(pairs)
        if {"dimension", "value"} <= last.keys():
            pairs.append(("where", last["dimension"] + last.get("operator", "=") + last["value"].strip()))
        given: dict[str, Any] = {each.name: last[each.name] for each in fields(cls) if each.name in last}
        given |= {name: tuple(value for key, value in pairs if key == name)[:_MOST_ITEMS] for name in _LISTS}
        given |= {name: tuple(dict.fromkeys(given[name])) for name in ("where", "goal")}
        given["tables"] = {name: value for name, value in last.items() if name.partition(".")[0] in _OF_TABLES}
        return cls(**given)

    def pairs(self, without: Iterable[str] = (), **changes: Any) -> list[tuple[str, str]]:
        asked = vars(self) | changes
        tables, flat = asked.pop("tables"), list[tuple[str, str]]()
        for name, value in asked.items():
            if value and value != getattr(Question, name):
                flat += [(name, item) for item in value] if name in _LISTS else [(name, value)]
        return [(name, value) for name, value in [*flat, *tables.items()] if value and name not in without]

    def link(self, **changes: Any) -> str:
        """A relative URL, so that the page works under any path."""
        query = "&".join(map(_quoted, self.pairs(**changes)))
        return f"?{query}" if query else "./"

    def to_screen(self, screen: str, **changes: Any) -> str:
        return self.link(screen=screen, **{"tables": {}, "every": "", "page": ""} | changes)

    def to_filter(self, dimension: str, value: object) -> str:
        """A click on a value takes the place of any other filter on its dimension."""
        kept = [each for each in self.where if not each.startswith(f"{dimension}=") or dimension in ("page", "event")]
        return self.link(where=tuple(dict.fromkeys([*kept, f"{dimension}={value}"])), tables={}, refit="")

    def to_period(self, since: str = "", until: str = "", days: str = "") -> str:
        return self.link(since=since, until=until, days=days, refit="")

    def to_table(self, setting: str, table: str, value: object) -> str:
        return self.link(tables={**self.tables, f"{setting}.{table}": str(value)})

    def without(self, name: str, place: int) -> str:
        items = getattr(self, name)
        return self.link(**{name: items[:place] + items[place + 1 :]}, refit="")

    @property
    def narrows(self) -> bool:
        return bool(self.where or self.since or self.until or self.days)


@lru_cache(4_096)
def _quoted(pair: tuple[str, str]) -> str:
    return urlencode([pair], safe="/=:*!", quote_via=quote)


def goals_of(goal: str | Sequence[str] | Mapping[str, str] | None) -> tuple[str, ...]:
    if isinstance(goal, Mapping):
        return tuple(f"{name}={each}" for name, each in goal.items())
    return (goal,) if isinstance(goal, str) else tuple(goal or ())
