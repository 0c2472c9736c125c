"""The steps from clean requests to `Sessions`, in order."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from trodden.ingest import diagnostics, tally
from trodden.ingest.bot_counts import merged_bots
from trodden.ingest.decisions import Decisions, decide
from trodden.ingest.merging import merged
from trodden.ingest.rules import Rules
from trodden.ingest.selection import selected
from trodden.ingest.survey import Survey
from trodden.ingest.verdicts import Judge, Judged, Verdicts
from trodden.progress import announce
from trodden.sessions import Account, Bot, Sessions
from trodden.store.buckets import ForEachBucket


def prepare(for_each_bucket: ForEachBucket, rules: Rules, intake: Account) -> Sessions:
    """Make sessions. `intake` has the lines read, those dropped before they became requests, and the time zone."""
    announce("Telling people from bots")
    surveys = for_each_bucket(Survey.of, lambda _: rules.sites)
    survey = Survey.joined(surveys)
    decisions = decide(survey, rules)
    intake = replace(intake, origins=survey.formats["origin"].unique().sort().cast(pl.String).to_list())
    verdicts = [Verdicts.of(each, decisions) for each in surveys]
    del survey, surveys
    announce("Sessionising")
    judged = for_each_bucket(Judge(rules, decisions, intake.timezone), verdicts.__getitem__)
    coverage = tally.summed([each.coverage for each in judged])
    account = _account(intake, judged, coverage, decisions, rules)
    rest = Sessions(pl.DataFrame(), None, account, merged_bots([each.bots for each in judged]), coverage)
    visits, others = [each.visits for each in judged], pl.concat((each.others for each in judged), how="diagonal")
    del judged, verdicts
    return selected(explained(merged(visits, others, rest, rules), rules), rules)


def _account(
    intake: Account, judged: Sequence[Judged], coverage: pl.DataFrame, decisions: Decisions, rules: Rules
) -> Account:
    pages = pl.concat((each.visits.rows["page"] for each in judged), rechunk=False)
    bots = pl.concat(each.bot_visitors for each in judged).group_by("name", "rule").sum()
    account = replace(
        intake.counting(tally.by_reason(coverage)),
        bots=[Bot(*row) for row in bots.sort("lines", "name", "rule", descending=[True, False, False]).iter_rows()],
        asset_rule=decisions.asset_rule,
        unconfirmed=int(bots.filter(rule="robot_no_assets")["visitors"].sum()),
        sites=decisions.sites.own,
        forward_proxy=decisions.forward_proxy,
        options=rules.shown_options(),
    )
    calls, sizes = sum(each.calls for each in judged), pl.concat(each.sizes for each in judged)
    served = len(pages) + account.dropped.get("reload", 0) + account.dropped.get("excluded_page", 0)
    notes = [diagnostics.asset_rule(account, decisions)] * (decisions.from_servers and rules.judges_behaviour)
    return replace(
        account,
        warnings=[*intake.warnings, *diagnostics.warnings(account, decisions, served, calls, coverage)],
        notes=[*intake.notes, *notes, *diagnostics.telling_parameters(sizes, pages)],
    )


def explained(sessions: Sessions, rules: Rules) -> Sessions:
    sessions.account.warnings.extend(
        diagnostics.idle_patterns(sessions.account, rules, sessions.pages if rules.groups else ())
    )
    if not len(sessions):
        sessions.account.warnings.append(diagnostics.no_views(sessions.account))
    return sessions
