"""The commands `rules`, `itemsets` and `sequences`."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from trodden.cli.app import app
from trodden.cli.commands._options import count_option, share_option
from trodden.cli.commands._tables import deliver, show_top
from trodden.cli.shared import AsJson, Seed, Source, TableOutput, reads_input
from trodden.cli.terminal import show, working

if TYPE_CHECKING:
    import polars as pl


Support = Annotated[
    float | None,
    share_option("List all that this share of visits hold, such as 1% or 0.01."),
]
Keeps = Annotated[
    Literal["all", "closed", "maximal"],
    typer.Option(help="Leave out those that a longer one holds with the same count (closed), or at all (maximal)."),
]
Top = Annotated[int, count_option("How many to find or, with --min-support, to print.")]
Containing = Annotated[
    list[str] | None, typer.Option(metavar="PATTERN", help="Only those with a page that matches this pattern.")
]
Without = Annotated[
    list[str] | None, typer.Option(metavar="PATTERN", help="Only those with no page that matches this pattern.")
]
MinLength = Annotated[int, count_option("The fewest pages in one.")]
MaxLength = Annotated[int | None, count_option("The most pages in one.")]
MaxPatterns = Annotated[int | None, count_option("Stop past this many patterns, and not 5,000,000.")]
Segment = Annotated[str | None, typer.Option(metavar="NUMBER|NAME", help="Only this segment of `trodden segments`.")]


@app.command()
@reads_input
def rules(
    source: Source,
    min_support: Support = None,
    min_confidence: Annotated[float | None, share_option("The least confidence, such as 60%.")] = None,
    top: Top = 10,
    containing: Containing = None,
    without: Without = None,
    min_length: MinLength = 2,
    max_length: MaxLength = None,
    max_patterns: MaxPatterns = None,
    segment: Segment = None,
    random_state: Seed = 0,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Find association rules: visits with these pages also tend to have that one.

    Without --min-support you get the best few that chance does not explain.

    Example: trodden rules access.log --containing /cart
    """
    _mine("rules", **locals())


@app.command()
@reads_input
def itemsets(
    source: Source,
    min_support: Support = None,
    kind: Keeps = "all",
    top: Top = 10,
    containing: Containing = None,
    without: Without = None,
    min_length: MinLength = 1,
    max_length: MaxLength = None,
    max_patterns: MaxPatterns = None,
    segment: Segment = None,
    random_state: Seed = 0,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Find sets of pages that are viewed in the same visit.

    Without --min-support you get the best few that chance does not explain.

    Example: trodden itemsets access.log --min-support 2% --kind maximal
    """
    _mine("itemsets", **locals())


@app.command()
@reads_input
def sequences(
    source: Source,
    min_support: Support = None,
    contiguous: Annotated[bool, typer.Option("--contiguous", help="Allow no other pages in between.")] = False,
    kind: Keeps = "all",
    top: Top = 10,
    containing: Containing = None,
    without: Without = None,
    min_length: MinLength = 1,
    max_length: MaxLength = None,
    max_patterns: MaxPatterns = None,
    segment: Segment = None,
    random_state: Seed = 0,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Find pages that are viewed in one order.

    Without --min-support you get the best few that chance does not explain.

    Example: trodden sequences access.log --contiguous --min-length 3
    """
    _mine("sequences", **locals())


_HEADINGS = {"antecedent": "visits with", "consequent": "also have", "count": "visits"}
_LEGENDS = {
    "rules": "Confidence is the share of visits with the left side that also have the right. "
    "Lift is how many times the usual share that is.",
    "sequences": "Completion is the share of visits with the first page that hold the whole sequence.",
}


def _mine(
    noun: str,
    source: Source,
    top: int,
    segment: str | None,
    random_state: int,
    output: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """The options that are left in `given` have the same names in the library."""
    from trodden.patterns import mining

    options = {name: value for name, value in given.items() if value is not None}
    listing = "min_support" in options
    sessions, of = source.read(), ""
    if segment is not None:
        from trodden.segments import in_segment

        with working():
            sessions = in_segment(sessions, segment, random_state=random_state)
        of = f" of the segment {sessions.views['segment'].first() or segment!s}"
    find: Callable[..., pl.DataFrame] = getattr(mining, noun)
    with working(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", mining.NoPatternsWarning)
        table = find(sessions, top=None if listing else top, **options)
    note = " ".join(str(each.message) for each in caught if each.category is mining.NoPatternsWarning)
    summary = {"sessions": len(sessions), "found": table.height, "note": note or None, "rows": table.head(top)}
    if not deliver(table, output, as_json, summary):
        return
    if noun == "sequences":
        table = table.with_columns(table["pages"].list.join(" → "))
    title = f"The {'most frequent' if listing else 'strongest'} {noun} in {len(sessions):,} visits{of}"
    show_top(table.rename(_HEADINGS, strict=False), top, title, ["support", "confidence", "completion"], note)
    if table.height and {"confidence", "completion"} & set(table.columns):
        show(f"\n{_LEGENDS[noun]}", style="dim")
