"""What a reader has to be told about a log, in plain words."""

from collections.abc import Container, Iterator
from datetime import date, timedelta
from typing import NamedTuple

import polars as pl

from trodden.ingest.bots.weighing import Weighing
from trodden.ingest.decisions import Decisions
from trodden.ingest.rules import Rules
from trodden.ingest.site.site_model import SiteModel
from trodden.ingest.site.survey import Survey
from trodden.ingest.site.usage import FORM
from trodden.sessions.account import REASONS, Account

_CHOSEN = ("outside_period", "other_site", "excluded_client", "excluded_page", "rare_page", "short_session")
"""The reasons that come from the user's own options."""
_FEWEST_FOR_A_COLLAPSE = 50
_LOG_THE_CLIENT = (
    'To mend it, log the X-Forwarded-For header: add "$http_x_forwarded_for" to nginx\'s log_format, '
    'or "%{X-Forwarded-For}i" to Apache\'s LogFormat.'
)


class Remarks(NamedTuple):
    warnings: list[str]
    notes: list[str]


def of_evidence(survey: Survey, decisions: Decisions, weighing: Weighing) -> Remarks:
    is_viewer = pl.col("is_weighed") & (pl.col("views") > 0) & ~pl.col("is_marked")
    is_person = is_viewer & ~pl.col("is_bot")
    sums = weighing.visitors.sums(
        pl.col("views", "clicks", "undecided").filter(is_person),
        people=is_person,
        disguised=is_viewer & pl.col("is_bot"),
    )
    warnings = [*_about_sites(decisions), *_unseen_steps(survey.usage, sums["views"], sums["clicks"])]
    notes = [*_about_people(decisions, sums)] if decisions.from_servers and decisions.judges_behaviour else []
    return Remarks(
        warnings, [*notes, *_about_pages(decisions.site), *_telling_parameters(survey.usage, decisions.site)]
    )


def _about_sites(decisions: Decisions) -> Iterator[str]:
    if decisions.proxy_addresses or decisions.behind_cdn:
        whose = "Cloudflare's addresses" if decisions.behind_cdn else "a proxy's address"
        yield (
            f"The log shows {whose} in place of visitors' own, so people and visits are miscounted, "
            f"and some bots that pose as browsers stay in. {_LOG_THE_CLIENT}"
        )
    if decisions.parts_by_referrer:
        yield "The log's lines name no host, so --site keeps the visitors whose referrers name that site."
    elif decisions.unnamed_sites:
        yield (
            f"The referrers show several sites in this log ({', '.join(decisions.unnamed_sites)}), but its lines name "
            "no host, so their pages are counted together. --site picks one by its referrers. "
            "To be exact, log the host: $host in nginx, %v in Apache."
        )


def _unseen_steps(usage: pl.DataFrame, views: int, clicks: int) -> Iterator[str]:
    calls = usage.filter(pl.col("kind").is_in(["background", "speculative"]), ~pl.col("is_post"))
    count = calls.select(pl.sum("fetches") - pl.sum("unasked")).item()
    if views and count > max(20, 3 * views) and clicks < views / 10:
        yield (
            f"The site seems to navigate in the browser ({count:,} background calls and prefetches beside "
            f"{views:,} page views). No referrer shows those steps, so its paths are incomplete."
        )


def _about_people(decisions: Decisions, sums: dict[str, int]) -> Iterator[str]:
    if disguised := sums["disguised"]:
        yield (
            f"{disguised:,} visitors pose as browsers, and are set aside as bots. "
            "To see the evidence: trodden explain, alone or with --client ADDRESS."
        )
    if undecided := sums["undecided"]:
        yield f"Of {sums['people']:,} people, {undecided:,} may be bots: the log cannot tell. {_remedy(decisions)}"


def _remedy(decisions: Decisions) -> str:
    """The one setting that would do most to settle the undecided."""
    if not decisions.formats_with_agents or not decisions.has_referrers:
        return "To settle it, log the referrer and the user agent: the format `combined` in nginx and Apache."
    if decisions.proxy_addresses or decisions.behind_cdn:
        return "To settle it, log the X-Forwarded-For header."
    if not decisions.asset_rule:
        return (
            "It has too few styles, scripts and images to judge by. To settle it, log one small file that every page "
            "loads and no cache keeps (Cache-Control: no-store), with `access_log off` removed for it."
        )
    return (
        "They loaded nothing but pages. To settle it, serve one small file on every page with Cache-Control: no-store."
    )


