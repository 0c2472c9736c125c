"""Which sessions teach, and which test."""

import re

import numpy as np
import polars as pl

from trodden.errors import TooLittleDataError, TroddenError
from trodden.quantities import parse_length
from trodden.sessions import Sessions, require_sessions
from trodden.sessions.counting import at_entry, visitors
from trodden.sessions.splits import by_time

Window = int | str | None
HELD_OUT_SHARE = 0.2
MOST_VIEWS = 10_000_000
_LEAST_CAP, _TIMES_A_BUSY_VISITOR = 100, 10


def latest(sessions: Sessions, window: Window = None, most_views: int = MOST_VIEWS) -> Sessions:
    """The sessions within a window, which is a number of them or a time such as `14d`, and within `most_views`.

    No visitor outweighs the rest.
    """
    if not len(require_sessions(sessions)):
        raise TooLittleDataError("There are no sessions to learn from.")
    sessions = _capped(sessions)
    first = max(_first_within(sessions, window), int(sessions.offsets.searchsorted(sessions.offsets[-1] - most_views)))
    if not first:
        return sessions
    # A form post stays evidence that its URL acts, however old it is.
    others = sessions.others.with_columns(session=None)
    return sessions[min(first, len(sessions) - 1) :].replace(others=others)


def _capped(sessions: Sessions) -> Sessions:
    """Keep each visitor's latest views, up to ten times those of a busy one. A kiosk would teach only its own round."""
    visitor = visitors(sessions)
    counts = np.bincount(visitor, sessions.lengths)
    cap = max(_LEAST_CAP, _TIMES_A_BUSY_VISITOR * np.quantile(counts[counts > 0], 0.9, method="lower"))
    if counts.max() <= cap:
        return sessions
    later_views = pl.int_range(pl.len()).reverse().over(pl.lit(pl.Series(visitor.repeat(sessions.lengths))))
    views = sessions.views.filter(later_views < cap).with_columns(pl.col("session").rle_id())
    return sessions.replace(views=views, others=sessions.others.with_columns(session=None))


def _first_within(sessions: Sessions, window: Window) -> int:
    if window is None:
        return 0
    if re.fullmatch(r"[1-9]\d{0,8}", text := str(window).strip()):
        return max(len(sessions) - int(text), 0)
    if not (length := parse_length(text)):
        raise TroddenError(f"The window is a number of sessions, or a time such as 12h, 14d or 4w, not {window!r}.")
    if not sessions.has_times:
        raise TroddenError(f"These sessions have no times, so give the window as a number of sessions, not {window!r}.")
    return at_entry(sessions, "time").to_frame().select((pl.max("time") - pl.col("time") > length).sum()).item()


def first_later(sessions: Sessions) -> int:
    """The number of the first session that is held back as a test."""
    return by_time(sessions, HELD_OUT_SHARE)
