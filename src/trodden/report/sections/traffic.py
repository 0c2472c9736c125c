"""When people came, from where, and on what."""

import polars as pl
from markupsafe import Markup

from trodden import patterns
from trodden.report import words
from trodden.report.drawing import charts
from trodden.report.drawing.blocks import Column, aside, beside, figures, folded, group, table
from trodden.report.section import Findings, Study
from trodden.sessions import Sessions

_TIME_LABELS = {"hour": "%-d %b %H:00", "day": "%-d %b", "week": "%-d %b %Y", "month": "%b %Y"}
_LONG_VISIT = 10
_MOST_COLUMNS = 150
_ORIGINS = {
    "source": ("Referring sites", "Site", "referrers"),
    "campaign": ("Campaigns", "Campaign", "utm_ tags"),
    "device": ("Devices", "Device", "user agents"),
}
_PLAIN_SOURCES = {"direct": "(typed in, or a bookmark)", "internal": "(a page of this site, left open)"}


def headline(study: Study) -> Findings:
    totals = patterns.totals(study.sessions)
    known = [
        ("people", totals.people, words.count),
        ("visits", totals.visits, words.count),
        ("page views", totals.views, words.count),
        ("left after one page", totals.bounce_rate, words.share),
        ("typical time of longer visits", totals.duration_median, words.duration),
    ]
    blocks = [figures((label, write(value)) for label, value, write in known if value is not None)]
    counts, every = patterns.traffic(study.sessions)
    if 5 < counts.height <= _MOST_COLUMNS:
        blocks.append(charts.spark(f"visits each {every}", counts["visits"].to_list()))
    return Findings([group("headline", *blocks)])


def find(study: Study) -> Findings:
    sessions = study.sessions
    found = _over_time(sessions) if sessions.has_times else Findings([aside("The input has no times.")])
    origins, lacking = [], []
    for by, (title, label, field) in _ORIGINS.items():
        rows = found.tables[f"{by}s"] = patterns.stats(sessions, by)
        columns = (
            Column("people", "People"),
            Column("visits", "Visits"),
            Column("bounce_rate", "One page only", "share"),
        )
        shown = rows.with_columns(pl.col(by).replace(_PLAIN_SOURCES)) if by == "source" else rows
        origins.append(table(title, shown, Column(by, label, "text"), *columns, bars="visits"))
        lacking += [field] if rows.is_empty() else []
    found.blocks.append(beside(origins[0], group("stack", *origins[1:])))
    if lacking:
        found.blocks.append(aside(f"These visits have no {words.listed(lacking, 'or')} in the log."))
    return found


def _over_time(sessions: Sessions) -> Findings:
    counts, every = patterns.traffic(sessions)
    zone = words.zone(sessions.account.timezone)
    shown, note = counts, f"Times are in {zone}."
    if counts.height > _MOST_COLUMNS:  # one line with a wrong clock can add centuries
        shown = counts.filter(pl.col("visits") > 0).tail(_MOST_COLUMNS)
        note += f" Only the last {shown.height} {every}s with visits are shown."
    labels = shown["time"].dt.strftime(_TIME_LABELS[every]).to_list()
    chart = charts.columns(f"Visits each {every}", labels, shown["visits"].to_list(), note)
    listing = table(
        f"Traffic each {every}",
        shown.with_columns(pl.col("time").dt.strftime("%Y-%m-%d %H:%M" if every == "hour" else "%Y-%m-%d")),
        Column("time", every.capitalize(), "text"),
        Column("people", "People"),
        Column("visits", "Visits"),
        Column("views", "Page views"),
        rows=_MOST_COLUMNS,
    )
    week = Markup() if every == "hour" else _week(patterns.rhythm(sessions), zone)
    lengths = _lengths(patterns.frequencies(sessions))
    return Findings([chart, folded("The same as a table", listing), beside(week, lengths)], {"traffic": counts})


def _week(rhythm: pl.DataFrame, zone: str) -> Markup:
    days = rhythm.group_by("weekday", maintain_order=True).agg("visits")
    weekday, hour, _ = rhythm.sort("visits", descending=True, maintain_order=True).row(0)
    rows = {name[:3]: visits for name, visits in days.iter_rows()}
    note = f"The busiest hour is {weekday} from {hour:02}:00 ({zone})."
    return charts.heat("When people come", rows, [f"{hour:02}:00" for hour in range(24)], note)


def _lengths(bins: pl.DataFrame) -> Markup:
    pooled = bins.group_by(pl.col("at_least").clip(upper_bound=_LONG_VISIT), maintain_order=True).agg(pl.sum("count"))
    labels = [f"{pages}{'+' * (pages == _LONG_VISIT)}" for pages in pooled["at_least"]]
    return charts.columns("How far people go", labels, pooled["count"].to_list(), "Visits, by their number of pages.")
