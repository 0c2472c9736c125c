"""This period against the one before."""

from dataclasses import replace
from typing import Any

import polars as pl

from trodden import patterns
from trodden.errors import TooLittleDataError
from trodden.quantities import DAY
from trodden.report import words
from trodden.report.blocks import Action, Block, Change, Column, Figure, Figures, Findings, Table, Text
from trodden.report.sections.breakdowns import VALUE_NAMES
from trodden.report.study import Study, bounds

_SUBJECTS = {
    "page": "Visits that see {}",
    "folder": "Visits that see a page under {}",
    "entry": "Visits that begin at {}",
    "exit": "Visits that end at {}",
    "source": "Visits from {}",
    "referrer": "Visits from {}",
    "channel": "Visits from the channel {}",
    "campaign": "Visits from the campaign {}",
    "event": "Visits with {}",
    "goal": "Conversions ({})",
}
_OVERALL = {"visits a day": "Visits a day", "views per visit": "Pages a visit", "bounce rate": "Bounce rate"}
_MOST_ROWS = 1_000
_GRAVE_FALL, _WORTH_A_LOOK = 0.2, 0.25


def find(study: Study) -> Findings:
    study = replace(study, question=replace(study.question, compare=""))
    period, at = study.site.usual_length, None
    if study.window:
        if not study.periods:
            raise TooLittleDataError("There is no period before these dates to compare with. Choose a shorter one.")
        length = study.window.end - study.window.start
        period = f"{round(length / DAY * 24)}h" if length % DAY else f"{length.days}d"
        at = bounds(study.window)[0]
    comparison = patterns.compare_periods(
        study.sessions, period, at, goal=study.goals or None, where=study.where or None
    )
    asked = [word for flag, value in (("--compare", period), ("--at", at)) if value for word in (flag, value)]
    blocks = draw(comparison, study.command("changes", *asked, goals=True, dates=False))
    method = "Weekdays are paired, errors are clustered by visitor, and Bonferroni's correction is at 1%."
    return Findings(blocks, {"changes": comparison.table}, _look_into(comparison), method)


def draw(comparison: patterns.Comparison, command: str = "") -> list[Block]:
    overall = comparison.table.filter(pl.col("kind").is_in(["overall", "goal"])).sort("kind", "name", descending=True)
    changed = comparison.table.filter("changed").head(_MOST_ROWS).to_dicts()
    schema: dict[str, Any] = {
        **comparison.table.schema,
        **dict.fromkeys(("what", "before", "after", "cause"), pl.String),
    }
    rows = pl.DataFrame(list(map(_worded, changed)), schema)
    listing = Table(
        "changes",
        "Changes that chance does not explain",
        rows.with_columns(change=pl.col("second") / pl.col("first") - 1),
        (
            Column("what", "What", "url"),
            Column("before", "Before", "text"),
            Column("after", "Now", "text"),
            Column("change", "Change", "change"),
            Column("first_count", "Count before"),
            Column("second_count", "Count now"),
            Column("cause", "Mostly from", "text"),
        ),
        "Percentages are of each period's visits. The surest large changes come first.",
        command=command,
        key=("kind", "name"),
        empty="Nothing changed by more than chance would explain.",
    )
    lead = f"{words.span(*comparison.second)}, against {words.span(*comparison.first)}"
    return [Text(lead, "finding"), Figures(list(map(_figure, overall.to_dicts()))), listing]


def _figure(row: dict[str, Any]) -> Figure:
    row, change = _worded(row), None
    if row["is_share"] or row["first"]:
        size = row["difference"] / (1 if row["is_share"] else row["first"])
        change = Change.of(size, row["changed"], more_is_better=row["name"] != "bounce rate")
    note = f"was {row['before']}" + ", within chance" * (not row["changed"])
    return Figure(row["what"], row["second"], "share" if row["is_share"] else "number", change, note)


def _subject(dimension: str, value: str) -> str:
    named = VALUE_NAMES.get(dimension, {}).get(value) or words.name(value)
    return (
        _SUBJECTS[dimension].format(named)
        if dimension in _SUBJECTS
        else f"Visits whose {words.text(dimension)} is {named}"
    )


def _worded(row: dict[str, Any]) -> dict[str, Any]:
    unit = "share" if row["is_share"] else "number"
    return row | {
        "what": _OVERALL[row["name"]] if row["kind"] == "overall" else _subject(row["kind"], row["name"]),
        "before": words.written(row["first"], unit),
        "after": words.written(row["second"], unit),
        "cause": _subject(row["cause_kind"], row["cause_name"]) if row["cause_kind"] else None,
    }


def _look_into(comparison: patterns.Comparison) -> list[Action]:
    """A fall in visits or conversions is urgent. Of all else, one change is enough: most have a common cause."""
    changed = [_worded(row) for row in comparison.table.filter("changed").head(_MOST_ROWS).to_dicts()]
    main = [
        row for row in changed if row["kind"] == "goal" or (row["kind"], row["name"]) == ("overall", "visits a day")
    ]
    falls = [row for row in main if row["second"] <= row["first"] * (1 - _GRAVE_FALL)]
    large = [row for row in main + changed if abs(row["difference"]) >= _WORTH_A_LOOK * row["first"]]
    return [_action(row, comparison.second, bool(falls)) for row in falls or large[:1]]


def _action(row: dict[str, Any], period: patterns.Period, is_urgent: bool) -> Action:
    is_traffic = (row["kind"], row["name"]) == ("overall", "visits a day")
    what = "visits" if is_traffic else row["what"][0].lower() + row["what"][1:]
    fell = row["difference"] < 0
    size = f" by {words.share(-row['difference'] / row['first'])}" if fell else ""
    moved = f"went {'down' if fell else 'up'} from {row['before']} to {row['after']}"
    evidence = f"{row['what'] if row['kind'] == 'overall' else 'Their share'} {moved} in {words.span(*period)}."
    if row["cause"]:
        evidence += f" Most of it is in {row['cause'][0].lower()}{row['cause'][1:]}."
    people = words.roughly(row["people"] * abs(row["difference"]) / (row["first"] + row["second"]))
    subject = "conversions" if row["kind"] in ("goal", "event") else row["cause_name"] or row["name"]
    return Action(
        f"Find out why {what} {'fell' if fell else 'rose'}{size}",
        evidence,
        people,
        "changes",
        estimated=True,
        urgency="urgent" if is_urgent else "idea",
        table="changes",
        row=(row["kind"], row["name"]),
        stake=people * (5 if row["kind"] == "goal" else 1 if fell else 0.3),
        subject=subject if fell else "",
    )
