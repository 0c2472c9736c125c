"""Working out the layout of lines that hold an address, a time and a request.

Lines are cut into cells, and each column's values show what it is. The result is a log_format string, so that
it can be shown, and corrected with `--format`.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from trodden.logs import fields
from trodden.logs.fields import ANY_TIME, CLOCK, DATE, usual_name
from trodden.logs.layout import QUOTED
from trodden.logs.wrappers import METHODS

NEARLY_ALL = 0.9
LONGEST_LINE = 4_000
SEPARATORS = "\t|;,"
HOP = rf"(?!{CLOCK}$)(?![0-9A-Fa-f]*:[0-9A-Fa-f]*$){fields.HOP}"
"""An address, and not a time of day or a pair of numbers, which have colons too."""
TARGET = r"(?:/|https?://)\S*"
SPACED_CELL = (
    rf'(?:[\w.-]+=)?(?:"{QUOTED}"[^\s"]*|\[?(?:{ANY_TIME})[\],:]*(?!\S)'
    rf'|Mozilla/[^"]*?(?= "|$)|{HOP}(?:, {HOP})+(?!\S)|\S+)'
)
AROUND = re.compile(r"""( *(?:[A-Za-z_][\w.-]*=)?)(?:(")(.*)("\W? *)|([\[({']?)(.*?)([\]}']?[,;:]? *))""", re.S)
STATUSES = "200|201|204|206|301|302|303|304|307|308|400|401|403|404|405|429|499|500|502|503|504"
UNITS = {"ms": "milliseconds", "us": "microseconds", "µs": "microseconds", "s": "request_time"}
LABELLED = {"request_time": "rt request_time", "body_bytes_sent": "bytes size length body_bytes_sent bytes_sent"}


class Column(NamedTuple):
    """A cell's `values` in each line, between text that is the same in all."""

    before: str
    values: list[str]
    after: str

    def share(self, pattern: str) -> float:
        """Of the values that are filled in."""
        filled = [value for value in self.values if value not in ("", "-")]
        return sum(bool(re.fullmatch(pattern, value)) for value in filled) / (len(filled) or 1)

    def is_full(self) -> bool:
        return sum(value not in ("", "-") for value in self.values) >= NEARLY_ALL * len(self.values)


def layouts(lines: Sequence[str]) -> list[str]:
    """A layout for each separator that gives these lines an address, a time and a request."""
    lines = [line.rstrip("\r ") for line in lines if len(line) < LONGEST_LINE and not line.startswith("{")]
    found = []
    for separator in [*(each for each in SEPARATORS if any(line.count(each) > 1 for line in lines)), " "]:
        columns = _columns(lines, separator)
        if variables := _variables(columns):
            cells = [f"{each.before}${{{variables.get(place, '_')}}}{each.after}" for place, each in enumerate(columns)]
            found.append(re.sub(r"\$\{(\w+)\}(?!\w)", r"$\1", separator.join(cells)))
    return found


def _columns(lines: Sequence[str], separator: str) -> list[Column]:
    cell = SPACED_CELL if separator == " " else f'(?:^|(?<=[{separator}]))(?:"{QUOTED}"|[^{separator}])*'
    rows = [re.findall(cell, line) for line in lines]
    widths = Counter(map(len, rows)).most_common(1)
    columns = [_column(cells) for cells in zip(*(row for row in rows if len(row) == widths[0][0]), strict=True)]
    if separator == " " and any("  " in line for line in lines):
        gaps = [re.split(cell, line) for line, row in zip(lines, rows, strict=True) if len(row) == len(columns)]
        for place in {place for gap in gaps for place in range(1, len(columns)) if gap[place] != " "}:
            columns[place] = columns[place]._replace(before="${padding}" + columns[place].before)
    return columns


def _column(cells: Sequence[str]) -> Column:
    parts = [_parts(cell) for cell in cells]
    (before, after), count = Counter((before, after) for before, _, after in parts).most_common(1)[0]
    if count < NEARLY_ALL * len(cells) or "$" in before + after:
        return Column("", list(cells), "")
    column = Column(before, [value for start, value, end in parts if (start, end) == (before, after)], after)
    for unit in UNITS:
        if column.share(f"[0-9.]+{unit}") >= NEARLY_ALL:
            return Column(before, [value.removesuffix(unit) for value in column.values], unit + after)
    return column


def _parts(cell: str) -> tuple[str, str, str]:
    found = AROUND.fullmatch(cell)
    assert found
    opening, value, closing = found.group(2, 3, 4) if found[2] else found.group(5, 6, 7)
    if opening == "(" and value.endswith(")"):
        value, closing = value[:-1], ")" + closing
    return found[1] + opening, value, closing


class _Choice:
    """The variable of each column so far."""

    def __init__(self, columns: list[Column]) -> None:
        self.columns = columns
        self.variables: dict[int, str] = {}

    def fitting(self, pattern: str, share: float = NEARLY_ALL, full: bool = True) -> list[int]:
        free = [(place, each) for place, each in enumerate(self.columns) if place not in self.variables]
        return [place for place, each in free if each.share(pattern) >= share and (each.is_full() or not full)]

    def take(self, variable: str, places: Sequence[int], near: int = 0) -> int | None:
        """Give the variable to the place nearest to another, the later of two."""
        place = min(places, key=lambda place: abs(place - near - 0.1), default=None)
        if place is not None:
            self.variables[place] = variable
        return place

    def most_varied(self, places: Sequence[int]) -> list[int]:
        return sorted(places, key=lambda place: -len(set(self.columns[place].values)))[:1]


def _variables(columns: list[Column]) -> dict[int, str] | None:
    choice = _Choice(columns)
    fitting, take = choice.fitting, choice.take
    method = page = take("request", fitting(rf"{METHODS} +\S.*", 0.5))
    if page is None:
        method = take("request_method", fitting(METHODS))
        paths = fitting("/.*") or fitting(TARGET)
        page = take("request_uri", paths if method is not None else choice.most_varied(paths), method or 0)
        take("server_protocol", fitting(r"HTTP/[0-9.]+"))
        if page is not None and _take_query(choice, page):
            choice.variables[page] = "uri"
    if page is None:
        return None
    statuses = [place for place in fitting("[1-5][0-9]{2}") if columns[place].share(STATUSES) >= 0.7]
    status = take("status", [place for place in statuses if place > page] or statuses, page)
    agents = fitting(".*Mozilla/.*", 0.05, False) or fitting(r"(?!HTTP)[A-Z][\w .-]+/[0-9]+\.[0-9].*", 0.5, False)
    is_http = take("http_user_agent", agents) is not None or method is not None
    if not (is_http and _take_time(choice, page) and _take_addresses(choice)):
        return None
    take("http_referer", fitting(r"[a-z-]+://.*", 0.8, False), page)
    take("host", fitting(r"(?:[0-9A-Za-z-]+\.)+[A-Za-z]{2,}(?::[0-9]+)?"), page)
    _take_amounts(choice, status)
    return choice.variables


def _take_query(choice: _Choice, page: int) -> bool:
    """Queries are rare, so an empty column right after the path counts as theirs."""
    if choice.columns[page].share(r".*\?.*"):
        return False
    empty = [page + 1 for each in choice.columns[page + 1 : page + 2] if not each.share(".*") and not each.before]
    return choice.take("args", choice.fitting(r"\?.*|[\w%.-]+=\S*", full=False) or empty, page) is not None


def _take_time(choice: _Choice, page: int) -> bool:
    """Of several times, the one beside the request is the server's, and the others a collector's."""
    if choice.take("time", choice.fitting(ANY_TIME), page) is not None:
        return True
    parts = (("date", DATE), ("clock", CLOCK + r"(?:\.[0-9]+)?"))
    return None not in [choice.take(variable, choice.fitting(pattern), page) for variable, pattern in parts]


def _take_addresses(choice: _Choice) -> bool:
    """A server's or a proxy's own addresses are few, and its visitors' are many."""
    portless = re.compile(r"(\.[0-9]+|\]):[0-9]+$")
    hosts = {
        place: {portless.sub(r"\1", each) for each in choice.columns[place].values} for place in choice.fitting(HOP)
    }
    client = choice.take("remote_addr", sorted(hosts, key=lambda place: -len(hosts[place]))[:1])
    fewest = 0 if client is None else len(hosts[client])
    chains = [
        place
        for place in choice.fitting(f"{HOP}(?:, ?{HOP})*", full=False)
        if place not in hosts and len(set(choice.columns[place].values) - {"-", ""}) > fewest
    ]
    return choice.take("http_x_forwarded_for", choice.most_varied(chains)) is not None or client is not None


def _take_amounts(choice: _Choice, status: int | None) -> None:
    """A bare whole number could be anything, so it counts only as the size, right after the status."""
    numbers = {place: choice.columns[place] for place in choice.fitting(r"[0-9]+(?:\.[0-9]+)?", full=False)}
    for place, column in numbers.items():
        labelled = [variable for variable, labels in LABELLED.items() if usual_name(column.before) in labels.split()]
        variable = next(iter(labelled), None) or UNITS.get(re.sub(r"\W", "", column.after))
        if not variable and "=" not in column.before:
            is_size = place - 1 == status and column.share("[0-9]+") >= NEARLY_ALL
            variable = "body_bytes_sent" if is_size else "request_time" * (column.share(r"[0-9]\.[0-9]{3}") > 0.8)
        if variable and variable not in choice.variables.values():
            choice.variables[place] = variable
