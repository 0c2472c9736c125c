"""The steps from clean requests to `Sessions`, in order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from trodden import logs
from trodden.ingest import diagnostics
from trodden.ingest.addresses import Identities
from trodden.ingest.cleaning import Cleaner, encoded
from trodden.ingest.decisions import Decisions, decide
from trodden.ingest.merging import Cut, finish
from trodden.ingest.page_names import Naming
from trodden.ingest.rules import Rules
from trodden.ingest.survey import Survey
from trodden.ingest.verdicts import Sieve, Sifted, Verdicts
from trodden.progress import announce
from trodden.sessions.account import Account, Robot
from trodden.sessions.model import Sessions
from trodden.store.buckets import Bucket, ForEachBucket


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
    return explained(finish(views, others, account, rules), rules)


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
    notes = [diagnostics.asset_rule(account, decisions)] * (decisions.from_servers and rules.judges_behaviour)
    return replace(
        account,
        warnings=[*intake.warnings, *diagnostics.warnings(account, decisions, served, calls, hours)],
        notes=[*intake.notes, *notes, *diagnostics.telling_parameters(sizes, views["page"])],
    )


def explained(sessions: Sessions, rules: Rules) -> Sessions:
    sessions.account.warnings.extend(
        diagnostics.idle_patterns(sessions.account, rules, sessions.pages if rules.groups else ())
    )
    if not len(sessions):
        sessions.account.warnings.append(diagnostics.no_views(sessions.account))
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
