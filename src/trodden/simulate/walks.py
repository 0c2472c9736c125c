"""Visits as random walks over the site's links."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.simulate.site import PLANTED, SECTIONS, SHARED, THANKS

OUTSIDE = -1
LEAVE, BACK, FEATURED = -1, -2, -3
_LONGEST_WALK = 60
_FEATURED_PAGES = 12
_LINK_WEIGHTS = (0.26, 0.13, 0.09, 0.07, 0.05)
_ENTER_AT_HOME, _BOUNCE, _FIND_THE_MISSING_PAGE = 0.2, 0.25, 0.8

Choices = dict[str | int, float]
_EVERYWHERE: Choices = {LEAVE: 0.15, BACK: 0.08, "/": 0.015, "/account": 0.01, PLANTED.rule[0]: 0.035}
_IN_SECTION: dict[str, Choices] = {"/shop": {"/cart": 0.03}, "/help": {PLANTED.missing_link[0]: 0.08}}
_ASTRAY: Choices = {FEATURED: 0.55, BACK: 0.2, LEAVE: 0.25}
_SCRIPTED: dict[str, Choices] = {
    "/": {FEATURED: 0.91, "/about": 0.05, LEAVE: 0.04},
    "/about": {FEATURED: 0.8, "/contact": 0.12, LEAVE: 0.08},
    "/contact": {FEATURED: 0.6, LEAVE: 0.4},
    "/account": {PLANTED.sign_out: 0.55, FEATURED: 0.35, LEAVE: 0.1},
    PLANTED.sign_out: {LEAVE: 0.8, "/": 0.2},
    PLANTED.rule[0]: {PLANTED.rule[1]: 0.95, FEATURED: 0.05},
    PLANTED.rule[1]: {FEATURED: 0.85, LEAVE: 0.15},
    PLANTED.leads_to_goal: {"/cart": 0.3, "/shop": 0.3, FEATURED: 0.25, LEAVE: 0.15},
    "/cart": {PLANTED.leak: 0.75, FEATURED: 0.13, LEAVE: 0.12},
    PLANTED.leak: {"/checkout/payment": 0.38, "/help": 0.2, LEAVE: 0.42},
    "/checkout/payment": {THANKS: 0.88, LEAVE: 0.12},
    THANKS: {LEAVE: 0.85, "/account": 0.15},
    PLANTED.missing_link[0]: {BACK: 0.6, "/help": 0.15, "/contact": 0.1, LEAVE: 0.15},
    PLANTED.missing_link[1]: {LEAVE: 0.6, FEATURED: 0.4},
}


class Links:
    """The chance of each click on each page. The row after the last page is for visitors in another kind's section."""

    def __init__(self, pages: pl.DataFrame, rng: np.random.Generator) -> None:
        self.rng = rng
        self.ids: dict[str | int, int] = {page: place for place, page in enumerate(pages["page"])}
        self.ids |= {move: move for move in (LEAVE, BACK, FEATURED)}
        self.section = pages["section"].to_numpy()
        self.astray = pages.height
        self.homes = np.array([self.ids[section.home] for section in SECTIONS])
        self.sizes = np.bincount(self.section[self.section != SHARED])

        scripted = {self.ids[page]: choices for page, choices in _SCRIPTED.items()} | {self.astray: _ASTRAY}
        ordinary = np.setdiff1d(np.arange(pages.height), list(scripted))
        parts = [part for page, choices in scripted.items() for part in self._same_links(np.array([page]), choices)]
        edges = pl.concat([*parts, *self._ordinary_links(ordinary)]).sort("page", maintain_order=True)
        reach = pl.col("page") + (pl.col("weight").cum_sum() / pl.col("weight").sum()).over("page")
        self._reach, self._targets = edges.select(reach).to_series().to_numpy(), edges["target"].to_numpy()

    def popular(self, sections: NDArray[np.int64], among: int | None = None) -> NDArray[np.int64]:
        """A page of each section, drawn by a power law of its rank."""
        sizes = np.minimum(self.sizes[sections], among or self.astray)
        return self.homes[sections] + (sizes * self.rng.random(len(sections)) ** 1.8).astype(np.int64)

    def click(self, page: NDArray[np.int64], kind: NDArray[np.int64]) -> NDArray[np.int64]:
        row = np.where((self.section[page] == kind) | (self.section[page] == SHARED), page, self.astray)
        target = self._targets[np.searchsorted(self._reach, row + self.rng.uniform(1e-6, 1 - 1e-6, len(row)))]
        featured = target == FEATURED
        target[featured] = self.popular(kind[featured], _FEATURED_PAGES)
        return target

    def _ordinary_links(self, pages: NDArray[np.int64]) -> list[pl.DataFrame]:
        sections = self.section[pages]
        parts = [_edges(pages, self.popular(sections), weight) for weight in _LINK_WEIGHTS]
        parts.append(_edges(pages, self.homes[sections], 0.05))
        parts.append(_edges(pages, self.popular((sections + 1) % len(SECTIONS)), 0.006))
        for number, section in enumerate(SECTIONS):
            parts += self._same_links(pages[sections == number], _EVERYWHERE | _IN_SECTION.get(section.home, {}))
        return [part.filter(pl.col("page") != pl.col("target")) for part in parts]

    def _same_links(self, pages: NDArray[np.int64], choices: Choices) -> list[pl.DataFrame]:
        return [_edges(pages, np.full(len(pages), self.ids[target]), weight) for target, weight in choices.items()]


def _edges(pages: NDArray[np.int64], targets: NDArray[np.int64], weight: float) -> pl.DataFrame:
    return pl.DataFrame({"page": pages, "target": targets}).with_columns(weight=weight)


def walk(links: Links, kinds: NDArray[np.int64], rng: np.random.Generator) -> pl.DataFrame:
    """Every visit's steps in order: `session`, `page`, the `referrer` that a browser sends, and whether it is `back`.

    All visits take their next step together. A browser that goes back sends the referrer of that page's first view.
    """
    decoy, sought = (links.ids[page] for page in PLANTED.missing_link)
    session = np.arange(len(kinds))
    page = np.where(rng.random(len(kinds)) < _ENTER_AT_HOME, links.ids["/"], links.popular(kinds))
    referrer = earlier_referrer = previous = np.full(len(kinds), OUTSIDE)
    back = np.zeros(len(kinds), bool)
    steps = []
    for step in range(_LONGEST_WALK):
        columns = {"session": session, "page": page, "referrer": referrer, "back": back}
        steps.append(pl.DataFrame(columns).cast({pl.Int64: pl.Int32}))
        target, chance = links.click(page, kinds[session]), rng.random(len(page))
        target[back & (previous == decoy) & (chance < _FIND_THE_MISSING_PAGE)] = sought
        if step == 0:
            target[(links.section[page] != SHARED) & (chance < _BOUNCE)] = LEAVE
        going_back = (target == BACK) & ~back
        target[going_back] = referrer[going_back]
        on = (target >= 0) & (target != page) & ~(back & (target == previous))
        referrer, earlier_referrer = np.where(going_back, earlier_referrer, page)[on], referrer[on]
        session, previous, page, back = session[on], page[on], target[on], going_back[on]
    return pl.concat(steps).sort("session", maintain_order=True)
