"""A bucket holds all the clean requests of some visitors, so it becomes sessions alone."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Bucket:
    """Rows of `CLEAN_SCHEMA`, with an `order` that breaks ties in time. At most `limit` are to be loaded at once."""

    requests: pl.LazyFrame
    limit: int | None = None

    @classmethod
    def of(cls, shares: Iterable[bytes], limit: int) -> "Bucket":
        """From its share of each deal."""
        return cls(pl.concat(map(pl.scan_parquet, shares), how="diagonal_relaxed"), limit)


def deal(requests: pl.LazyFrame, key: str, count: int) -> list[bytes]:
    """Each bucket's share of some requests, as Parquet. A bucket has an equal range of the pseudonyms in `key`."""
    rows = requests.collect()
    shares = rows.with_columns(bucket=pl.col(key) // 2**32 * count // 2**32).partition_by(
        "bucket", as_dict=True, include_key=False
    )
    return [as_parquet(shares.pop((number,), rows.clear())) for number in range(count)]


def as_parquet(requests: pl.DataFrame) -> bytes:
    """For a short wait, so quick rather than small."""
    requests.write_parquet(file := io.BytesIO(), compression="lz4", statistics=False)
    return file.getvalue()
