"""How often each method is right about sessions later than those that it learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from trodden.display import notebook_html
from trodden.errors import TooLittleDataError
from trodden.kernels import in_threads
from trodden.output import as_records
from trodden.predict.histories import EDGE, Site, at_most, clicks_in
from trodden.predict.methods import Effort, choose, fit_method, ranks_of
from trodden.predict.model import NextPage
from trodden.predict.periods import first_later, latest
from trodden.sessions import Sessions

BASELINES = ("markov", "popularity")
SCORES = ("hit_at_1", "hit_at_3", "hit_at_10", "mrr")
LEAST_CLICKS = 20
_LEAST_CURVE_SESSIONS = 20


@dataclass(frozen=True)
class Evaluation:
    """`accuracy` has a row for the method and each baseline, and `learning_curve` has those for each training size.

    A hit at k is a click on one of the k likeliest pages. `mrr` is the mean of 1 / the click's rank, or 0 beyond 20.
    """

    accuracy: pl.DataFrame
    learning_curve: pl.DataFrame
    train_sessions: int
    test_sessions: int
    test_clicks: int
    notes: list[str]

    def _repr_html_(self) -> str | None:
        return notebook_html(self)

    def summary(self) -> dict[str, Any]:
        return as_records(vars(self))


def evaluate(
    sessions: Sessions, model: NextPage | None = None, *, max_clicks: int = 10_000, curve: Sequence[int] = (3, 9, 27)
) -> Evaluation:
    """Fit a model of these settings to the first 80% of sessions, and test it on up to `max_clicks` of the rest.

    The learning curve divides the first 80% by each of `curve`, and takes the latest.
    Where a network has too little data its row holds the
    counts' scores, as `NextPage` would give.
    """
    model = model or NextPage()
    effort, sessions = model.effort(), latest(sessions, model.window)
    site, cut = Site.of(sessions), first_later(sessions)
    trail = site.trail_of(sessions)
    edges = np.flatnonzero(trail == EDGE)
    later = trail[edges[cut] :]
    name, notes = choose(model.method, trail[: edges[cut] + 1])
    clicks = at_most(clicks_in(later), max_clicks, np.random.default_rng(model.random_state))
    if len(clicks) < LEAST_CLICKS or cut == 0:
        raise TooLittleDataError(
            f"Measuring accuracy takes {LEAST_CLICKS} clicks from one page to another in the last fifth of the visits,"
            f" after some earlier visits. There are {len(clicks)}. Give it a longer log."
        )

    def score(size: int) -> list[tuple[Any, ...]]:
        taught = trail[edges[cut - size] : edges[cut] + 1]
        lighter = effort if size == cut else Effort(effort.hidden_units, max(effort.max_examples // 6, 1_000))
        rows = []
        for method in dict.fromkeys((name, *BASELINES)):
            fitted = fit_method(choose(method, taught)[0], site, taught, lighter, model.random_state)
            ranks = ranks_of(fitted, later, clicks)
            rows.append((size, method, *(np.mean(ranks <= top) for top in (1, 3, 10)), np.mean(1 / ranks)))
        return rows

    sizes = [cut // each for each in (1, *curve) if each == 1 or cut // each >= _LEAST_CURVE_SESSIONS]
    rows = [row for some in reversed(in_threads(score, sizes)) for row in some]
    table = pl.DataFrame(rows, schema=["sessions", "method", *SCORES], orient="row")
    accuracy = table.filter(pl.col("sessions") == cut).drop("sessions")
    return Evaluation(accuracy, table, cut, len(sessions) - cut, len(clicks), notes)
