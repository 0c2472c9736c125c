"""The steps to a goal, and where people drop out."""

from itertools import pairwise

from trodden import patterns
from trodden.report import words
from trodden.report.blocks import Action, Block, Column, Entry, Findings, Steps, Table, Text, beside, folded
from trodden.report.sections.goals import HINT, suggestions
from trodden.report.study import Study

_LEAVERS_A_STEP = 3


def find(study: Study) -> Findings:
    entry = Entry("step", "Funnel steps, in order", HINT, suggestions(study), "Add the step")
    steps = list(study.question.step)
    if len(steps) == 1:
        return Findings([entry, Text("Add the next step, to see how many go on to it.", "empty")])
    if not study.size or not (steps or study.goals):
        return Findings([entry])
    funnel = patterns.funnel(study.sessions, steps, goal=None if steps else study.goals[0], where=study.chosen)
    if funnel.steps.height < 2:
        said = "People reach the goal by no common route, so there is no funnel." if funnel.steps["visits"][0] else ""
        return Findings([entry, Text(said)], {"funnel": funnel.steps})
    command = study.command("funnel", *(word for step in funnel.steps["step"] for word in ("--step", step)))
    note = "" if steps else "The pages that most visits to the goal see on the way."
    method = "Unless steps are given, they are the pages that most visits to the goal see, in their usual order."
    return Findings([entry, *draw(funnel, note, command)], {"funnel": funnel.steps}, _leak(funnel, study), method)


def draw(funnel: patterns.Funnel, note: str = "", command: str = "") -> list[Block]:
    split = [Column(name, name, "text") for name in funnel.steps.columns[: funnel.steps.columns.index("number")]]
    columns = (
        *split,
        Column("step", "Step", "url"),
        Column("people", "People"),
        Column("visits", "Visits"),
        Column("drop_off", "Go no further", "share"),
        Column("seconds", "Median time to the next", "duration"),
    )
    steps = Table("funnel", "The steps", funnel.steps, columns, bar="visits", command=command, rows=30)
    if split:
        return [steps]
    leavers = Table(
        "leavers",
        "Where those who drop out go",
        funnel.top_leavers(_LEAVERS_A_STEP),
        (Column("step", "From", "url"), Column("page", "To", "url"), Column("visits", "Visits")),
        bar="visits",
        command=command,
    )
    return [beside(Steps("Funnel", funnel.steps, funnel.leak, note), leavers), folded("The funnel as a table", steps)]


def _leak(funnel: patterns.Funnel, study: Study) -> list[Action]:
    """The first step to a guessed goal is often any page with a form on it, whose readers never meant to go on."""
    return [
        Action(
            f"Find out why people stop at {words.name(here['step'])}",
            f"{words.share(here['drop_off'])} of the visits there do not go on to {words.name(there['step'])}.",
            here["lost_people"],
            "goals",
            table="steps",
            row=(here["step"],),
            stake=here["lost_people"] * study.recent_share * (1 if here["number"] > 1 else 0.2),
            subject="leak",
        )
        for here, there in pairwise(funnel.steps.to_dicts())
        if here["step"] == funnel.leak and (study.question.goal or here["number"] > 1)
    ]
