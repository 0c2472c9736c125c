"""The first screen: the main figures with their change, their trend, the things to do, and the top of each list."""

from datetime import date, timedelta
from typing import NamedTuple

import polars as pl

from trodden import patterns
from trodden.quantities import DAY
from trodden.report import words
from trodden.report.blocks import Advice, Chart, Figure, Findings, Headline, Text, Unit, beside
from trodden.report.sections.breakdowns import glimpse
from trodden.report.study import Study
from trodden.report.trends import LABELS
from trodden.sessions.where import Mask, no_match


class _Metric(NamedTuple):
    label: str
    unit: Unit = "count"
    more_is_better: bool = True


_METRICS = {
    "people": _Metric("People"),
    "visits": _Metric("Visits"),
    "views": _Metric("Page views"),
    "conversions": _Metric("Conversions"),
    "bounce_rate": _Metric("Bounce rate", "share", more_is_better=False),
    "duration_median": _Metric("Visit length", "duration"),
}
_GLIMPSES = (
    ("channel", "Channels", "sources"),
    ("source", "Top sources", "sources"),
    ("page", "Top pages", "pages"),
    ("entry", "Entry pages", "pages"),
    ("country", "Countries", "audience"),
    ("device", "Devices", "audience"),
)


def headline(study: Study) -> Findings:
    def totals(visits: Mask) -> dict[str, float | None]:
        return patterns.totals(study.sessions, goal=study.goals or None, where=visits, brief=True)._asdict()

    whole = totals(study.chosen)
    compared = [
        whole if side.sum() == whole["visits"] and study.window and number else totals(side)
        for number, side in enumerate(study.sides)
    ]
    notes = {"people": _doubt(study), "duration_median": "median, of 2+ pages"}
    if study.goals:
        notes["conversions"] = f"{words.written(whole['conversion_rate'] or 0, 'share')} of visits"
    figures = {
        name: Figure(label, whole[name], unit, _change(name, unit, compared), more_is_better, notes.get(name, ""))
        for name, (label, unit, more_is_better) in _METRICS.items()
        if (whole[name] is not None or name == "bounce_rate") and (study.goals or name != "conversions")
    }
    if not study.period:
        return Findings([Headline(figures, {}, _note(study))])
    traffic = patterns.traffic(study.sessions, goal=study.goals or None, where=study.chosen, period=study.period)
    charts = _charts(study, traffic, [name for name in figures if name in traffic.table])
    return Findings([Headline(figures, charts, _note(study))], {"traffic": traffic.table})


def _doubt(study: Study) -> str:
    if study.question.narrows or not study.sessions.views["undecided"].any():
        return ""
    fewest, most = study.sessions.people_range
    return f"at least {fewest:,}" if fewest < most else ""


def _change(name: str, unit: Unit, compared: list[dict[str, float | None]]) -> float | None:
    before, now = [each[name] for each in compared] or (None, None)
    if before is None or now is None:
        return None
    return now - before if unit == "share" else now / before - 1 if before else None


def _note(study: Study) -> str:
    said = []
    if study.periods:
        earlier, later = (words.span(*each) for each in study.periods)
        said.append(f"Changes are against {earlier}." if study.window else f"Changes set {later} against {earlier}.")
    if study.unpaired:
        said.append("Days that the log misses are left out of both.")
    if study.goals and not study.question.goal:
        said.append(f"A conversion is {words.text(study.goals[0], 70)}, the form that most people post.")
    return " ".join(said)


def _charts(study: Study, traffic: patterns.Traffic, names: list[str]) -> dict[str, Chart]:
    table, every = traffic
    if table.is_empty():
        return {}
    before = None
    if study.window and study.periods:
        earlier = study.periods[0]
        visits = study.passing & patterns.visits_in(study.sessions, earlier)
        before = patterns.traffic(study.sessions, every, goal=study.goals or None, where=visits, period=earlier).table
    is_one_day = every == "hour" and table["time"].dt.date().n_unique() == 1
    labels = table["time"].dt.strftime("%H:00" if is_one_day else LABELS[every]).to_list()
    days = [] if every == "hour" else [(str(start), str(_last_day(start, every))) for start in table["time"]]

    def chart(name: str) -> Chart:
        label, unit, _ = _METRICS[name]
        series = {label: table[name].to_list()}
        if before is not None:
            series["The period before"] = (before[name].to_list() + [None] * table.height)[: table.height]
        return Chart(f"{label} each {every}", labels, series, "area", unit, days=days)

    return {name: chart(name) for name in names}


def _last_day(first: date, every: str) -> date:
    if every == "month":
        return pl.Series([first]).dt.month_end().item()
    return first + (timedelta(weeks=1) - DAY) * (every == "week")


def find(study: Study) -> Findings:
    advice = Advice(
        "For the whole site, whatever the filter and dates." if study.site.live and study.question.narrows else ""
    )
    if study.where and not study.passing.any():
        return Findings([Text(no_match(study.sessions, study.where), "empty")])
    tables = [glimpse(study, *each) for each in _GLIMPSES]
    return Findings([beside(advice, *tables)])
