"""How each candidate stands to the history: whether it was seen, and after what, and where it lies in the URL tree."""

import numpy as np

from trodden.kernels import kernel
from trodden.predict.histories import EDGE, Floats, Places, Tokens
from trodden.predict.methods.votes import LONGEST_HISTORY

SEEN, LATELY, TIMES, PREVIOUS, WAY_BACK, SHARED, UP, DOWN, SUCCESSOR, NEARBY, LENGTH, RETURNED = range(12)
FOLLOWED, FOLLOWED_LAST, FOLLOWED_PAIR, HABIT = range(12, 16)
RELATIONS = 16
_FADING = 0.9


@kernel
def relate(
    ancestors: Tokens, asked: Tokens, places: Places, lengths: Places, tokens: Tokens, inputs: Floats, first: int
) -> None:
    """Fill the rows of `inputs` from `first` on."""
    for history in range(len(places)):
        at, seen, out = places[history], min(lengths[history], LONGEST_HISTORY), inputs[history, first:]
        last, way_back, returned, rounds = asked[at], EDGE, 0, 0
        for ago in range(seen):
            if asked[at - ago] == last:
                way_back, rounds = asked[at - ago - 1], rounds + 1
                returned = returned or ago
        length = np.log(1 + seen)
        for outcome in range(tokens.shape[1]):
            out[LENGTH, outcome], out[RETURNED, outcome] = length, returned > 0
            page, times, latest = tokens[history, outcome], 0, 0
            if page == EDGE:
                continue
            for ago in range(seen - 1, 0, -1):
                if asked[at - ago] == page:
                    times, latest = times + 1, ago
                    out[HABIT, outcome] += _FADING**ago
                    if asked[at - ago - 1] == last:
                        out[FOLLOWED, outcome] += 1 / rounds
                        out[FOLLOWED_LAST, outcome] = ago + 1 == returned
                        if asked[at - ago - 2] == asked[at - 1]:
                            out[FOLLOWED_PAIR, outcome] = 1
            if times:
                out[SEEN, outcome], out[LATELY, outcome] = 1, 1 / np.sqrt(latest)
                out[TIMES, outcome], out[PREVIOUS, outcome] = np.log(times), latest == 1
                out[WAY_BACK, outcome] = page == way_back
            shared = up = down = 0
            for level in range(ancestors.shape[1]):
                here, there = ancestors[last, level], ancestors[page, level]
                shared += here == there and here >= 0
                up += here != there and here >= 0
                down += here != there and there >= 0
            out[SHARED, outcome], out[UP, outcome], out[DOWN, outcome] = shared, min(up, 3), min(down, 3)
            out[SUCCESSOR, outcome], out[NEARBY, outcome] = page == last + 1, 1 / np.sqrt(1 + abs(page - last))
