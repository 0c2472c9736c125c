"""The same work on Dask distributed. Requests stay on the workers, which recompute what a lost worker held."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeVar

import polars as pl

from trodden.errors import TroddenError, import_extra
from trodden.sessions import Sessions
from trodden.store.buckets import Bucket, as_parquet, deal
from trodden.store.budget import Budget
from trodden.store.log_sets import Step
from trodden.store.machines import Task
from trodden.store.parts import Part, in_groups, scan
from trodden.store.per_bucket import PerBucket, Value

Result = TypeVar("Result")
Picks = tuple[Callable[[Any], Any], ...]
CONNECT_SECONDS = 10
BLOCK_SESSIONS = 50_000


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """A client of the scheduler at `address`, or of workers on this machine for `local`."""
    distributed = import_extra("distributed", "cluster")
    local = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1", "silence_logs": logging.CRITICAL}
    try:
        client = distributed.Client(
            **local if address == "local" else {"address": address}, timeout=CONNECT_SECONDS, set_as_default=False
        )
    except (OSError, ValueError) as error:
        raise TroddenError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, or use --cluster local."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
            yield client
        except TimeoutError as error:
            raise TroddenError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from error
        except distributed.KilledWorker as error:
            raise TroddenError("Workers keep dying on one task. Give them more memory, or lower --memory.") from error


def in_blocks(work: Callable[[Sessions], Result], sessions: Sessions) -> list[Result]:
    """Run `work` on consecutive blocks of the sessions on their cluster, or on all at once here if they have none."""
    if not sessions.cluster:
        return [work(sessions)]
    with connected(sessions.cluster) as client:
        size = min(BLOCK_SESSIONS, -(-len(sessions) // sum(client.nthreads().values())))
        blocks = (sessions[start : start + size] for start in range(0, len(sessions), size))
        return client.gather([client.submit(partial(work, block), pure=False) for block in blocks])


class Cluster:
    def __init__(self, client: Any, budget: Budget) -> None:
        self.client, self.budget = client, budget
        self.threads: int = sum(client.nthreads().values())
        self.on_workers: dict[Part, tuple[Any, int]] = {}
        """For a part that a worker read, the task that holds it and its place among that task's parts."""

    def _submit(self, work: Callable[..., Any], *futures: Any) -> Any:
        return self.client.submit(work, *futures, pure=False)

    def read(self, tasks: Sequence[Task[Result]]) -> list[tuple[Result, list[Part]]]:
        futures = [self._submit(partial(task, _packed)) for task in tasks]
        found = self.client.gather([self._submit(_outline, future) for future in futures])
        for future, (_, parts) in zip(futures, found, strict=True):
            self.on_workers |= {part: (future, place) for place, part in enumerate(parts)}
        return found

    def _at_each(self, work: Callable[[pl.LazyFrame], Any], parts: list[Part]) -> list[Any]:
        """Start `work` beside each task's parts, and on each group of the parts that are files."""
        held = defaultdict[Any, dict[int, Part]](dict)
        for part in filter(self.on_workers.__contains__, parts):
            future, place = self.on_workers[part]
            held[future][place] = part
        files = in_groups((part for part in parts if part not in self.on_workers), self.budget.bucket_rows)
        return [
            *(self._submit(partial(_on_held, work, wanted), future) for future, wanted in held.items()),
            *(self._submit(partial(_on_files, work, group)) for group in files),
        ] or [self._submit(partial(_on_files, work, []))]

    def on_parts(self, work: Callable[[pl.LazyFrame], Result], parts: list[Part]) -> list[Result]:
        return self.client.gather(self._at_each(work, parts))

    def buckets(self, parts: list[Part], step: Step, key: str, narrow: bool = False) -> PerBucket[Bucket]:
        rows = sum(part.rows for part in parts)
        count = max(self.threads, -(-rows // (self.budget.narrow_rows if narrow else self.budget.bucket_rows)), 1)
        dealt = self._at_each(partial(_dealt, step, key, count), parts)
        pieces = [[self._submit(partial(_piece, number), each) for each in dealt] for number in range(count)]
        shares = OnWorkers[list[bytes]](
            self.client, [self._submit(list, own) for own in pieces], self.budget.bucket_rows
        )
        return shares.pick(partial(Bucket.of, limit=self.budget.slice_rows))


class OnWorkers(PerBucket[Value]):
    """A bucket's value is what a future holds, after each of `picks`."""

    def __init__(self, client: Any, futures: list[Any], share_rows: int, picks: Picks = ()) -> None:
        self.client, self.futures, self.share_rows, self.picks = client, futures, share_rows, picks

    def __len__(self) -> int:
        return len(self.futures)

    def each(self, work: Callable[..., Result], *more: Any) -> Iterator[Result]:
        results = self.map(work, *more).futures[::-1]
        while results:
            yield results.pop().result()

    def map(self, work: Callable[..., Result], *more: Any) -> "OnWorkers[Result]":
        picks = [each.picks if isinstance(each, OnWorkers) else () for each in (self, *more)]
        shared = self._sent([partial(_on_picked, work, picks)])  # it may hold large tables, so a worker gets it once
        given = (each.futures if isinstance(each, OnWorkers) else self._sent(each) for each in more)
        futures = self.client.map(_call, shared * len(self), self.futures, *given, pure=False)
        return OnWorkers(self.client, futures, self.share_rows)

    def pick(self, work: Callable[[Value], Result]) -> PerBucket[Result]:
        return OnWorkers(self.client, self.futures, self.share_rows, (*self.picks, work))

    def _sent(self, values: Sequence[Any]) -> list[Any]:
        """As tasks, since what is scattered cannot be made again."""
        return [self.client.submit(partial(_itself, value), pure=False) for value in values]


def _itself(value: Value) -> Value:
    return value


def _call(work: Callable[..., Result], *values: Any) -> Result:
    from dask.sizeof import sizeof

    # The scheduler sends work to where the most bytes are, and a worker spills by them.
    sizeof.register((pl.DataFrame, pl.Series), lambda table: table.estimated_size())
    return work(*values)


def _on_picked(work: Callable[..., Result], picks: list[Picks], *held: Any) -> Result:
    return work(*(reduce(lambda value, pick: pick(value), *each) for each in zip(picks, held, strict=True)))


def _packed(requests: pl.DataFrame) -> Part:
    return replace(Part.of(requests), data=as_parquet(requests))


def _outline(found: tuple[Result, list[Part]]) -> tuple[Result, list[Part]]:
    return found[0], [replace(part, data=b"") for part in found[1]]


def _on_held(work: Callable[[pl.LazyFrame], Result], wanted: dict[int, Part], found: tuple[Any, list[Part]]) -> Result:
    return work(scan(replace(part, data=found[1][place].data) for place, part in wanted.items()))


def _on_files(work: Callable[[pl.LazyFrame], Result], parts: list[Part]) -> Result:
    return work(scan(parts))


def _dealt(step: Step, key: str, count: int, requests: pl.LazyFrame) -> list[bytes]:
    return deal(step(requests), key, count)


def _piece(number: int, shares: list[bytes]) -> bytes:
    return shares[number]
