"""The first screen: the main figures with their change, their trend, the things to do, and the top of each list."""

from datetime import date, timedelta
from typing import Any, NamedTuple

import polars as pl

from trodden import patterns
from trodden.patterns.selection import count_visits
from trodden.patterns.visit_filter import VisitFilter
from trodden.quantities import DAY
from trodden.report import words
from trodden.report.blocks import SURE, Advice, Change, Chart, Figure, Findings, Headline, Text, Unit, beside
from trodden.report.sections import bots
from trodden.report.sections.breakdowns import glimpse
from trodden.report.study import Study
from trodden.report.trends import LABELS
from trodden.sessions.where import no_match

Totals = dict[str, Any]


class _Metric(NamedTuple):
    label: str
    unit: Unit = "count"


_METRICS = {
    "people": _Metric("People"),
    "visits": _Metric("Visits"),
    "views": _Metric("Page views"),
    "conversions": _Metric("Conversions"),
    "bounce_rate": _Metric("Bounce rate", "share"),
    "duration_median": _Metric("Median length", "duration"),
}
_MOST_SLOTS = 200  # in a very short log, one line with a wrong clock can add centuries
_GLIMPSES = (
    ("channel", "Channels", "sources"),
    ("source", "Top sources", "sources"),
    ("page", "Top pages", "pages"),
    ("entry", "Entry pages", "pages"),
    ("country", "Countries", "audience"),
    ("device", "Devices", "audience"),
)


def headline(study: Study) -> Findings:
    def totals(visits: VisitFilter) -> Totals:
        return patterns.totals(study.sessions, goal=study.goals or None, where=visits, brief=True)._asdict()

    whole = totals(study.chosen)
    compared = [whole if side == study.chosen else totals(side) for side in study.sides]
    notes = {"people": _doubt(study)}
    if study.goals:
        notes["conversions"] = f"{words.share(whole['conversion_rate'] or 0)} of visits"
    figures = {
        name: Figure(label, whole[name], unit, _change(name, *compared) if compared else None, notes.get(name, ""))
        for name, (label, unit) in _METRICS.items()
        if (whole[name] is not None or name == "bounce_rate") and (study.goals or name != "conversions")
    }
    if not study.period:
        return Findings([Headline(figures, {}, _note(study))])
    traffic = study.traffic
    charts = _charts(study, traffic, [name for name in figures if name in traffic.table])
    return Findings([Headline(figures, charts, _note(study), study.change_label)], {"traffic": traffic.table})


def _doubt(study: Study) -> str:
    if study.question.narrows:
        return ""
    fewest, most = study.sessions.people_range
    return f"at least {fewest:,}" if fewest < most else ""


def _change(name: str, earlier: Totals, later: Totals) -> Change | None:
    before, now = earlier[name], later[name]
    if before is None or now is None:
        return None
    if name == "bounce_rate":
        variance = sum(each[name] * (1 - each[name]) / each["visits"] for each in (earlier, later))
        return Change.of(now - before, (now - before) ** 2 > SURE**2 * variance > 0, more_is_better=False)
    if name in ("people", "visits", "conversions"):
        return Change.of_counts(before, now)
    # Views and lengths come in whole visits, and vary about twice as much as the visits' number does.
    variance = sum(2 / max(each["visits"], 1) for each in (earlier, later)) * (1 if name == "views" else 3)
    return Change.of(now / before - 1, (now / before - 1) ** 2 > SURE**2 * variance) if before else None


def _note(study: Study) -> str:
    said = []
    if study.periods:
        earlier, later = (words.span(*each) for each in study.periods)
        said.append(
            f"Changes are against {earlier}." if study.window else f"Changes are for {later}, against {earlier}."
        )
    if study.unpaired:
        said.append("Days with gaps in the log are left out of both.")
    if study.goals and not study.question.goal:
        said.append(f"A conversion is {words.text(study.goals[0], 70)}, since no goal is set.")
    return " ".join(said)


def _charts(study: Study, traffic: patterns.Traffic, names: list[str]) -> dict[str, Chart]:
    table, every = traffic.table.tail(_MOST_SLOTS), traffic.every
    if table.height < 2 or not len(study.sessions):
        return {}
    before = None
    if study.window and study.periods:
        earlier = study.periods[0]
        before = patterns.traffic(
            study.sessions, every, goal=study.goals or None, where=study.passing, period=earlier
        ).table
    is_one_day = every == "hour" and table["time"].dt.date().n_unique() == 1
    labels = table["time"].dt.strftime("%H:00" if is_one_day else LABELS[every]).to_list()
    days = [] if every == "hour" else [(str(start), str(_last_day(start, every))) for start in table["time"]]

    def chart(name: str) -> Chart:
        label, unit = _METRICS[name]
        series = {label: table[name].to_list()}
        if before is not None:
            series["The period before"] = (before[name].to_list() + [None] * table.height)[: table.height]
        return Chart(
            f"{label} each {every}",
            labels,
            series,
            "area" if table.height > 3 or before is not None else "columns",
            unit,
            days=days,
        )

    return {name: chart(name) for name in names}


def _last_day(first: date, every: str) -> date:
    if every == "month":
        return pl.Series([first]).dt.month_end().item()
    return first + (timedelta(weeks=1) - DAY) * (every == "week")


def find(study: Study) -> Findings:
    if study.where and not study.size and not count_visits(study.sessions, study.passing):
        return Findings([Text(no_match(study.sessions, study.where), "empty")])
    tables = [*(glimpse(study, *each) for each in _GLIMPSES if study.has(each[0])), bots.glimpse(study)]
    if study.site.live and study.question.narrows:
        return Findings([beside(*tables, Advice("For the whole site, whatever the filter and dates."))])
    return Findings([beside(Advice(), *tables)])
