"""The screens, the sections on each, and how a section that fails is kept from the others."""

from collections.abc import Callable
from typing import NamedTuple

from markupsafe import Markup

from trodden.errors import TroddenError
from trodden.report.blocks import Findings, Text
from trodden.report.drawing.templating import Canvas
from trodden.report.sections import (
    audience,
    bots,
    changes,
    errors,
    explorer,
    funnels,
    goals,
    habits,
    menus,
    overview,
    pages,
    paths,
    prediction,
    quality,
    retention,
    segments,
    sources,
)
from trodden.report.study import Study


class Section(NamedTuple):
    """One that `fits` a model is slow, so the live page runs it aside. One that `advises` offers things to do."""

    title: str
    find: Callable[[Study], Findings]
    fits: bool = False
    advises: bool = False

    def attempt(self, study: Study) -> Findings:
        """What the data cannot answer is a finding. Any other error is a failure, which the page owns up to."""
        try:
            return self.find(study)
        except TroddenError as error:
            return Findings([Text(str(error), "empty")])
        except Exception as error:
            return self._failed(error)

    def drawn(self, found: Findings, canvas: Canvas) -> tuple[Markup, Exception | None]:
        """The findings as HTML, and what went wrong in finding or drawing them."""
        try:
            return canvas.draw(*found.blocks), found.error
        except Exception as error:
            return canvas.draw(*self._failed(error).blocks), error

    def _failed(self, error: Exception) -> Findings:
        # The error's own words may quote the log, so they go to the terminal and not into a page that is forwarded.
        notice = f"{self.title}: this section failed ({type(error).__name__}). The others are not affected."
        return Findings([Text(notice, "warning")], error=error)


class Screen(NamedTuple):
    """`icon` is a path in a box 20 square."""

    id: str
    title: str
    icon: str
    sections: tuple[Section, ...]
    starts_group: bool = False


HEADLINE = Section("Headline figures", overview.headline)
SEGMENTS = Section("Segments", segments.find, fits=True)
SCREENS = (
    Screen("overview", "Overview", "M3 14l4.5-5 3.5 3 6-7M3 17h14", (HEADLINE, Section("Overview", overview.find))),
    Screen("sources", "Sources", "M3 10h9M9 6.5l3.5 3.5L9 13.5M12 3.5h5v13h-5", (Section("Sources", sources.find),)),
    Screen("pages", "Pages", "M5 2.5h6.5L15.5 6.5v11H5zM8 10h4.5M8 13.5h4.5", (Section("Pages", pages.find),)),
    Screen(
        "audience",
        "Audience",
        "M10 3a3.2 3.2 0 1 0 0 6.4A3.2 3.2 0 0 0 10 3zM3.5 17c.5-6 12.5-6 13 0",
        (Section("Audience", audience.find), Section("Times", audience.find_times)),
    ),
    Screen(
        "changes",
        "Changes",
        "M6.5 16V4M3.5 7l3-3 3 3M13.5 4v12M10.5 13l3 3 3-3",
        (Section("Changes", changes.find, advises=True),),
    ),
    Screen(
        "paths",
        "Paths",
        "M2.5 10H7c3 0 2-5 5-5h5M7 10c3 0 2 5 5 5h5M15 3l2 2-2 2M15 13l2 2-2 2",
        (
            Section("Paths", paths.find),
            Section("Page explorer", explorer.find),
            Section("Links to add", paths.find_missing_links, fits=True, advises=True),
            Section("Pages that go together", habits.find, fits=True),
        ),
        starts_group=True,
    ),
    Screen(
        "goals",
        "Goals",
        "M4.5 17.5v-14h11L13 7.5l2.5 4h-11",
        (
            Section("Goals", goals.find),
            Section("Funnel", funnels.find, advises=True),
            Section("Conversions", goals.find_breakdowns),
            Section("What goes with the goal", goals.find_companions, fits=True),
        ),
    ),
    Screen(
        "retention",
        "Retention",
        "M3.5 10a6.5 6.5 0 1 0 2-4.7L3.5 7.5M3.5 3.5v4h4",
        (Section("Retention", retention.find),),
    ),
    Screen("segments", "Segments", "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14zv7h7M10 10l-5 5", (SEGMENTS,)),
    Screen(
        "prediction",
        "Prediction and menus",
        "M11 2.5L4 11.5h5.5L9 17.5l7-9h-5.5z",
        (Section("Prediction", prediction.find, fits=True, advises=True), Section("Menus", menus.find, fits=True)),
    ),
    Screen(
        "errors",
        "Errors",
        "M10 3L2.5 16.5h15zM10 8.5v3.5M10 14.2v.1",
        (Section("Errors", errors.find, advises=True), Section("Slow pages", errors.find_slow, advises=True)),
        starts_group=True,
    ),
    Screen(
        "bots",
        "Bots",
        "M4 7h12v9H4zM10 7V3.5M7.5 10.5v1.5M12.5 10.5v1.5M2 10.5v2M18 10.5v2",
        (Section("Bots", bots.find), Section("Advice on bots", bots.advise, advises=True)),
    ),
    Screen(
        "quality",
        "Data quality",
        "M10 2.5l6 2.3c0 7-2 10.2-6 12.7-4-2.5-6-5.7-6-12.7zM7.3 9.7l2 2 3.4-3.8",
        (Section("Data quality", quality.find),),
    ),
)
SECTIONS = tuple(section for screen in SCREENS for section in screen.sections)
