"""The step matrix: what visits do at each step before and after a page or an event."""

import numpy as np
import polars as pl

from trodden.errors import LimitError, TroddenError
from trodden.patterns.contrasts import (
    FEWEST_PEOPLE,
    Sides,
    critical_value,
    is_given,
    require_both,
    sizes_of,
    two_groups,
)
from trodden.patterns.goals import Arrivals, actions, arrivals
from trodden.patterns.navigation import ELSEWHERE, ENTERED, LEFT, views_by
from trodden.patterns.selection import Filter, mask_of
from trodden.sessions import Sessions
from trodden.sessions.counting import Ids
from trodden.sessions.where import Mask

_MOST_STEPS = 50


def paths(
    sessions: Sessions,
    around: str | None = None,
    *,
    before: int = 3,
    after: int = 5,
    by: str = "page",
    top: int = 10,
    first: Filter = None,
    second: Filter = None,
    where: Filter = None,
) -> pl.DataFrame:
    """The `visits` that are at each page, form post or event (`name`) at each `step`, and their `share`.

    Step 0 is a visit's first arrival at `around`; without that, step 1 is its start. The `top` names have a row at
    each step, and the rest are pooled. Visits that have not begun are at `ENTERED` and those that are over at `LEFT`,
    so each step's shares add up to 1. Two filters, or one against the rest, add each group's share as `first` and
    `second`; `differs` marks what chance does not explain, with 99% confidence for the whole table.

    >>> sessions = Sessions.from_lists([["/", "/cart", "/pay"], ["/cart"]])
    >>> paths(sessions, "/cart", before=0, after=1).filter(step=1, visits=1)["name"].to_list()
    ['/pay', '(left)']
    """
    if min(before, after) < 0 or top < 1 or not (around or after):
        raise TroddenError("A step matrix needs one or more steps and rows, and no number below 0.")
    if max(before, after) > _MOST_STEPS:
        raise LimitError(f"A step matrix goes at most {_MOST_STEPS} steps each way. For longer paths, see `sequences`.")
    mask, groups = mask_of(sessions, where), None
    if is_given(first) or is_given(second):
        groups = [choose(sessions) for choose in two_groups(sessions, first, second)[:2]]
        mask = mask & (groups[0] | groups[1])
    anchors = arrivals(sessions, around).first() if around else None
    anchors = anchors.where(mask.take(anchors.session)) if anchors is not None else None
    visit = np.flatnonzero(mask) if anchors is None else anchors.session
    steps = np.arange(-before, after + 1) if around else np.arange(1, after + 1)
    names, seen = _seen(sessions, by, visit, anchors, steps if around else steps - 1)

    counts = np.array([np.bincount(code, minlength=len(names)) for _, code in seen])
    shown = _busiest(counts, steps, top)
    labels = pl.concat([names.gather(shown), pl.Series([ELSEWHERE, ENTERED, LEFT])])
    gone = len(visit) - counts.sum(axis=1)
    cells = np.column_stack(
        [counts[:, shown], counts.sum(axis=1) - counts[:, shown].sum(axis=1), gone * (steps < 0), gone * (steps > 0)]
    )
    table = pl.DataFrame(
        {"step": steps.repeat(len(labels)), "name": pl.concat([labels] * len(steps)), "visits": cells.ravel()}
    ).with_columns(share=pl.col("visits") / len(visit))
    if groups and len(visit):
        row = np.full(len(names), len(shown))
        row[shown] = np.arange(len(shown))
        followed = np.bincount(visit, minlength=len(sessions)) > 0
        in_first, in_second = (each & followed for each in groups)
        sides, parts = Sides(sessions, in_first, in_second, require_both(sizes_of(in_first, in_second))), []
        for step, (present, code) in zip(steps, seen, strict=True):
            item = np.full(len(sessions), len(labels) - 1 - (step < 0), np.int32)
            item[visit[present]] = row[code]
            parts.append(sides.item_sums(item, None, len(labels)))
        table = table.hstack(_marked(sides.compared.differences(pl.concat(parts))))
    return table.filter(pl.sum("visits").over("name") > 0)


def _seen(
    sessions: Sessions, by: str, visit: Ids, anchors: Arrivals | None, moves: Ids
) -> tuple[pl.Series, list[tuple[Mask, Ids]]]:
    """All names; and at each move from the anchor, which of the visits are under way, and the name that each is at."""
    (codes, names), (_, kinds, done) = views_by(sessions, by), actions(sessions)
    offsets, kind, done = sessions.offsets, kinds.ids[~done.is_view], done.where(~done.is_view)
    names = pl.concat([names.cast(pl.String), kinds.names]).unique(maintain_order=True)
    if len(done):
        places = kinds.names.replace_strict(names, np.arange(len(names))).to_numpy()
        codes = np.insert(codes, done.row + 1, places[kind])
        offsets = offsets + np.concatenate(([0], np.cumsum(np.bincount(done.session, minlength=len(sessions)))))
    start, end = (each if len(visit) == len(sessions) else each.take(visit) for each in (offsets[:-1], offsets[1:]))
    at = start if anchors is None else anchors.row + ~anchors.is_view + np.searchsorted(done.position, anchors.position)
    ahead, behind = (np.minimum(room, _MOST_STEPS).astype(np.int8) for room in (end - at - 1, at - start))
    under_way = [ahead >= move if move >= 0 else behind >= -move for move in moves.tolist()]
    return names, [(each, codes.take(at.compress(each) + move)) for each, move in zip(under_way, moves, strict=True)]


def _busiest(counts: Ids, steps: Ids, top: int) -> Ids:
    """The names that most visits are at, in the order of their usual step."""
    shown = np.argsort(-counts.sum(axis=0), kind="stable")[:top]
    usual = steps @ counts[:, shown] / counts[:, shown].sum(axis=0).clip(1)
    return shown[np.argsort(usual, kind="stable")]


def _marked(shares: pl.DataFrame) -> pl.DataFrame:
    enough = shares["people"] >= FEWEST_PEOPLE
    differs = (pl.col("second") - pl.col("first")).abs() > critical_value(int(enough.sum())) * pl.col("error") + 1e-12
    return shares.select("first", "second", differs=differs & enough)
