"""Values that wait in temporary files. Text stays in memory, once, and the files have only its codes."""

import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from trodden.errors import TroddenError
from trodden.store.per_bucket import PerBucket, Result, Value, getter, within


class Spill:
    """A temporary folder, which is made when it is first needed."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup, self.names = cleanup, map(str, count())
        self._kept: list[Table] = []

    @cached_property
    def _folder(self) -> Path:
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trodden-")))

    def new_path(self) -> Path:
        with writing_spill():
            return self._folder / next(self.names)

    def kept(self, table: pl.DataFrame) -> pl.LazyFrame:
        """A table moved to a compressed file, which lasts as long as the folder."""
        self._kept.append(Table(table, self, compression="lz4"))
        return self._kept[-1].rows

    def put(self, value: Any) -> Any:
        """A value with its tables moved to files, which last as long as it does."""
        return within(value, lambda part: Table(part, self) if isinstance(part, pl.DataFrame | pl.Series) else part)


@contextmanager
def writing_spill() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TroddenError(
            f"The input outgrows --memory, and cannot be spilled to {tempfile.gettempdir()}: "
            f"{error.strerror or error}. Make room there, point TMPDIR elsewhere, or raise --memory."
        ) from error


class Codes:
    """Tables of one schema as numbers alone, and without the columns that are empty."""

    def __init__(self, table: pl.DataFrame, always: str | None = None) -> None:
        self.empty = table.clear()  # Polars forgets what the codes stand for once no column has their type
        filled = [column.name for column in table if column.null_count() < len(column) or column.name == always]
        self.filled = tuple(filled or table.columns[:1])
        self._encoding = [pl.col(name).to_physical() if _is_coded(table[name].dtype) else name for name in self.filled]

    def __hash__(self) -> int:
        return hash(self.filled)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Codes) and (self.filled, self.empty.schema) == (other.filled, other.empty.schema)

    def encoded(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.select(self._encoding)

    def decoded(self, codes: pl.LazyFrame) -> pl.LazyFrame:
        return codes.select(_decoding(self.filled, *self.empty.schema.items()))


def _is_coded(kind: pl.DataType) -> bool:
    return isinstance(kind, pl.Categorical)


@lru_cache(256)
def _decoding(filled: tuple[str, ...], *schema: tuple[str, pl.DataType]) -> list[pl.Expr]:
    def column(name: str, kind: pl.DataType) -> pl.Expr:
        if name not in filled:
            return pl.lit(None, kind).alias(name)
        return pl.col(name).cat.to(kind) if _is_coded(kind) else pl.col(name)

    return [column(*each) for each in schema]


class Table:
    """A table or a column in a file."""

    def __init__(self, part: pl.DataFrame | pl.Series, spill: Spill, compression: Any = "uncompressed") -> None:
        self.is_column = isinstance(part, pl.Series)
        table = part.to_frame() if isinstance(part, pl.Series) else part
        self.codes, path = Codes(table), spill.new_path()
        weakref.finalize(self, path.unlink, missing_ok=True)
        with writing_spill():
            self.codes.encoded(table).write_ipc(path, compression=compression, record_batch_size=max(1, table.height))
        self.rows = self.codes.decoded(pl.scan_ipc(path, glob=False, hive_partitioning=False))

    def read(self) -> pl.DataFrame | pl.Series:
        table = self.rows.collect(engine="in-memory")
        return table.to_series() if self.is_column else table


class OnDisk(PerBucket[Value]):
    """`opened` makes a bucket's value from what is `stored` of it."""

    def __init__(
        self, stored: Sequence[Any], spill: Spill, share_rows: int, opened: Callable[[Any], Value] | None = None
    ) -> None:
        self.stored, self.spill, self.share_rows, self.opened = stored, spill, share_rows, opened

    def __len__(self) -> int:
        return len(self.stored)

    def __iter__(self) -> Iterator[Value]:
        return map(self.opened or _read, self.stored)

    def each(self, work: Callable[..., Result], *more: Any) -> Iterator[Result]:
        return map(work, self, *more)

    def map(self, work: Callable[..., Result], *more: Any) -> PerBucket[Result]:
        return OnDisk([*map(self.spill.put, self.each(work, *more))], self.spill, self.share_rows)

    def pick(self, work: Callable[[Value], Result]) -> PerBucket[Result]:
        opened = self.opened or _read
        return OnDisk(self.stored, self.spill, self.share_rows, lambda own: work(opened(own)))

    def field(self, name: str | int) -> PerBucket[Any]:
        if self.opened:
            return super().field(name)
        return OnDisk([*map(getter(name), self.stored)], self.spill, self.share_rows)

    def lazy(self) -> PerBucket[Any]:
        return super().lazy() if self.opened else OnDisk(self.stored, self.spill, self.share_rows, _scanned)


def _read(stored: Any) -> Any:
    return within(stored, lambda part: part.read() if isinstance(part, Table) else part)


def _scanned(stored: Any) -> Any:
    return within(stored, lambda part: part.rows if isinstance(part, Table) else part)
