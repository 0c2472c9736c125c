"""Pages that people back out of, and the page that they then settle on: a link worth adding."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trodden.patterns.selection import view_sessions
from trodden.sessions import Sessions, require_sessions
from trodden.sessions.counting import Ids, at_least, count_distinct, pack, visitors

_GLANCE_SECONDS = 3, 30  # a shorter gap is a new tab or a frame, and a longer stay is reading
_LOOK_BACK, _LOOK_AHEAD = 8, 5
_FEWEST_PEOPLE, _LEAST_SHARE = 3, 0.05


def missing_links(sessions: Sessions) -> pl.DataFrame:
    """Links to add from `page` to `wanted`, ranked by the people who went the long way round.

    `backed_out` is the share of the page's visits that glanced at it and went back, and `share` is of those that then
    settled on `wanted`. A link is listed when three or more people needed it, `share` is surely over 5%, and nobody
    is seen to follow it. Without referrers, any step straight from one page to the other counts as following it.

    >>> from trodden.simulate import simulate
    >>> missing_links(simulate().sessions)["wanted"].to_list()
    ['/help/returns/start-a-return']
    """
    page, session, size = require_sessions(sessions).page_ids, view_sessions(sessions), len(sessions.pages)
    referrer = _referrer_ids(sessions)
    left_at = _back_outs(sessions, referrer)
    settled_at = _settling(sessions, left_at)
    rows, found = left_at[settled_at >= 0], settled_at[settled_at >= 0]
    detours = pl.DataFrame(
        {"page": page[rows], "wanted": page[found], "session": session[rows], "by": visitors(sessions)[session[rows]]}
    )
    links = detours.group_by("page", "wanted").agg(people=pl.col("by").n_unique(), visits=pl.col("session").n_unique())
    links = links.filter(pl.col("people") >= _FEWEST_PEOPLE)

    origin = links["page"].to_numpy()
    suspect = np.isin(np.arange(size + 1), origin)
    views = np.flatnonzero(suspect[page])
    reach = count_distinct(page[views], session[views], size)[origin]
    came_from = referrer if (referrer >= 0).any() else _previous_pages(sessions)
    clicks = np.flatnonzero(suspect[came_from])
    followed = pack(came_from[clicks], page[clicks])
    return (
        links.with_columns(
            page=sessions.pages[origin],
            wanted=sessions.pages[links["wanted"]],
            share=pl.col("visits") / pl.Series(reach),
            backed_out=count_distinct(page[left_at], session[left_at], size)[origin] / reach,
        )
        .filter(
            at_least(pl.col("visits"), pl.lit(reach)) > _LEAST_SHARE,
            ~pl.Series(pack(origin, links["wanted"].to_numpy())).is_in(pl.Series(followed).implode()),
        )
        .sort("people", "share", "page", "wanted", descending=[True, True, False, False])
    )


def shows_backtracks(sessions: Sessions) -> bool:
    """Whether enough people are seen to back out of one page, and settle on others, for a missing link to show."""
    left_at = _back_outs(sessions, _referrer_ids(sessions))
    left_at = left_at[_settling(sessions, left_at) >= 0]
    by = visitors(sessions)[view_sessions(sessions)[left_at]]
    return bool(count_distinct(sessions.page_ids[left_at], by, len(sessions.pages)).max(initial=0) >= _FEWEST_PEOPLE)


def _back_outs(sessions: Sessions, referrer: Ids) -> Ids:
    """The views of a new page that were soon followed by the page before, or by a click on an earlier page.

    Browsers often go back from their cache, and then only the next view's referrer shows it.
    """
    page, session = sessions.page_ids, view_sessions(sessions)
    returned = page[2:] == page[:-2]
    clicked_elsewhere = (referrer[2:] >= 0) & (referrer[2:] != page[1:-1])
    rows = np.flatnonzero((session[2:] == session[:-2]) & (returned | clicked_elsewhere)) + 1
    stay = sessions.stays[rows]
    rows = rows[~((stay < _GLANCE_SECONDS[0]) | (stay > _GLANCE_SECONDS[1]))]
    went_back = returned[rows - 1] | _seen_before(sessions, rows, referrer[rows + 1])
    return rows[went_back & ~_seen_before(sessions, rows, page[rows])]


def _settling(sessions: Sessions, left_at: Ids) -> Ids:
    """For each back-out, the next view of a new page at which the visit paused or ended, or -1."""
    page, session = sessions.page_ids, view_sessions(sessions)
    end = sessions.offsets[session[left_at] + 1]
    passed_through = sessions.stays <= _GLANCE_SECONDS[1]
    passed_through[left_at] = True
    settled = np.full(len(left_at), -1)
    for ahead in range(1, _LOOK_AHEAD + 1):
        searching = np.flatnonzero((settled < 0) & (left_at + ahead < end))
        rows = left_at[searching] + ahead
        settles = ~passed_through[rows] & ~_seen_before(sessions, rows, page[rows])
        settled[searching[settles]] = rows[settles]
    return settled


def _seen_before(sessions: Sessions, rows: Ids, page: Ids) -> NDArray[np.bool_]:
    """Whether each page is among the last few views before its row, in the same session."""
    first = sessions.offsets[view_sessions(sessions)[rows]]
    seen = np.zeros(len(rows), bool)
    for back in range(1, _LOOK_BACK + 1):
        seen |= (rows - back >= first) & (sessions.page_ids[np.maximum(rows - back, 0)] == page)
    return seen


def _referrer_ids(sessions: Sessions) -> Ids:
    """The page id of each view's referrer, or -1 if it is not a page of the site."""
    codes = sessions.views["page"].to_physical().to_numpy()
    beyond = int(codes.max(initial=0)) + 1
    ids = np.full(beyond + 1, -1, np.int32)
    ids[codes] = sessions.page_ids
    return ids[sessions.views["referrer"].to_physical().clip(upper_bound=beyond).fill_null(beyond).to_numpy()]


def _previous_pages(sessions: Sessions) -> Ids:
    previous = np.roll(sessions.page_ids, 1)
    previous[sessions.offsets[:-1]] = -1
    return previous
