"""Print the benchmarks as Markdown tables: `python -m benchmarks [MODULE...]`.

A module's `run` yields timed rows, or cells under its own `COLUMNS`.
"""

import pkgutil
import sys
from collections.abc import Iterable
from importlib import import_module

import benchmarks
from benchmarks.harness import Row

_TIMED_COLUMNS = "Job", "Input", "Seconds", "Peak GB", "Peer", "Its seconds", "Ratio"


def _timed_cells(row: Row) -> tuple[str, ...]:
    job, given, cost, peer, theirs = row
    memory = f"{cost.gigabytes:.2f}" if cost.gigabytes else ""
    against = (f"{theirs.seconds:.3g}", f"{theirs.seconds / cost.seconds:.1f}x") if theirs else ("", "")
    return job, given, f"{cost.seconds:.3g}", memory, peer, *against


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


every = [each.name for each in pkgutil.iter_modules(benchmarks.__path__) if each.name not in ("__main__", "harness")]
for name in sys.argv[1:] or every:
    module = import_module(f"benchmarks.{name}")
    columns = getattr(module, "COLUMNS", _TIMED_COLUMNS)
    print(f"\n## {name}\n\n{_line(columns)}\n{'|---' * len(columns)}|")
    try:
        for row in module.run():
            print(_line(_timed_cells(row) if columns is _TIMED_COLUMNS else row), flush=True)
    except FileNotFoundError as missing:
        print(f"\nThe rest is skipped: {missing.filename} is not here.")
