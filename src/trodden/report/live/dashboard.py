"""The live page's answers, from the latest visits."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from itertools import count

import polars as pl
from markupsafe import Markup

from trodden import patterns
from trodden.errors import TroddenError
from trodden.report import advice, page
from trodden.report.blocks import Action, Findings, Refit, Text, is_shown, tables_in
from trodden.report.drawing.tables import for_download
from trodden.report.drawing.templating import Canvas
from trodden.report.live.dates import dates_of
from trodden.report.live.fits import Fits
from trodden.report.question import Question
from trodden.report.screens import SCREENS, SECTIONS, Screen, Section
from trodden.report.study import Site, Study
from trodden.sessions import Bucketed, Sessions
from trodden.sessions.dimensions import DIMENSIONS

_ANSWERS_KEPT, _SECTIONS_AT_ONCE = 8, 2
_GROWTH_FOR_NEW_SEGMENTS = 1.25
_SUGGESTIONS = 200
_log = logging.getLogger("trodden")


class _Edition:
    """One reading of the inputs, and its latest answers, so that searching or sorting a table counts nothing again."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.study = lru_cache(_ANSWERS_KEPT)(lambda question: Study(site, question))
        self.findings = lru_cache(4 * _ANSWERS_KEPT)(self._findings)
        self.offers = lru_cache(_ANSWERS_KEPT)(self._offers)

    def _findings(self, section: Section, question: Question) -> Findings:
        return _logged(section, section.attempt(self.study(question)))

    def _offers(self, goals: tuple[str, ...]) -> list[Action]:
        advisers = (each for each in SECTIONS if each.advises and not each.fits)
        return [action for each in advisers for action in self.findings(each, Question(goal=goals)).actions]


def _logged(section: Section, found: Findings) -> Findings:
    if found.error:
        _log.error("The section '%s' failed.", section.title, exc_info=found.error)
    return found


def _drawn(section: Section, found: Findings, canvas: Canvas) -> Markup:
    html, error = section.drawn(found, canvas)
    if error is not found.error:
        _logged(section, Findings([], error=error))
    return html


