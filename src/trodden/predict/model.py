"""`NextPage`, the estimator."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from trodden.errors import TroddenError
from trodden.estimator import Estimator
from trodden.predict.histories import EDGE, Site
from trodden.predict.methods import METHODS, Effort, Forecast, best_pages, chain_wins, choose, fit_method
from trodden.predict.periods import MOST_VIEWS, Window, latest
from trodden.predict.prefetching.urls import main_site, safe_urls
from trodden.predict.spelling import Speller
from trodden.saved import open_model, save_model, with_params
from trodden.sessions import Sessions

Histories = Iterable[Sequence[object]] | Sessions
_KIND = "next-page"
_DEFAULT = Effort()


class Prediction(NamedTuple):
    """The likeliest next pages, and the probability that the visit ends instead.

    A page's entry in `urls` is how the site serves it, or None where it must not be prefetched.
    """

    pages: list[str]
    probabilities: list[float]
    urls: list[str | None]
    leave: float

    def summary(self) -> dict[str, object]:
        """As `trodden predict --json` and `GET /next` give it."""
        rows = zip(self.pages, self.probabilities, self.urls, strict=True)
        return {"next": [{"page": page, "probability": p, "url": url} for page, p, url in rows], "leave": self.leave}


class NextPage(Estimator):
    """Predicts a visit's next page from its pages so far.

    `method` is `network` (counts propose, and a small network ranks), `cluster-network` (Mandal and Azad's), or one of
    the baselines `markov` and `popularity`. `window` keeps the latest sessions only: a number of them, or a time such
    as `"14d"`. Counts use every session in it, and a network learns from at most `max_examples` views.

    After `fit`, `method_` is the method in use, which is `markov` when a network had too little data, or did worse on
    held-out visits; `notes_` says so.
    """

    def __init__(
        self,
        method: str = "network",
        *,
        window: Window = None,
        hidden_units: int = _DEFAULT.hidden_units,
        max_examples: int = _DEFAULT.max_examples,
        random_state: int | None = 0,
    ) -> None:
        self.method = method
        self.window = window
        self.hidden_units = hidden_units
        self.max_examples = max_examples
        self.random_state = random_state

    def effort(self) -> Effort:
        """The network's settings, checked."""
        return Effort(_whole("hidden_units", self.hidden_units, 1, 256), _whole("max_examples", self.max_examples, 100))

    def fit(self, sessions: Sessions, y: None = None) -> Self:
        effort, recent = self.effort(), latest(sessions, self.window)
        site = Site.of(recent)
        trail = site.trail_of(recent)
        name, notes = choose(self.method, trail)
        if name == "network" and chain_wins(site, trail, self.random_state):
            name, notes = "markov", ["Plain counts did better than the network on the latest visits, so they predict."]
        if self.window is None and sessions.views.height > MOST_VIEWS:
            notes.append(f"The model holds the latest {MOST_VIEWS:,} views, which are {len(recent):,} sessions.")
        if site.private:
            hidden = len(recent.pages) - len(site.pages) + 1
            notes.append(
                f"{hidden:,} of {len(recent.pages):,} pages are not shown to be public, and are never predicted."
            )
        self._fitted = fit_method(name, site, trail, effort, self.random_state)
        self._urls, self._main_site = safe_urls(recent), main_site(recent)
        self.method_, self.notes_, self.pages_ = name, notes, site.public
        vars(self).pop("_speller", None)
        return self

    def predict(self, histories: Histories, top: int = 3) -> list[list[str]]:
        """The `top` likeliest pages after each history. An empty history gives the likeliest entry pages."""
        ranked = self._best(histories, top).pages.tolist()
        return [[self.pages_[token - 1] for token in tokens if token != EDGE] for tokens in ranked]

    def predict_proba(self, histories: Histories, top: int = 3) -> pl.DataFrame:
        """A row for each history and likely page: `history` (its number), `page`, `probability`, `url` and `leave`."""
        best = self._best(histories, top)
        rows, ranks = np.nonzero(best.pages != EDGE)
        pages = [self.pages_[token - 1] for token in best.pages[rows, ranks].tolist()]
        return pl.DataFrame({"history": rows}).with_columns(
            page=pl.Series(pages, dtype=pl.String),
            probability=best.probabilities[rows, ranks],
            url=pl.Series([self._urls.get(page) for page in pages], dtype=pl.String),
            leave=best.leave[rows],
        )

    def predict_one(self, history: Sequence[object], top: int = 3) -> Prediction:
        """The same for one history, without the cost of a table."""
        best = self._best([history], top)
        pages = [self.pages_[token - 1] for token in best.pages[0].tolist() if token != EDGE]
        chances = [round(each, 6) for each in best.probabilities[0, : len(pages)].tolist()]
        return Prediction(pages, chances, [self._urls.get(page) for page in pages], round(float(best.leave[0]), 6))

    def knows(self, page: str) -> bool:
        """Whether the model has seen this page, under this spelling or another."""
        self.require_fit()
        return page in self._fitted.site or self._speller.page(page) in self._fitted.site

    def save(self, path: str | Path) -> None:
        self.require_fit()
        facts = {
            "params": {
                name: int(each) if isinstance(each, Integral) else each for name, each in self.get_params().items()
            },
            "method": self.method_,
            "notes": self.notes_,
            "pages": self._fitted.site.pages,
            "urls": self._urls,
            "main_site": self._main_site,
        }
        save_model(path, _KIND, facts, {"trail": self._fitted.trail, **self._fitted.weights})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        with open_model(path, _KIND) as (facts, arrays):
            model, weights = with_params(cls, facts["params"]), dict(arrays)
            site, trail = Site([str(page) for page in facts["pages"]]), weights.pop("trail")
            # The kernels do not check their indices, so the trail is checked here.
            in_range = trail.dtype == np.int32 and 0 <= trail.min() < trail.max() <= len(site.pages)
            if not (in_range and trail.ndim == 1 and trail[0] == trail[-1] == EDGE):
                raise ValueError("not a trail")
            model._fitted = METHODS[facts["method"]](site, trail)
            model._fitted.restore(weights)
            model._urls, model._main_site = dict(facts["urls"]), str(facts["main_site"])
            model.method_, model.notes_, model.pages_ = facts["method"], list(facts["notes"]), site.public
            if not np.isfinite(model._best([site.pages[:1]], 1).leave).all():
                raise ValueError("not weights")
        return model

    @cached_property
    def _speller(self) -> Speller:
        return Speller(self.pages_, self._main_site)

    def _best(self, histories: Histories, top: int) -> Forecast:
        self.require_fit()
        site = self._fitted.site
        lists = histories.to_lists() if isinstance(histories, Sessions) else histories
        return best_pages(self._fitted, *site.ask(map(self._spelled, lists)), _whole("top", top, 1))

    def _spelled(self, history: Sequence[object]) -> list[str]:
        if isinstance(history, str) or not isinstance(history, Iterable):
            raise TroddenError(f"A history is a list of pages, as in predict([['/', '/a']]), not {history!r}.")
        site = self._fitted.site
        return [page if page in site else self._speller.page(page) for page in map(str, history)]


def _whole(name: str, value: object, least: int, most: int | None = None) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= (most or int(value)):
        bounds = f"from {least} to {most}" if most else f"of at least {least}"
        raise TroddenError(f"{name} must be a whole number {bounds}, not {value!r}.")
    return int(value)
