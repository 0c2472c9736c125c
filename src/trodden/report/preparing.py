"""What the command does before and while it reads, so that the report has what it needs."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any

import numpy as np

from trodden.ingest.visits.periods import parse_period
from trodden.quantities import DAY
from trodden.sessions import Sessions


def with_the_period_before(options: Mapping[str, Any]) -> dict[str, Any]:
    """Reading options that take in a period and as long again before it, in whichever zone the log turns out to be."""
    start, end = parse_period(options.get("since"), options.get("until"), options.get("last"), "UTC")
    wider = {name: value for name, value in options.items() if name not in ("since", "until", "last")}
    if start:
        length = max((end or datetime.now(start.tzinfo)) - start, DAY)
        wider["since"] = str((start - min(length, 20 * 365 * DAY) - 3 * DAY).date())
    return wider | ({"until": str((end + 2 * DAY).date())} if end else {})


@contextmanager
def loading_meanwhile() -> Iterator[None]:
    """Load the models' libraries and the templates on another thread. On a small log that takes as long as reading."""
    # Two threads that import one package at once can each find it half made, so what both need comes first.
    import trodden.ingest.reading
    import trodden.kernels
    import trodden.patterns  # noqa: F401

    with ThreadPoolExecutor(1) as aside:
        aside.submit(_load)
        yield


def _load() -> None:
    _put_off_fortran()
    from trodden.patterns.mining import rules
    from trodden.report import page  # noqa: F401
    from trodden.report.drawing.templating import templates

    for name in ("layout", "dashboard", "blocks", "parts", "table", "charts"):
        templates.get_template(f"{name}.html")
    rules(Sessions.from_lists([["/", "/a"]] * 20), warn=False)  # Numba sets itself up at its first kernel


def _put_off_fortran() -> None:
    """SciPy asks NumPy for every name that it has, and importing the Fortran wrapper is half of what that costs."""
    if "f2py" not in vars(np) and (spec := find_spec("numpy.f2py")) and spec.loader:
        spec.loader = LazyLoader(spec.loader)
        spec.loader.exec_module(module := module_from_spec(spec))
        vars(np)["f2py"] = module
