"""What a reader has to be told about a log, in plain words."""

from collections.abc import Container, Iterator
from datetime import date, timedelta

import polars as pl

from trodden.ingest.decisions import Decisions
from trodden.ingest.rules import Rules
from trodden.sessions.account import REASONS, Account

_CHOSEN = ("outside_period", "other_site", "excluded_client", "excluded_page", "rare_page", "short_session")
"""The reasons that come from the user's own options."""
_LOG_THE_CLIENT = (
    'To mend it, log the X-Forwarded-For header: add "$http_x_forwarded_for" to nginx\'s log_format, '
    'or "%{X-Forwarded-For}i" to Apache\'s LogFormat.'
)


def warnings(account: Account, decisions: Decisions, views: int, calls: int, coverage: pl.DataFrame) -> Iterator[str]:
    dropped = account.dropped
    if decisions.proxy_addresses or decisions.behind_cdn:
        whose = "Cloudflare's addresses" if decisions.behind_cdn else "a proxy's address"
        yield (
            f"The log shows {whose} in place of visitors' own, so people and visits are miscounted, "
            f"and robots that pose as browsers stay in. {_LOG_THE_CLIENT}"
        )
    if decisions.parts_by_referrer:
        yield "The log's lines name no host, so --site keeps the visitors whose referrers name that site."
    elif decisions.unnamed_sites:
        yield (
            f"The referrers show several sites in this log ({', '.join(decisions.unnamed_sites)}), but its lines name "
            "no host, so their pages are counted together. --site picks one by its referrers. "
            "To be exact, log the host: $host in nginx, %v in Apache."
        )
    if missing := _missing_days(coverage, account.timezone):
        listed = ", ".join(map(str, missing[:5])) + (" and more" if len(missing) > 5 else "")
        yield f"The log has no lines for {len(missing)} of its days: {listed}. A rotated file may be missing."
    if dropped.get("unreadable", 0) > max(5, account.lines / 20):
        yield f"{dropped['unreadable']:,} of {account.lines:,} lines could not be read, and are left out."
    if views and calls > max(20, 3 * views) and not decisions.forward_proxy:
        yield (
            f"The site seems to navigate in the browser ({calls:,} background calls and prefetches beside "
            f"{views:,} page views). The log misses those steps, so its paths are incomplete."
        )


def idle_patterns(account: Account, rules: Rules, pages: Container[str]) -> Iterator[str]:
    idle = [f"--group {pattern}" for pattern, name in rules.groups if name not in pages]
    if not account.dropped.get("excluded_page"):
        idle += [f"--exclude {pattern}" for pattern in rules.options.exclude]
    if idle:
        yield f"No page that people viewed fits {' or '.join(idle)}. A pattern looks like '/blog/*'."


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


def asset_rule(account: Account, decisions: Decisions) -> str:
    if account.asset_rule:
        return (
            f"{account.unconfirmed:,} visitors with a browser's name never loaded a style, script or image, "
            "as this site's people do. They are set aside as unconfirmed."
        )
    why = (
        "the log does not show that people load them" if decisions.formats_with_agents else "the log has no user agents"
    )
    return f"Visitors who load no styles, scripts or images are kept, because {why}."


def sizes_by_parameter(views: pl.DataFrame) -> pl.DataFrame:
    """Counts that add up across buckets, for `telling_parameters`."""
    size = pl.col("bytes").cast(pl.Float64)
    with_query = views.select("page", "parameter", "bytes").drop_nulls()
    return with_query.group_by("page", "parameter").agg(pl.len(), total=size.sum(), squares=(size * size).sum())


def telling_parameters(sizes: pl.DataFrame, pages: pl.Series) -> Iterator[str]:
    """Point out busy pages whose dropped query seems to select content: most views have it, and sizes differ."""
    count, mean = pl.col("len"), pl.col("total") / pl.col("len")
    found = sizes.group_by("page", "parameter").sum()
    found = found.filter(count >= max(30, len(pages) / 100), pl.col("squares") / count > 1.01 * mean * mean)
    for page, parameter, views, *_ in found.sort("len", "page", descending=True).head(3).iter_rows():
        if views > (pages == page).sum() / 2:
            yield f"The query of {page} seems to select its content. To keep it, add: --keep-param {parameter}"
