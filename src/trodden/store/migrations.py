"""The manifests of earlier formats, in today's terms.

Parts are never migrated: `parts.scan` reads every layout. So a store moves to a new format in the one step that
replaces its manifest, at the next addition, and reading leaves it as it is.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from trodden.store.parts import VERSION_1

Manifest = dict[str, Any]


def _from_1(saved: Manifest, folder: Path) -> Manifest:
    logs, parts = {}, []
    for number, log in enumerate(saved["logs"]):
        own = [_part_from_1(part, number, log["copied_lines"], folder) for part in log["parts"]]
        parts += [part for part in own if part["logs"][str(number)]]
        logs[str(number)] = {name: log[name] for name in ("skipped", "formats", "clocks")} | {
            "requests": sum(part["rows"] for part in log["parts"]),
            "start": min(part["start"] for part in own),
            "end": max(part["end"] for part in own),
            "has_fingerprints": False,
        }
    return saved | {"logs": logs, "parts": parts}


def _part_from_1(part: Manifest, log: int, copied_lines: int, folder: Path) -> Manifest:
    rows = part["rows"] if part["last_line"] >= copied_lines else 0
    if part["first_line"] < copied_lines <= part["last_line"] and (path := folder / part["data"]).is_file():
        lines = pl.scan_parquet(path, glob=False, hive_partitioning=False).filter(pl.col("line") >= copied_lines)
        rows = lines.select(pl.len()).collect().item()
    kept = {name: part[name] for name in ("data", "start", "end")}
    return kept | {"logs": {str(log): rows}, "layout": VERSION_1, "copied_lines": copied_lines}


MIGRATIONS: dict[int, Callable[[Manifest, Path], Manifest]] = {1: _from_1}
"""For each format, what makes the next of it."""
