"""The inner loops of the default method: earlier visits vote for what comes next.

A precedent is a place in the trail that shares a context with the history, such as its last two pages. Each history
reads a bounded number of the latest precedents, so its cost does not grow with the log, and old habits fade.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trodden.kernels import kernel
from trodden.predict.histories import EDGE, Floats, Places, Tokens

PAGE, PAIR, TRIPLE, FOLDER, LANDING = range(5)
COUNTS = np.array(
    [
        # context, pages back that it ends, step from the precedent to the vote, latest precedents read, weight in %
        (PAGE, 0, 1, 2000, 100),
        (PAIR, 0, 1, 500, 50),
        (TRIPLE, 0, 1, 200, 20),
        (LANDING, 0, 1, 200, 20),
        (FOLDER, 0, 1, 200, 10),
        (PAGE, 1, 1, 400, 15),
        (PAGE, 2, 1, 200, 10),
        (PAGE, 0, 2, 200, 5),
        (PAGE, 0, -1, 200, 5),
    ]
)
# The columns of `votes`: those counts, then what lies around the history's pages in visits that resemble it.
BEFORE, AFTER, NEXT_IF_ALIKE, AFTER_LAST, UNSEEN_AFTER_LAST, AFTER_OTHERS, UNSEEN_AFTER_OTHERS = range(9, 16)
COLUMNS = 16
PROPOSING = np.array([*COUNTS[:, 4] / 100, 0.02, 0.04, 0.5, 0.05, 0.5, 0.05, 0.2], np.float32)
PRIOR = np.array([1] * len(COUNTS) + [0.002] * (COLUMNS - len(COUNTS)), np.float32)
"""Added to each column's total, so that a few votes are not taken for certainty."""
FLOOR = np.array([0.002] * len(COUNTS) + [0.005] * (COLUMNS - len(COUNTS)), np.float32)
"""Added to each share before its logarithm is taken."""

LONGEST_HISTORY = 100
ANCHORS, LOOK_BACK, LOOK_AHEAD = 8, 5, 10
LAST_PRECEDENTS, OTHER_PRECEDENTS = 200, 140
LEAVING = 1
"""The row of `votes` for the end of the visit. Row 0 takes the votes for pages that no count proposed."""


class Memory(NamedTuple):
    """The trail's precedents by context, and for each token its span of those by page, as far as they may be read."""

    trail: Tokens
    precedents: Tokens
    first: Places
    views: Places
    rarity: Floats
    popular: Tokens


class Desk(NamedTuple):
    """Working space for one history. By token: its `row`, `pull` and `ago`. By row: its `page` and `votes`."""

    row: Tokens
    pull: Floats
    ago: Tokens
    page: Tokens
    votes: Floats
    scores: Floats

    @staticmethod
    def clean(tokens: int, candidates: int) -> "Desk":
        rows = min(tokens, int(COUNTS[:, 3].sum()) + LONGEST_HISTORY + 2 * candidates) + 2
        row, ago = np.zeros((2, tokens), np.int32)
        votes = np.zeros((rows, COLUMNS), np.float32)
        return Desk(
            row, np.zeros(tokens, np.float32), ago, np.zeros(rows, np.int32), votes, np.zeros(candidates, np.float32)
        )


@kernel
def vote(
    memory: Memory,
    desk: Desk,
    asked: Tokens,
    places: Places,
    lengths: Places,
    spans: NDArray[np.int64],
    pages: Tokens,
    votes: Floats,
    totals: Floats,
) -> None:
    """Fill, for each history, its candidate `pages`, their `votes` with leaving's after them, and the votes cast."""
    candidates = pages.shape[1]
    for history in range(len(places)):
        at, length = places[history], lengths[history]
        used = _propose(memory, desk, asked, at, length, spans[history], totals[history])
        _ask_alike_visits(memory, desk, asked, at, length, totals[history])
        _shortlist(memory, desk, used, totals[history], pages[history])
        for place in range(candidates + 1):
            row = desk.row[pages[history, place] if place < candidates else EDGE]
            for column in range(COLUMNS):
                votes[history, column, place] = desk.votes[row, column]
        for row in range(used + 1):
            page = desk.page[row]
            desk.row[page] = desk.ago[page] = desk.pull[page] = 0
            for column in range(COLUMNS):
                desk.votes[row, column] = 0


