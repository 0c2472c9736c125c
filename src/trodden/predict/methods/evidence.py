"""The candidates for each history, and the network's inputs for each candidate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.predict.histories import EDGE, Floats, Places, Site, Tokens, session_starts
from trodden.predict.methods import votes as voting
from trodden.predict.methods.base import CANDIDATES
from trodden.predict.methods.relations import RELATIONS, relate
from trodden.predict.methods.votes import AFTER_LAST, AFTER_OTHERS, COLUMNS, COUNTS, PAGE, PRIOR, PROPOSING

LEAVE, OTHER = CANDIDATES, CANDIDATES + 1
"""After the candidates come two more outcomes: the visit ends, or it goes to a page that was not proposed."""
OUTCOMES = CANDIDATES + 2
RULED_OUT = np.float32(-1e4)

_PLACE_BITS = 31
_PLACE_MASK = (1 << _PLACE_BITS) - 1
_SCRAMBLE = np.int64(0x5851F42D4C957F2D)
_TOLD_TOTALS = [0, 1, 2, 5, AFTER_LAST, AFTER_OTHERS]
_TRAITS = 6
_TRAIT_VIEWS = 1_000_000
# The inputs, in order: each column's share of votes, the first two as counts, their blend, the page's traits, how many
# votes were cast, flags for leaving and for another page, and the page's relations to the history.
_PARTS = np.cumsum([COLUMNS, 2, 1, _TRAITS, len(_TOLD_TOTALS), 2, RELATIONS])
INPUTS = int(_PARTS[-1])


class Evidence(NamedTuple):
    """For each history: candidate `pages`, `inputs` by outcome, and the counts' own log score for each outcome."""

    pages: Tokens
    inputs: Floats
    guess: Floats


class Horizon(NamedTuple):
    """What the trail tells up to the place `end`.

    A page's `traits` are its share of views, its trend, and how often a view of it is a return, an entry, an exit, or
    by a link that nobody took before.
    """

    end: int
    memory: voting.Memory
    shares: Floats
    traits: Floats


