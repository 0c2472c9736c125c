"""Who comes, on what, and when."""

from trodden import patterns
from trodden.report import words
from trodden.report.blocks import Chart, Column, Findings, Grid, Table, Text, beside, folded
from trodden.report.sections.breakdowns import BOUNCE_RATE, CONVERSIONS, PEOPLE, VISITS, breakdown
from trodden.report.study import LONG_VISIT, Study
from trodden.sessions.dimensions import DIMENSIONS

_TABLES = {
    "country": ("countries", "Countries"),
    "device": ("devices", "Devices"),
    "browser": ("browsers", "Browsers"),
    "os": ("systems", "Systems"),
    "returning": ("returning", "New and returning"),
    "network": ("networks", "Networks"),
}
_MOST_OWN_COLUMNS = 12


def find(study: Study) -> Findings:
    study.require_visits()
    devices = study.stats("device", brief=study.site.live)
    tables = [breakdown(study, by, *named) for by, named in _TABLES.items() if study.has(by)]
    if len(study.sessions.account.sites) > 1 and study.has("site"):
        tables.append(breakdown(study, "site", "sites", "Sites"))
    if "segment" in study.site.sessions.filled:
        tables.append(breakdown(study, "segment", "given-segments", "Segments that the input gives"))
    own = [name for name, each in study.sessions.dimensions.items() if name not in DIMENSIONS or each.field]
    # A column whose values are each one person's is an id or a name, which has no place in a page that is passed on.
    own = [by for by in own[:_MOST_OWN_COLUMNS] if (study.stats(by)["people"] > 1).sum() * 2 >= study.stats(by).height]
    tables += [breakdown(study, by, f"own-{number}", f"By {by}") for number, by in enumerate(own, 1)]
    lacking = "" if study.has("device") else "This input has no user agents, so devices and browsers are not known."
    files = {table.id: table.frame for table in tables}
    return Findings([beside(*tables), Text(lacking)], files | {"devices": devices})


def find_times(study: Study) -> Findings:
    if not study.size:
        return Findings([])
    if not study.period:
        return Findings([_lengths(study)])
    counts, every = study.traffic
    figures = PEOPLE, VISITS, Column("views", "Page views"), BOUNCE_RATE, *[CONVERSIONS] * bool(study.goals)
    listing = Table(
        "traffic",
        f"Traffic each {every}",
        counts.reverse(),
        (Column("time", every.capitalize(), "moment"), *figures),
        bar="visits",
        command=study.command("stats", "--by", "day,hour" if every == "hour" else every, goals=True),
    )
    week = None if every == "hour" else _week(study)
    return Findings([beside(week, _lengths(study)), folded(f"Traffic each {every}, as a table", listing)])


def _week(study: Study) -> Grid:
    rhythm = patterns.rhythm(study.sessions, where=study.chosen)
    days = rhythm.group_by("weekday", maintain_order=True).agg("visits")
    weekday, hour, _ = rhythm.sort("visits", descending=True, maintain_order=True).row(0)
    note = f"The busiest hour is {weekday} from {hour:02}:00 ({words.zone(study.sessions.account.timezone)})."
    rows = {name[:3]: visits for name, visits in days.iter_rows()}
    return Grid("When people come", rows, [f"{hour:02}:00" for hour in range(24)], note)


def _lengths(study: Study) -> Chart:
    labels = [*map(str, range(1, LONG_VISIT)), f"{LONG_VISIT}+"]
    series = {"Visits": study.by_length.tolist()}
    return Chart("How far people go", labels, series, "columns", note="Visits, by their number of pages.")
