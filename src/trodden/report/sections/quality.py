"""Where every line of the log went, and how the figures were made."""

import shlex
from collections import Counter

import polars as pl

from trodden import patterns
from trodden.report import words
from trodden.report.blocks import Column, Findings, Shares, Table, Terms, Text, beside
from trodden.report.study import Study, flags
from trodden.sessions import Account
from trodden.sessions.account import REASONS, Bot
from trodden.version import __version__

_VIEWS, _OTHERS, _BOTS = "people's page views", "their images, posts, reloads and the like", "bots"
_SET_ASIDE = {
    "headers and repeated lines": ("comment", "duplicate"),
    "left out by the options": ("outside_period", "filtered_out", "excluded_client", "other_site", "excluded_page"),
    "unreadable": ("unreadable", "incomplete"),
}
_MOST_DAYS_NAMED = 12


def ledger(account: Account) -> dict[str, int]:
    """The lines in a few broad groups."""
    group_of = {reason: name for name, reasons in _SET_ASIDE.items() for reason in reasons}
    groups = Counter(dict.fromkeys((_VIEWS, _OTHERS, _BOTS, *_SET_ASIDE), 0))
    groups[_VIEWS] = account.lines - sum(account.dropped.values())
    for reason, lines in account.dropped.items():
        groups[_BOTS if reason.startswith("robot_") else group_of.get(reason, _OTHERS)] += lines
    return dict(groups)


def find(study: Study) -> Findings:
    account = study.dated.account
    counts = {"view": account.lines - sum(account.dropped.values()), **account.dropped}
    meanings = {"view": "People's page views", **REASONS}
    lines = pl.DataFrame(
        [(reason, meanings[reason], count, count / max(account.lines, 1)) for reason, count in counts.items() if count],
        schema={"reason": pl.String, "meaning": pl.String, "lines": pl.Int64, "share": pl.Float64},
        orient="row",
    ).sort("lines", descending=True, maintain_order=True)
    bots = pl.DataFrame(account.bots, schema=Bot.__annotations__, orient="row")
    bots = bots.sort("lines", descending=True, maintain_order=True)
    by_reason = Table(
        "lines",
        "Lines, by what they were",
        lines,
        (Column("meaning", "What it was", "text"), Column("lines", "Lines"), Column("share", "Share", "share")),
        bar="lines",
        command=study.command("sessions", where=()),
        rows=len(meanings),
    )
    by_rule = Table(
        "robots",
        "How bots were known",
        bots,
        (Column("name", "Bot", "text"), Column("rule", "Known by", "text", names=REASONS), Column("lines", "Lines")),
        "Over the whole log. None of them is in the figures for people.",
        bar="lines",
        command=study.command("sessions", where=(), dates=False),
    )
    note = f"Each of the {account.lines:,} lines is counted once" + (", whatever the filter." if study.where else ".")
    shares = Shares("Where every line went", ledger(account), note)
    blocks = [shares, beside(by_reason, by_rule), *map(Text, account.notes), Terms("How this was made", _terms(study))]
    return Findings(blocks, {"lines": lines, "robots": bots})


def _terms(study: Study) -> dict[str, str]:
    account, (fewest, most) = study.sessions.account, study.sessions.people_range
    missing = list(map(words.day, patterns.missing_days(study.sessions)))
    more = f" and {len(missing) - _MOST_DAYS_NAMED:,} more" if missing[_MOST_DAYS_NAMED:] else ""
    terms = {
        "People": "A person is a network address with one browser, or a user id where the input has one. Someone with "
        "two devices counts twice, and an office behind one address may count once.",
        "Undecided": f"The log cannot tell {most - fewest:,} of the {most:,} people from bots." * (fewest < most),
        "Visits": "Unless the options say otherwise, a visit ends after 30 minutes without a page view, and a reload "
        "is not a new view. A bounce is a visit of one page.",
        "Days missing": ", ".join(missing[:_MOST_DAYS_NAMED]) + more,
        "Time zone": words.zone(account.timezone) * study.sessions.has_times,
        "Format": ", ".join(account.formats),
        "Columns": "; ".join(f"{role}: {name}" for role, name in account.columns.items()),
        "Options": shlex.join(flags({**study.options, "goal": study.question.goal, "compare": study.site.compare})),
        "Version": f"Trodden {__version__}, with the seed {study.site.random_state}",
    }
    return {term: meaning for term, meaning in terms.items() if meaning}
