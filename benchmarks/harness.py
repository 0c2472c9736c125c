"""Timing, peak memory and inputs, for every benchmark."""

import gzip
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
INPUTS = ROOT / "benchmarks/inputs"
REAL_DATA = Path(os.environ.get("TRODDEN_DATA", ROOT.parent / "shared/data"))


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
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, child.args)
        costs.append(Cost(time.perf_counter() - start, usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)))
    return min(costs)


def trodden(*arguments: object, runs: int = 1) -> Cost:
    return process(sys.executable, "-m", "trodden", *arguments, runs=runs)


def made(name: str, write: Callable[[Path], object]) -> Path:
    """A generated input, written once and kept."""
    path = INPUTS / name
    if not path.exists():
        INPUTS.mkdir(exist_ok=True)
        write(draft := path.with_name(f"draft-{name}"))
        draft.rename(path)
    return path


def real_lists(name: str) -> list[list[str]]:
    """One of the real session sets, as lists of pages."""
    with gzip.open(REAL_DATA / f"sessions/{name}.txt.gz", "rt", encoding="utf-8") as lines:
        return [line.split() for line in lines if line.strip()]
