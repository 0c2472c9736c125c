"""Sessions that are already made, filtered or cut again."""

from collections import Counter
from dataclasses import replace

import polars as pl

from trodden.errors import TroddenError
from trodden.ingest import diagnostics
from trodden.ingest.exclusions import chosen_pages
from trodden.ingest.merging import Cut, finish
from trodden.ingest.pipeline import explained
from trodden.ingest.rules import Rules, flag
from trodden.ingest.sessionising import cut_sessions
from trodden.options import ReadOptions
from trodden.sessions.distinct import map_each
from trodden.sessions.model import Sessions, logged
from trodden.store.buckets import within

_NEED_THE_LOG = ("exclude_client", "keep_param", "keep_ids", "preset")


def prepare_again(sessions: Sessions, rules: Rules) -> Sessions:
    """Apply options to sessions that are already made. Those that need the log itself are refused."""
    applied = [name for name, each in rules.shown_options().items() if sessions.account.options.get(name) == each]
    rules = Rules.of(replace(rules.options, **{name: getattr(ReadOptions, name) for name in applied}))
    options = rules.options
    if refused := [flag(name) for name in _NEED_THE_LOG if getattr(options, name)]:
        raise TroddenError(f"Saved sessions no longer hold what {refused[0]} needs. Give the log itself.")
    account = replace(
        sessions.account,
        timezone=options.timezone or sessions.account.timezone,
        options=sessions.account.options | rules.shown_options(),
        warnings=list(sessions.account.warnings),
    )
    if (options.since or options.until) and not (account.formats or options.timezone):
        account.warnings.append("These sessions do not name their log's time zone, so dates are read as UTC.")
    if rules.shown_options().keys() <= {"timezone"}:
        return Sessions(sessions.views, sessions.others, account)

    def in_period(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(within(rules.period(account.timezone)))

    def on_sites(rows: pl.DataFrame) -> pl.DataFrame:
        host = pl.col("page").str.extract("^([^/]+)/").fill_null(account.sites[0] if account.sites else rules.sites[0])
        return rows.filter(map_each(rows["page"], host.is_in(rules.sites)))

    views, others, dropped = sessions.views, sessions.others, Counter(account.dropped)
    steps = {"outside_period": in_period, "other_site": on_sites} if rules.sites else {"outside_period": in_period}
    for reason, step in steps.items():
        dropped[reason] += logged(views) - logged(views := step(views))
        others = step(others)
    dropped["excluded_page"] += logged(views) - logged(views := chosen_pages(views, rules))
    visit = pl.lit(None, pl.Int32) if rules.cut not in (None, "count") else pl.col("session")
    origin = pl.lit("server" if options.include or options.exclude or rules.cut else "lists")
    uncut = views.with_row_index("order").with_columns(visit=visit, origin=origin).drop("session")
    views = cut_sessions(uncut, rules, has_referrers=views["referrer"].null_count() < views.height)
    dropped["reload"] += logged(uncut) - logged(views)
    others = chosen_pages(others, rules, unless="asset").with_row_index("order")
    return explained(finish([Cut.of(views)], others, replace(account, dropped=dropped), rules), rules)


def with_tunnels(sessions: Sessions) -> Sessions:
    tunnels = sessions.others.filter(kind="tunnel").select("visitor", "time", "page", inferred=False)
    if tunnels.is_empty():
        return sessions
    both = pl.concat([sessions.views.drop("session"), tunnels], how="diagonal").with_row_index("order")
    views = cut_sessions(both.with_columns(visit=None, origin=pl.lit("proxy")), Rules(), has_referrers=False)
    dropped = Counter(sessions.account.dropped)
    dropped.update(tunnel=-tunnels.height, reload=logged(both) - logged(views))
    warnings = [each for each in sessions.account.warnings if each != diagnostics.no_views(sessions.account)]
    others = sessions.others.filter(pl.col("kind") != "tunnel").with_row_index("order")
    return finish([Cut.of(views)], others, replace(sessions.account, dropped=dropped, warnings=warnings), Rules())
