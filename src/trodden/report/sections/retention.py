"""How many people come back, by when they were first seen."""

import math
from typing import Literal

import polars as pl

from trodden import patterns
from trodden.errors import TooLittleDataError
from trodden.report import words
from trodden.report.blocks import Choice, Column, Findings, Grid, Table, Text, folded
from trodden.report.study import Study

_EVERY = {"day": "By day", "week": "By week", "month": "By month"}
_MOST_DAYS: dict[Literal["day", "week", "month"], float] = {"day": 16, "week": 200, "month": math.inf}
_MOST_COHORTS, _MOST_PERIODS = 16, 12


def find(study: Study) -> Findings:
    study.require_visits()
    if not study.period:
        raise TooLittleDataError("This input has no times, so it cannot show who comes back.")
    days = (study.period.end - study.period.start).days
    asked = (name for name in _MOST_DAYS if name == study.question.every)
    every = next(asked, None) or next(name for name, most in _MOST_DAYS.items() if days < most)
    cohorts = patterns.retention(study.sessions, every, where=study.chosen)
    choice, files = Choice("every", "The length of a period", _EVERY, every), {"retention": cohorts}
    if not cohorts["period"].max():
        return Findings(
            [choice, Text(f"These visits lie within one {every}, so nobody has had time to come back.", "empty")], files
        )
    recent = cohorts.filter(pl.col("cohort").rank("dense", descending=True) <= _MOST_COHORTS)
    periods = range(1, min(recent.select(pl.max("period")).item() or 1, _MOST_PERIODS) + 1)
    shares = {(cohort, period): share for cohort, period, share in recent["cohort", "period", "share"].rows()}
    rows = {
        f"{words.day(cohort)} · {words.people(people)}": [shares.get((cohort, period)) for period in periods]
        for cohort, people in recent.filter(period=0)["cohort", "people"].rows()
    }
    note = f"Of the people first seen in each {every}, the share who came again. The last {every} may not be over."
    grid = Grid("Who comes back", rows, [f"{every.capitalize()} {n}" for n in periods], note, "share", "First seen")
    columns = (
        Column("cohort", "First seen", "moment"),
        Column("period", f"{every.capitalize()}s later"),
        Column("people", "People"),
        Column("share", "Share", "share"),
    )
    listing = Table("retention", "Cohorts", cohorts, columns, command=study.command("retention", "--every", every))
    caveat = Text(patterns.retention_caveat(study.sessions))
    return Findings([choice, grid, caveat, folded("The same as a table", listing)], files)
