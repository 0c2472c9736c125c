"""The steps from clean requests to `Sessions`, in order."""

from dataclasses import replace
from datetime import date
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

import polars as pl

from trodden.ingest import diagnostics, tally
from trodden.ingest.bots.bot_counts import merged_bots
from trodden.ingest.bots.weighing import Weighing, bot_groups, disguised_bots
from trodden.ingest.decisions import Decisions, decide
from trodden.ingest.judging import Judge, Judged
from trodden.ingest.lines.addresses import Identities
from trodden.ingest.observation import Observer
from trodden.ingest.rules import Rules
from trodden.ingest.site.site_model import learn
from trodden.ingest.site.survey import Survey
from trodden.ingest.verdicts import Verdicts
from trodden.ingest.visits.merging import finished, numbered
from trodden.ingest.visits.selection import selected
from trodden.progress import announce
from trodden.sessions import Account, Bot, Sessions
from trodden.sessions.bucketed import Bucketed
from trodden.store.buckets import Bucket
from trodden.store.budget import Budget
from trodden.store.per_bucket import PerBucket, folded


class Evidence(NamedTuple):
    """All that is known before a request is judged."""

    survey: Survey
    decisions: Decisions
    weighing: Weighing
    groups: pl.DataFrame
    """The groups of disguised bots."""
    verdicts: PerBucket[Verdicts]


def examine(buckets: PerBucket[Bucket], rules: Rules, key: bytes | None) -> Evidence:
    """First learn the site, then weigh each visitor."""
    announce("Learning the site")
    surveys = buckets.map(Survey.of)
    survey = folded(
        surveys.each(lambda own: own._replace(trail=None)),
        Survey.joined,
        lambda own: len(own.usage) + len(own.referrals),
    )
    site = learn(survey, rules)
    announce("Telling people from bots")
    observations = buckets.map(Observer(site, rules.sites), surveys.field("trail"))
    del surveys
    vouched = Identities(key).networks(rules.options.as_person)
    decisions, weighing = decide(survey, observations, site, rules, vouched)
    disguised = weighing.visitors.map(partial(disguised_bots, weighing.weights))
    verdicts = observations.map(partial(Verdicts.of, decisions=decisions), weighing.visitors, disguised)
    return Evidence(survey, decisions, weighing, bot_groups(disguised), verdicts)


def prepare(buckets: PerBucket[Bucket], rules: Rules, intake: Account, key: bytes | None = None) -> Bucketed:
    """Make sessions. `intake` has the lines read, those dropped before they became requests, and the time zone.

    `key` is the one that the requests' pseudonyms were made with. Visits that fit the budget come as one `Sessions`.
    """
    survey, decisions, weighing, groups, verdicts = examine(buckets, rules, key)
    remarks = diagnostics.of_evidence(survey, decisions, weighing)
    intake = replace(
        intake,
        origins=survey.formats["origin"].unique().sort().cast(pl.String).to_list(),
        base_urls=decisions.sites.base_urls(survey.base_urls),
        warnings=[*intake.warnings, *remarks.warnings],
        notes=[*intake.notes, *remarks.notes],
    )
    del survey, weighing
    announce("Sessionising")
    judged = buckets.map(Judge(rules, decisions, intake.timezone), verdicts)
    del verdicts
    announce("Numbering the visits")
    coverage = folded(judged.field("coverage"), tally.summed)
    pages = judged.field("visits").summed(lambda own: own.rows.group_by("page").len("count"), "page")
    account = _account(intake, judged, coverage, groups, decisions, rules)
    account.warnings.extend(diagnostics.collapses(account, pages))
    bots = _bots(judged.field("bots"), pages["page"], account, rules)
    visits = numbered(judged.field("visits"), judged.field("others"))
    del judged
    sessions = finished(visits, Sessions(pl.DataFrame(), None, account, bots, coverage), rules)
    del visits, bots
    return _whole_if_small(selected(explained(_whole_if_small(sessions, rules), rules), rules), rules)


def _bots(counts: PerBucket[pl.DataFrame], viewed: pl.Series, account: Account, rules: Rules) -> pl.DataFrame:
    """The bots' counts. If the chosen period has days that were thinned, `account` gets a note."""
    since, until = (
        each and each.astimezone(ZoneInfo(account.timezone)).date() for each in rules.period(account.timezone)
    )
    bots, thinned_until = merged_bots(counts, viewed, Budget.of(rules.options.memory).bot_rows, until or date.max)
    if thinned_until and thinned_until >= (since or date.min):
        account.notes.append(diagnostics.thinned_bots(thinned_until))
    return bots


def _whole_if_small(sessions: Bucketed, rules: Rules) -> Bucketed:
    most = Budget.of(rules.options.memory).resident_views
    is_small = len(sessions) <= most and sessions.total(lambda bucket: bucket.views.height) <= most
    return sessions.whole() if is_small else sessions


def _account(
    intake: Account,
    judged: PerBucket[Judged],
    coverage: pl.DataFrame,
    groups: pl.DataFrame,
    decisions: Decisions,
    rules: Rules,
) -> Account:
    names = ["name", "rule"]
    bots = (
        pl.concat(judged.field("bot_visitors")).group_by(pl.col(names).cast(pl.String)).agg(pl.sum("visitors", "lines"))
    )
    evidence = groups.select("evidence", name="bot", rule="reason")
    bots = bots.join(evidence, on=names, how="left").with_columns(pl.col("evidence").fill_null(""))
    account = replace(
        intake.counting(tally.by_reason(coverage)),
        bots=[Bot(*row) for row in bots.sort("lines", *names, descending=[True, False, False]).iter_rows()],
        asset_rule=decisions.asset_rule,
        unconfirmed=int(bots.filter(rule="robot_no_assets")["visitors"].sum()),
        sites=decisions.sites.own,
        forward_proxy=decisions.forward_proxy,
        options=rules.shown_options(),
    )
    return replace(account, warnings=[*intake.warnings, *diagnostics.of_lines(account, coverage)])


def explained(sessions: Bucketed, rules: Rules) -> Bucketed:
    sessions.account.warnings.extend(
        diagnostics.idle_patterns(sessions.account, rules, sessions.pages if rules.groups else ())
    )
    if not len(sessions):
        sessions.account.warnings.append(diagnostics.no_views(sessions.account))
    return sessions
