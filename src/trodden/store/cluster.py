"""The same work on Dask distributed. Requests stay on the workers, which recompute what a lost worker held."""

import logging
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from trodden.errors import TroddenError, import_extra
from trodden.ingest.intake import read_logs
from trodden.logs import NotALogError
from trodden.options import ReadOptions
from trodden.progress import announce
from trodden.sessions import Sessions
from trodden.store.buckets import Bucket, ForEachBucket
from trodden.store.budget import Budget
from trodden.store.parts import Log, Part, Share, as_parquet, ranks

Result = TypeVar("Result")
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
        self.on_workers: dict[Log, Any] = {}

    def _submit(self, work: Callable[..., Any], *futures: Any) -> Any:
        return self.client.submit(work, *futures, pure=False)

    def read(self, files: Sequence[str], options: ReadOptions) -> list[Log | NotALogError]:
        if "-" in files:
            raise TroddenError("Workers cannot read standard input. Give --cluster files on a shared path or a URL.")
        announce("Reading on the cluster")
        # A keyed pseudonym is the same on every worker, whatever its processor and version of Polars.
        read_one = partial(_read, options, secrets.token_bytes(32), self.budget.block_rows)
        futures = [
            self._submit(partial(read_one, path if "://" in path else os.fspath(Path(path).resolve())))
            for path in files
        ]
        found = self.client.gather([self._submit(_outline, future) for future in futures])
        self.on_workers = dict(zip(found, futures, strict=True))
        return found

    def _at(self, log: Log, work: Callable[[Log], Any]) -> Any:
        return self._submit(work, self.on_workers[log]) if log in self.on_workers else self._submit(partial(work, log))

    def on_logs(self, work: Callable[[Log, Any], Result], tasks: Sequence[tuple[Log, Any]]) -> list[Result]:
        return self.client.gather([self._at(log, partial(_with_extra, work, extra)) for log, extra in tasks])

    def buckets(self, logs: list[Log], key: str) -> ForEachBucket:
        count = max(
            sum(self.client.nthreads().values()), -(-sum(log.rows for log in logs) // self.budget.bucket_rows), 1
        )
        ranked = list(zip(logs, ranks(logs), strict=True))
        pieces = [
            [self._at(log, partial(_piece, Share(number, count, key), rank, log.copied_lines)) for log, rank in ranked]
            for number in range(count)
        ]

        def for_each(work: Callable[[Bucket, Any], Result], extras: Callable[[int], Any]) -> list[Result]:
            on_bucket = partial(_on_bucket, work, self.budget.slice_rows)
            return self.client.gather([self._submit(partial(on_bucket, extras(n)), pieces[n]) for n in range(count)])

        return for_each


def _read(options: ReadOptions, key: bytes, block_rows: int, path: str) -> Log | NotALogError:
    def keep(requests: pl.DataFrame) -> list[Part]:
        return [replace(Part.of(requests), data=as_parquet(requests, small=True))]

    return read_logs([path], options, key, block_rows, keep)[0]


def _outline(log: Log | NotALogError) -> Log | NotALogError:
    return replace(log, parts=[replace(part, data=b"") for part in log.parts]) if isinstance(log, Log) else log


def _with_extra(work: Callable[[Log, Any], Result], extra: Any, log: Log) -> Result:
    return work(log, extra)


def _piece(share: Share, rank: int, copied_lines: int, log: Log) -> bytes:
    return as_parquet(share.of(log, rank, copied_lines).collect())


def _on_bucket(work: Callable[[Bucket, Any], Result], limit: int, extra: Any, pieces: list[bytes]) -> Result:
    return work(Bucket(pl.scan_parquet(pieces), limit), extra)
