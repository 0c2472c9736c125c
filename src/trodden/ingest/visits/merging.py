"""From every bucket's visits to one `Sessions`: numbered by time, with the papers' further steps applied."""

from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.ingest.bots.bot_counts import bounded
from trodden.ingest.rules import GAP_MINUTES, Rules
from trodden.ingest.visits import exclusions, path_completion
from trodden.ingest.visits.public_pages import with_public
from trodden.ingest.visits.secrets import with_secrets_masked
from trodden.logs.batch import OWN
from trodden.sessions import Sessions
from trodden.sessions.distinct import gathered
from trodden.sessions.events import TYPE, logged

Step = Callable[[pl.DataFrame, Rules], pl.DataFrame]


class Sessionised(NamedTuple):
    """Views and named events in session order, with what is the same throughout a session kept once, in `firsts`."""

    rows: pl.DataFrame
    firsts: pl.DataFrame

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Sessionised":
        """From the result of `cut_sessions`."""
        starts = rows["first"].arg_true().cast(pl.Int32)
        firsts = rows.select("time", "order", "visitor").filter(rows["first"])
        lengths = starts.shift(-1, fill_value=rows.height) - starts
        return cls(rows.drop("first", "order", "visitor"), firsts.with_columns(length=lengths))


def merged(parts: list[Sessionised], others: pl.DataFrame, rest: Sessions, rules: Rules) -> Sessions:
    """`rest` gives the account, bots and coverage. `parts` is emptied, so that its memory can go early."""
    rows, visitors = _numbered(parts)
    views, named = _apart(_with_own_throughout(rows))
    del rows
    others, bots = _with_visitor_numbers(others, visitors), bounded(rest.bots, views["page"])
    if "public" not in views and set(rest.account.origins) != {"lists"}:
        both = pl.concat([others, named], how="diagonal_relaxed")
        views, both, bots = with_secrets_masked(views, both, bots, rules.options.keep_ids)
        views, others, named = with_public(views, bots), both.head(others.height), both.slice(others.height)
    dropped = Counter[str]()
    for step, reason in (steps := _steps(rules)):
        before = logged(views)
        views = step(views, rules)
        views = views.with_columns(pl.col("session").rle_id().cast(pl.Int32))
        dropped[reason] += before - logged(views)

    others = _with_sessions(others, views)
    named = _with_sessions(named.sort("time", maintain_order=True), views) if steps else named
    others = exclusions.grouped(pl.concat([others, named], how="diagonal_relaxed"), rules, "referrer")
    views, others = (_with_own_names(each.drop("subnet", strict=False)) for each in (views, others))
    return rest.replace(views=views, others=others, bots=bots, account=rest.account.counting(dropped))


def _with_visitor_numbers(others: pl.DataFrame, visitors: pl.Series) -> pl.DataFrame:
    others = others.sort("time", "order").drop("order")
    everyone = pl.concat([visitors, others["visitor"]]).unique(maintain_order=True).to_frame().with_row_index()
    number = others.join(everyone, on="visitor", how="left", maintain_order="left")["index"].cast(pl.Int32)
    return others.with_columns(visitor=number)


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


def _steps(rules: Rules) -> list[tuple[Step, str]]:
    """The steps that the rules ask for, in order, each with the reason that it gives to the views that it drops."""
    steps: list[tuple[object, Step, str]] = [
        (rules.complete_paths, path_completion.completed, ""),
        (rules.groups, lambda views, rules: exclusions.grouped(views, rules, "page", "referrer"), ""),
        (rules.transactions == "reference-length", path_completion.by_reference_length, ""),
        (rules.transactions == "forward-reference", path_completion.by_forward_reference, "backward"),
        (rules.min_stay > 0, exclusions.without_brief_views, "brief_view"),
        (rules.min_page_sessions > 1, exclusions.without_rare_pages, "rare_page"),
        (rules.min_views > 1, exclusions.without_short_sessions, "short_session"),
    ]
    return [(step, reason) for wanted, step, reason in steps if wanted]


def _numbered(parts: list[Sessionised]) -> tuple[pl.DataFrame, pl.Series]:
    """Put sessions in the order of their start, and number them and their visitors. Also give the visitors' keys."""
    views, firsts = (pl.concat(tables, how="diagonal", rechunk=False) for tables in zip(*parts, strict=True))
    parts.clear()
    firsts = firsts.with_columns(start=pl.col("length").cum_sum() - pl.col("length"))
    firsts = firsts.sort("time", "order")
    visitors = firsts["visitor"].unique(maintain_order=True)
    visitor = firsts.join(visitors.to_frame().with_row_index(), on="visitor", how="left", maintain_order="left")[
        "index"
    ]

    lengths = firsts["length"].to_numpy()
    session = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    shifts = firsts["start"].to_numpy() - (np.cumsum(lengths, dtype=np.int32) - lengths)
    rows = pl.Series((np.arange(len(session), dtype=np.int32) + shifts[session]).view(np.uint32))
    columns = [gathered(views.drop_in_place(name), rows) for name in views.columns]
    numbered = pl.DataFrame(columns).with_columns(session=session, visitor=visitor.to_numpy().astype(np.int32)[session])
    if "returning" not in numbered.columns:
        returning = pl.Series(["returning", "new"], dtype=pl.Categorical).gather(
            visitor.is_first_distinct().cast(pl.UInt8)
        )
        numbered = numbered.with_columns(returning=returning.gather(session))
    return numbered if "inferred" in numbered.columns else numbered.with_columns(inferred=False), visitors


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
