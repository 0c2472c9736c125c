"""Log stores' JSON documents that hold many lines each, deep inside, turned into a record a line."""

import re
from collections.abc import Iterator

from trodden.errors import FileError
from trodden.logs import chunks
from trodden.logs.chunks import Chunk
from trodden.logs.files import Opened

MESSAGE = rb'(?P<message>"(?:[^"\\]++|\\.)*+")'
# What marks each kind near its start, and the pattern of an entry.
BUNDLES = {
    # CloudWatch's subscriptions, as Firehose stores them
    rb'"logEvents"': rb'"timestamp"\s*:\s*(?P<time>[0-9]+)\s*,\s*"message"\s*:\s*' + MESSAGE,
    # Loki's query_range
    rb'"resultType"\s*:\s*"streams"': rb'\[\s*(?P<time>"[0-9]{19}")\s*,\s*' + MESSAGE,
    # Logs Insights' get-query-results
    rb'"field"\s*:\s*"@message"': rb'(?:"@timestamp"\s*,\s*"value"\s*:\s*(?P<time>"[^"]*")[\s},{]*"field"\s*:\s*)?'
    rb'"@message"\s*,\s*"value"\s*:\s*' + MESSAGE,
}


def bundled_chunks(path: str, opened: Opened) -> Iterator[Chunk] | None:
    """None for any other file, of which nothing is then read."""
    start = opened.content.peek(4096)[:4096].lstrip()
    entry = next((entry for mark, entry in BUNDLES.items() if start[:1] in b"{[" and re.search(mark, start)), None)
    return _chunks(path, opened, re.compile(entry)) if entry else None


def _chunks(path: str, opened: Opened, entry: re.Pattern[bytes]) -> Iterator[Chunk]:
    rest = b""
    while block := opened.content.read(min(chunks.CHUNK_BYTES, chunks.FIRST_CHUNK_BYTES)):
        found = list(entry.finditer(rest := rest + block))
        if found:
            rest = rest[found[-1].end() :]
            lines = (b'{"timestamp":%b,"message":%b}\n' % (each["time"] or b"null", each["message"]) for each in found)
            yield Chunk(b"".join(lines), opened.done())
        elif len(rest) > chunks.LONGEST_LINE:
            raise FileError(path, "it has 16 MB without a log line. Export the lines as text.")
    if not rest.rstrip().endswith((b"}", b"]")):
        raise FileError(path, "this JSON document is cut off. Fetch it again, or leave it out.")
