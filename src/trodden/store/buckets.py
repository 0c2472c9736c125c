"""A bucket holds all the clean requests of some visitors, so it becomes sessions alone."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from trodden.rows import gathered


@dataclass(frozen=True)
class Bucket:
    """Rows of `CLEAN_SCHEMA`, with an `order` that breaks ties in time. At most `limit` are to be loaded at once."""

    requests: pl.LazyFrame
    limit: int | None = None
    rows: int | None = None
    """How many there are, if that is known."""

    @classmethod
    def of(cls, shares: Iterable[bytes], limit: int) -> "Bucket":
        """From its share of each deal."""
        return cls(pl.concat(map(pl.scan_parquet, shares), how="diagonal_relaxed"), limit)


def deal(requests: pl.LazyFrame, key: str, count: int) -> list[bytes]:
    """Each bucket's share of some requests, as Parquet."""
    return [*map(as_parquet, shares_of(requests.collect(), bucket_number(key, count), count))]


def bucket_number(key: str, count: int) -> pl.Expr:
    """A bucket has an equal range of the pseudonyms in `key`."""
    return pl.col(key) // 2**32 * count // 2**32


def shares_of(rows: pl.DataFrame, number: pl.Expr, count: int) -> Iterator[pl.DataFrame]:
    """The rows with each `number` below `count`, in their order."""
    numbers = rows.select(number).to_series().to_numpy().astype(np.min_scalar_type(count))
    order = pl.Series(np.argsort(numbers, kind="stable").astype(np.uint32))
    rows, sizes = pl.DataFrame([gathered(column, order) for column in rows]), np.bincount(numbers, minlength=count)
    return map(rows.slice, (sizes.cumsum() - sizes).tolist(), sizes.tolist())


def as_parquet(requests: pl.DataFrame) -> bytes:
    """For a short wait, so quick rather than small."""
    requests.write_parquet(file := io.BytesIO(), compression="lz4", statistics=False)
    return file.getvalue()
