"""What syslog, containers, log stores and shells put around a log's lines."""

from dataclasses import dataclass

import polars as pl

from trodden.logs.escapes import without_backslashes
from trodden.logs.fields import CLOCK, DATE, only
from trodden.logs.layout import QUOTED

STAMP = f"{DATE}T{CLOCK}[.0-9]*(?:Z|[+-][0-9:]{{4,5}})"
ANY_STAMP = (
    rf"{DATE}[T ]{CLOCK}(?:[.,][0-9]+)?(?:Z|[+-][0-9:]{{4,5}})?|\b1[0-9]{{9}}(?:\.[0-9]+|(?:[0-9]{{3}}){{1,3}})?\b"
)
COLOUR = r"(?:\x1b\[[0-9;]*[mK])"
SYSLOG = rf"(?:<[0-9]+>)?(?:[A-Z][a-z]{{2}} +[0-9]{{1,2}} {CLOCK}[.0-9]*|{STAMP}) (?:[^ ]+ )?[^ ]+: +"
SYSLOG_5424 = r"(?:[0-9]+ )?<[0-9]+>1 (?:[^ ]+ ){5}(?:- |(?:\[[^\]]*\])+ )?"
METHODS = "(?:GET|POST|HEAD|PUT|PATCH|DELETE|OPTIONS|CONNECT)"
MESSAGE_KEYS = "log|MESSAGE|@?[Mm]essage|line|textPayload|_raw|original|body|content"
TIME_KEYS = "__REALTIME_TIMESTAMP|@?[Tt]imestamp|_?time|date|generated_at"
CELL = '(?:[^"]|"")*'


@dataclass(frozen=True)
class Wrapper:
    """`prefix` is the pattern of what comes before the line itself, and `aside` that of the wrapper's own lines."""

    name: str
    prefix: str
    aside: str = ""

    def wraps(self, text: pl.Series) -> bool:
        return bool(text.str.contains(f"^(?:{self.prefix})").any())

    def unwrap(self, text: pl.Series) -> pl.Series:
        """The lines inside. A line without this wrapper stays as it is."""
        return text.str.replace(f"^(?:{self.prefix})", "")

    def stamp(self, text: pl.Series) -> pl.Series:
        """The time that the wrapper gives each line, for formats that have none of their own."""
        return first_match(first_match(text, f"^(?:{self.prefix})"), ANY_STAMP)


class Colours(Wrapper):
    def unwrap(self, text: pl.Series) -> pl.Series:
        return text.str.replace_all(COLOUR, "")

    def stamp(self, text: pl.Series) -> pl.Series:
        return text.clear(len(text))


class Envelope(Wrapper):
    """A JSON object that holds the line as a string."""

    def wraps(self, text: pl.Series) -> bool:
        return self._opening(text) is not None

    def _opening(self, text: pl.Series) -> str | None:
        """The key of the string that holds requests, with what follows it up to the quote."""
        objects = text.filter(text.str.starts_with("{"))
        found = first_match(objects, f'"(?:{MESSAGE_KEYS})" ?: ?"{QUOTED}{METHODS}').drop_nulls()
        return found.head(100).str.extract('^"[^"]*"[ :]*"', 0).mode().min() if len(found) else None  # type: ignore[return-value]

    def unwrap(self, text: pl.Series) -> pl.Series:
        if not (opening := self._opening(text.head(1_000)) or self._opening(text)):
            return text
        rest = text.str.splitn(opening, 2).struct.field("field_1")
        if rest.has_nulls():  # as another program writes it, with or without spaces
            key = opening.rsplit('"', 2)[0]
            rest = rest.fill_null(only(text, rest.is_null()).str.extract(f'{key}" ?: ?"(.*)'))
        whole = text.str.starts_with("{") & text.str.strip_chars_end(" ,").str.ends_with("}")
        whole &= ~rest.str.contains(f"{pl.escape_regex(opening)}{QUOTED}{METHODS}")  # or all but one would be lost
        inside = first_match(only(rest, whole), f'^{QUOTED}"').str.head(-1)
        return without_backslashes(inside.str.strip_suffix("\\n").str.strip_suffix("\\r")).fill_null(text)

    def stamp(self, text: pl.Series) -> pl.Series:
        return first_match(first_match(text, f'"(?:{TIME_KEYS})" ?: ?"?[0-9][^",}}]*'), ANY_STAMP)