@kernel
def _propose(
    memory: Memory, desk: Desk, asked: Tokens, at: int, length: int, spans: NDArray[np.int64], totals: Floats
) -> int:
    """Give a row to the pages seen, the popular ones and those that the counts vote for. Returns the last row."""
    row, trail = desk.row, memory.trail
    used = row[EDGE] = LEAVING
    seen = min(length, LONGEST_HISTORY)
    for ago in range(seen + len(memory.popular)):
        page = asked[at - ago] if ago < seen else memory.popular[ago - seen]
        if row[page] == 0:
            used += 1
            row[page], desk.page[used] = used, page
            if ago < seen:
                desk.ago[page], desk.pull[page] = ago + 1, memory.rarity[page] / (1 + 0.1 * ago)
    for column in range(len(COUNTS)):
        context, step = COUNTS[column, 0], COUNTS[column, 2]
        for precedent in range(spans[column, 0], spans[column, 1]):
            place = memory.precedents[context, precedent]
            page = EDGE if step != 1 and trail[place] == EDGE else trail[place + (1 if step > 0 else -1)]
            if step == 2 and page != EDGE:
                page = trail[place + 2]
            if row[page] == 0:
                used += 1
                row[page], desk.page[used] = used, page
            desk.votes[row[page], column] += 1
        totals[column] = spans[column, 1] - spans[column, 0]
    return used


@kernel
def _ask_alike_visits(memory: Memory, desk: Desk, asked: Tokens, at: int, length: int, totals: Floats) -> None:
    """Visits through the latest pages and the landing page vote, more strongly the more of the history they share."""
    trail, row, pull, votes = memory.trail, desk.row, desk.pull, desk.votes
    landing = asked[at - length + 1]
    for anchor in range(min(length, ANCHORS)):
        own = asked[at - anchor] if anchor < ANCHORS - 1 else landing
        views, own_pull = memory.views[own], pull[own]
        if anchor < ANCHORS - 1 and desk.ago[own] != anchor + 1:
            continue
        pull[own], perfect = 0, 1.0
        for back in range(min(length, LOOK_BACK + 1)):
            perfect += pull[asked[at - back]] / (1 + 0.2 * back)
        read = min(views, OTHER_PRECEDENTS if anchor else LAST_PRECEDENTS)
        plain = views / (views + 5) / np.sqrt(views + 1) / max(read, 1)
        after, unseen = (AFTER_OTHERS, UNSEEN_AFTER_OTHERS) if anchor else (AFTER_LAST, UNSEEN_AFTER_LAST)
        cast = 0.0
        for precedent in range(memory.first[own] + views - read, memory.first[own] + views):
            place, shared = memory.precedents[PAGE, precedent], 0.0
            for back in range(1, LOOK_BACK + 1):
                page = trail[place - back]
                if page == EDGE:
                    shared += 1.5 * memory.rarity[landing] * (trail[place - back + 1] == landing)
                    break
                shared += pull[page] / (1 + 0.2 * back)
                votes[row[page], BEFORE] += plain
            likeness = 0.15 + shared / perfect
            weight = fresh_weight = 30 * plain * likeness * likeness * likeness
            cast += weight
            votes[row[trail[place + 1]], NEXT_IF_ALIKE] += weight * (anchor == 0)
            for ahead in range(1, LOOK_AHEAD + 1):
                page = trail[place + ahead]
                if fresh_weight > 0 and desk.ago[page] == 0:
                    votes[row[page], unseen] += fresh_weight
                    fresh_weight = 0
                if page == EDGE:
                    break
                votes[row[page], AFTER] += plain
                votes[row[page], after] += weight
        totals[BEFORE] = totals[AFTER] = totals[AFTER] + plain * read
        totals[after] = totals[unseen] = totals[after] + cast
        pull[own] = own_pull
    totals[NEXT_IF_ALIKE] = totals[AFTER_LAST]


@kernel
def _shortlist(memory: Memory, desk: Desk, used: int, totals: Floats, pages: Tokens) -> None:
    """Keep the known pages with the most votes. Pages seen lately and known links from the last page come first."""
    scores, worth = desk.scores, desk.votes[0]
    for column in range(COLUMNS):
        worth[column] = PROPOSING[column] / (totals[column] + PRIOR[column])
    for place in range(len(pages)):
        scores[place] = -1
    for row in range(LEAVING + 1, used + 1):
        page, score = desk.page[row], np.float32(0)
        if desk.ago[page] == 1 or memory.views[page] == 0:
            continue
        for column in range(COLUMNS):
            score += worth[column] * desk.votes[row, column]
        if desk.votes[row, 0] > 0:
            score *= np.float32(3)
        if desk.ago[page]:
            score += np.float32(0.5 / (desk.ago[page] * desk.ago[page]))
        place = len(pages) - 1
        if score > scores[place]:
            while place > 0 and scores[place - 1] < score:
                scores[place], pages[place] = scores[place - 1], pages[place - 1]
                place -= 1
            scores[place], pages[place] = score, page