class Dashboard:
    """`version` changes whenever a page that is open should be drawn again."""

    def __init__(self, site: Site, goals: tuple[str, ...] = (), title: str | None = None) -> None:
        self.goals, self.title, self.trouble = goals, title, ""
        self._versions = count()
        self._edition, self._segmented_visits = self._prepared(site), len(site.sessions)
        self._changed()
        self._fits = Fits(self._fitted)

    def close(self) -> None:
        self._fits.close()

    def _changed(self) -> None:
        self.version = str(next(self._versions))

    def _fitted(self, section: Section, found: Findings) -> None:
        _logged(section, found)
        self._changed()

    def _prepared(self, site: Site) -> _Edition:
        edition = _Edition(site)
        study = edition.study(Question(goal=self.goals))
        _ = study.periods, study.stats("channel")  # a mistyped option is the user's to mend
        edition.offers(self.goals)
        for section in SCREENS[0].sections:
            edition.findings(section, study.question)
        return edition

    def update(self, sessions: Sessions) -> None:
        """Segments keep their names and numbers until there are many more visits to learn from."""
        site = self._edition.site
        model = vars(site).get("segment_model", site.earlier_model)
        if len(sessions) > self._segmented_visits * _GROWTH_FOR_NEW_SEGMENTS:
            model, self._segmented_visits = None, len(sessions)
        self._edition, self.trouble = self._prepared(replace(site, sessions=sessions, earlier_model=model)), ""
        self._changed()

    def fail(self, cause: str) -> None:
        if self.trouble != (
            trouble := f"These figures may be behind, since the input could not be read again. {cause}"
        ):
            self.trouble = trouble
            self._changed()

    def page(self, question: Question) -> tuple[str, bool]:
        """The page, and whether the question could be answered."""
        version, edition, question = self.version, self._edition, replace(question, goal=question.goal or self.goals)
        screen = next((each for each in SCREENS if each.id == question.screen), SCREENS[0])
        question = replace(question, screen=screen.id)
        try:
            study, is_answered = self._checked(edition, question), True
            results = self._results(edition, screen, study)
            canvas = Canvas("live", question, self._actions(edition, question.goal))
            parts = [_drawn(section, found, canvas) for section, found in results.items()]
        except TroddenError as error:
            study, is_answered, canvas = Study(edition.site), False, Canvas("live", question)
            parts = [canvas.draw(Text(str(error), "warning"))]
        sessions = edition.site.sessions
        html = page.dashboard(
            canvas,
            self.title or page.usual_title(sessions.account),
            {screen: parts},
            period=page.period_of(study),
            warnings=page.warnings_of(study),
            trouble=self.trouble,
            dates=dates_of(study),
            dimensions=dimensions_of(sessions, screen),
            edition=version,
        )
        return html, is_answered

    def _checked(self, edition: _Edition, question: Question) -> Study:
        study = edition.study(replace(question, screen="overview", metric="", tables={}))
        _ = study.size
        return study

    def _results(self, edition: _Edition, screen: Screen, study: Study) -> dict[Section, Findings]:
        question, results = study.question, {}
        narrowed = {name: getattr(question, name) for name in ("where", "since", "until", "days") if question.refit}
        offer = [Refit(bool(question.refit))] if question.narrows else []
        with ThreadPoolExecutor(_SECTIONS_AT_ONCE) as pool:
            counted = {each: pool.submit(edition.findings, each, question) for each in screen.sections if not each.fits}
        for section in screen.sections:
            if section in counted:
                results[section] = counted[section].result()
                continue
            found = results[section] = self._fits.findings(
                section, edition.site, Question(goal=question.goal, **narrowed)
            )
            if offer and (question.refit or any(map(is_shown, found.blocks))):
                results[section], offer = replace(found, blocks=[*offer, *found.blocks]), []
        return results

    def _actions(self, edition: _Edition, goals: tuple[str, ...]) -> list[Action]:
        fitted = (each for each in SECTIONS if each.advises and each.fits)
        found = (self._fits.findings(each, edition.site, Question(goal=self.goals), patience=0) for each in fitted)
        return advice.ranked([*edition.offers(goals), *(action for each in found for action in each.actions)])

    def table(self, question: Question, name: str) -> pl.DataFrame | None:
        edition, question = self._edition, replace(question, goal=question.goal or self.goals)
        study = self._checked(edition, question)
        results = [self._results(edition, each, study) for each in SCREENS if each.id == question.screen]
        blocks = [block for each in results for found in each.values() for block in found.blocks]
        return next((for_download(table, question.tables) for table in tables_in(blocks) if table.id == name), None)

    def stats(self, question: Question, by: str) -> pl.DataFrame:
        study = self._checked(self._edition, question)
        sessions = study.site.segmented if "segment" in by.split(",") and not study.has("segment") else study.sessions
        return patterns.stats(sessions, by, goal=list(question.goal or self.goals) or None, where=study.chosen)

    def values(self, by: str) -> list[str]:
        """The commonest values of a dimension, to suggest for a filter."""
        study = self._edition.study(Question())
        if by not in study.sessions.dimensions and by in study.sessions.bots:
            values = study.sessions.bots[by].value_counts(sort=True)[by]
        else:
            sessions = study.site.segmented if by == "segment" else study.sessions
            values = patterns.stats(sessions, by, brief=True).to_series()
        return values.drop_nulls().head(_SUGGESTIONS).cast(pl.String).to_list()


def dimensions_of(sessions: Bucketed, screen: Screen) -> dict[str, str]:
    """The label of each dimension that the screen can be filtered by."""
    of_bots = {name: each for name, each in DIMENSIONS.items() if each.level == "bot"}
    usual = {
        name: sessions.dimensions[name] for name in sorted(sessions.dimensions, key=lambda name: name not in DIMENSIONS)
    }
    return {name: each.label for name, each in (of_bots | usual if screen.id == "bots" else usual).items()}
