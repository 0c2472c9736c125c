"""Where every line of the log went."""

import polars as pl

from trodden.report.drawing.blocks import Column, aside, beside, table
from trodden.report.section import Findings, Study
from trodden.sessions import Bot, Sessions
from trodden.sessions.account import REASONS

_KNOWN_BY = {
    "robot_agent": "its user agent",
    "robot_robots_txt": "read robots.txt",
    "robot_probe": "probed for weak spots",
    "robot_speed": "too fast for a person",
    "robot_no_assets": "loaded no assets",
}
_SET_ASIDE = {
    "robots and scanners": _KNOWN_BY.keys() - {"robot_no_assets"},
    "unconfirmed visitors": {"robot_no_assets"},
    "headers and repeated lines": {"comment", "duplicate"},
    "left out by the options": {"outside_period", "excluded_client", "other_site", "excluded_page"},
    "unreadable": {"unreadable"},
}


def ledger(sessions: Sessions) -> dict[str, int]:
    """The lines in a few broad groups, for the first screen."""
    dropped = sessions.account.dropped
    groups = {name: sum(dropped.get(reason, 0) for reason in reasons) for name, reasons in _SET_ASIDE.items()}
    others = sum(dropped.values()) - sum(groups.values())
    views = sessions.account.lines - sum(dropped.values())
    return {"people's page views": views, "their images, reloads and other requests": others, **groups}


def find(study: Study) -> Findings:
    account = study.sessions.account
    counts = {"view": account.lines - sum(account.dropped.values()), **account.dropped}
    meanings = {"view": "People's page views", **REASONS}
    lines = pl.DataFrame(
        [(reason, meanings[reason], count, count / max(account.lines, 1)) for reason, count in counts.items() if count],
        schema={"reason": pl.String, "meaning": pl.String, "lines": pl.Int64, "share": pl.Float64},
        orient="row",
    ).sort("lines", descending=True, maintain_order=True)
    robots = pl.DataFrame(account.bots, schema=Bot.__annotations__, orient="row")
    robots = robots.sort("lines", descending=True, maintain_order=True)
    by_reason = table(
        "Lines",
        lines,
        Column("meaning", "What it was", "text"),
        Column("lines", "Lines"),
        Column("share", "Share", "share"),
        note=f"Each of the {account.lines:,} lines is counted once.",
        bars="lines",
    )
    by_name = table(
        "Robots",
        robots.with_columns(pl.col("rule").replace(_KNOWN_BY)),
        Column("name", "Name", "text"),
        Column("rule", "Known by", "text"),
        Column("visitors", "Visitors"),
        Column("lines", "Lines"),
        note="None of them is in the other sections' figures.",
        bars="lines",
    )
    return Findings([beside(by_reason, by_name), *map(aside, account.notes)], {"lines": lines, "robots": robots})
