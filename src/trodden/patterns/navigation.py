"""What comes before and after each page, and where visits go step by step."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.errors import TroddenError
from trodden.patterns.goals import arrivals, fitting_pages
from trodden.patterns.selection import (
    Filter,
    Selection,
    chooser,
    count_with_people,
    counted,
    view_sessions,
)
from trodden.sessions import Bucketed, Sessions, require_bucketed
from trodden.sessions.counting import Groups, Ids, pack, places_in, run_lengths, unpack
from trodden.sessions.merging import Counts
from trodden.sessions.where import Mask

ENTERED, LEFT, ELSEWHERE = "(entered)", "(left)", "(other pages)"
_FEW_STEPS = 20


class Neighbours(NamedTuple):
    """The pages just before and just after a page, with their `count`, `share` and `people`. Commonest first."""

    before: pl.DataFrame
    after: pl.DataFrame


def flows(
    sessions: Bucketed,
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


def transitions(sessions: Bucketed, where: Filter = None, *, among: pl.Series | None = None) -> pl.DataFrame:
    """The `count` of every step `from` a page `to` the next, commonest first. `ENTERED` and `LEFT` are the ends.

    Pages that are not `among` some are pooled as `ELSEWHERE`.
    """
    pages = require_bucketed(sessions).pages if among is None else among.sort()
    names = pl.concat([pages, pl.Series([ELSEWHERE, LEFT, ENTERED])])

    def count(chosen: Selection) -> Counts:
        page = chosen.page_ids(pages) if among is None else chosen.page_ids(pages) % (len(pages) + 1)
        following, entries = np.roll(page, -1), page[chosen.offsets[:-1]]
        following[chosen.offsets[1:] - 1] = len(pages) + 1
        entered = pack(np.full(len(entries), len(pages) + 2), entries)
        return _count_pairs(np.concatenate([pack(page, following), entered]))

    steps = counted(sessions, where, count).rows.sort("count", descending=True, maintain_order=True)
    return _named_pairs(steps, names, names)


def neighbours(sessions: Bucketed, page: str, where: Filter = None) -> Neighbours:
    """What comes before and after a page. Steps among the pages that a pattern takes in are passed over."""
    pages = require_bucketed(sessions).pages
    fits = np.append(fitting_pages(pages, page), False)

    def count(chosen: Selection) -> list[Ids]:
        bucket, ids = chosen.sessions, chosen.sessions.page_ids_in(pages)
        rows = np.flatnonzero(fits[ids])
        rows = rows[chosen.mask[view_sessions(bucket)[rows]]]
        session = view_sessions(bucket)[rows]
        before = np.where(rows == bucket.offsets[session], len(pages), ids[rows - 1])
        sides = before, np.where(rows + 1 == bucket.offsets[session + 1], len(pages), ids.take(rows + 1, mode="clip"))
        return [count_with_people(bucket, each[~fits[each]], session[~fits[each]], len(fits)) for each in sides]

    def listed(counts: Ids, outside: str) -> pl.DataFrame:
        names, share = pl.concat([pages, pl.Series([outside])]), counts[0] / max(counts[0].sum(), 1)
        table = pl.DataFrame({"page": names, "count": counts[0], "share": share, "people": counts[1]})
        return table.filter(counts[0] > 0).sort("count", descending=True, maintain_order=True)

    return Neighbours(*map(listed, counted(sessions, where, count), (ENTERED, LEFT)))


def step_flow(
    sessions: Bucketed,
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
    choose, sessions = chooser(sessions, where), sessions.for_grouping(by)
    if steps > _FEW_STEPS:
        steps = min(steps, max(sessions.each(lambda bucket: int(bucket.lengths.max(initial=1)))) + 1)
    walked = sessions.reused(lambda bucket: _walk(bucket, choose(bucket), steps, by, start, min_length))
    busiest = [_busiest(each, top) for each in sessions.total(lambda bucket: walked(bucket).counts())]
    tables = [
        _named_pairs(counts.rows, *(pl.concat([each, pl.Series([ELSEWHERE, LEFT])]) for each in shown)).select(
            pl.repeat(step, pl.len()).alias("step"), "from", "to", visits="count"
        )
        for step, (counts, shown) in enumerate(
            zip(sessions.total(lambda bucket: walked(bucket).links(busiest)), pairwise(busiest), strict=True), 1
        )
    ]
    return pl.concat(tables).sort("step", "visits", descending=[False, True], maintain_order=True)


class _Walk(NamedTuple):
    """At each step, the value of each visit that is still under way, and which of those go on."""

    names: pl.Series
    values: list[Ids]
    goes_on: list[Mask]

    def counts(self) -> list[Counts]:
        used = (np.bincount(each, minlength=len(self.names)) for each in self.values)
        return [Counts(self.names.filter(each > 0).to_frame("name"), {"count": each[each > 0]}) for each in used]

    def links(self, shown: list[pl.Series]) -> list[Counts]:
        """The pairs of places among the names shown at two steps. After those come the rest, and the end."""
        pooled = [
            (places_in(self.names, names) % (len(names) + 1)).take(values)
            for names, values in zip(shown, self.values, strict=True)
        ]
        links = []
        for step, (here, onward) in enumerate(pairwise(pooled)):
            there = np.full(len(here), len(shown[step + 1]) + 1)
            there[self.goes_on[step]] = onward
            links.append(_count_pairs(pack(here, there)))
        return links


def _walk(sessions: Sessions, mask: Mask, steps: int, by: str, start: str | None, min_length: int) -> _Walk:
    of_view, names = views_by(sessions, by)
    if start:
        first = arrivals(sessions, start).first()
        row, session = first.row + ~first.is_view, first.session
    else:
        row, session = sessions.offsets[:-1], np.arange(len(sessions))
    wanted = mask & (sessions.lengths >= min_length)
    starting = np.flatnonzero(wanted[session] & (row < sessions.offsets[session + 1]))
    row, end = row[starting], sessions.offsets[session[starting] + 1]
    walk = _Walk(names, [], [])
    for _ in range(steps):
        walk.values.append(of_view[row])
        walk.goes_on.append(goes_on := row + 1 < end)
        row, end = row[goes_on] + 1, end[goes_on]
    return walk


def _busiest(counts: Counts, top: int) -> pl.Series:
    return counts.rows.top_k(top, by=["count", pl.col("name").is_null(), "name"], reverse=[False, False, True])[
        "name"
    ].sort()


def views_by(sessions: Sessions, by: str) -> Groups:
    """Each view's value of a dimension that views have."""
    choices = [name for name, each in sessions.dimensions.items() if each.level == "event" and name != "event"]
    if by not in choices:
        raise TroddenError(f"Paths are followed by {', '.join(choices)}, not by '{by}'.")
    return sessions.groups(by)


def _count_pairs(keys: NDArray[np.int64]) -> Counts:
    keys.sort()
    pairs, counts = run_lengths(keys)
    return Counts(pl.DataFrame({"pair": pairs}), {"count": counts})


def _named_pairs(pairs: pl.DataFrame, origins: pl.Series, targets: pl.Series) -> pl.DataFrame:
    origin, target = unpack(pairs["pair"].to_numpy())
    return pl.DataFrame({"from": origins.gather(origin), "to": targets.gather(target), "count": pairs["count"]})
