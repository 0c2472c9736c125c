"""Visits in buckets of whole visitors. Counts of people add up across buckets, so only one need be in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import polars as pl

from trodden.sessions.account import Account

if TYPE_CHECKING:
    from trodden.sessions.model import Sessions

Result = TypeVar("Result")


class Bucketed(ABC):
    """People's visits, wherever they are: in memory, on disk or on a cluster. A `Sessions` is its own only bucket.

    Each bucket is a `Sessions` with the same columns, `account` and `coverage`. It numbers its sessions from 0 by their
    start, and its `numbers` give their places in the whole. Visitors are numbered across the whole.
    """

    account: Account
    bots: pl.DataFrame
    coverage: pl.DataFrame

    cluster: str | None = None
    """The Dask scheduler that these were read on, and that places them in segments. A slice has none."""

    store: Path | None = None
    """The store that these were read from. A period keeps it, and a filter or a slice does not."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of visits."""

    @abstractmethod
    def each(self, work: Callable[["Sessions"], Result]) -> Iterator[Result]:
        """What `work` gives for each bucket, always in the same order. There is at least one, which may be empty."""
