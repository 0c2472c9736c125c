"""A JSON document that lists records, as an API answers, to one record a line."""

import io
import json
import re
from collections.abc import Iterator

from trodden.errors import FileError
from trodden.logs import chunks
from trodden.logs.chunks import Chunk
from trodden.logs.files import KEEP_BYTES, Opened, encoding_of

_SCALAR = r'(?:"(?:[^"\\]|\\.)*"|[-\w.]+)'
_PAGING = rf'"(?:next|previous|count|page|pageSize|took|timed_out|max_score)"\s*:\s*{_SCALAR}'
_TOTALS = r'"(?:_shards|total)"\s*:\s*(?:\{[^{}]*\}|\d+)'
_LISTS = "results|data|batch|records|events|logEvents|hits"
_OPENING = re.compile(rf'(?:\{{\s*(?:(?:{_PAGING}|{_TOTALS})\s*,\s*)*"(?:{_LISTS})"\s*:\s*){{0,2}}\[\s*(?=\{{\s*")')
_BETWEEN = re.compile(r"[\s,]*")
_BREAK = re.compile(r"[\r\n]\s*")
_BLOCK = 1 << 20


def record_chunks(path: str, opened: Opened) -> Iterator[Chunk] | None:
    """The records of a list of objects, or of several such documents in a row. None for any other file."""
    encoding = encoding_of(opened.content)
    if not _OPENING.match(opened.content.peek(4096).decode(encoding, "ignore").lstrip()):
        return None
    return _gathered(_records(path, io.TextIOWrapper(opened.content, encoding, KEEP_BYTES)), opened)


def _gathered(records: Iterator[str], opened: Opened) -> Iterator[Chunk]:
    held, size = [], 0
    for record in records:
        held.append(record)
        if (size := size + len(record)) > min(chunks.CHUNK_BYTES, chunks.FIRST_CHUNK_BYTES):
            yield Chunk("\n".join([*held, ""]).encode(), opened.done())
            held, size = [], 0
    if held:
        yield Chunk("\n".join([*held, ""]).encode(), opened.done())


def _records(path: str, stream: io.TextIOWrapper) -> Iterator[str]:
    decoder = json.JSONDecoder(strict=False)
    text, at, in_list, count = "", 0, False, 0
    while True:
        block = stream.read(_BLOCK)
        text, at = text[at:] + block, 0
        while True:
            if not in_list:
                if not (opening := _OPENING.search(text, at)):
                    at = max(at, len(text) - 4096)
                    break
                at, in_list = opening.end(), True
            at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
            if text.startswith("]", at):
                in_list = False
                continue
            try:
                _, end = decoder.raw_decode(text, at)
            except (ValueError, RecursionError):
                if block and len(text) - at < chunks.LONGEST_LINE:
                    break
                raise FileError(
                    path, f"its JSON is damaged or cut off after {count:,} records. Fetch it again."
                ) from None
            yield _BREAK.sub("", text[at:end])
            at, count = end, count + 1
        if not block:
            return
