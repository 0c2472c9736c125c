"""Numbers and log text as a reader would have them written."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

LONGEST_TEXT, LONGEST_LIST = 200, 8
NOTHING_TO_DO = "Nothing needs doing. No fault or change concerns more than a person or two."
# Control characters, and those that can reorder text. Joiners and wide spaces belong to Persian and Japanese names.
_UNRULY = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def text(value: object, limit: int = LONGEST_TEXT) -> str:
    """Log text with whatever could reorder it spelled out, and the middle of a very long one left out."""
    whole = _UNRULY.sub(lambda found: ascii(found[0])[1:-1], str(value))
    head = limit // 3
    return whole if len(whole) <= limit else f"{whole[:head]}…{whole[head - limit + 1 :]}"


def tail(page: str, limit: int) -> str:
    """A page's last folders and name, where there is no room for more."""
    whole = text(page)
    if len(whole) <= limit:
        return whole
    cut = whole.find("/", len(whole) - limit + 1)
    rest = "…" + whole[cut if cut >= 0 else whole.rfind("/") :] if "/" in whole[1:] else whole
    return rest if len(rest) <= limit else f"{rest[: limit - 1]}…"


def name(page: object) -> str:
    """A page as a sentence names it."""
    return "the home page" if page == "/" else tail(str(page), 70)


def count(value: float) -> str:
    return f"{value:,.0f}"


def counted(value: float, one: str, many: str = "") -> str:
    return f"{count(value)} {one if value == 1 else many or one + 's'}"


def people(value: float) -> str:
    return counted(value, "person", "people")


def roughly(value: float) -> int:
    """An estimate, to two figures."""
    return int(float(f"{value:.2g}"))


def number(value: float) -> str:
    return count(value) if abs(value) >= 100 else f"{round(value, 1 if abs(value) >= 1 else 2):g}"


def share(value: float) -> str:
    """A percentage that never rounds a few to none, or nearly all to all."""
    value = round(value, 12)
    if 0 < value < 0.001:
        return "<0.1%"
    if 0.995 <= value < 1:
        return ">99%"
    return f"{value:.1%}" if 0 < value < 0.0995 else f"{value:.0%}"


def exact_share(value: float) -> str:
    return f"{value * 100:g}%"


def change(value: float) -> str:
    return f"{value + 1:,.0f}×" if value >= 9 else f"{value:+.0%}".replace("-", "−") if abs(value) >= 0.005 else "0%"


def change_in(value: float, unit: str) -> str:
    """A share changes by points."""
    if unit != "share":
        return change(value)
    return f"{value * 100:+.1f} pt".replace("-", "−") if abs(value) >= 0.0005 else "0 pt"


def short(value: float) -> str:
    """A count on an axis."""
    power = min((len(str(int(abs(value)))) - 1) // 3, 3)
    return f"{round(value / 1000**power, 2):g}{('', 'k', 'M', 'G')[power]}"


def times(value: float) -> str:
    if value > 100:
        return "over 100×"
    return f"{value:.0f}×" if value >= 10 else f"{value:.1f}×"


def duration(seconds: float) -> str:
    if 0 < seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.5:
        return f"{round(seconds, 1 if seconds < 10 else 0):g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h {minutes % 60}m"
    return f"{minutes}m {rest}s" if rest and minutes < 10 else f"{round(seconds / 60)} min"


def size(value: float) -> str:
    power = min((len(str(int(value))) - 1) // 3, 4)
    return f"{number(value / 1000**power)} {('bytes', 'kB', 'MB', 'GB', 'TB')[power]}"


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def period(first: datetime, last: datetime) -> str:
    if first.date() == last.date():
        return f"{day(first)}, {first:%H:%M} to {last:%H:%M}"
    return f"{day(first).removesuffix(f' {last.year}')} to {day(last)}"


def span(start: datetime, end: datetime) -> str:
    """A period that stops just short of `end`."""
    if start.time() != time() or end.time() != time():
        return f"{day(start)} {start:%H:%M} to {day(end)} {end:%H:%M}"
    last = end - timedelta(days=1)
    return day(start) if last <= start else period(start, last)


def extent(start: datetime, end: datetime) -> str:
    """A log's span, in days unless it lies within one."""
    if start.time() == end.time() == time():
        return span(start, end)
    return period(start, end - timedelta(seconds=end.time() == time()))


def moment(value: date) -> str:
    return f"{day(value)} {value:%H:%M}" if isinstance(value, datetime) else day(value)


def zone(name: str) -> str:
    """A time zone. The sign in a name such as Etc/GMT+4 is the opposite of the usual one."""
    offset = name.removeprefix("Etc/GMT")
    return name if offset == name else "UTC" + offset.translate(str.maketrans("+-", "−+"))


def listed(items: Iterable[str], last_word: str = "and") -> str:
    *rest, last = items
    return f"{', '.join(rest)} {last_word} {last}" if rest else last


def _joined(separator: str) -> Callable[[Sequence[str]], str]:
    def join(pages: Sequence[str]) -> str:
        rest = [f"{len(pages) - LONGEST_LIST:,} more"] if len(pages) > LONGEST_LIST else []
        return separator.join([*(text(page, 80) for page in pages[:LONGEST_LIST]), *rest])

    return join


NUMBERS: dict[str, Callable[[Any], str]] = {
    "count": count,
    "number": number,
    "share": share,
    "change": change,
    "times": times,
    "duration": duration,
    "size": size,
}
_WRITERS: dict[str, Callable[[Any], str]] = NUMBERS | {"set": _joined(" + "), "path": _joined(" → "), "moment": moment}


def written(value: object, unit: str) -> str:
    """A value in one of the units of `blocks.Unit`."""
    return "" if value is None else _WRITERS[unit](value) if unit in _WRITERS else text(value)


OPERATORS = {"=": "is", "!=": "is not", ">=": "is at least", "<=": "is at most"}


def condition(where: str, labels: Mapping[str, str]) -> tuple[str, str]:
    """A filter as what it tests, such as `Channel is not`, and its value."""
    parts = re.fullmatch(r"(.*?)([!<>]?=)(.*)", where, re.DOTALL)
    return (f"{text(labels.get(parts[1], parts[1]), 40)} {OPERATORS[parts[2]]}", parts[3]) if parts else ("", where)
