"""Dealing requests into a temporary file for each bucket, so that no bucket has to read them all."""

import io
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import NamedTuple

import polars as pl

from trodden.store.buckets import bucket_number, shares_of
from trodden.store.spilling import Codes, Spill, writing_spill

MOST_PILES = 128
"""Each block gives every pile a share. More buckets are dealt in rounds, or the shares would grow as their square."""


class _Share(NamedTuple):
    codes: Codes
    rows: int
    bytes: int


class Pile:
    """Shares of rows, one after another in a file that lasts as long as the pile."""

    def __init__(self, spill: Spill) -> None:
        self.path, self.shares = spill.new_path(), list[_Share]()
        weakref.finalize(self, self.path.unlink, missing_ok=True)

    @property
    def rows(self) -> int:
        return sum(share.rows for share in self.shares)

    def add(self, encoded: pl.DataFrame, codes: Codes) -> None:
        encoded.write_ipc(content := io.BytesIO(), compression="lz4")
        with writing_spill(), self.path.open("ab") as file:
            self.shares.append(_Share(codes, encoded.height, file.write(content.getbuffer())))

    def blocks(self, rows: int) -> Iterator[pl.LazyFrame]:
        """The rows, about so many at a time."""
        alike, held = defaultdict[Codes, list[bytes]](list), 0
        with self.path.open("rb") as file:
            for place, share in enumerate(self.shares, 1):
                alike[share.codes].append(file.read(share.bytes))
                if (held := held + share.rows) > rows or place == len(self.shares):
                    scans = [codes.decoded(pl.scan_ipc(contents)) for codes, contents in alike.items()]
                    alike, held = defaultdict(list), 0
                    yield pl.concat(scans, how="diagonal_relaxed")

    def whole(self) -> pl.LazyFrame:
        (everything,) = self.blocks(self.rows)
        return everything


def dealt(blocks: Iterable[pl.LazyFrame], key: str, count: int, block_rows: int, spill: Spill) -> list[Pile]:
    """A pile for each of `count` buckets. There is at least one block."""

    def deal(blocks: Iterable[pl.LazyFrame], numbers: range) -> list[Pile]:
        width = -(-len(numbers) // MOST_PILES)
        spans = [numbers[start : start + width] for start in range(0, len(numbers), width)]
        piles, known = [Pile(spill) for _ in spans], dict[Codes, Codes]()
        number, written = (bucket_number(key, count) - numbers.start) // width, iter(list[None]())
        with ThreadPoolExecutor(1) as writer:  # a block is written while the next is shared out
            for block in blocks:
                codes = Codes(rows := block.collect(), always=key)
                shares = shares_of(codes.encoded(rows), number, len(piles))
                del rows
                list(written)
                written = writer.map(Pile.add, piles, shares, repeat(known.setdefault(codes, codes)))
            list(written)
        if width == 1:
            return piles
        return [pile for span in spans for pile in deal(piles.pop(0).blocks(block_rows), span)]

    return deal(blocks, range(count))
