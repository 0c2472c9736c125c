"""Broken pages, missing files, server errors and slow pages, by the people who met them."""

from typing import Any

from trodden import patterns
from trodden.report import words
from trodden.report.drawing.blocks import Column, aside, sentence, table
from trodden.report.section import Action, Findings, Study

_MISSING = (404, 410)
_TITLES = {"page": "Broken pages", "server error": "Server errors", "asset": "Missing images, styles and scripts"}


def find(study: Study) -> Findings:
    broken, timed = patterns.faults(study.sessions), patterns.slow_pages(study.sessions)
    failures = [
        table(
            title,
            broken.filter(kind=kind),
            Column("page", "Asked for", "url"),
            Column("people", "People"),
            Column("hits", "Times"),
            Column("status", "Status"),
            Column("linked_from", "Linked from", "page"),
            bars="people",
        )
        for kind, title in _TITLES.items()
    ]
    lead = "Only people's requests count here, and not what scanners asked for."
    none = "Nobody met a broken page or a server error."
    if not patterns.records_failures(study.sessions):
        none = "This input holds no failed requests. An access log would show them."
    blocks = [aside(lead) if broken.height else sentence(none), *failures]
    slowest = table(
        "Slowest pages",
        timed,
        Column("page", "Page", "page"),
        Column("people", "People"),
        Column("seconds_median", "Usually takes", "duration"),
        Column("seconds_p95", "1 in 20 takes over", "duration"),
        note="The server's time to answer, for pages with five or more views.",
        bars="seconds_median",
    )
    untimed = aside(
        "The log has too few timings to show slow pages. End each line with nginx's rt=$request_time, "
        "or give --format with $request_time or Apache's %D in it."
    )
    worst = broken.unique("page", keep="first", maintain_order=True).head(5)
    slow = timed.filter("slow").sort("people", descending=True, maintain_order=True)
    actions = [*map(_mend, worst.to_dicts()), *map(_speed_up, slow.head(1).to_dicts())]
    return Findings([*blocks, slowest or untimed], {"broken": broken, "slow_pages": timed}, actions)


def _mend(fault: dict[str, Any]) -> Action:
    page, origin = words.name(fault["page"]), words.name(fault["linked_from"])
    evidence = f"It failed {words.counted(fault['hits'], 'time')}, with status {fault['status']}."
    if fault["kind"] == "server error":
        title = f"Fix the server error on {page}"
    elif fault["status"] not in _MISSING:
        title = f"Find out why people are refused {page}"
    elif fault["kind"] == "asset":
        title = f"Restore the missing file {page}"
    elif fault["on_site"] and fault["links"] == 1:
        return Action(f"Mend the link from {origin} to {page}", evidence, fault["people"], "faults")
    else:
        title = f"Mend the links to {page}" if fault["on_site"] else f"Restore or redirect {page}"
    if fault["linked_from"]:
        others = f" and {words.counted(fault['links'] - 1, 'other page')}" if fault["links"] > 1 else ""
        evidence += f" It is linked from {origin}{others}."
    return Action(title, evidence, fault["people"], "faults")


def _speed_up(slow: dict[str, Any]) -> Action:
    evidence = f"The server usually takes {words.duration(slow['seconds_median'])} to send it."
    return Action(f"Speed up {words.name(slow['page'])}", evidence, slow["people"], "faults")
