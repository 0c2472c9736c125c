"""Every clustering method at two sizes, the commands, and K-medoids beside the `kmedoids` package."""

import sys
from collections.abc import Iterator
from functools import partial

import kmedoids
import numpy as np

from benchmarks.harness import Row, call, made, process, real, real_lists, trodden
from benchmarks.similarity import with_scipy
from trodden import Segments, Sessions
from trodden.segments import METHODS
from trodden.simulate import simulate

SIZES = 100_000, 1_000_000


def run() -> Iterator[Row]:
    log = made("segments-small.log", lambda path: simulate().write_log(path))
    yield Row("trodden segments", "5,000 simulated visits", trodden("segments", log, runs=2))
    yield Row("trodden compare", "5,000 simulated visits", trodden("compare", log))
    for count in SIZES:
        yield from _methods(count)
    yield from _kmedoids()
    [nasa] = real("logs/nasa-1995-07-09.log.gz")
    yield Row("trodden segments", "NASA, one day", trodden("segments", nasa, runs=2))
    yield Row("trodden compare --experiment", "NASA, one day", trodden("compare", nasa, "--experiment"))


def _methods(count: int) -> Iterator[Row]:
    """Whole processes, so that each has its own peak memory. They simulate their input, and describe the result."""
    start = f"import trodden, trodden.simulate as s; sessions = s.simulate({count}, 50_000).sessions"
    given = f"{count:,} sessions, 50,000 pages"
    yield Row("simulating alone", given, process(sys.executable, "-c", start))
    choices = [f"method={method!r}" for method in (METHODS if count == SIZES[-1] else ("mixture", "kmedoids"))]
    for options in (*choices, "of='visitors'", "of='pages'"):
        code = f"{start}; trodden.Segments({options}).fit(sessions).describe()"
        yield Row(f"Segments({options})", given, process(sys.executable, "-c", code))


def _kmedoids() -> Iterator[Row]:
    sessions, losses = Sessions.from_lists(real_lists("wikispeedia")[:16_000]), []
    model = Segments(10, "kmedoids")
    ours = call(partial(model.fit, sessions), runs=2)

    def with_package() -> None:
        distances = np.ascontiguousarray(with_scipy(sessions, "iass"))
        losses.append(kmedoids.fasterpam(distances, 10, random_state=0).loss)

    theirs = call(with_package, runs=1)
    job = f"IASS K-medoids, k = 10, loss {model.chosen_['loss'] / losses[0] - 1:+.2%} of the peer's"
    yield Row(job, "16,000 Wikispeedia sessions", ours, "SciPy and kmedoids", theirs)
