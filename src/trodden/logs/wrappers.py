"""What syslog, containers and shells put around a log's lines."""

from dataclasses import dataclass

import polars as pl

from trodden.logs.escapes import without_backslashes
from trodden.logs.fields import CLOCK, DATE, only

STAMP = f"{DATE}T{CLOCK}[.0-9]*(?:Z|[+-][0-9:]{{4,5}})"
COLOUR = r"(?:\x1b\[[0-9;]*[mK])"
SYSLOG = rf"(?:<[0-9]+>)?(?:[A-Z][a-z]{{2}} +[0-9]{{1,2}} {CLOCK}[.0-9]*|{STAMP}) (?:[^ ]+ )?[^ ]+: +"
SYSLOG_5424 = r"<[0-9]+>1 (?:[^ ]+ ){5}(?:-|(?:\[[^\]]*\])+) "


@dataclass(frozen=True)
class Wrapper:
    """`prefix` is the pattern of what comes before the line itself."""

    name: str
    prefix: str

    def wraps(self, text: pl.Series) -> bool:
        return bool(text.str.contains(f"^(?:{self.prefix})").any())

    def unwrap(self, text: pl.Series) -> pl.Series:
        """The lines inside. A line without this wrapper stays as it is."""
        return text.str.replace(f"^(?:{self.prefix})", "")


class Colours(Wrapper):
    def unwrap(self, text: pl.Series) -> pl.Series:
        return text.str.replace_all(COLOUR, "")


class DockerJson(Wrapper):
    def unwrap(self, text: pl.Series) -> pl.Series:
        parts = text.str.strip_prefix('{"log":"').str.splitn('\\n","stream":"', 2).struct.unnest()
        inside, whole = parts.to_series(0).str.strip_suffix("\\r"), parts.to_series(1).is_not_null()
        if not whole.all():  # as other programs write it again, with spaces or in another order
            matched = only(text, ~whole).str.extract(r'^\{.*?"log": ?"((?:[^"\\]|\\.)*?)(?:\\r)?(?:\\n)?".*\}$')
            inside = inside.zip_with(whole, matched)
        return without_backslashes(inside).fill_null(text)


# Outermost first.
WRAPPERS = (
    Colours("terminal colours", f".*{COLOUR}"),
    Wrapper("padding", r"[ \t\x{feff}]+"),
    Wrapper("grep", r"[^ \":]*log[^ \":]*:(?:[0-9]+:)?"),
    Wrapper("Compose", r"[0-9A-Za-z][0-9A-Za-z_.@-]* +\| *|\[pod/[^ ]+\] "),
    DockerJson("Docker's json-file", r'\{(?:.*, ?)?"log": ?"'),
    Wrapper("syslog", rf"{SYSLOG}|{SYSLOG_5424}|[0-9A-Za-z_.-]+\[[0-9]+\]: +"),
    Wrapper("timestamps", f"{STAMP} (?:std(?:out|err) F )?"),
)
