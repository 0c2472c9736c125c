"""From each bucket's visits to `Sessions`: numbered by time, with the papers' further steps applied."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from typing import NamedTuple

import polars as pl

from trodden.ingest.ordering import changes
from trodden.ingest.rules import GAP_MINUTES, Rules
from trodden.ingest.visits import exclusions, numbering, path_completion
from trodden.ingest.visits.numbering import Numbers, Sessionised
from trodden.ingest.visits.public_pages import public_pages
from trodden.ingest.visits.secrets import renamed, secret_names
from trodden.logs.batch import OWN
from trodden.sessions import Sessions
from trodden.sessions.bucketed import Bucketed
from trodden.sessions.events import TYPE, logged
from trodden.sessions.subsets import in_usual_order
from trodden.store.held import Events, Held
from trodden.store.per_bucket import PerBucket

Step = Callable[[pl.DataFrame], pl.DataFrame]
Plan = Callable[[PerBucket[pl.DataFrame], Rules], Step]
"""Learns what a step needs to know of every bucket's views."""


class Visits(NamedTuple):
    """A bucket's page views, its other requests, and its named events."""

    views: pl.DataFrame
    others: pl.DataFrame
    named: pl.DataFrame


class Numbered(NamedTuple):
    visits: PerBucket[Visits]
    starts: PerBucket[pl.DataFrame]
    """The `time` and `order` of each session's first row."""


def numbered(parts: PerBucket[Sessionised], others: PerBucket[pl.DataFrame]) -> Numbered:
    starts = parts.map(numbering.by_start)
    return Numbered(parts.map(_laid_out, others, starts, numbering.visitor_numbers(starts, others)), starts)


def _laid_out(part: Sessionised, others: pl.DataFrame, starts: pl.DataFrame, visitors: pl.DataFrame) -> Visits:
    views, named = _apart(_with_own_throughout(numbering.laid_out(part.rows, starts, visitors)))
    return Visits(views, numbering.with_visitor_numbers(others.sort("time", "order").drop("order"), visitors), named)


def finished(found: Numbered, rest: Sessions, rules: Rules) -> Bucketed:
    """`rest` gives the account, bots and coverage."""
    visits, starts = found
    if set(rest.account.origins) != {"lists"} and not any(
        visits.lazy().each(lambda own: "public" in own.views.collect_schema())
    ):
        visits, bots = with_privacy(visits, rest.bots, rules.options.keep_ids)
        rest = rest.replace(bots=bots)
    if plans := _plans(rules):
        views, dropped = _after_steps(visits.field("views"), plans, rules)
        visits, starts = visits.map(_with_views, views), starts.map(_starts_of, views)
        rest = rest.replace(account=rest.account.counting(dropped))
    numbers = numbering.visit_numbers(starts)
    buckets = visits.map(partial(_events, rules), numbers)
    held = Held(buckets, sum(map(len, numbers)), rest)
    if len(buckets) > 1:
        return held
    return next(held.each(lambda only: only)).replace(bots=rest.bots, coverage=rest.coverage)


def with_privacy(
    visits: PerBucket[Visits], bots: pl.DataFrame, keep_ids: Sequence[str]
) -> tuple[PerBucket[Visits], pl.DataFrame]:
    """The visits and the bots' counts with secrets masked, and with whether each view's page is `public`."""
    if (masked := secret_names(visits, bots, keep_ids)).height:
        visits, bots = visits.map(lambda own: Visits(*(renamed(rows, masked) for rows in own))), renamed(bots, masked)
    is_public = pl.col("page").is_in(public_pages(visits.field("views"), bots).implode())
    return visits.pick(lambda own: own._replace(views=own.views.with_columns(public=is_public))), bots


def _after_steps(
    views: PerBucket[pl.DataFrame], plans: list[tuple[Plan, str]], rules: Rules
) -> tuple[PerBucket[pl.DataFrame], Counter[str]]:
    """Steps drop sessions and split them, so each view keeps the session that it was `cut_from`."""
    views, dropped = views.pick(lambda own: own.with_columns(cut_from="session")), Counter[str]()
    before = sum(views.each(logged))
    for plan, reason in plans:
        views = views.map(partial(_stepped, plan(views, rules)))
        dropped[reason] += before - (before := sum(views.each(logged)))
    return views, dropped


