"""Which sessions teach, and which test."""

import re
from functools import reduce

import numpy as np
import polars as pl

from trodden.errors import TooLittleDataError, TroddenError
from trodden.patterns.selection import people
from trodden.quantities import parse_length
from trodden.sessions import Bucketed, Sessions, require_bucketed
from trodden.sessions.counting import Ids
from trodden.sessions.merging import Counts
from trodden.sessions.splits import by_time

Window = int | str | None
HELD_OUT_SHARE = 0.2
MOST_VIEWS = 10_000_000
_LEAST_CAP, _TIMES_A_BUSY_VISITOR = 100, 10


def latest(sessions: Bucketed, window: Window = None, most_views: int = MOST_VIEWS) -> Sessions:
    """The sessions within a window, which is a number of them or a time such as `14d`, and within `most_views`.

    No visitor outweighs the rest.
    """
    if not len(require_bucketed(sessions)):
        raise TooLittleDataError("There are no sessions to learn from.")
    cap, is_capped = _cap(sessions)
    tails = sessions.each(lambda bucket: _tail(_kept_views(bucket, cap), most_views))
    tail = reduce(lambda ours, theirs: _tail(pl.concat([ours, theirs]).sort("number"), most_views), tails)
    tail = tail.slice(int(tail.height > 1 and tail["views"].sum() > most_views))
    tail = tail.slice(_first_within(sessions, tail["time"], window))
    if tail.height == len(sessions) and not is_capped:
        return sessions.whole()
    recent = sessions.take(tail["number"].to_numpy())
    firsts = recent.offsets[1:] - tail["views"].to_numpy()
    views = (
        recent.views.filter(np.arange(recent.views.height) >= firsts.repeat(recent.lengths))
        if is_capped
        else recent.views
    )
    # A form post stays evidence that its URL acts, however old it is.
    posted = sessions.total(lambda bucket: Counts.by(bucket.others.filter(type="post")[["page"]].unique(), "page"))
    return recent.replace(views=views, others=posted.keys.with_columns(type=pl.lit("post")))


def _views_each(sessions: Sessions) -> Ids:
    return np.bincount(people(sessions), sessions.lengths).astype(np.int64)


def _cap(sessions: Bucketed) -> tuple[int, bool]:
    """Ten times a busy visitor's views, and whether anyone has more. A kiosk would teach only its own round."""
    counts = sessions.total(lambda bucket: Counts.by(pl.Series("views", _views_each(bucket)).value_counts(), "views"))
    views, visitors = (each.to_numpy() for each in counts.rows.sort("views"))
    busy = views[np.cumsum(visitors).searchsorted(int(0.9 * (visitors.sum() - 1)), side="right")]
    cap = max(_LEAST_CAP, _TIMES_A_BUSY_VISITOR * int(busy))
    return cap, bool(views[-1] > cap)


def _kept_views(sessions: Sessions, cap: int) -> pl.DataFrame:
    """The visits that hold any of their visitor's latest `cap` views: how many, and the time of the first."""
    person, kept = people(sessions), sessions.lengths.copy()
    heavy = np.flatnonzero((_views_each(sessions) > cap).take(person))
    visits = pl.DataFrame({"person": person[heavy], "views": kept[heavy]})
    excess = visits.select(pl.col("views").cum_sum(reverse=True).over("person") - cap).to_series().to_numpy()
    kept[heavy] -= excess.clip(0)
    visit = np.flatnonzero(kept > 0)
    time = sessions.views["time"].gather(sessions.offsets[visit + 1] - kept[visit])
    return pl.DataFrame({"number": sessions.numbers[visit], "views": kept[visit], "time": time})


def _tail(visits: pl.DataFrame, most_views: int) -> pl.DataFrame:
    """The last visits that have at most so many views, and the one before them."""
    return visits.filter(pl.col("views").cum_sum(reverse=True) - pl.col("views") <= most_views)


def _first_within(sessions: Bucketed, starts: pl.Series, window: Window) -> int:
    if window is None:
        return 0
    if re.fullmatch(r"[1-9]\d{0,8}", text := str(window).strip()):
        return max(len(starts) - int(text), 0)
    if not (length := parse_length(text)):
        raise TroddenError(f"The window is a number of sessions, or a time such as 12h, 14d or 4w, not {window!r}.")
    if not sessions.has_times:
        raise TroddenError(f"These sessions have no times, so give the window as a number of sessions, not {window!r}.")
    return starts.to_frame().select((pl.max("time") - pl.col("time") > length).sum()).item()


def first_later(sessions: Sessions) -> int:
    """The number of the first session that is held back as a test."""
    return by_time(sessions, HELD_OUT_SHARE)