def _about_pages(site: SiteModel) -> Iterator[str]:
    if site.fetches_ahead:
        yield (
            "The site fetches pages before they are clicked. A fetch counts where something shows that it was viewed, "
            "so a visit's last page can be missed. To be exact, log the Sec-Purpose header."
        )


def of_lines(account: Account, coverage: pl.DataFrame) -> Iterator[str]:
    if missing := _missing_days(coverage, account.timezone):
        listed = ", ".join(map(str, missing[:5])) + (" and more" if len(missing) > 5 else "")
        yield f"The log has no lines for {len(missing)} of its days: {listed}. A rotated file may be missing."
    if (unreadable := account.dropped.get("unreadable", 0)) > max(5, account.lines / 20):
        yield f"{unreadable:,} of {account.lines:,} lines could not be read, and are left out."


def collapses(account: Account, pages: pl.DataFrame) -> Iterator[str]:
    """Many different pages that have come to bear one name would otherwise pass for a site with one page."""
    reloads, views = account.dropped.get("reload", 0), int(pages["count"].sum())
    most = pages.drop_nulls().select(pl.max("count")).item()
    if views + reloads < _FEWEST_FOR_A_COLLAPSE or not most:
        return
    mend = "If those are different pages, keep what tells them apart with --keep-param or --keep-ids."
    if reloads > views:
        yield f"{reloads / (reloads + views):.0%} of the views repeat the page before, as reloads do. {mend}"
    elif most >= 0.95 * views and reloads > views / 5:
        yield f"{most / views:.0%} of the views are of one page. {mend}"


def idle_patterns(account: Account, rules: Rules, pages: Container[str]) -> Iterator[str]:
    idle = [f"--group {pattern}" for pattern, name in rules.groups if name not in pages]
    if not account.dropped.get("excluded_page"):
        idle += [f"--exclude {pattern}" for pattern in rules.options.exclude]
    if idle:
        yield f"No page that people viewed fits {' or '.join(idle)}. A pattern looks like '/blog/*'."


def thinned_bots(until: date) -> str:
    return (
        f"Bots' requests for each page on each day outgrow --memory. Up to {until}, those for a page that the bot "
        "asked for again on a later day count under no page. Their totals by bot, day and status are exact. "
        "To have every page's count, choose a shorter period or raise --memory."
    )


def no_views(account: Account) -> str:
    reasons = sorted(account.dropped.items(), key=lambda each: (each[0] not in _CHOSEN, -each[1]))[:3]
    why = "; ".join(f"{REASONS[reason]} ({count:,})" for reason, count in reasons)
    return f"There are no page views by people. The lines went to: {why}." if why else "The input has no requests."


def _missing_days(coverage: pl.DataFrame, timezone: str) -> list[date]:
    """Days without a line, on a site too busy for that to be chance."""
    day = pl.col("time").dt.convert_time_zone(timezone).dt.date().to_physical()
    lines = coverage.drop_nulls("time").group_by(day=day).agg(pl.sum("lines"))
    if lines.height < 2 or lines.select(pl.median("lines") < 100).item():
        return []
    present = set(lines["day"])
    return [date(1970, 1, 1) + timedelta(day) for day in range(min(present), max(present)) if day not in present]


def _telling_parameters(usage: pl.DataFrame, site: SiteModel) -> Iterator[str]:
    """Point out busy pages whose dropped query may select content: most views have it, and sizes differ."""
    usage = usage.select(*FORM, "fetches", "bytes", "squares")
    pages = usage.filter(site.kinds(usage.with_columns(method=pl.lit("GET"))) == "page", ~pl.col("is_post"))
    count, mean = pl.col("fetches"), pl.col("bytes") / pl.col("fetches")
    found = pages.filter(
        pl.col("parameter").is_not_null(),
        count >= pl.max_horizontal(30, count.sum() / 100),
        count > count.sum().over("page") / 2,
        pl.col("squares") / count > 1.01 * mean * mean,
        ~pl.col("page").is_in(site.routed.implode()),
    )
    for page, parameter in found.sort(count, "page", descending=True).head(3).select("page", "parameter").iter_rows():
        yield f"The query of {page} seems to select its content. To keep it, add: --keep-param {parameter}"
