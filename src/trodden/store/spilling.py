"""Values that wait in temporary files. Text stays in memory, once, and the files have only its codes."""

import io
import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from trodden.errors import TroddenError
from trodden.store.per_bucket import PerBucket, Result, Value


class Spill:
    """A temporary folder, which is made when it is first needed."""

    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup, self.names = cleanup, map(str, count())

    @cached_property
    def _folder(self) -> Path:
        return Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trodden-")))

    def new_path(self) -> Path:
        with writing_spill():
            return self._folder / next(self.names)

    def put(self, value: Value) -> Callable[[], Value]:
        """Write a value's tables, and give what reads the value back. The files last as long as that does."""
        packer = _Packer(rest := io.BytesIO(), self)
        packer.dump(value)
        return partial(_unpacked, rest.getvalue(), packer.tables)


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

    def __init__(self, table: pl.DataFrame) -> None:
        self.empty = table.clear()  # Polars forgets what the codes stand for once no column has their type
        self.filled = [column.name for column in table if column.null_count() < len(column)] or table.columns[:1]
        self.coded = {name: kind for name in self.filled if isinstance(kind := table[name].dtype, pl.Categorical)}

    def encoded(self, table: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame({n: table[n].to_physical() if n in self.coded else table[n] for n in self.filled})

    def decoded(self, codes: pl.DataFrame) -> pl.DataFrame:
        found = codes.with_columns(pl.col(name).cat.to(kind) for name, kind in self.coded.items()).to_dict()
        return pl.DataFrame(
            {n: found[n] if n in found else self.empty[n].clear(codes.height) for n in self.empty.columns}
        )


class _Table:
    def __init__(self, part: pl.DataFrame | pl.Series, spill: Spill) -> None:
        self.is_series, table = isinstance(part, pl.Series), pl.DataFrame(part)
        self.codes, self.path = Codes(table), spill.new_path()
        weakref.finalize(self, self.path.unlink, missing_ok=True)
        with writing_spill():
            self.codes.encoded(table).write_ipc(self.path, record_batch_size=max(1, table.height))

    def read(self) -> pl.DataFrame | pl.Series:
        with self.path.open("rb") as file:
            table = self.codes.decoded(pl.read_ipc(file))
        return table.to_series() if self.is_series else table


class _Packer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, spill: Spill) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.spill, self.tables = spill, list[_Table]()

    def persistent_id(self, part: Any) -> int | None:
        if not isinstance(part, pl.DataFrame | pl.Series):
            return None
        self.tables.append(_Table(part, self.spill))
        return len(self.tables) - 1


class _Unpacker(pickle.Unpickler):
    tables: list[_Table]

    def persistent_load(self, number: int) -> Any:
        return self.tables[number].read()


def _unpacked(rest: bytes, tables: list[_Table]) -> Any:
    unpacker = _Unpacker(io.BytesIO(rest))
    unpacker.tables = tables
    return unpacker.load()


class OnDisk(PerBucket[Value]):
    def __init__(self, openers: Sequence[Callable[[], Value]], spill: Spill, share_rows: int) -> None:
        self.openers, self.spill, self.share_rows = openers, spill, share_rows

    def __len__(self) -> int:
        return len(self.openers)

    def __iter__(self) -> Iterator[Value]:
        return (opened() for opened in self.openers)

    def each(self, work: Callable[..., Result], *more: Any) -> Iterator[Result]:
        return map(work, self, *more)

    def map(self, work: Callable[..., Result], *more: Any) -> PerBucket[Result]:
        return OnDisk([*map(self.spill.put, self.each(work, *more))], self.spill, self.share_rows)

    def pick(self, work: Callable[[Value], Result]) -> PerBucket[Result]:
        openers = [partial(lambda opened: work(opened()), each) for each in self.openers]
        return OnDisk(openers, self.spill, self.share_rows)
