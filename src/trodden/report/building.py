"""Running the sections: once for all visits, and again for each kind of visit."""

import warnings
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
from threadpoolctl import threadpool_limits

from trodden import patterns
from trodden.errors import TooLittleDataError
from trodden.patterns.goals import views_before_goal
from trodden.progress import announce
from trodden.report import sections, words
from trodden.report.section import FEWEST_PEOPLE, Action, Findings, Kind, Section, Study, attempt

MOST_ACTIONS = 5
_MOST_FROM_A_SECTION = 3
_FEW_VISITS = 100
_MOST_VIEWS_FOR_TWO_THREADS = 3_000_000  # each section at work holds arrays as long as the views

Results = dict[Section, Findings]


@dataclass(frozen=True)
class Report:
    """What the sections found for all visits, and for each of the `kinds`."""

    study: Study
    results: Results
    by_kind: list[Results]

    @property
    def kinds(self) -> list[Kind]:
        return [kind for found in self.results.values() for kind in found.kinds]

    @property
    def remark(self) -> str:
        return "".join(found.remark for found in self.results.values())

    @property
    def actions(self) -> list[Action]:
        """The things to do that concern the most people. One section does not crowd out the others."""
        offered = (action for found in self.results.values() for action in found.actions)
        ranked = sorted((each for each in offered if each.people >= FEWEST_PEOPLE), key=lambda each: -each.people)

        def crowds(action: Action) -> bool:
            return [each for each in ranked if each.section == action.section].index(action) >= _MOST_FROM_A_SECTION

        return sorted(sorted(ranked, key=crowds)[:MOST_ACTIONS], key=ranked.index)

    @property
    def warnings(self) -> list[str]:
        sessions = self.study.sessions
        few = f"With only {words.counted(len(sessions), 'visit')}, the shares and rankings are rough."
        return [*sessions.account.warnings, *([few] if 0 < len(sessions) < _FEW_VISITS else [])]

    @property
    def failed(self) -> dict[str, Exception]:
        """The error of each section that failed, by its title."""
        every = [*self.by_kind, self.results]
        return {section.title: found.error for each in every for section, found in each.items() if found.error}

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: table for found in self.results.values() for name, table in found.tables.items()}

    @property
    def period(self) -> str:
        sessions = self.study.sessions
        if not sessions.has_times:
            return ""
        ends = sessions.views.select(first=pl.min("time"), last=pl.max("time"))
        return words.period(*ends.select(pl.all().dt.convert_time_zone(sessions.account.timezone)).row(0))

    def summary(self) -> dict[str, Any]:
        """As `trodden report --json` prints it."""
        return self.study.sessions.summary() | {
            "warnings": self.warnings,
            "period": self.period,
            "segments": [
                {"name": kind.name, "people": kind.people, "visits": kind.visits, "share": kind.share}
                for kind in self.kinds
            ],
            "actions": [action._asdict() for action in self.actions],
            "failed": {title: repr(error) for title, error in self.failed.items()},
        }


def build(study: Study) -> Report:
    _check_options(study)
    if not len(study.sessions):
        return Report(study, {each: attempt(each, study) for each in (sections.HEADLINE, sections.ACCOUNT)}, [])
    announce("Finding the kinds of visit")
    pool = ThreadPoolExecutor(2 if study.sessions.views.height <= _MOST_VIEWS_FOR_TWO_THREADS else 1)
    try:
        # Both settings are the whole process's, so one section must not change them under another.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=patterns.NoPatternsWarning):
            whole = {section: pool.submit(attempt, section, study) for section in sections.SECTIONS}
            kinds = whole[sections.KINDS].result().kinds
            parts = [pool.submit(_study_kind, study, kind) for kind in kinds if len(kinds) > 1]
            _await([(section.title, job) for section, job in whole.items()] + [("each kind", job) for job in parts])
    finally:
        pool.shutdown(cancel_futures=True)
    return Report(study, {section: job.result() for section, job in whole.items()}, [job.result() for job in parts])


def _check_options(study: Study) -> None:
    """A mistyped option is the user's to mend, and must not pass for a section that failed."""
    if study.goal is not None:
        views_before_goal(study.sessions, study.goal)
    if study.compare is not None:
        with suppress(TooLittleDataError):
            patterns.compare_periods(study.sessions[:1], study.compare)


def _study_kind(study: Study, kind: Kind) -> Results:
    part = replace(study, sessions=study.sessions[kind.members], whole=False)
    return {section: replace(attempt(section, part), tables={}) for section in sections.SECTIONS if section.by_kind}


def _await(jobs: list[tuple[str, Future[Any]]]) -> None:
    for number, (title, job) in enumerate(jobs):
        announce(f"Reporting on {title.lower()}", number / len(jobs))
        job.result()