def _stepped(step: Step, views: pl.DataFrame) -> pl.DataFrame:
    return step(views).with_columns(pl.col("session").rle_id().cast(pl.Int32))


def _with_views(visits: Visits, views: pl.DataFrame) -> Visits:
    named = _with_sessions(visits.named.sort("time", maintain_order=True), views)
    return Visits(views.drop("cut_from"), visits.others, named)


def _starts_of(starts: pl.DataFrame, views: pl.DataFrame) -> pl.DataFrame:
    return starts[views.select(pl.col("cut_from").filter(changes("session"))).to_series()]


def _events(rules: Rules, visits: Visits, numbers: Numbers) -> Events:
    others = pl.concat([_with_sessions(visits.others, visits.views), visits.named], how="diagonal_relaxed")
    others = exclusions.grouped(others, rules, "referrer")
    views, others = (_with_own_names(each.drop("subnet", strict=False)) for each in (visits.views, others))
    whole = Sessions(views, others)
    return Events(whole.views, in_usual_order(whole.others), pl.Series(numbers))


def _with_own_throughout(rows: pl.DataFrame) -> pl.DataFrame:
    """An export often sets its own column on one event only. The visit's other rows get its first value."""
    own = [pl.col(column.name) for column in rows if column.name.startswith(OWN) and column.has_nulls()]
    return rows.with_columns(each.fill_null(each.drop_nulls().first().over("session")) for each in own)


def _apart(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The page views, and the named events with their place among them."""
    is_view = pl.col("is_view").fill_null(True) if "is_view" in rows else pl.lit(True)
    named = rows if "is_view" in rows else rows.clear().with_columns(event=pl.lit(None, pl.Categorical))
    step = is_view.cast(pl.Int32).cum_sum().over("session")
    named = named.with_columns(type=pl.lit("event", TYPE), name="event", step=step).drop_nulls("name")
    views = rows.filter(is_view) if "is_view" in rows else rows
    return views.drop("is_view", "event", "value", strict=False), named.drop("is_view", "event", strict=False)


def _with_own_names(rows: pl.DataFrame) -> pl.DataFrame:
    """An export's own column fills the dimension of its name, where there is one."""
    own = {name.removeprefix(OWN): name for name in rows.columns if name.startswith(OWN)}
    filled = (pl.coalesce(given, *[name] * (name in rows)).alias(name) for name, given in own.items())
    return rows.with_columns(filled).drop(own.values())


def _plans(rules: Rules) -> list[tuple[Plan, str]]:
    """The steps that the rules ask for, in order, each with the reason that it gives to the views that it drops."""

    def alone(step: Callable[[pl.DataFrame, Rules], pl.DataFrame]) -> Plan:
        return lambda _, rules: lambda views: step(views, rules)

    plans: list[tuple[object, Plan, str]] = [
        (rules.complete_paths, alone(path_completion.completed), ""),
        (rules.groups, alone(lambda views, rules: exclusions.grouped(views, rules, "page", "referrer")), ""),
        (rules.transactions == "reference-length", path_completion.by_reference_length, ""),
        (rules.transactions == "forward-reference", alone(path_completion.by_forward_reference), "backward"),
        (rules.min_stay > 0, alone(exclusions.without_brief_views), "brief_view"),
        (rules.min_page_sessions > 1, exclusions.without_rare_pages, "rare_page"),
        (rules.min_views > 1, alone(exclusions.without_short_sessions), "short_session"),
    ]
    return [(plan, reason) for wanted, plan, reason in plans if wanted]


def _with_sessions(others: pl.DataFrame, views: pl.DataFrame) -> pl.DataFrame:
    """Put each other request in the session of its visitor's view before it, or else the one after, if that is near."""
    near = views.select("visitor", "time", "session").filter(pl.col("visitor").is_in(others["visitor"].implode()))
    near, gap = near.sort("time", maintain_order=True), timedelta(minutes=GAP_MINUTES)
    moments = others.select("visitor", "time")
    before, after = (
        moments.join_asof(near, on="time", by="visitor", strategy=way, tolerance=gap, check_sortedness=False)["session"]
        for way in ("backward", "forward")
    )
    return others.with_columns(session=before.fill_null(after), step=pl.lit(None, pl.Int32))
