"""The first screen as plain text, for a terminal or for cron to mail."""

from typing import Literal

from trodden.report import page, words
from trodden.report.file import Report
from trodden.report.sections.breakdowns import VALUE_NAMES
from trodden.report.sections.quality import ledger

Line = tuple[str, Literal["bold", "dim"] | None]
_MOST_CHANNELS = 5


def lines(report: Report, title: str | None = None) -> list[Line]:
    account = report.study.visits.account
    heading = ", ".join(filter(None, [words.text(title or page.usual_title(account)), report.period]))
    return [(heading, "bold"), ("", None), *_figures(report), *_shares(report), ("", None), *_things_to_do(report)]


def _figures(report: Report) -> list[Line]:
    heading = report.headline.change_label
    said: list[Line] = [(f"{'In all':>25}   Change, {heading}", "dim")] if heading else []
    for label, value, unit, change, note in report.headline.figures.values():
        changed = words.change_in(change.size, unit).replace("−", "-") if change else ""
        said.append((f"  {label:<13}{words.written(value, unit) or '-':>10}{changed:>10}  {note}".rstrip(), None))
    return said + [(f"  {report.headline.note}", "dim")] * bool(report.headline.note)


def _shares(report: Report) -> list[Line]:
    account, channels = report.study.visits.account, report.table("channels")
    shares = {
        "Channels": [] if channels.is_empty() else channels["channel", "share"].head(_MOST_CHANNELS).rows(),
        words.counted(account.lines, "line"): [(name, n / account.lines) for name, n in ledger(account).items() if n],
    }
    said = [
        f"{label}: "
        + "; ".join(f"{words.share(share)} {VALUE_NAMES['channel'].get(name, name)}" for name, share in parts)
        for label, parts in shares.items()
        if parts
    ]
    return [(line, None) for line in ["", *said]] if said else []


def _things_to_do(report: Report) -> list[Line]:
    said: list[Line] = [("Things to do", "bold")]
    for number, action in enumerate(report.actions, 1):
        people = f" ({'about ' * action.estimated}{words.people(action.people)})" if action.people else ""
        urgent = "Urgent: " if action.urgency == "urgent" else ""
        said += [(f"  {number}. {urgent}{action.title}{people}", None), (f"     {action.evidence}", "dim")]
    return said if report.actions else [*said, (f"  {words.NOTHING_TO_DO}", None)]
