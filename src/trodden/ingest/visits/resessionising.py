"""Sessions that are already made, filtered or cut again."""

from collections import Counter
from dataclasses import replace

import polars as pl

from trodden.errors import TroddenError
from trodden.ingest import diagnostics
from trodden.ingest.pipeline import explained
from trodden.ingest.rules import Rules, flag
from trodden.ingest.visits.exclusions import chosen_pages
from trodden.ingest.visits.merging import Visits, finished, numbered, with_privacy
from trodden.ingest.visits.numbering import Sessionised
from trodden.ingest.visits.selection import selected
from trodden.ingest.visits.sessionising import cut_sessions
from trodden.options import ReadOptions
from trodden.sessions import Sessions
from trodden.sessions.distinct import map_each
from trodden.sessions.events import logged
from trodden.store.per_bucket import InMemory

_NEED_THE_LOG = (
    "exclude_client",
    "keep_param",
    "keep_ids",
    "preset",
    "as_page",
    "not_page",
    "as_person",
    "geoip",
    "bot_ranges",
)
_CHOOSE_WHOLE_VISITS = {"timezone", "since", "until", "last", "where"}


def prepare_again(sessions: Sessions, rules: Rules) -> Sessions:
    """Apply options to sessions that are already made. Those that need the log itself are refused."""
    applied = [name for name, each in rules.shown_options().items() if sessions.account.options.get(name) == each]
    defaults = {name: getattr(ReadOptions, name) for name in applied if name not in _CHOOSE_WHOLE_VISITS}
    rules = Rules.of(replace(rules.options, **defaults))
    options = rules.options
    if refused := [flag(name) for name in _NEED_THE_LOG if getattr(options, name)]:
        raise TroddenError(f"Saved sessions no longer hold what {refused[0]} needs. Give the log itself.")
    account = replace(
        sessions.account,
        timezone=options.timezone or sessions.account.timezone,
        options=sessions.account.options | rules.shown_options(),
        warnings=list(sessions.account.warnings),
    )
    if (options.since or options.until or options.last) and not (account.formats or options.timezone):
        account.warnings.append("These sessions do not name their log's time zone, so dates are read as UTC.")
    sessions = sessions.replace(account=account)
    if account.formats and account.origins != ["lists"] and not sessions.views["public"].count():
        # Format 1 was saved before secrets and private pages were told apart.
        visits = InMemory([Visits(sessions.views, sessions.others, sessions.others.clear())])
        private, _ = with_privacy(visits, sessions.bots, account.options.get("keep_ids", ()))
        ((views, others, _),) = private
        sessions = sessions.replace(views=views, others=others)
    if not rules.shown_options().keys() <= _CHOOSE_WHOLE_VISITS:
        sessions = explained(_cut_again(sessions, rules), rules).whole()
    return selected(sessions, rules).whole()


def _cut_again(sessions: Sessions, rules: Rules) -> Sessions:
    views, others, dropped = sessions.views, sessions.others, Counter[str]()
    if rules.sites:
        host = pl.col("page").str.extract("^([^/]+)/").fill_null([*sessions.account.sites, *rules.sites][0])
        on_sites, others = (rows.filter(map_each(rows["page"], host.is_in(rules.sites))) for rows in (views, others))
        dropped["other_site"] = logged(views) - logged(views := on_sites)
    dropped["excluded_page"] = logged(views) - logged(views := chosen_pages(views, rules))
    visit = pl.lit(None, pl.Int32) if rules.cut not in (None, "count") else pl.col("session")
    origin = pl.lit("server" if rules.options.include or rules.options.exclude or rules.cut else "lists")
    uncut = views.with_row_index("order").with_columns(visit=visit, origin=origin).drop("session")
    uncut = uncut.drop("returning") if rules.cut else uncut
    views = cut_sessions(uncut, rules, has_referrers=views["referrer"].null_count() < views.height)
    dropped["reload"] = logged(uncut) - logged(views)
    others = chosen_pages(others, rules, unless="asset").with_row_index("order")
    return _merged(views, others, sessions.replace(account=sessions.account.counting(dropped)), rules)


def _merged(views: pl.DataFrame, others: pl.DataFrame, rest: Sessions, rules: Rules) -> Sessions:
    return finished(numbered(InMemory([Sessionised.of(views)]), InMemory([others])), rest, rules).whole()


def with_tunnels(sessions: Sessions) -> Sessions:
    tunnels = sessions.others.filter(type="tunnel").select("visitor", "time", "page", inferred=False)
    if tunnels.is_empty():
        return sessions
    both = pl.concat([sessions.views.drop("session", "returning"), tunnels], how="diagonal").with_row_index("order")
    views = cut_sessions(both.with_columns(visit=None, origin=pl.lit("proxy")), Rules(), has_referrers=False)
    account = sessions.account.counting({"tunnel": -tunnels.height, "reload": logged(both) - logged(views)})
    warnings = [each for each in account.warnings if each != diagnostics.no_views(sessions.account)]
    others = sessions.others.filter(pl.col("type") != "tunnel").with_row_index("order")
    return _merged(views, others, sessions.replace(account=replace(account, warnings=warnings)), Rules())
