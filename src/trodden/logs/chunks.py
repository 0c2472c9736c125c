"""A stream of bytes to chunks of whole lines, in bounded memory."""

import codecs
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from trodden.errors import FileError
from trodden.logs.files import KEEP_BYTES, Opened, encoding_of

# Each chunk costs some milliseconds of calls, and each thread holds one.
CHUNK_BYTES = max(8, 48 // max(2, pl.thread_pool_size())) << 20
CHUNK_LINES = 100_000
FIRST_CHUNK_BYTES = 4 << 20  # it is parsed alone, so the other threads wait for it
LONGEST_LINE = 16 << 20
LONGEST_SKIP = 1 << 30
LONG_LINE_MARK = b"(a line of more than 16 MB)"


class Chunk(NamedTuple):
    data: bytes
    done: float | None = None

    def lines(self) -> pl.DataFrame:
        """The columns `line` and `text`."""
        data = self.data
        if not data.isascii():
            data = data.decode("utf-8", KEEP_BYTES).encode()
        # Polars would take text that starts with `x^`, or the like, for an archive.
        guarded = data[:1] in b"x\x1f("
        text = pl.scan_lines(b"\n" + data if guarded else data).collect(engine="in-memory").to_series()[int(guarded) :]
        if b"\0" in data:
            # A crash leaves NULs between half a line and the next whole one.
            text = text.str.strip_chars_end("\0").str.replace_all(r"^.*\x00{4}|\x00", "")
        return text.rechunk().to_frame("text").with_row_index("line")


def read_chunks(path: str, opened: Opened) -> Iterator[Chunk]:
    """Cut a file at line ends. A line past the limit is replaced by a mark, so that it counts as unreadable."""
    ready, started, unbroken, old_mac = b"", b"", 0, None
    for block in _utf8_blocks(opened):
        if old_mac is None:
            old_mac = b"\n" not in block and b"\r" in block
        if old_mac:
            block = block.replace(b"\r", b"\n")
        unbroken = 0 if b"\n" in block else unbroken + len(block)
        if unbroken > LONGEST_SKIP:
            raise FileError(path, "it has a line of more than 1 GB, so it is no log. Leave it out.")
        if len(started) > LONGEST_LINE:
            if b"\n" not in block:
                continue
            started, block = LONG_LINE_MARK, block[block.index(b"\n") :]
        block = _without_padding(block)
        if end := block.rfind(b"\n") + 1:
            if ready:
                yield Chunk(ready, opened.done())
            ready = b"".join((started, memoryview(block)[:end])) if started else block[:end]
            started = block[end:]
        else:
            started += block
    # A last line without its end stays with its neighbours, which tell whether it was cut off.
    if started.strip(b"\0"):
        ready += started if len(started) <= LONGEST_LINE else LONG_LINE_MARK
    if ready:
        yield Chunk(ready, opened.done())


def _utf8_blocks(opened: Opened) -> Iterator[bytes]:
    encoding = encoding_of(opened.content)
    blocks = _blocks(opened)
    return blocks if encoding == "utf-8" else map(str.encode, codecs.iterdecode(blocks, encoding, KEEP_BYTES))


def _blocks(opened: Opened) -> Iterator[bytes]:
    """In a plain file, looking ahead for a line's end saves copying each block."""
    position, usual = 0, FIRST_CHUNK_BYTES
    while True:
        size = min(CHUNK_BYTES, max(usual, FIRST_CHUNK_BYTES))
        if opened.in_place and hasattr(os, "pread"):
            size += os.pread(opened.stored.fileno(), 4096, position + size).find(b"\n") + 1
        if not (block := opened.content.read(size)):
            return
        usual = usual if position else CHUNK_LINES * len(block) // (block.count(b"\n") + 1)
        position += len(block)
        yield block


def _without_padding(block: bytes) -> bytes:
    """Shorten each long run of NULs."""
    if b"\0" not in block:
        return block
    return block[:4] if block.count(0) == len(block) else re.sub(rb"\0\0\0\0\0+", bytes(4), block)


def spread(text: pl.Series, count: int = 200) -> pl.Series:
    """About `count` lines from all over `text`."""
    return text.gather_every(max(len(text) // count, 1))