class Cell(Wrapper):
    """A row of CSV that holds the line in one cell. A line that kept its line end leaves the cell open."""

    def wraps(self, text: pl.Series) -> bool:
        return bool(self._cell(text.filter(text.str.contains('""', literal=True))).count())

    def _cell(self, text: pl.Series) -> pl.Series:
        return first_match(text, f'(?:^|[,;\t])"(?:[^",;\t]|""){CELL}{METHODS}{CELL}""{CELL}(?:"[,;\t]|"?$)')

    def unwrap(self, text: pl.Series) -> pl.Series:
        # The line's own quotes come in pairs, so the quote that closes the cell is the one left over.
        inside = self._cell(text).str.strip_chars_start(",;\t").str.slice(1).str.replace_all('""', "\0", literal=True)
        return inside.str.replace('"[,;\t]?$', "").str.replace_all("\0", '"', literal=True).fill_null(text)

    def stamp(self, text: pl.Series) -> pl.Series:
        return first_match(text, ANY_STAMP)


class Quotes(Wrapper):
    def unwrap(self, text: pl.Series) -> pl.Series:
        return text.str.slice(1).str.head(-1).zip_with(text.str.contains(f'^{self.prefix}.*"$'), text)

    def stamp(self, text: pl.Series) -> pl.Series:
        return text.clear(len(text))


class Console(Wrapper):
    """Caddy's console form is its JSON, but for the time and the level in front."""

    def unwrap(self, text: pl.Series) -> pl.Series:
        stamp, rest = text.str.splitn("\t", 2).struct.unnest()
        return ('{"ts":"' + stamp + '",' + rest.str.splitn("\t{", 2).struct.field("field_1")).fill_null(text)


def first_match(text: pl.Series, pattern: str) -> pl.Series:
    """Several times quicker than `extract`, which works out groups even where there are none."""
    return text.str.extract_all(pattern).list.first()


COLOURS = Colours("terminal colours", f".*{COLOUR}")
SYSLOGGED = Wrapper("syslog", rf"{SYSLOG}|{SYSLOG_5424}|[0-9A-Za-z_.-]+\[[0-9]+\]: +")
ENVELOPE = Envelope("JSON", "")
# Outermost first. A log store's wrapper may hold a container's, so some come twice.
WRAPPERS = (
    COLOURS,
    Wrapper("padding", r"[ \t\x{feff}]+"),
    Wrapper("grep", r"[^ \":]*log[^ \":]*:(?:[0-9]+:)?"),
    Cell("CSV", "", r'^"(?:[,;\t]|$)|^sep=|^[^/]*(?:^|[,;\t"])@?(?i:message|line|log|_raw|content)(?:[,;\t"][^/]*)?$'),
    ENVELOPE,
    COLOURS,
    Wrapper("Compose", r"[0-9A-Za-z][0-9A-Za-z_.@-]* +\| *|\[pod/[^ ]+\] "),
    Wrapper("logcli", rf"{STAMP} \{{(?:[0-9A-Za-z_]+=\"[^\"]*\",? ?)*\}} +"),
    Wrapper(
        "Grafana",
        f"(?:[0-9]{{13,19}}\t)?(?:{STAMP}|{DATE} {CLOCK}[.0-9]*)\t",
        "^(?:Common labels|Line limit|Total bytes processed):",
    ),
    SYSLOGGED,
    Wrapper("the AWS CLI's text", "EVENTS\t(?:[0-9]+\t){2}[^\t]*\t", "^SEARCHEDLOGSTREAMS\t"),
    Wrapper("aws logs tail", rf"{DATE}T{CLOCK}(?:\.[0-9]{{3}}000)?\+00:00 [^ :]*[A-Za-z][^ :]* "),
    Wrapper("timestamps", f"(?:{STAMP} )+(?:std(?:out|err) F )?"),
    ENVELOPE,
    SYSLOGGED,
    Wrapper("Python's logging", rf"(?:\[?{DATE} {CLOCK}[,.0-9]*\]?[ -]+)?INFO:(?:[a-z.]+:)? *"),
    Quotes("OpenLiteSpeed's quotes", r'"[^"]*\[[^"]*\] "'),
    Console("Caddy's console", "[^\t]*\t[^{]*\thandled request\t\\{"),
)
