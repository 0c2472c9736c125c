from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trodden.cli.app import app
from trodden.cli.commands._options import count_option, share_option
from trodden.cli.shared import AsJson, Seed, Source, reads_input
from trodden.cli.terminal import show, show_json, show_table, working

if TYPE_CHECKING:
    import polars as pl

    from trodden.directories import Directories

_SHARES = ("coverage", "shrinkage", "user_gain", "net_gain", "popular_at_that_size")


@app.command()
@reads_input
def directories(
    source: Source,
    directory: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATH",
            help="DMOZ's RDF dump, Curlie's dump, or a table of URLs and categories. Default: the site's own URL tree.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Write a page to browse, and its JSON, here.")
    ] = None,
    method: Annotated[
        Literal["auto", "ocdm", "opdm", "ocpdm"], typer.Option(help="Try one method only. 'auto' keeps the best.")
    ] = "auto",
    coverage: Annotated[
        float, share_option("How much of what people seek a directory should hold, such as 80%.")
    ] = 0.8,
    max_communities: Annotated[int, count_option("The most communities.", least=2)] = 48,
    max_categories: Annotated[int | None, count_option("The most categories in a community's directory.")] = None,
    sample_size: Annotated[int, count_option("The most sessions to use.", least=20)] = 60_000,
    attribution: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The directory's credit, for the page and the JSON.")
    ] = None,
    pages: Annotated[
        list[str] | None,
        typer.Option("--for", metavar="PAGE", help="Also give the directory for a session with this page. Repeatable."),
    ] = None,
    top: Annotated[int, count_option("How many communities and unlisted hosts to print.")] = 10,
    random_state: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Find communities of interest, and cut a directory or a menu for each.

    Example: trodden directories proxy.log --directory curlie-rdf-all.tar.gz -o communities
    """
    from trodden.directories import Directories

    model = Directories(
        directory, method, coverage, max_communities, max_categories, sample_size, attribution, random_state
    )
    sessions = source.read(with_tunnels=True)
    with working():
        model.fit(sessions)
        page = model.write(output) if output else None
    given = model.predict([pages])[0] if pages else []
    if as_json:
        extra = {"for": {"communities": given, "tree": model.merged(given).to_dicts()}} if pages else {}
        show_json(model.summary() | extra)
        return
    _show_result(model, top)
    if pages:
        names = "; ".join(model.communities_["name"][number] for number in given)
        show(f"\nFor these pages: {names or 'none of them is known, so the directory for newcomers'}", style="bold")
        _show_tree(model.merged(given))
    show(f"\nWrote {page}" if page else "\nAdd -o DIR for a page on which to browse the directories.")


def _show_result(model: "Directories", top: int) -> None:
    import polars as pl

    found = model.mapping_
    show(f"{found['sessions']:,} sessions reached {found['visited_categories']:,} categories.")
    if model.directory is not None:
        show(
            f"The directory lists {found['mapped_share']:.1%} of the views, and {found['inferred_share']:.1%} more are "
            f"inferred. Left out first: {found['noise_share']:.1%} for advertising, tracking and content delivery."
        )
        if model.unmapped_.height:
            show_table(model.unmapped_.head(top), "Busiest unlisted hosts")
    count = model.communities_.height
    title = f"Communities by {model.method_}" + (f": the largest {top} of {count}" if count > top else "")
    show_table(model.communities_.head(top), title, percent=["share"])
    scores = model.scores_.select(
        "method",
        "coverage",
        pl.col("size").round().cast(pl.Int64),
        *("shrinkage", "path_length", "user_gain", "net_gain"),
        popular_at_that_size="popular_net_gain",
    )
    show_table(scores, f"On the last {found['test_sessions']:,} sessions, held out", percent=_SHARES)
    show(f"\n{model.verdict_}", style="bold")
    for line in filter(None, [*model.notes_, model.attribution_]):
        show(line)


def _show_tree(tree: "pl.DataFrame") -> None:
    children = tree.select("parent", "path", "label").rows_by_key("parent")

    def lines(parent: str | None, depth: int) -> list[str]:
        return [
            line for path, label in children.get(parent, []) for line in ("  " * depth + label, *lines(path, depth + 1))
        ]

    show("\n".join(lines(None, 0)))
