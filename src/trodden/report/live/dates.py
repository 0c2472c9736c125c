"""What the live page's menu of dates offers."""

from datetime import date
from typing import NamedTuple

from trodden.quantities import DAY
from trodden.report import words
from trodden.report.study import Study

_PRESETS = {
    "1": "The last day",
    "7": "Last 7 days",
    "28": "Last 28 days",
    "91": "Last 13 weeks",
    "364": "Last 52 weeks",
}
_ALL = "The whole log"


class Dates(NamedTuple):
    """`earlier` and `later` are the first and last day of the periods on either side, if the log reaches them."""

    label: str
    presets: dict[str, str]
    first: date
    last: date
    earlier: tuple[str, str] | None
    later: tuple[str, str] | None


def dates_of(study: Study) -> Dates | None:
    if not (span := study.site.span) or not study.period:
        return None
    asked, (start, end) = study.question, study.period
    first, last = start.date(), (end - DAY / 1e6).date()
    length = last - first + DAY
    presets = {days: label for days, label in _PRESETS.items() if int(days) * DAY < span.end - span.start}
    label = _ALL
    if study.window:
        label = _PRESETS.get("" if asked.since or asked.until else asked.days) or words.span(start, end)
    earlier = (str(first - length), str(first - DAY)) if study.window and start > span.start else None
    later = (str(last + DAY), str(last + length)) if study.window and end < span.end else None
    return Dates(label, presets | {"": _ALL}, first, last, earlier, later)
