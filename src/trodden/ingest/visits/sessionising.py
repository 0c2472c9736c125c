"""The five ways to cut a visitor's views into sessions.

Gap, total length and page stay are Cooley's heuristics as Chitraa and Thanamani use them; the referrer cut is the
navigation heuristic; the page count is Mandal's.
"""

import numpy as np
import polars as pl

from trodden.errors import TroddenError
from trodden.ingest.lines.stitching import with_running_visits
from trodden.ingest.ordering import changes, visit_order
from trodden.ingest.picking import picked
from trodden.ingest.rules import GAP_MINUTES, Rules

_MICROSECONDS = pl.col("time").cast(pl.Int64)
_MINUTE = 60_000_000


IS_RELOAD = ~pl.col("first") & ~changes("page")


def cut_sessions(views: pl.DataFrame, rules: Rules, has_referrers: bool) -> pl.DataFrame:
    """Sort views by session, mark the `first` of each, and fold reloads.

    A `visit` is a session that the input names. It stays whole unless a cut is asked for.
    """
    views = with_running_visits(views, GAP_MINUTES)
    has_visits = views["visit"].null_count() < views.height
    views = _in_order(views, *["visit"] * has_visits)
    is_new = changes("visitor") | changes("visit") if has_visits else changes("visitor")
    limit = int(rules.cut_at * _MINUTE)
    if rules.cut not in (None, "count") and views["time"].null_count():
        raise TroddenError(f"--cut {rules.cut} needs times, and this input has none. Use --cut count, or no --cut.")

    match rules.cut:
        case "length":
            views = views.with_columns(first=_by_length(views.select(_MICROSECONDS, is_new), limit))
        case "stay":
            arrival = pl.when(is_new | changes("page") | _after_gap(limit)).then(_MICROSECONDS).forward_fill()
            left_late = changes("page") & (_MICROSECONDS - arrival.shift() > limit)
            views = views.with_columns(first=is_new | _after_gap(limit) | left_late.fill_null(False))
        case "referrer":
            if not has_referrers and views.height:
                raise TroddenError("--cut referrer needs referrers, and this input has none. Use --cut gap.")
            joined = _by_referrer(views.select(is_new, _MICROSECONDS, pl.col("page", "referrer").to_physical()), limit)
            views = views.with_columns(first=joined).sort("first", maintain_order=True).with_columns(changes("first"))
        case "gap":
            views = views.with_columns(first=is_new | _after_gap(limit))
        case _:
            views = views.with_columns(first=is_new | (_after_gap(GAP_MINUTES * _MINUTE) & pl.col("visit").is_null()))

    if "event" in views and views["event"].count():
        views = _with_named_events(views, rules)
    elif not rules.keeps_reloads:
        views = picked(views, views.columns, views.select(~IS_RELOAD | (pl.col("origin") == "lists")).to_series())
    if rules.cut == "count":
        row = pl.int_range(pl.len())
        views = views.with_columns(
            first=(row - pl.when("first").then(row).forward_fill()) % max(1, int(rules.cut_at)) == 0
        )
    return views.drop("visit", "origin")


def _in_order(views: pl.DataFrame, *between: str) -> pl.DataFrame:
    """Where a log has a response's end and its duration, a slow view moves back to its start if others came between."""
    views = picked(views, views.columns, visit_order(views, *between))
    if "logged_at_end" not in views or not views["logged_at_end"].any():
        return views.drop("logged_at_end", strict=False)
    time = pl.col("time")
    start = time - pl.duration(seconds=pl.col("seconds").floor().cast(pl.Int64, strict=False))
    was_overtaken = pl.col("logged_at_end") & ~changes("visitor") & (start < time.shift())
    views = views.with_columns(time=pl.when(was_overtaken).then(start).otherwise(time))
    return views[visit_order(views, *between)].drop("logged_at_end")


def _with_named_events(rows: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Mark which rows are page views, and fold their reloads.

    In a visit without any, each event on a new page stands for that page's view, and one without a page is its own.
    """
    session, is_named, page = pl.col("first").cum_sum(), pl.col("event").is_not_null(), pl.col("page")
    has_views = (~is_named).any().over(session)
    stands_in = ~has_views & (pl.col("first") | changes("page") | page.is_null())
    viewed_before = pl.when(~is_named).then(page).forward_fill().shift().over(session)
    is_reload = ~is_named & page.eq_missing(viewed_before) & (not rules.keeps_reloads)
    named = pl.when(has_views).then(page).otherwise(pl.coalesce(page, "event"))
    return rows.with_columns(is_view=~is_named | stands_in, page=named).filter(rows.select(~is_reload).to_series())


def _after_gap(limit: int) -> pl.Expr:
    return (_MICROSECONDS.diff() > limit).fill_null(False)


def _by_length(steps: pl.DataFrame, limit: int) -> pl.Series:
    """A session ends when it has lasted longer than the limit."""
    first, start = np.zeros(steps.height, bool), 0
    for row, (time, is_new) in enumerate(steps.iter_rows()):
        if is_new or time - start > limit:
            first[row], start = True, time
    return pl.Series(first)


def _by_referrer(steps: pl.DataFrame, limit: int) -> pl.Series:
    """Number sessions: a view joins the latest open session that holds its referrer, or else starts one."""
    joined: list[int] = []
    last_times: list[int] = []
    holder: dict[int, int] = {}
    previous_page = None
    for is_new, time, page, referrer in steps.iter_rows():
        if is_new:
            holder, previous_page = {}, None
        session = joined[-1] if page == previous_page else holder.get(referrer)
        if session is None or time - last_times[session] > limit:
            session = len(last_times)
            last_times.append(time)
        last_times[session], holder[page], previous_page = time, session, page
        joined.append(session)
    return pl.Series(joined, dtype=pl.Int64)
