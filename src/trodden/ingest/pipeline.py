"""The steps from clean requests to `Sessions`, in order."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

import polars as pl

from trodden.ingest import diagnostics, tally
from trodden.ingest.bots.bot_counts import merged_bots
from trodden.ingest.bots.weighing import Weighing, bot_groups
from trodden.ingest.decisions import Decisions, decide
from trodden.ingest.judging import Judge, Judged
from trodden.ingest.lines.addresses import Identities
from trodden.ingest.observation import Observation, Observer
from trodden.ingest.rules import Rules
from trodden.ingest.site.site_model import learn
from trodden.ingest.site.survey import Survey
from trodden.ingest.verdicts import Verdicts
from trodden.ingest.visits.merging import merged
from trodden.ingest.visits.selection import selected
from trodden.progress import announce
from trodden.sessions import Account, Bot, Sessions
from trodden.store.buckets import ForEachBucket


class Evidence(NamedTuple):
    """All that is known before a request is judged."""

    survey: Survey
    decisions: Decisions
    weighing: Weighing
    disguised: pl.DataFrame
    verdicts: list[Verdicts]
    """For each bucket."""


def examine(for_each_bucket: ForEachBucket, rules: Rules, key: bytes | None) -> Evidence:
    """First learn the site, then weigh each visitor."""
    announce("Learning the site")
    surveys = for_each_bucket(Survey.of, lambda _: None)
    survey, trails = Survey.joined(surveys), [each.trail for each in surveys]
    del surveys
    site = learn(survey, rules)
    announce("Telling people from bots")
    observations = for_each_bucket(Observer(site, rules.sites), trails.__getitem__)
    del trails
    vouched = Identities(key).networks(rules.options.as_person)
    decisions, weighing = decide(survey, Observation.joined(observations), site, rules, vouched)
    disguised = bot_groups(weighing)
    starts = accumulate((each.visitors.height for each in observations), initial=0)
    verdicts = [
        Verdicts.of(each, weighing.visitors.slice(start, each.visitors.height), disguised, decisions)
        for each, start in zip(observations, starts, strict=False)
    ]
    return Evidence(survey, decisions, weighing, disguised, verdicts)


def prepare(for_each_bucket: ForEachBucket, rules: Rules, intake: Account, key: bytes | None = None) -> Sessions:
    """Make sessions. `intake` has the lines read, those dropped before they became requests, and the time zone.

    `key` is the one that the requests' pseudonyms were made with.
    """
    survey, decisions, weighing, disguised, verdicts = examine(for_each_bucket, rules, key)
    remarks = diagnostics.of_evidence(survey, decisions, weighing)
    intake = replace(
        intake,
        origins=survey.formats["origin"].unique().sort().cast(pl.String).to_list(),
        base_urls=decisions.sites.base_urls(survey.base_urls),
        warnings=[*intake.warnings, *remarks.warnings],
        notes=[*intake.notes, *remarks.notes],
    )
    evidence = disguised.select("evidence", name="bot", rule="reason").unique()
    del survey, weighing, disguised
    announce("Sessionising")
    judged = for_each_bucket(Judge(rules, decisions, intake.timezone), verdicts.__getitem__)
    coverage = tally.summed([each.coverage for each in judged])
    account = _account(intake, judged, coverage, evidence, decisions, rules)
    rest = Sessions(pl.DataFrame(), None, account, merged_bots([each.bots for each in judged]), coverage)
    visits, others = [each.visits for each in judged], pl.concat((each.others for each in judged), how="diagonal")
    del judged, verdicts
    return selected(explained(merged(visits, others, rest, rules), rules), rules)


def _account(
    intake: Account,
    judged: Sequence[Judged],
    coverage: pl.DataFrame,
    evidence: pl.DataFrame,
    decisions: Decisions,
    rules: Rules,
) -> Account:
    names = ["name", "rule"]
    bots = (
        pl.concat(each.bot_visitors for each in judged)
        .group_by(pl.col(names).cast(pl.String))
        .agg(pl.sum("visitors", "lines"))
    )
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
    pages = pl.concat((each.visits.rows["page"] for each in judged), rechunk=False)
    warnings = [*diagnostics.of_lines(account, coverage), *diagnostics.collapses(account, pages)]
    return replace(account, warnings=[*intake.warnings, *warnings])


def explained(sessions: Sessions, rules: Rules) -> Sessions:
    sessions.account.warnings.extend(
        diagnostics.idle_patterns(sessions.account, rules, sessions.pages if rules.groups else ())
    )
    if not len(sessions):
        sessions.account.warnings.append(diagnostics.no_views(sessions.account))
    return sessions
