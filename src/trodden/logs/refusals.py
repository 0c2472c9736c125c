"""Saying why a file cannot be read, and what to do."""

import re
from collections.abc import Sequence

import polars as pl

from trodden.errors import FileError
from trodden.logs.archives import is_archive
from trodden.logs.batch import Batch
from trodden.logs.chunks import LONG_LINE_MARK, Chunk, spread
from trodden.logs.columns import assign, complaint, lacking
from trodden.logs.detection import COMMENT, ERROR_LOG, unwrapped
from trodden.logs.fields import Field
from trodden.logs.files import NotALogError
from trodden.logs.formats import Format
from trodden.logs.json_lines import keys_of
from trodden.logs.layout import field_patterns
from trodden.logs.samples import hidden, shortened
from trodden.logs.tables import find_header
from trodden.logs.text_format import TextFormat, fields_of

REQUEST = r"\b(?:GET|POST|HEAD)\b.*/|HTTP/[0-9]"
BINARY_KINDS = {
    b"\xd0\xcf\x11\xe0": "a workbook, not text. Save the sheet as CSV.",
    b"LPKSHHRH": "a binary journal, not text. Pipe journalctl's output to Trodden.",
}
FEWEST_TO_JUDGE = 10


def refuse_archive_or_workbook(path: str, start: bytes) -> None:
    if is_archive(start):
        cause = "a ZIP or tar archive is read only from a file of its own, and if it holds some files."
        raise FileError(path, f"{cause} Unpack it and give the folder, or save a workbook's sheet as CSV.")
    for magic, cause in BINARY_KINDS.items():
        if start.startswith(magic):
            raise NotALogError(path, f"it is {cause}")


def _is_binary(chunk: Chunk) -> bool:
    start = re.sub(r"[\s\x1b]", " ", chunk.data[:4096].decode(errors="ignore"))
    return sum(not letter.isprintable() for letter in start) > len(start) / 50


def not_a_log(path: str, chunk: Chunk, formats: Sequence[Format], chosen: dict[str, str] | None = None) -> FileError:
    """The error for a file with no readable line. `chosen` is from `--columns`, where the file may be a table."""
    lines = chunk.lines().filter(~pl.col("text").str.contains(COMMENT))
    if lines.is_empty():
        return NotALogError(path, "it is empty, with no log lines. Give a log that has some.", empty=True)
    if _is_binary(chunk):
        return NotALogError(path, "it is binary, not text. Give an access log or an event table.")
    sample = spread(lines["text"])
    if sample[0] == LONG_LINE_MARK.decode():
        return NotALogError(path, "it starts with a line of more than 16 MB, so it is no access log. Leave it out.")
    if 3 * sample.str.contains(ERROR_LOG).sum() > len(sample):
        return NotALogError(path, "it is an error log. Give the server's access log instead.")
    if re.match(r"\s*(?:\[\s*\{|\{\s*$|\[\s*$)", sample[0][:100]):
        return FileError(path, "it is one JSON document. Put a record on each line, as jq -c '.[]' does.")
    if chosen is not None and (names := keys_of(sample) or _column_names(lines["text"])):
        roles = assign(names, chosen)
        cause = complaint(names, lacking(roles, chosen) or "usable header")
        if chosen or roles.keys() & {"page", "user", "session"}:
            return FileError(path, cause)
        return NotALogError(path, f"it is not an access log, and {cause}")
    if any(each.matches(text).any() for text, _ in unwrapped(sample) for each in formats if not each.has_time):
        advice = "Export them with one, as docker logs -t, kubectl logs --timestamps and journalctl -o json do."
        return FileError(path, f"its lines have no time, or none with a year. {advice}")
    if len(requests := _request_lines(lines)):
        return FileError(path, "none of its lines can be read as an access log. " + diagnosis(requests, formats))
    return NotALogError(
        path, f"it is not an access log, an event table or a list of sessions. {diagnosis(lines, formats)}"
    )


def _column_names(text: pl.Series) -> Sequence[str]:
    layout = find_header(text)
    names = layout.names if layout and len(layout.names) > 1 else ()
    return () if any(len(name) > 60 or re.search(REQUEST, name) or name.endswith(".") for name in names) else names


def refuse_mostly_unread(path: str, chunk: Chunk, batch: Batch, formats: Sequence[Format]) -> None:
    """Stop where most requests would be lost. Other programs' lines, as in a shared syslog, may be any number."""
    unread = batch.skipped.filter(pl.col("reason") == "unreadable")["line"]
    if len(unread) <= max(batch.requests.height, FEWEST_TO_JUDGE - 1):
        return
    lost = _request_lines(chunk.lines()[unread])
    if lost.height > max(batch.requests.height, FEWEST_TO_JUDGE - 1):
        counts = f"{len(unread):,} of its first {batch.lines:,} lines are unreadable"
        raise FileError(path, f"{counts}. {diagnosis(lost, formats)}")


def _request_lines(lines: pl.DataFrame) -> pl.DataFrame:
    return lines.filter(pl.col("text").str.contains(REQUEST) & ~pl.col("text").str.contains(ERROR_LOG))


def diagnosis(lines: pl.DataFrame, formats: Sequence[Format]) -> str:
    """The first of these lines, the closest format, and the place where it stops."""
    number, line = lines.row(0)
    shown = f"Line {number + 1} is:\n  {shortened(hidden(line))}\n"
    advice = "Give the server's LogFormat or log_format string with --format."
    stops = [
        (*_stop(each, text), each, text[0])
        for text, _ in unwrapped(pl.Series([line[:10_000]]))
        for each in formats
        if isinstance(each, TextFormat)
    ]
    if not stops or line.startswith("{"):
        return shown + advice
    _, taken, reached, closest, inside = max(stops, key=lambda stop: (stop[0], -_unlikeness(stop[3], stop[4])))
    if taken == len(closest.tokens):
        wanted = "the end of the line" if inside[reached:].strip() else "a real date"
    else:
        token = closest.tokens[taken]
        wanted = f"the {(token.role or 'next field').split('_')[-1]}" if isinstance(token, Field) else repr(token)
    column = reached + 1 + max(line.find(inside), 0)
    found = repr(shortened(hidden(line)[column - 1 : column + 29])) if inside[reached:] else "nothing"
    stop = f"The closest format, {closest.name}, stops at column {column}: it wants {wanted} and finds {found}."
    return f"{shown}{stop} {advice}"


def _unlikeness(candidate: TextFormat, line: str) -> int:
    """Of formats that stop at the same place, the closest has as many quotes as the line, and the fewest fields."""
    quotes = sum(token.count('"') for token in candidate.tokens if isinstance(token, str))
    return 1000 * abs(quotes - line.count('"')) + len(candidate.tokens)


def _stop(candidate: TextFormat, text: pl.Series) -> tuple[int, int, int]:
    """How many meaningful fields, tokens and characters of a line the format gets through."""
    pieces = [f"(?:{each})" for each in field_patterns(candidate.tokens)]
    taken = reached = 0
    for count in range(1, len(pieces) + 1):
        start = text.str.extract("^" + "".join(pieces[:count]), 0)[0]
        if start is None:
            break
        taken, reached = count, len(start)
    telling = sum(
        bool(each.pattern) and each.role not in (None, "host", "forwarded_for")
        for each in fields_of(candidate.tokens[:taken])
    )
    return telling, taken, reached
