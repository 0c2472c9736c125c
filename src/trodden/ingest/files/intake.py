"""Files to `Log`s, and to parts of clean requests."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress, pairwise

import numpy as np
import polars as pl

from trodden import logs
from trodden.allocator import release_freed_memory
from trodden.errors import LimitError, TroddenError
from trodden.ingest.files.blocks import Blocks
from trodden.ingest.files.file_pieces import Piece, shared_out
from trodden.ingest.files.small_files import FEWEST_FILES, SmallFile, alike, is_joinable, small_content
from trodden.ingest.lines.cleaning import Cleaner
from trodden.logs import NotALogError
from trodden.logs.archives import INSIDE
from trodden.options import ReadOptions
from trodden.progress import announce
from trodden.sessions.dimensions import logged_fields
from trodden.store.budget import Budget
from trodden.store.cluster import Cluster
from trodden.store.log_sets import Log
from trodden.store.machines import Keep, Machines
from trodden.store.parts import Part

Found = dict[int, Log | NotALogError]
"""For each file's number, its log or the reason why it is none."""


def read_files(
    files: Sequence[str],
    options: ReadOptions,
    key: bytes | None,
    machines: Machines,
    first_number: int = 0,
    fingerprints: bool = False,
) -> tuple[Found, list[Part]]:
    """Read the files, numbered in order."""
    tasks = [[Piece(number, path) for number, path in enumerate(files, first_number)]]
    if isinstance(machines, Cluster):
        announce("Reading on the cluster")
        tasks = list(shared_out(tasks[0], options, machines.threads))
    found: Found = {}
    all_parts = []
    for own, parts in machines.read([partial(_read_pieces, pieces, options, key, fingerprints) for pieces in tasks]):
        for number, log in own.items():
            if isinstance(earlier := found.setdefault(number, log), Log) and earlier is not log:
                assert isinstance(log, Log)
                for part in parts:
                    part.lines_before = earlier.lines
                earlier.extend(log)
                _check_length(files[number - first_number], earlier.lines)
        all_parts += parts
    return dict(sorted(found.items())), all_parts


def _read_pieces(
    pieces: list[Piece], options: ReadOptions, key: bytes | None, fingerprints: bool, keep: Keep
) -> tuple[Found, list[Part]]:
    with ThreadPoolExecutor(1) as worker:
        blocks = Blocks(Cleaner.of(options, key), fingerprints, Budget.of(options.memory).block_rows, keep, worker)
        reader = _Reader(options, blocks, len(pieces))
        for files in alike(reader.read_all_but_small(pieces)):
            reader.read_together(files)
        release_freed_memory()
        return reader.found, blocks.finish()


@dataclass
class _Reader:
    options: ReadOptions
    blocks: Blocks
    files: int
    found: Found = field(default_factory=dict)

    def _batches(self, path: str, content: bytes | None) -> Iterator[logs.Batch]:
        fields = list(logged_fields().values())
        for batch in logs.read_log(path, self.options, self.blocks.encode, fields, content, lambda: self.blocks.words):
            done = None if batch.done is None else (len(self.found) + batch.done) / self.files
            announce(f"Reading {os.path.basename(path)}", done)  # noqa: PTH119 (it may be a URL)
            yield batch

    def read_all_but_small(self, pieces: list[Piece]) -> Iterator[SmallFile]:
        may_be_small = self.files >= FEWEST_FILES
        for piece in pieces:
            content = small_content(piece.path) if may_be_small else piece.content()
            if may_be_small and content and is_joinable(content):
                yield SmallFile(piece.number, piece.path, content)
            else:
                self.read_alone(piece, content)
                # To open a tar archive's member a second time is to read the archive from its start.
                may_be_small &= content is not None or INSIDE not in piece.path

    def read_alone(self, piece: Piece, content: bytes | None) -> None:
        log = Log()
        try:
            for batch in self._batches(piece.path, content):
                _check_length(piece.path, log.lines + batch.lines)
                requests = batch.requests.with_columns(pl.col("line") + log.lines, log=pl.lit(piece.number, pl.UInt32))
                log.extend(*_described(batch, np.array([0, batch.lines])))
                self.blocks.add(batch, requests)
        except NotALogError as error:
            lines = (content or b"").count(b"\n")
            self.found[piece.number] = Log(skipped={"unreadable": lines} if lines else {}) if piece.start else error
        else:
            self.found[piece.number] = log

    def read_together(self, files: list[SmallFile]) -> None:
        """Parse small files as one. A file that does not read like an access log among them is then read alone."""
        borders = np.cumsum([0, *(file.content.count(b"\n") for file in files)])
        try:
            batch, *more = self._batches(files[0].path, b"".join(file.content for file in files))
            is_log = batch.kind in ("server", "proxy") and not more and batch.lines == borders[-1]
        except TroddenError:
            is_log = False
        described = _described(batch, borders) if is_log else [Log()] * len(files)
        fits = [log.requests > 10 * log.skipped.get("unreadable", 0) for log in described]
        if not all(fits):
            for file in (file for file, fit in zip(files, fits, strict=True) if not fit):
                self.read_alone(Piece(file.number, file.path), file.content)
            if any(fits):
                self.read_together(list(compress(files, fits)))
            return
        numbers = np.array([file.number for file in files], np.uint32)
        owners = borders.searchsorted(lines := batch.requests["line"].to_numpy(), side="right") - 1
        own_lines = (lines - borders[owners]).astype(np.uint32)
        self.blocks.add(batch, batch.requests.with_columns(line=own_lines, log=numbers[owners]))
        self.found.update(zip(numbers.tolist(), described, strict=True))


def _check_length(path: str, lines: int) -> None:
    if lines >= 2**32:
        raise LimitError(f"{path} has over four billion lines. Split it into smaller files.")


def _described(batch: logs.Batch, borders: np.ndarray) -> list[Log]:
    """What a batch tells of each file in it. `borders` has the line at which each begins, and then the end."""
    lines, times, offsets = batch.requests["line"], batch.requests["time"].to_physical(), batch.requests["utc_offset"]
    described = []
    for first, stop in pairwise(lines.to_numpy().searchsorted(borders).tolist()):
        log = Log(stop - first)
        if log.requests:
            own = times.slice(first, log.requests)
            log.start, log.end = own.min(), own.max()  # type: ignore[assignment]
            log.formats, log.origins, log.columns = [batch.format], [batch.kind], dict(batch.columns)
            log.clocks = [(times[row], offsets[row]) for row in (first, stop - 1) if offsets[row] is not None]
        described.append(log)
    if batch.skipped.height:
        owners = borders.searchsorted(batch.skipped["line"].to_numpy(), side="right") - 1
        for owner, reason, count in batch.skipped.group_by(pl.Series("owner", owners), "reason").len().iter_rows():
            described[owner].skipped[reason] = count
        next((log for log in described if "unreadable" in log.skipped), Log()).samples = batch.samples
    if batch.unfinished and described[-1].end is not None:
        described[-1] = replace(described[-1], unfinished=(lines[-1], times[-1]))
    return described
