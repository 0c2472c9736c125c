"""Pages that people back out of, and the page that they then settle on: a link worth adding."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.patterns.selection import remembered, view_sessions
from trodden.sessions import Bucketed, Sessions, require_bucketed
from trodden.sessions.counting import Ids, at_least, count_distinct, pack, visitors
from trodden.sessions.merging import Counts

_GLANCE_SECONDS = 3, 30  # a shorter gap is a new tab or a frame, and a longer stay is reading
_LOOK_BACK, _LOOK_AHEAD = 8, 5
_FEWEST_PEOPLE, _LEAST_SHARE = 3, 0.05


def missing_links(sessions: Bucketed) -> pl.DataFrame:
    """Links to add from `page` to `wanted`, ranked by the people who went the long way round.

    `backed_out` is the share of the page's visits that glanced at it and went back, and `share` is of those that then
    settled on `wanted`. A link is listed when three or more people needed it, `share` is surely over 5%, and nobody
    is seen to follow it. Without referrers, any step straight from one page to the other counts as following it.

    >>> from trodden.simulate import simulate
    >>> missing_links(simulate().sessions)["wanted"].to_list()
    ['/help/returns/start-a-return']
    """
    pages, detours = require_bucketed(sessions).pages, _detours(sessions)
    links = detours.links.rows.filter(pl.col("people") >= _FEWEST_PEOPLE)
    origin, wanted, has_referrers = links["page"].to_numpy(), links["wanted"].to_numpy(), bool(detours.referred)
    reach, followed = sessions.total(lambda bucket: _use_of_links(bucket, pages, origin, wanted, has_referrers))
    return (
        links.with_columns(
            page=pages[origin],
            wanted=pages[wanted],
            share=pl.col("visits") / pl.Series(reach),
            backed_out=detours.backed_out[origin] / reach,
        )
        .filter(at_least(pl.col("visits"), pl.lit(reach)) > _LEAST_SHARE, ~followed)
        .sort("people", "share", "page", "wanted", descending=[True, True, False, False])
    )


def shows_backtracks(sessions: Bucketed) -> bool:
    """Whether enough people are seen to back out of one page, and settle on others, for a missing link to show."""
    return bool(_detours(sessions).settlers.max(initial=0) >= _FEWEST_PEOPLE)


class _Detours(NamedTuple):
    """`backed_out` has each page's visits that did so, and `settlers` its people who then settled on another."""

    links: Counts
    backed_out: Ids
    settlers: Ids
    referred: int


@remembered
def _detours(sessions: Bucketed) -> _Detours:
    pages = sessions.pages

    def count(bucket: Sessions) -> _Detours:
        page, session, referrer = bucket.page_ids_in(pages), view_sessions(bucket), bucket.referrer_ids_in(pages)
        left_at = _back_outs(bucket, page, referrer)
        settled_at = _settling(bucket, page, left_at)
        rows, found = left_at[settled_at >= 0], settled_at[settled_at >= 0]
        by = visitors(bucket)[session[rows]]
        detours = pl.DataFrame({"page": page[rows], "wanted": page[found], "session": session[rows], "by": by})
        links = detours.group_by("page", "wanted").agg(people=pl.n_unique("by"), visits=pl.n_unique("session"))
        return _Detours(
            Counts.by(links, "page", "wanted"),
            count_distinct(page[left_at], session[left_at], len(pages)),
            count_distinct(page[rows], by, len(pages)),
            int(np.count_nonzero(referrer >= 0)),
        )

    return sessions.total(count)


def _use_of_links(
    sessions: Sessions, pages: pl.Series, origin: Ids, wanted: Ids, has_referrers: bool
) -> tuple[Ids, NDArray[np.bool_]]:
    """For some links, the visits that see the `origin`, and whether anyone went straight on to the `wanted` page."""
    page, suspect = sessions.page_ids_in(pages), np.isin(np.arange(len(pages) + 1), origin)
    views = np.flatnonzero(suspect[page])
    came_from = sessions.referrer_ids_in(pages) if has_referrers else _previous_pages(sessions, page)
    clicks = np.flatnonzero(suspect[came_from])
    followed = pl.Series(pack(origin, wanted)).is_in(pl.Series(pack(came_from[clicks], page[clicks])).implode())
    return count_distinct(page[views], view_sessions(sessions)[views], len(pages))[origin], followed.to_numpy()


def _back_outs(sessions: Sessions, page: Ids, referrer: Ids) -> Ids:
    """The views of a new page that were soon followed by the page before, or by a click on an earlier page.

    Browsers often go back from their cache, and then only the next view's referrer shows it.
    """
    session = view_sessions(sessions)
    returned = page[2:] == page[:-2]
    clicked_elsewhere = (referrer[2:] >= 0) & (referrer[2:] != page[1:-1])
    rows = np.flatnonzero((session[2:] == session[:-2]) & (returned | clicked_elsewhere)) + 1
    stay = sessions.stays[rows]
    rows = rows[~((stay < _GLANCE_SECONDS[0]) | (stay > _GLANCE_SECONDS[1]))]
    went_back = returned[rows - 1] | _seen_before(sessions, page, rows, referrer[rows + 1])
    return rows[went_back & ~_seen_before(sessions, page, rows, page[rows])]


def _settling(sessions: Sessions, page: Ids, left_at: Ids) -> Ids:
    """For each back-out, the next view of a new page at which the visit paused or ended, or -1."""
    session = view_sessions(sessions)
    end = sessions.offsets[session[left_at] + 1]
    passed_through = sessions.stays <= _GLANCE_SECONDS[1]
    passed_through[left_at] = True
    settled = np.full(len(left_at), -1)
    for ahead in range(1, _LOOK_AHEAD + 1):
        searching = np.flatnonzero((settled < 0) & (left_at + ahead < end))
        rows = left_at[searching] + ahead
        settles = ~passed_through[rows] & ~_seen_before(sessions, page, rows, page[rows])
        settled[searching[settles]] = rows[settles]
    return settled


def _seen_before(sessions: Sessions, page: Ids, rows: Ids, sought: Ids) -> NDArray[np.bool_]:
    """Whether each sought page is among the last few views before its row, in the same session."""
    first = sessions.offsets[view_sessions(sessions)[rows]]
    seen = np.zeros(len(rows), bool)
    for back in range(1, _LOOK_BACK + 1):
        seen |= (rows - back >= first) & (page[np.maximum(rows - back, 0)] == sought)
    return seen


def _previous_pages(sessions: Sessions, page: Ids) -> Ids:
    previous = np.roll(page, 1)
    previous[sessions.offsets[:-1]] = -1
    return previous
