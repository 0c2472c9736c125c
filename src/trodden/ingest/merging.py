"""From every bucket's cut views to one `Sessions`: numbered by time, with the papers' further steps applied."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

from trodden.ingest import exclusions, path_completion
from trodden.ingest.rules import GAP_MINUTES, Rules
from trodden.sessions.account import REASONS, Account
from trodden.sessions.model import Sessions, logged

Step = Callable[[pl.DataFrame, Rules], pl.DataFrame]


class Cut(NamedTuple):
    """Views in session order, with what is the same throughout a session kept once, in `firsts`."""

    views: pl.DataFrame
    firsts: pl.DataFrame

    @classmethod
    def of(cls, views: pl.DataFrame) -> "Cut":
        """From the result of `cut_sessions`."""
        starts = views["first"].arg_true().cast(pl.Int32)
        firsts = views.select("time", "order", "visitor").filter(views["first"])
        lengths = starts.shift(-1, fill_value=views.height) - starts
        return cls(views.drop("first", "order", "visitor"), firsts.with_columns(length=lengths))


def finish(parts: list[Cut], others: pl.DataFrame, account: Account, rules: Rules) -> Sessions:
    """The list of `parts` is emptied, so that their memory can go early."""
    views, visitors = _numbered(parts)
    dropped = Counter(account.dropped)
    for step, reason in _steps(rules):
        before = logged(views)
        views = step(views, rules)
        views = views.with_columns(pl.col("session").rle_id().cast(pl.Int32))
        dropped[reason] += before - logged(views)

    others = exclusions.grouped(others.sort("time", "order"), rules, "referrer")
    everyone = pl.concat([visitors, others["visitor"]]).unique(maintain_order=True).to_frame().with_row_index()
    number = others.join(everyone, on="visitor", how="left", maintain_order="left")["index"].cast(pl.Int32)
    others = _with_sessions(others.with_columns(visitor=number), views)
    return Sessions(views, others, replace(account, dropped={name: dropped[name] for name in REASONS if dropped[name]}))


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


def _numbered(parts: list[Cut]) -> tuple[pl.DataFrame, pl.Series]:
    """Put sessions in the order of their start, and number them and their visitors. Also give the visitors' keys."""
    views, firsts = (pl.concat(tables, rechunk=False) for tables in zip(*parts, strict=True))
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
    columns = [views.drop_in_place(name).rechunk().gather(rows) for name in views.columns]
    numbered = pl.DataFrame(columns).with_columns(session=session, visitor=visitor.to_numpy().astype(np.int32)[session])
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
    return others.with_columns(session=before.fill_null(after))