class Precedents:
    """A trail's places, sorted by each context and then by age, so that any prefix of it can be consulted."""

    def __init__(self, site: Site, trail: Tokens) -> None:
        self.site, self.trail = site, trail
        places = np.arange(len(trail) - 1)
        starts = session_starts(trail, places)
        self._keys = self._contexts(trail, places, starts)
        self._keys |= places
        self._keys.sort(axis=1)
        self._places = self._keys.astype(np.int32) & _PLACE_MASK
        self._first = np.searchsorted(self._keys[PAGE], np.arange(site.size) << _PLACE_BITS)
        by_page, by_pair = self._places[PAGE], self._places[voting.PAIR]
        self._marks = np.zeros((4, len(trail)), bool)
        returns, entries, exits, new_links = self._marks
        returns[by_page[1:]] = (np.diff(trail[by_page]) == 0) & (np.diff(starts[by_page]) == 0)
        entries[1:], exits[:-1] = trail[:-1] == EDGE, trail[1:] == EDGE
        new_links[by_pair[1:]] = np.diff(self._keys[voting.PAIR] >> _PLACE_BITS) != 0

    def _contexts(self, trail: Tokens, places: Places, starts: Places) -> NDArray[np.int64]:
        """A key for each context at each place, in the order of `votes.PAGE` and the rest."""
        keys = np.empty((5, *places.shape), np.int64)
        keys[PAGE], keys[voting.FOLDER] = trail[places], self.site.folders[trail[places]]
        mixed = (keys[PAGE] + 1) * _SCRAMBLE
        keys[voting.PAIR] = (mixed + trail[np.maximum(places - 1, starts)]) * _SCRAMBLE
        keys[voting.TRIPLE] = (keys[voting.PAIR] + trail[np.maximum(places - 2, starts)]) * _SCRAMBLE
        keys[voting.LANDING] = (mixed + trail[np.minimum(starts + 1, places)]) * _SCRAMBLE
        keys[PAGE] <<= _PLACE_BITS
        keys[voting.FOLDER] <<= _PLACE_BITS
        keys &= ~_PLACE_MASK
        return keys

    def horizon(self, end: int) -> Horizon:
        """Count what lies before `end`, which is the place of an `EDGE`."""
        size, start = self.site.size, max(end - _TRAIT_VIEWS, 0)
        views = np.searchsorted(self._keys[PAGE], np.arange(size) << _PLACE_BITS | end) - self._first
        known = self.trail[start:end]
        seen, lately = (np.bincount(some, minlength=size) for some in (known, known[-len(known) // 8 :]))
        rates = [(np.bincount(known[marks[start:end]], minlength=size) + 0.5) / (seen + 3) for marks in self._marks]
        traits = np.log([(views + 0.5) / end, (8 * lately + 4) / (seen + 4), *rates], dtype="f")
        rarity = np.log(end / np.maximum(views, 1), dtype="f") / 5 * (views > 0)
        popular = np.argsort(-views, kind="stable")[: CANDIDATES + 2].astype(np.int32)
        memory = voting.Memory(self.trail, self._places, self._first, views, rarity, popular)
        return Horizon(end, memory, (views / end).astype(np.float32), traits)

    def evidence(self, horizon: Horizon, asked: Tokens, places: Places) -> Evidence:
        count, lengths = len(places), places - session_starts(asked, places)
        pages = np.zeros((count, CANDIDATES), np.int32)
        tally, totals = np.zeros((count, COLUMNS, OUTCOMES), np.float32), np.zeros((count, COLUMNS), np.float32)
        desk, spans = voting.Desk.clean(self.site.size, CANDIDATES), self._spans(horizon, asked, places, lengths)
        voting.vote(horizon.memory, desk, asked, places, lengths, spans, pages, tally, totals)

        tokens = np.concatenate([pages, np.zeros((count, 2), np.int32)], axis=1)
        inputs = np.zeros((count, INPUTS, OUTCOMES), np.float32)
        shares, counts, blend, traits, told, ends, _, _ = np.split(inputs, _PARTS, axis=1)
        counts[:] = np.log1p(tally[:, :2])
        totals += PRIOR
        tally /= totals[:, :, None]
        guess = np.log(np.einsum("c,nco->no", PROPOSING / 4, tally) + 0.02 * horizon.shares[tokens] + 1e-4)
        guess[:, OTHER] = -2
        blend[:, 0] = guess
        shares[:] = np.log(tally + voting.FLOOR[:, None])
        traits[:] = horizon.traits[:, tokens].swapaxes(0, 1)
        told[:] = np.log(totals[:, _TOLD_TOTALS, None])
        ends[:, 0, LEAVE] = ends[:, 1, OTHER] = 1
        relate(self.site.ancestors, asked, places, lengths, tokens, inputs, INPUTS - RELATIONS)
        guess[:, :CANDIDATES][pages == EDGE] = RULED_OUT
        return Evidence(pages, inputs, guess)

    def _spans(self, horizon: Horizon, asked: Tokens, places: Places, lengths: Places) -> NDArray[np.int64]:
        """For each history and count, where the precedents to read begin and end."""
        contexts, lags, _, depths, _ = COUNTS.T
        starts = (places - lengths)[:, None]
        keys = self._contexts(asked, np.maximum(places[:, None] - np.arange(lags.max() + 1), starts), starts)
        spans = np.empty((len(places), len(COUNTS), 2), np.int64)
        for column, (context, lag) in enumerate(zip(contexts, lags, strict=True)):
            spans[:, column] = self._keys[context].searchsorted(keys[context, :, lag, None] | (0, horizon.end))
        spans[:, :, 0] = np.maximum(spans[:, :, 0], spans[:, :, 1] - depths)
        spans[lags >= lengths[:, None]] = 0
        return spans
