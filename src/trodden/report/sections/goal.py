"""The steps to a goal, where people drop out, and what goes with reaching it."""

from itertools import pairwise

from markupsafe import Markup

from trodden import patterns
from trodden.errors import TooLittleDataError, TroddenError
from trodden.predict.classes import Classification, classify
from trodden.report import words
from trodden.report.drawing.blocks import Column, aside, beside, sentence, table
from trodden.report.section import Action, Findings, Study

_SAMPLE = 6_000
_HOW_TO_ASK = 'Name a page or a form with --goal, such as --goal /thank-you or --goal "POST /checkout".'


def find(study: Study) -> Findings:
    try:
        funnel = patterns.funnel(study.sessions, study.goal or ())
    except TooLittleDataError:
        return Findings([aside(f"No goal was given, and these visits do not suggest one. {_HOW_TO_ASK}")])
    except TroddenError:  # the whole log has the goal, but one kind of visit need not
        return Findings([aside(f"None of these visits reached the goal, {words.name(study.goal)}.")])
    goal = funnel.steps.row(-1, named=True)
    lead = f"{words.people(goal['people'])} reached the goal, {words.name(goal['step'])},"
    blocks = [sentence(f"{lead} by these steps." if funnel.steps.height > 1 else f"{lead} by no common route.")]
    if not study.goal:
        blocks.append(aside(f"This goal is the form that most people post. {_HOW_TO_ASK}"))
    found = Findings([*blocks, *draw_funnel(funnel)], {"funnel": funnel.steps}, _leak(funnel, study))
    found.method = "The steps are the pages that most visits to the goal see on the way, in their usual order."
    if study.goal and study.whole:
        try:
            classes = classify(study.sessions, goal=study.goal, sample_size=_SAMPLE, random_state=study.random_state)
        except TooLittleDataError:
            found.blocks.append(aside("Too few visits reach the goal to say what goes with it."))
            return found
        found.blocks += draw_classes(classes)
        found.tables |= {"goal_pages": classes.pages, "goal_sequences": classes.sequences}
        found.method += f" Nearest neighbours test whether earlier pages foretell it. {classes.verdict}"
    return found


def draw_funnel(funnel: patterns.Funnel) -> list[Markup]:
    if funnel.steps.height < 2:
        return []
    steps = table(
        "The steps",
        funnel.steps,
        Column("step", "Step", "page"),
        Column("people", "People"),
        Column("visits", "Visits"),
        Column("drop_off", "Go no further", "share"),
        bars="visits",
    )
    leavers = table(
        "Where those who drop out go",
        funnel.leavers.group_by("number", maintain_order=True).head(3),
        Column("step", "From", "page"),
        Column("page", "To", "page"),
        Column("visits", "Visits"),
    )
    return [beside(steps, leavers)]


def draw_classes(classes: Classification) -> list[Markup]:
    ours = "Reached it" if classes.goal else "With the label"
    label = [] if classes.goal else [Column("label", "Label", "text")]
    shares = Column("share", ours, "share"), Column("other_share", "Others", "share"), Column("count", "Visits")
    subject, note = (
        "the goal" if classes.goal else "each label",
        "They go with it, which does not show that they cause it.",
    )
    found = beside(
        table(
            f"Pages that go with {subject}", classes.pages, *label, Column("page", "Page", "page"), *shares, note=note
        ),
        table(f"Routes that go with {subject}", classes.sequences, *label, Column("pages", "Route", "path"), *shares),
    )
    return [
        found or aside(f"No page goes with {subject} more often than chance would have it."),
        aside(" ".join(classes.notes)),
    ]


def _leak(funnel: patterns.Funnel, study: Study) -> list[Action]:
    """The first step to a guessed goal is often any page with a form on it, whose readers never meant to go on."""
    return [
        Action(
            f"Find out why people stop at {words.name(here['step'])}",
            f"{words.share(here['drop_off'])} of the visits there do not go on to {words.name(there['step'])}.",
            here["lost_people"],
            "goal",
        )
        for here, there in pairwise(funnel.steps.to_dicts())
        if here["step"] == funnel.leak and (study.goal or here["number"] > 1)
    ]
