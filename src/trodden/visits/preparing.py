"""The steps from clean requests to `Sessions`, in order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from trodden import logs
from trodden.errors import TroddenError
from trodden.options import ReadOptions
from trodden.progress import announce
from trodden.visits import remarks
from trodden.visits.account import Account, Robot
from trodden.visits.addresses import Identities
from trodden.visits.buckets import Bucket, ForEachBucket, within
from trodden.visits.cuts import cut_sessions
from trodden.visits.decisions import Decisions, decide
from trodden.visits.distinct import map_each
from trodden.visits.filters import chosen_pages, logged
from trodden.visits.finishing import Cut, finish
from trodden.visits.names import Naming
from trodden.visits.requests import Cleaner, encoded
from trodden.visits.rules import Rules, flag
from trodden.visits.sessions import Sessions
from trodden.visits.sifting import Sieve, Sifted, Verdicts
from trodden.visits.survey import Survey

_NEED_THE_LOG = ("exclude_client", "keep_param", "keep_ids", "preset")


def prepare(for_each_bucket: ForEachBucket, rules: Rules, intake: Account) -> Sessions:
    """Make sessions. `intake` has the lines read, those dropped before they became requests, and the time zone."""
    period = rules.period(intake.timezone)
    announce("Telling people from robots")
    surveys = for_each_bucket(Survey.of, lambda _: (period, rules.sites))
    decisions = decide(Survey.joined(surveys), rules)
    verdicts = [Verdicts.of(survey, decisions) for survey in surveys]
    del surveys
    announce("Cutting visits")
    sifted, sizes = zip(*for_each_bucket(Sieve(rules, decisions, period), verdicts.__getitem__), strict=True)
    account = _account(intake, sifted, pl.concat(sizes), decisions, rules)
    views, others = [each.views for each in sifted], pl.concat(each.others for each in sifted)
    del sifted, verdicts
    return _explained(finish(views, others, account, rules), rules)


def _account(
    intake: Account, sifted: Sequence[Sifted[Cut]], sizes: pl.DataFrame, decisions: Decisions, rules: Rules
) -> Account:
    views = pl.concat((each.views.views for each in sifted), rechunk=False)
    dropped = sum((each.dropped for each in sifted), Counter(intake.dropped))
    dropped["outside_period"] = intake.lines - dropped.total() - views.height
    robots = pl.concat(each.robots for each in sifted).group_by("name", "rule").sum()
    account = replace(
        intake,
        dropped=dropped,
        robots=[Robot(*row) for row in robots.sort("lines", "name", descending=[True, False]).iter_rows()],
        asset_rule=decisions.asset_rule,
        unconfirmed=int(robots.filter(rule="robot_no_assets")["visitors"].sum()),
        sites=decisions.sites.own,
        forward_proxy=decisions.forward_proxy,
        options=rules.shown_options(),
    )
    hours = pl.concat(each.hours for each in sifted)
    calls = sum(each.calls for each in sifted)
    served = views.height + dropped["reload"] + dropped["excluded_page"]
    notes = [remarks.asset_rule(account, decisions)] * (decisions.from_servers and rules.judges_behaviour)
    return replace(
        account,
        warnings=[*intake.warnings, *remarks.warnings(account, decisions, served, calls, hours)],
        notes=[*intake.notes, *notes, *remarks.telling_parameters(sizes, views["page"])],
    )


def _explained(sessions: Sessions, rules: Rules) -> Sessions:
    sessions.account.warnings.extend(
        remarks.idle_patterns(sessions.account, rules, sessions.pages if rules.groups else ())
    )
    if not len(sessions):
        sessions.account.warnings.append(remarks.no_views(sessions.account))
    return sessions


def from_events(frame: pl.DataFrame, rules: Rules) -> Sessions:
    options = rules.options
    batch = logs.events_from_frame(frame, options)
    cleaner = Cleaner(Identities(), Naming(options.keep_param, options.keep_ids))
    clean = cleaner.clean(encoded(batch.requests, pl.Categorical(pl.Categories.random())), batch.kind, batch.format)
    bucket = Bucket(clean.lazy().with_columns(order=pl.col("line").cast(pl.UInt64)))
    skipped = Counter(batch.skipped["reason"])
    intake = Account(batch.lines, skipped, formats=[batch.format], timezone=options.timezone or "UTC")
    return prepare(lambda work, extras: [work(bucket, extras(0))], rules, intake)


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
    return _explained(finish([Cut.of(views)], others, replace(account, dropped=dropped), rules), rules)


def with_tunnels(sessions: Sessions) -> Sessions:
    tunnels = sessions.others.filter(kind="tunnel").select("visitor", "time", "page", inferred=False)
    if tunnels.is_empty():
        return sessions
    both = pl.concat([sessions.views.drop("session"), tunnels], how="diagonal").with_row_index("order")
    views = cut_sessions(both.with_columns(visit=None, origin=pl.lit("proxy")), Rules(), has_referrers=False)
    dropped = Counter(sessions.account.dropped)
    dropped.update(tunnel=-tunnels.height, reload=logged(both) - logged(views))
    warnings = [each for each in sessions.account.warnings if each != remarks.no_views(sessions.account)]
    others = sessions.others.filter(pl.col("kind") != "tunnel").with_row_index("order")
    return finish([Cut.of(views)], others, replace(sessions.account, dropped=dropped, warnings=warnings), Rules())
