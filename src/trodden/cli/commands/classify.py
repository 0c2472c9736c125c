from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trodden.cli.app import app
from trodden.cli.commands._goals import goal_option, read_for
from trodden.cli.commands._options import count_option
from trodden.cli.commands._tables import deliver
from trodden.cli.shared import AsJson, Seed, Source, TableOutput, reads_input
from trodden.cli.terminal import show, show_table, working
from trodden.errors import TroddenError

if TYPE_CHECKING:
    from trodden.predict.classes import Classification

_MEASURES = "auto, cosine, jaccard, euclidean, manhattan, minkowski, canberra, ass, auss, ahss, iass or alignment."


@app.command()
@reads_input
def classify(
    source: Source,
    context: typer.Context,
    goal: Annotated[
        list[str] | None,
        goal_option("A page pattern, 'POST /path', an event, or a goal in trodden.toml. Several count as one."),
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table with the columns session (or visitor) and label.")
    ] = None,
    label_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The labels' column, if it has another name.")
    ] = None,
    measure: Annotated[str, typer.Option(metavar="NAME", help=_MEASURES)] = "auto",
    n_neighbors: Annotated[int | None, count_option("How many neighbours vote.")] = None,
    p: Annotated[float, typer.Option(metavar="ORDER", help="The order of the Minkowski distance.")] = 3,
    top: Annotated[int, count_option("How many pages, and sequences, to find for each class.")] = 5,
    sample_size: Annotated[int, count_option("The most visits to learn from.", least=100)] = 20_000,
    predictions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --labels, write every visit's likeliest label to this file."),
    ] = None,
    random_state: Seed = 0,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Learn which visits reach a goal or have a label, test that on held-out visits, and show what goes with it.

    Example: trodden classify access.log --goal 'POST /checkout'
    """
    from trodden.output import write_table
    from trodden.predict import classes

    if predictions and not labels:
        raise TroddenError("--predictions needs --labels: whether a finished visit reached a goal is already known.")
    is_sites_own = goal == (context.default_map or {}).get("goal")
    goal = None if labels and is_sites_own else goal
    sessions = read_for(source, goal)
    with working():
        found = classes.classify(
            sessions,
            labels,
            goal=goal,
            label_column=label_column,
            measure=measure,
            n_neighbors=n_neighbors,
            p=p,
            top=top,
            sample_size=sample_size,
            random_state=random_state,
        )
        if predictions:
            write_table(found.predict(sessions), predictions)
    if deliver(found.associations, output, as_json, found.summary()):
        _describe(found)


def _describe(found: "Classification") -> None:
    import polars as pl

    show(" ".join(found.notes))
    show(f"\n{found.verdict}")
    if found.goal is None:
        quality = found.quality.select("label", "visits", "base_rate", "precision", "recall", "auc")
        show_table(quality, "Held-out quality by label", ["base_rate", "precision", "recall"])
    subject = "the goal" if found.goal else "a label"
    parts = {"Pages": found.pages, "Sequences": found.sequences.with_columns(pl.col("pages").list.join(" → "))}
    for name, table in parts.items():
        if table.is_empty():
            beyond = "chance" if name == "Pages" else "chance or their single pages"
            show(f"\nNo {name.lower()} go with {subject} more than {beyond} would explain.")
            continue
        shown = table.drop("other_count", "nearly_always", *(["label"] if found.goal else []))
        shown = shown.rename({"count": "visits", "other_share": "share_of_others"})
        show_table(shown, f"{name} that go with {subject}", ["share", "share_of_others"])
    if found.pages.height or found.sequences.height:
        show("\nThese are associations, not causes: sending more people to a page need not change what they do.", "dim")
