"""The report's sections, in the order of the page. Each asks the library and draws the answer."""

from trodden.report.section import Section
from trodden.report.sections import (
    account,
    changes,
    explorer,
    faults,
    goal,
    habits,
    kinds,
    menus,
    pages,
    paths,
    prediction,
    traffic,
)

HEADLINE = Section("headline", "Headline figures", traffic.headline)
KINDS = Section("kinds", "Kinds of visit", kinds.find, by_kind=False)
ACCOUNT = Section("account", "Where every line went", account.find, by_kind=False)
SECTIONS = (
    HEADLINE,
    KINDS,
    Section("traffic", "Traffic", traffic.find),
    Section("pages", "Pages", pages.find),
    Section("faults", "Broken and slow", faults.find),
    Section("paths", "Paths", paths.find),
    Section("explorer", "Page explorer", explorer.find),
    Section("links", "Links to add", paths.find_missing_links, by_kind=False),
    Section("goal", "Steps to the goal", goal.find),
    Section("habits", "Pages that go together", habits.find),
    Section("prediction", "Next page and prefetching", prediction.find, by_kind=False),
    Section("menus", "Menus", menus.find, by_kind=False),
    Section("changes", "What changed", changes.find),
    ACCOUNT,
)
