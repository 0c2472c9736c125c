"""Timing, peak memory and inputs, for every benchmark."""

import gzip
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
INPUTS = ROOT / "benchmarks/inputs"
REAL_DATA = Path(os.environ.get("TRODDEN_DATA", ROOT.parent / "shared/data"))
# A child's peak memory starts from its parent's, so a small process stands between the benchmark and the command.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class MissingError(Exception):
    """A benchmark cannot go on without a program, a package or a data set."""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float | None = None


class Row(NamedTuple):
    job: str
    input: str
    cost: Cost
    peer: str = ""
    peer_cost: Cost | None = None


def call(work: Callable[[], object], runs: int = 3) -> Cost:
    """The shortest of several calls in this process."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return Cost(min(times))


def process(*command: object, runs: int = 1) -> Cost:
    """A whole process, start-up included: its shortest time and that run's peak resident memory."""
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    results = [_output(launch).split() for _ in range(runs)]
    unit = 2 ** (30 if sys.platform == "darwin" else 20)
    return min(Cost(float(seconds), int(peak) / unit) for seconds, peak in results)


def _output(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise ChildProcessError(done.stderr)
    return done.stdout


def trodden(*arguments: object, runs: int = 1) -> Cost:
    return process(sys.executable, "-m", "trodden", *arguments, runs=runs)


def goaccess(log: Path) -> Cost | None:
    if not shutil.which("goaccess"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        return process("goaccess", log, "--log-format=COMBINED", "--no-progress", "-o", Path(folder) / "report.html")


def simulated_log(lines: int) -> Path:
    """A Combined log of about that many lines, over 5,000 pages."""
    from trodden.simulate import simulate

    return made(f"{lines}.log", lambda path: simulate(int(lines / 10.5), 5_000).write_log(path, timings=False))


def made(name: str, write: Callable[[Path], object]) -> Path:
    """A generated input, written once and kept."""
    path = INPUTS / name
    if not path.exists():
        INPUTS.mkdir(exist_ok=True)
        write(draft := path.with_name(f"draft-{name}"))
        draft.rename(path)
    return path


def real(pattern: str) -> list[Path]:
    """The files of real data that match."""
    if found := sorted(REAL_DATA.glob(pattern)):
        return found
    raise MissingError(f"{REAL_DATA} has no {pattern}. Set TRODDEN_DATA to the data that docs/methods.md lists.")


def real_lists(name: str) -> list[list[str]]:
    """One of the real session sets, as lists of pages."""
    return lists_in(*real(f"sessions/{name}.txt.gz"))


def lists_in(path: Path) -> list[list[str]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [line.split() for line in lines if line.strip()]
