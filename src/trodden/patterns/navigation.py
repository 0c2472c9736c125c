"""What comes before and after each page, and where visits go step by step."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.errors import TroddenError
from trodden.patterns.goals import arrivals, fitting_pages
from trodden.patterns.selection import Filter, Selection, mask_of, people, view_sessions
from trodden.sessions import Sessions
from trodden.sessions.counting import Groups, Ids, count_distinct, pack, run_starts, unpack

ENTERED, LEFT, ELSEWHERE = "(entered)", "(left)", "(other pages)"


class Neighbours(NamedTuple):
    """The pages just before and just after a page, with their `count`, `share` and `people`. Commonest first."""

    before: pl.DataFrame
    after: pl.DataFrame


def flows(
    sessions: Sessions,
    page: str | None = None,
    *,
    steps: int | None = None,
    by: str = "page",
    top: int = 15,
    where: Filter = None,
) -> pl.DataFrame:
    """The commonest `transitions`; or a page's `neighbours`, each on its `side`; or, with `steps`, the `step_flow`.

    >>> flows(Sessions.from_lists([["/", "/cart"]]), "/cart")["side", "page"].rows()
    [('before', '/'), ('after', '(left)')]
    """
    if steps:
        return step_flow(sessions, steps, top, by, start=page, where=where)
    if by != "page":
        raise TroddenError("--by goes with --steps. For what comes before and after a folder, give --page '/folder/*'.")
    if not page:
        return transitions(sessions, where)
    sides = neighbours(sessions, page, where)._asdict()
    return pl.concat(part.with_columns(side=pl.lit(side)) for side, part in sides.items())


def transitions(sessions: Sessions, where: Filter = None) -> pl.DataFrame:
    """The `count` of every step `from` a page `to` the next, commonest first. `ENTERED` and `LEFT` are the ends."""
    chosen = Selection(sessions, where)
    page, following = chosen.of_views(sessions.page_ids), chosen.of_views(_next_pages(sessions))
    entries, size = page[chosen.offsets[:-1]], len(sessions.pages)
    steps = np.concatenate([pack(page, following), pack(np.full(len(entries), size + 1), entries)])
    origin, target, count = _count_pairs(steps)
    names = pl.concat([sessions.pages, pl.Series([LEFT, ENTERED])])
    order = np.argsort(-count, kind="stable")
    return pl.DataFrame({"from": names[origin[order]], "to": names[target[order]], "count": count[order]})


def neighbours(sessions: Sessions, page: str, where: Filter = None) -> Neighbours:
    """What comes before and after a page. Steps among the pages that a pattern takes in are passed over."""
    mask, fits = mask_of(sessions, where), np.append(fitting_pages(sessions.pages, page), False)
    rows = np.flatnonzero(fits[sessions.page_ids])
    rows = rows[mask[view_sessions(sessions)[rows]]]
    session, outside = view_sessions(sessions)[rows], len(sessions.pages)
    before = np.where(rows == sessions.offsets[session], outside, sessions.page_ids[rows - 1])
    after = _next_pages(sessions)[rows]
    return Neighbours(
        count_pages(sessions, before[~fits[before]], session[~fits[before]], ENTERED),
        count_pages(sessions, after[~fits[after]], session[~fits[after]], LEFT),
    )


def count_pages(sessions: Sessions, page: Ids, session: Ids, outside: str) -> pl.DataFrame:
    """How often each page id occurs, commonest first. The id after the last page's is named `outside`."""
    names = pl.concat([sessions.pages, pl.Series([outside])])
    count = np.bincount(page, minlength=len(names))
    seen_by = count_distinct(page, people(sessions)[session], len(names))
    table = pl.DataFrame({"page": names, "count": count, "share": count / max(len(page), 1), "people": seen_by})
    return table.filter(count > 0).sort("count", descending=True, maintain_order=True)


def step_flow(
    sessions: Sessions,
    steps: int = 5,
    top: int = 6,
    by: str = "page",
    start: str | None = None,
    *,
    where: Filter = None,
    min_length: int = 1,
) -> pl.DataFrame:
    """The `visits` that go `from` their view number `step` `to` the next, for a flow diagram.

    Each step keeps its `top` pages or folders and pools the rest as `ELSEWHERE`; visits that end go to `LEFT`. With
    `start`, the first step is a visit's first arrival at that page pattern, or its first view after that form post.
    Visits of fewer than `min_length` views are left out.
    """
    if steps < 2 or top < 1:
        raise TroddenError(f"A flow needs two or more steps and one or more pages a step, not {steps} and {top}.")
    of_view, names = views_by(sessions, by)
    elsewhere, left = len(names), len(names) + 1
    names = pl.concat([names, pl.Series([ELSEWHERE, LEFT])])
    wanted = mask_of(sessions, where) & (sessions.lengths >= min_length)
    if start:
        first = arrivals(sessions, start).first()
        row, session = first.row + ~first.is_view, first.session
    else:
        row, session = sessions.offsets[:-1], np.arange(len(sessions))
    starting = np.flatnonzero(wanted[session] & (row < sessions.offsets[session + 1]))
    row, end = row[starting], sessions.offsets[session[starting] + 1]

    def pooled(groups: Ids) -> Ids:
        shown = np.argsort(-np.bincount(groups, minlength=elsewhere), kind="stable")[:top]
        kept = np.full(elsewhere, elsewhere)
        kept[shown] = shown
        return kept[groups]

    links, here = [], pooled(of_view[row])
    for step in range(1, steps):
        goes_on = row + 1 < end
        row, end, there = row[goes_on] + 1, end[goes_on], np.full(len(here), left)
        there[goes_on] = pooled(of_view[row])
        origin, target, visits = _count_pairs(pack(here, there))
        links.append(pl.DataFrame({"from": names[origin], "to": names[target], "visits": visits}))
        links[-1] = links[-1].select(pl.repeat(step, pl.len()).alias("step"), pl.all())
        here = there[goes_on]
        if not len(here):
            break
    return pl.concat(links).sort("step", "visits", descending=[False, True], maintain_order=True)


def views_by(sessions: Sessions, by: str) -> Groups:
    """Each view's value of a dimension that views have."""
    choices = [name for name, each in sessions.dimensions.items() if each.level == "event" and name != "event"]
    if by not in choices:
        raise TroddenError(f"Paths are followed by {', '.join(choices)}, not by '{by}'.")
    return sessions.groups(by)


def _next_pages(sessions: Sessions) -> Ids:
    """The page after each view, or the id after the last page's at a session's end."""
    following = np.roll(sessions.page_ids, -1)
    following[sessions.offsets[1:] - 1] = len(sessions.pages)
    return following


def _count_pairs(keys: NDArray[np.int64]) -> tuple[Ids, Ids, Ids]:
    keys.sort()
    starts = np.flatnonzero(run_starts(keys))
    return *unpack(keys[starts]), np.diff(starts, append=len(keys))
