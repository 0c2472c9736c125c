"""Who reaches the goals, from where, and what goes with it."""

from dataclasses import replace

from trodden import patterns
from trodden.errors import TooLittleDataError
from trodden.predict import Classification, classify
from trodden.report import words
from trodden.report.blocks import Block, Column, Entry, Figure, Figures, Findings, Table, Text, beside
from trodden.report.sections.breakdowns import CONVERSION_RATE, CONVERSIONS, PEOPLE, VISITS, breakdown
from trodden.report.study import Study

_SAMPLE = 6_000
_SUGGESTIONS = 150
HINT = "/thank-you, POST /checkout, or an event's name"
_HOW_TO_ASK = 'Name a page, a form or an event with --goal, such as --goal /thank-you or --goal "POST /checkout".'


def suggestions(study: Study) -> list[str]:
    if not study.site.live:
        return []
    return [*study.stats("event")["event"].head(_SUGGESTIONS), *study.ranking("page")["page"].head(_SUGGESTIONS)]


def find(study: Study) -> Findings:
    entry = Entry("goal", "Goals", HINT, suggestions(study), "Add the goal")
    how = "Add one above." if study.site.live else _HOW_TO_ASK
    if not study.goals:
        return Findings([entry, Text(f"No goal is set, and these visits do not suggest one. {how}", "empty")])
    figures = []
    for goal in study.goals:
        totals = patterns.totals(study.sessions, goal=goal, where=study.chosen, brief=True)
        rate, low, high = (
            words.share(each or 0) for each in (totals.conversion_rate, totals.conversion_low, totals.conversion_high)
        )
        figures.append(
            Figure(words.text(goal, 60), totals.conversions, note=f"{rate} of visits, likely {low} to {high}")
        )
        if totals.value:
            figures.append(Figure(f"Value of {words.text(goal, 50)}", totals.value, "number"))
    guessed = "" if study.question.goal else f"No goal is set, so this is the one that the visits suggest. {how}"
    hints = [Text(hint, "warning") for hint in patterns.unreached(study.sessions, study.goals)]
    return Findings([*hints, beside(entry if study.site.live else None, Figures(figures)), Text(guessed)])


def find_breakdowns(study: Study) -> Findings:
    if not study.size:
        return Findings([])
    events = breakdown(study, "event", "events", "Forms and events", PEOPLE, VISITS, Column("share", "Share", "share"))
    tables = []
    for by, title in (
        (("channel", "By channel"), ("source", "By source"), ("entry", "By entry page")) if study.goals else ()
    ):
        value = [Column("value", "Value", "number")] if "value" in study.stats(by) else []
        table = breakdown(study, by, f"conversions-by-{by}", title, VISITS, CONVERSIONS, CONVERSION_RATE, *value)
        ranked = table.frame.sort("conversions", descending=True, maintain_order=True)
        tables.append(replace(table, frame=ranked, bar="conversions"))
    return Findings([beside(*tables, events)], {"events": events.frame})


def find_companions(study: Study) -> Findings:
    if not study.question.goal or patterns.unreached(study.visits, study.goals[:1]):
        return Findings([])
    try:
        classes = classify(study.visits, goal=study.goals[0], sample_size=_SAMPLE, random_state=study.site.random_state)
    except TooLittleDataError:
        return Findings([Text("Too few visits reach the goal to say what goes with it.")])
    method = f"Nearest neighbours test whether earlier pages foretell the goal. {classes.verdict}"
    blocks = draw_classes(classes, study.command("classify", "--goal", study.goals[0]))
    return Findings(blocks, {"goal_pages": classes.pages, "goal_sequences": classes.sequences}, method=method)


def draw_classes(classes: Classification, command: str = "") -> list[Block]:
    ours, subject = ("Reached it", "the goal") if classes.goal else ("With the label", "each label")
    label = [] if classes.goal else [Column("label", "Label", "text")]
    shares = Column("share", ours, "share"), Column("other_share", "Others", "share"), Column("count", "Visits")
    pages = Table(
        "goal_pages",
        f"Pages that go with {subject}",
        classes.pages,
        (*label, Column("page", "Page", "page"), *shares),
        "They go with it, which does not show that they cause it.",
        command=command,
        empty=f"No page goes with {subject} more often than chance would have it.",
    )
    columns = (*label, Column("pages", "Route", "path"), *shares)
    routes = Table("goal_sequences", f"Routes that go with {subject}", classes.sequences, columns, command=command)
    return [beside(pages, routes), Text(" ".join(classes.notes))]
