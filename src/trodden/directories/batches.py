"""Large dumps, read a piece at a time."""

from collections.abc import Iterator
from typing import IO, AnyStr

PIECE_SIZE = 1 << 24


def pieces_of(file: IO[AnyStr]) -> Iterator[AnyStr]:
    """Each piece ends with a line, unless that line is as long as a piece."""
    while piece := file.read(PIECE_SIZE):
        yield piece + file.readline(PIECE_SIZE)
