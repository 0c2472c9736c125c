"""Broken pages and forms, missing files, server errors and slow pages, by the people who met them."""

import polars as pl

from trodden import patterns
from trodden.errors import TooLittleDataError
from trodden.patterns.errors import REQUEST
from trodden.report import words
from trodden.report.blocks import Action, Column, Figure, Figures, Findings, Table, Text
from trodden.report.sections import repairs
from trodden.report.sections.breakdowns import median_error
from trodden.report.study import Study

_STATES = {"new": "New", "ongoing": "Ongoing", "mended": "Mended"}


def find(study: Study) -> Findings:
    if not patterns.records_failures(study.sessions):
        raise TooLittleDataError("This input holds no failed requests. An access log would show them.")
    # A report's "now" is the end of its period. The live page says what has become of that period's faults since.
    sessions, period = (study.sessions, study.window) if study.site.live else (study.dated, None)
    faults = patterns.faults(sessions, where=study.where or None, period=period)
    files = {"broken": faults}
    if faults.is_empty():
        return Findings([Text("Nobody met a broken page, a broken form or a server error.", "empty")], files)
    rows = faults.with_columns(request=REQUEST)
    rows = rows.with_columns(kind=pl.when("post").then(pl.lit("form")).otherwise("kind"))
    columns = (
        Column("request", "Asked for", "url"),
        Column("status", "Status", "tag"),
        Column("state", "State", "tag", names=_STATES),
        Column("people", "People"),
        Column("hits", "Times"),
        Column("last_seen", "Last seen", "moment"),
        Column("linked_from", "Linked from", "url"),
    )
    tables = {
        fault: Table(
            id, title, rows.filter(kind=fault), columns, bar="people", command=study.command("faults"), key=repairs.KEY
        )
        for fault, (id, title) in repairs.TABLES.items()
    }
    is_live = (pl.col("state") != "mended") & ~pl.col("unprompted")
    live = dict(rows.filter(is_live)["kind"].value_counts().rows())
    counts = Figures(
        [Figure(title, live.get(fault, 0), note="not mended") for fault, (_, title) in repairs.TABLES.items()]
    )
    said = Text("Only people's requests count here, and not what scanners asked for.")
    worst_first = sorted(tables.values(), key=lambda each: -each.frame.filter(is_live)["recent_people"].sum())
    return Findings([counts, *worst_first, said], files, repairs.needed(rows, sessions))


def find_slow(study: Study) -> Findings:
    if not patterns.records_failures(study.sessions):
        return Findings([])
    timed = patterns.slow_pages(study.sessions, study.chosen)
    if timed.is_empty():
        said = (
            "The log has too few timings to show slow pages. End each line with nginx's rt=$request_time, "
            "or give --format with $request_time or Apache's %D in it."
        )
        return Findings([Text(said)], {"slow_pages": timed})
    listing = Table(
        "slow_pages",
        "Slowest pages",
        timed,
        (
            Column("page", "Page", "page", "page"),
            Column("people", "People"),
            Column("seconds_median", "Median", "duration"),
            Column("seconds_p95", "1 in 20 takes over", "duration"),
        ),
        f"The server's time to answer, for pages with five or more views. {median_error(timed)}".strip(),
        bar="seconds_median",
        command=study.command("faults", "--slow"),
        key=("page",),
    )
    slow = timed.filter("slow").sort("people", descending=True, maintain_order=True)
    actions = [
        Action(
            f"Speed up {words.name(page)}"
            + (f" and {words.counted(slow.height - 1, 'other page')}" if slow.height > 1 else ""),
            f"The server usually takes {words.duration(seconds)} to send it.",
            people,
            "errors",
            urgency="fault",
            table="slow_pages",
            row=(page,),
            stake=people * study.recent_share * 0.3,
        )
        for page, people, seconds in slow["page", "people", "seconds_median"].head(1).rows()
    ]
    return Findings([listing], {"slow_pages": timed}, actions)
