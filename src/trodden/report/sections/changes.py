"""This period against the last."""

from typing import Any

import polars as pl
from markupsafe import Markup

from trodden import patterns
from trodden.report import words
from trodden.report.drawing.blocks import ROWS, Column, aside, figures, sentence, table
from trodden.report.section import Action, Findings, Study

_SUBJECTS = {
    "page": "Visits that see {}",
    "folder": "Visits that see a page under {}",
    "entry": "Visits that begin at {}",
    "source": "Visits from {}",
    "campaign": "Visits from the campaign {}",
    "device": "Visits on a {}",
    "post": "Visits that post to {}",
}
_OVERALL = {"visits a day": "Visits a day", "views per visit": "Pages a visit", "bounce rate": "One-page visits"}


def find(study: Study) -> Findings:
    comparison = patterns.compare_periods(study.sessions, study.compare)
    actions = [_look_into(row, comparison.second) for row in _changed(comparison)[:1]]
    method = (
        "Differences between the periods, with errors clustered by visitor and Bonferroni's correction at 1%. "
        "The people whom a change concerns are those counted in either period, times its difference over its sum."
    )
    return Findings(draw(comparison), {"changes": comparison.table}, actions, method)


def draw(comparison: patterns.Comparison) -> list[Markup]:
    overall = map(_worded, comparison.table.filter(kind="overall").sort("name", descending=True).to_dicts())
    listing = table(
        "Changes that chance does not explain",
        pl.DataFrame(_changed(comparison)),
        Column("what", "What", "url"),
        Column("before", "Before", "text"),
        Column("after", "Now", "text"),
        Column("first_count", "Count before"),
        Column("second_count", "Count now"),
        note="Percentages are of each period's visits. The surest large changes come first.",
    )
    return [
        sentence(f"{_span(comparison.second)}, against {_span(comparison.first)}:"),
        figures((f"{row['what'].lower()}, {_verdict(row)}", row["after"]) for row in overall),
        listing or aside("Nothing changed by more than chance would explain."),
    ]


def _changed(comparison: patterns.Comparison) -> list[dict[str, Any]]:
    return [_worded(row) for row in comparison.table.filter("changed").head(ROWS).to_dicts()]


def _span(period: patterns.Period) -> str:
    return words.span(period.start, period.end)


def _worded(row: dict[str, Any]) -> dict[str, Any]:
    is_share = row["kind"] != "overall" or row["name"] == "bounce rate"
    write = words.share if is_share else words.number
    what = _OVERALL[row["name"]] if row["kind"] == "overall" else _SUBJECTS[row["kind"]].format(words.name(row["name"]))
    return row | {"what": what, "before": write(row["first"]), "after": write(row["second"])}


def _verdict(row: dict[str, Any]) -> str:
    if not row["changed"]:
        return f"much as before ({row['before']})"
    return f"{'up' if row['difference'] > 0 else 'down'} from {row['before']}"


def _look_into(row: dict[str, Any], period: patterns.Period) -> Action:
    title = f"Find out why {row['what'][0].lower()}{row['what'][1:]} {'rose' if row['difference'] > 0 else 'fell'}"
    evidence = f"{row['after']} in {_span(period)}, against {row['before']} in the period before."
    people = words.roughly(row["people"] * abs(row["difference"]) / (row["first"] + row["second"]))
    return Action(title, evidence, people, "changes", estimated=True)
