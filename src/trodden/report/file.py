"""`write_report`: every screen in one offline page, with the whole tables beside it."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
from markupsafe import Markup

from trodden import patterns
from trodden.allocator import release_freed_memory
from trodden.errors import TroddenError
from trodden.ingest.visits.periods import parse_period
from trodden.output import write_folder
from trodden.progress import announce
from trodden.report import advice, page, words
from trodden.report.blocks import Action, Figure, Findings, Headline, Terms
from trodden.report.drawing.templating import Canvas
from trodden.report.question import Question, goals_of
from trodden.report.screens import HEADLINE, SCREENS, SECTIONS, Section
from trodden.report.study import Site, Study, bounds
from trodden.sessions import Bucketed, Sessions, require_bucketed
from trodden.sessions.sharing import Shared

PAGE_NAME = "report.html"
_MOST_VIEWS_FOR_TWO_THREADS = 3_000_000  # each section at work holds arrays as long as the views
_MOST_PAGES_FOR_TWO_THREADS = 250_000  # and tables of text as long as the pages
_PUBLIC_FIELDS = ("title", "evidence", "people", "section", "estimated", "urgency")


@dataclass(frozen=True)
class Report:
    """What the sections found."""

    study: Study
    results: dict[Section, Findings]

    @property
    def actions(self) -> list[Action]:
        """The things to do, by what is at stake now."""
        return advice.ranked(action for found in self.results.values() for action in found.actions)

    @property
    def headline(self) -> Headline:
        found = (block for block in self.results[HEADLINE].blocks if isinstance(block, Headline))
        return next(found, Headline({}, {}))

    @property
    def warnings(self) -> list[str]:
        return page.warnings_of(self.study)

    @property
    def failed(self) -> dict[str, Exception]:
        """The error of each section that failed, by its title."""
        return {section.title: found.error for section, found in self.results.items() if found.error}

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: each.collect() if isinstance(each, pl.LazyFrame) else each for name, each in self.files.items()}

    @property
    def files(self) -> dict[str, pl.DataFrame | pl.LazyFrame]:
        results = self.results.values()
        return {name: table for found in results for name, table in (found.files | found.long_files).items()}

    def table(self, name: str) -> pl.DataFrame:
        """One of `tables`, or an empty one if no section gave it."""
        return self.files.get(name, pl.DataFrame()).lazy().collect()

    @property
    def period(self) -> str:
        return page.period_of(self.study)

    def summary(self) -> dict[str, Any]:
        """As `trodden report --json` prints it."""
        segments, channels = (self.table(name).to_dicts() for name in ("segments", "channels"))
        return self.study.visits.summary() | {
            "warnings": self.warnings,
            "period": self.period,
            "figures": {name: _as_record(figure) for name, figure in self.headline.figures.items()},
            "channels": [{name: row[name] for name in ("channel", "people", "visits", "share")} for row in channels],
            "segments": [{name: row[name] for name in ("name", "people", "visits", "share")} for row in segments],
            "actions": [{name: getattr(action, name) for name in _PUBLIC_FIELDS} for action in self.actions],
            "failed": {title: repr(error) for title, error in self.failed.items()},
        }

    def html(self, title: str | None = None) -> str:
        """The page. A section that cannot be drawn joins those that `failed`."""
        canvas, drawn = Canvas("file", actions=self.actions), {screen: list[Markup]() for screen in SCREENS}
        for screen, parts in drawn.items():
            for section in screen.sections:
                html, self.results[section].error = section.drawn(self.results[section], canvas)
                parts.append(html)
        methods = {section.title: found.method for section, found in self.results.items() if found.method}
        methods["Tables"] = "The main ones are whole in the Parquet files beside this page."
        drawn[SCREENS[-1]].append(canvas.draw(Terms("Methods", methods)))
        return page.dashboard(
            canvas,
            title or page.usual_title(self.study.sessions.account),
            drawn,
            period=" · ".join(filter(None, [self.period, *self.study.sessions.account.options.get("where", ())])),
            warnings=self.warnings,
            trouble=f"Part of this report failed: {words.listed(self.failed)}." if self.failed else "",
        )


def _as_record(figure: Figure) -> dict[str, float | None]:
    return {"value": figure.value, "change": figure.change and figure.change.size}


def write_report(
    sessions: Bucketed,
    folder: str | Path = "trodden-report",
    *,
    goal: str | Sequence[str] | Mapping[str, str] | None = None,
    compare: str | None = None,
    since: str | None = None,
    until: str | None = None,
    last: str | None = None,
    title: str | None = None,
    titles: str | Path | None = None,
    random_state: int = 0,
) -> Report:
    """Write `report.html`, and its whole tables as Parquet, in place of an earlier report in `folder`.

    A `goal` is a page pattern, a form post such as `POST /checkout`, or an event's name. With `since`, `until` or
    `last`, the report is of that period against the one before. Otherwise it is of all visits, and `compare` is the
    length, such as `7d`, of the last two periods to compare. A section that fails is named in the result's `failed`.

    >>> report = write_report(sessions, "weekly", goal="POST /checkout", last="week")  # doctest: +SKIP
    """
    sessions = sessions if isinstance(sessions, Sessions) else Shared(require_bucketed(sessions))
    site = Site(sessions, compare, random_state, titles=titles)
    report = build(Study(site, _question(site, goals_of(goal), since, until, last)))
    announce("Writing the report")
    tables = {f"{name}.parquet": table for name, table in report.files.items()}
    write_folder(Path(folder), {PAGE_NAME: report.html(title), **tables})
    return report


def _question(site: Site, goals: tuple[str, ...], since: str | None, until: str | None, last: str | None) -> Question:
    zone = ZoneInfo(site.sessions.account.timezone)
    start, end = parse_period(since, until, last, zone.key)
    if (start or end) and len(site.sessions) and not site.span:
        raise TroddenError("These sessions have no times, so there is no period to choose.")
    if last and start and end:
        since, until = bounds(patterns.Period(start.astimezone(zone), end.astimezone(zone)))
    return Question(goal=goals, since=since or "", until=until or "")


def build(study: Study) -> Report:
    """In memory, models are fitted on a second thread while the rest is counted."""
    if isinstance(study.sessions, Shared):
        return _built_in_shared_passes(study, study.sessions)
    _ = study.site.usual_periods, study.periods, study.stats("channel")  # a mistyped option is the user's to mend
    is_small = isinstance(study.sessions, Sessions) and study.sessions.views.height <= _MOST_VIEWS_FOR_TWO_THREADS
    is_small = is_small and len(study.sessions.pages) <= _MOST_PAGES_FOR_TWO_THREADS

    def attempt(section: Section) -> Findings:
        found = section.attempt(study)
        if not is_small:
            release_freed_memory()
        return found

    pool = ThreadPoolExecutor(2 if is_small else 1)
    try:
        jobs = {each: pool.submit(attempt, each) for each in sorted(SECTIONS, key=lambda each: not each.fits)}
        for number, (section, job) in enumerate(jobs.items()):
            announce(f"Reporting on {section.title.lower()}", number / len(jobs))
            job.result()
    finally:
        pool.shutdown(cancel_futures=True)
    return Report(study, {section: jobs[section].result() for section in SECTIONS})


def _built_in_shared_passes(study: Study, sessions: Shared) -> Report:
    """What many sections need is counted first, or each would count it for itself in the same pass."""
    site = study.site
    first: list[Callable[[], object]] = [
        *(partial(getattr, sessions, name) for name in ("dimensions", "filled", "pages", "people_range")),
        *(partial(getattr, study, name) for name in ("goals", "visits", "size", "by_length")),
        lambda: site.usual_periods,
    ]
    sessions.together(first, "Counting the visits")
    second = [lambda: study.stats("channel"), lambda: study.traffic, lambda: study.visits.pages]
    sessions.together(second, "Counting the visits")
    found = sessions.together([partial(each.attempt, study) for each in SECTIONS], "Reporting")
    return Report(study, dict(zip(SECTIONS, found, strict=True)))
