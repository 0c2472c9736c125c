"""Print the benchmarks as Markdown tables: `python -m benchmarks [MODULE...]`.

A module's `run` yields timed rows, or cells under its own `COLUMNS`. One that fails does not stop the others.
"""

import pkgutil
import sys
import time
import traceback
from collections.abc import Iterable
from importlib import import_module

import benchmarks
from benchmarks.harness import MissingError, Row

_NO_BENCHMARKS = "__main__", "catalogue", "harness"
_TIMED_COLUMNS = "Job", "Input", "Seconds", "Peak GB", "Peer", "Its seconds", "Ratio"


def _timed_cells(row: Row) -> tuple[str, ...]:
    job, given, cost, peer, theirs = row
    memory = f"{cost.gigabytes:.2f}" if cost.gigabytes else ""
    cells = job, given, f"{cost.seconds:.3g}", memory, peer
    if not theirs:
        return *cells, "not installed" if peer else "", ""
    return *cells, f"{theirs.seconds:.3g}", f"{theirs.seconds / cost.seconds:.1f}x"


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _print_table(name: str) -> None:
    try:
        module = import_module(f"benchmarks.{name}")
    except ModuleNotFoundError as missing:
        if str(missing.name).startswith(("trodden", "benchmarks", "tests")):
            raise
        raise MissingError(f"it needs {missing.name}, which the `bench` extra installs.") from missing
    columns = getattr(module, "COLUMNS", _TIMED_COLUMNS)
    print(f"{_line(columns)}\n{'|---' * len(columns)}|")
    for row in module.run():
        print(_line(_timed_cells(row) if columns is _TIMED_COLUMNS else row), flush=True)


def main(names: list[str]) -> None:
    every = [each.name for each in pkgutil.iter_modules(benchmarks.__path__) if each.name not in _NO_BENCHMARKS]
    if unknown := [name for name in names if name not in every]:
        sys.exit(f"There is no benchmark {unknown[0]}. Choose from: {', '.join(every)}.")
    failed = []
    for name in names or every:
        print(f"\n## {name}\n", flush=True)
        start = time.perf_counter()
        try:
            _print_table(name)
        except MissingError as missing:
            print(f"\nThe rest is skipped: {missing}")
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"\nThis took {time.perf_counter() - start:.0f} s.")
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
