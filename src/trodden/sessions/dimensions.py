"""What visits and bots can be split and filtered by. Schemas, `--by`, `--where`, `changes` and the page read this."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from trodden.errors import TroddenError
from trodden.sessions import groupings
from trodden.sessions.counting import Groups

if TYPE_CHECKING:
    from trodden.sessions.model import Sessions

Level = Literal["visitor", "visit", "event", "bot"]
CHANNELS = ("direct", "search", "paid", "social", "email", "ai", "referral", "internal")
PURPOSES = (
    *("search", "ai_training", "ai_search", "ai_user", "seo", "preview", "feed", "monitor", "scanner", "disguised"),
    "other",
)


class Dimension(NamedTuple):
    """Without `derive`, it is a column of the events, and a visit has the value of its first view."""

    name: str
    level: Level
    label: str
    field: str | None = None
    """The logged field that fills its column, such as `accept_language`."""
    derive: "Callable[[Sessions], Groups] | None" = None
    values: tuple[str, ...] = ()
    """Every value that it can have, where those are known."""
    holds: Literal["text", "page", "number", "time"] = "text"
    known: Literal["on arrival", "afterwards", "from history"] = "on arrival"
    """Only what is known on arrival can explain a change. What is known from history drifts as a log grows."""

    @property
    def is_column(self) -> bool:
        return self.derive is None and self.level != "bot"


def _of_time(name: str, label: str, values: tuple[str, ...] = ()) -> Dimension:
    return Dimension(name, "visit", label, derive=partial(groupings.by_start, unit=name), values=values, holds="time")


DIMENSIONS = {
    each.name: each
    for each in (
        Dimension("channel", "visit", "Channel", values=CHANNELS),
        Dimension("source", "visit", "Source"),
        Dimension("medium", "visit", "Medium"),
        Dimension("campaign", "visit", "Campaign"),
        Dimension("referrer", "visit", "Referrer", derive=groupings.by_outside_referrer),
        Dimension("country", "visitor", "Country"),
        Dimension("network", "visitor", "Network"),
        Dimension("browser", "visitor", "Browser"),
        Dimension("os", "visitor", "System"),
        Dimension("device", "visitor", "Device"),
        Dimension("site", "visit", "Site"),
        Dimension("returning", "visit", "New or returning", values=("new", "returning"), known="from history"),
        Dimension("segment", "visit", "Segment", known="afterwards"),
        Dimension("entry", "visit", "Entry page", derive=groupings.by_entry, holds="page"),
        Dimension("exit", "visit", "Exit page", derive=groupings.by_exit, holds="page", known="afterwards"),
        Dimension(
            "views", "visit", "Views in the visit", derive=groupings.by_length, holds="number", known="afterwards"
        ),
        Dimension("page", "event", "Page", derive=groupings.by_page, holds="page"),
        Dimension("folder", "event", "Folder", derive=groupings.by_folder, holds="page"),
        Dimension("title", "event", "Title"),
        Dimension("event", "event", "Event", derive=groupings.by_event),
        _of_time("hour", "Hour"),
        _of_time("weekday", "Weekday", tuple(groupings.WEEKDAYS.categories)),
        _of_time("day", "Day"),
        _of_time("week", "Week"),
        _of_time("month", "Month"),
        Dimension("bot", "bot", "Bot"),
        Dimension("operator", "bot", "Operator"),
        Dimension("purpose", "bot", "Purpose", values=PURPOSES),
        Dimension("status", "bot", "Status", holds="number"),
        Dimension("verified", "bot", "Verified", values=("true", "false")),
    )
}


def logged_fields() -> dict[str, str]:
    """The logged field behind each dimension that is a plain copy of one."""
    return {name: each.field for name, each in DIMENSIONS.items() if each.field}


def dimension_named(name: str, among: Mapping[str, Dimension]) -> Dimension:
    """The dimension of that name, in any letter case, or an error that gives the nearest."""
    if found := among.get(name.strip()) or {key.lower(): each for key, each in among.items()}.get(name.strip().lower()):
        return found
    if other := DIMENSIONS.get(name.strip().lower()):
        whose = "bots, which `trodden bots` counts" if other.level == "bot" else "people's visits"
        raise TroddenError(f"'{name}' is a dimension of {whose}. Choose from {', '.join(among)}.")
    raise TroddenError(f"There is no dimension '{name}' here. {nearest(name, among)}Choose from {', '.join(among)}.")


def nearest(typed: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(typed.lower(), list(known), cutoff=0.5)
    return f"The nearest {'are' if close[1:] else 'is'} {', '.join(close)}. " if close else ""
