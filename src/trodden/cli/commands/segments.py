from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trodden.cli.app import app
from trodden.cli.commands._tables import deliver
from trodden.cli.shared import AsJson, Seed, Source, TableOutput, reads_input
from trodden.cli.terminal import show, show_table, working
from trodden.errors import TroddenError

if TYPE_CHECKING:
    from trodden.segments import Segments

_METHODS = (
    "mixture, kmedoids, threshold-kmeans, kmeans, dbscan, optics, fuzzy, gaussian, sting, wavecluster, clique, som"
)
_MEASURES = "iass, ass, auss, ahss, cosine, jaccard or alignment"
_SECTIONS_SHOWN, _PAGES_SHOWN, _STEPS_SHOWN = 8, 3, 8
Clusters = Annotated[str, typer.Option("--n-clusters", "-k", metavar="N", help="How many segments, or auto.")]


def _count(text: str) -> Any:
    return int(text) if text.isdecimal() else text.lower()


def _old_and_new(text: str) -> tuple[int | str, str]:
    old, equals, new = text.rpartition("=")
    if not equals:
        raise TroddenError(f"--rename takes a segment's number or name and its new name, such as 0=Buyers, not {text}.")
    return old, new


@app.command()
@reads_input
def segments(
    source: Source,
    n_clusters: Clusters = "auto",
    method: Annotated[str, typer.Option(metavar="NAME", help=f"One of {_METHODS}.")] = "mixture",
    of: Annotated[str, typer.Option(metavar="NAME", help="What to group: sessions, visitors or pages.")] = "sessions",
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"For kmedoids, dbscan and optics: {_MEASURES}.")
    ] = None,
    algorithm: Annotated[
        str | None, typer.Option(metavar="NAME", help="For kmedoids: fasterpam, or the paper's alternate.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="NUMBER", help="For threshold-kmeans: a distance up to 2.")
    ] = None,
    radius: Annotated[
        float | None, typer.Option(metavar="NUMBER", help="For dbscan and optics: a squared distance up to 1.")
    ] = None,
    min_samples: Annotated[
        int | None, typer.Option(metavar="N", help="For dbscan and optics: a core's neighbours.")
    ] = None,
    fuzziness: Annotated[float | None, typer.Option(metavar="NUMBER", help="For fuzzy: the exponent, above 1.")] = None,
    bins: Annotated[
        int | None, typer.Option(metavar="N", help="For the grid methods and som: cells along each axis.")
    ] = None,
    sample_size: Annotated[
        int | None, typer.Option(metavar="N", help="The most sessions to fit on. All are then placed.")
    ] = None,
    random_state: Seed = 0,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write each one's segment to a .csv, .parquet or .json file."
        ),
    ] = None,
    descriptions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the segments' descriptions to such a file.")
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For som: write the map to this .svg file.")
    ] = None,
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the fitted model to this file.")] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Fit nothing: place the input with this saved model.")
    ] = None,
    previous: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Fit anew, but keep this saved model's numbers and names. A store keeps its own."
        ),
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option(metavar="OLD=NEW", help="Rename the segment with this number or name. Repeatable."),
    ] = None,
    titles: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Pages' titles: a table, a feed or sitemap, or the built site's folder."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find the segments of the visits, and describe each with a real typical visit.

    Example: trodden segments access.log -o labels.csv
    """
    from trodden.output import check_table_name, write_table, write_text
    from trodden.segments import Segments, find_segments

    for table in filter(None, (output, descriptions)):
        check_table_name(table)
    if picture and method.lower() != "som" and not model:
        raise TroddenError("--picture draws a self-organising map. Add --method som.")
    fitted = Segments(
        _count(n_clusters),
        method,
        random_state,
        of=of,
        measure=measure,
        algorithm=algorithm,
        threshold=threshold,
        radius=radius,
        min_samples=min_samples,
        fuzziness=fuzziness,
        bins=bins,
        sample_size=sample_size,
    )
    fitted.check_options()
    if model and (previous or fitted.get_params() != Segments().get_params()):
        raise TroddenError("A saved model keeps the options that it was fitted with. Leave them out, or drop --model.")
    names = dict(map(_old_and_new, rename or []))
    fitted = Segments.load(model).rename(names) if model else fitted
    sessions = source.read()
    with working():
        if model:
            members = fitted.members(sessions, titles)
        else:
            members = find_segments(sessions, fitted, previous=previous, rename=names, titles=titles).members()
    if picture:
        write_text(fitted.picture(), picture)
    if descriptions:
        write_table(fitted.describe(), descriptions)
    if save:
        fitted.save(save)
    if model:
        placed = members.filter(~members["apart"]).group_by("segment", "name").len("count").sort("segment")
        if deliver(members, output, as_json, {"placed": placed, "apart": members["apart"].sum()}):
            show_table(placed, f"Placed with {model}; {members['apart'].sum():,} more say too little")
    elif deliver(members, output, as_json, fitted.summary()):
        _show_segments(fitted)


def _show_segments(model: "Segments") -> None:
    table = model.describe()
    for note in model.notes_:
        show(note, style="yellow")
    if "size" in table.columns:
        show_table(table, "Pages that are visited together", percent=["share"])
        return
    for row in table.iter_rows(named=True):
        _show_segment(row)
    if (apart := model.one_page_visits()).height:
        title = f"Visits that say too little, {apart['share'].sum():.0%} of all, by where they land"
        show_table(apart.head(_SECTIONS_SHOWN).rename({"page": "commonest_page"}), title, percent=["share"])
    if model.chosen_:
        show("\n" + ", ".join(f"{name} {value:.6g}" for name, value in model.chosen_.items()), style="dim")


def _show_segment(row: dict[str, Any]) -> None:
    size = f"{row['share']:.1%} of visits ({row['visits']:,}, by {row['people']:,} people)"
    show(f"\n{row['segment']}. {row['name']}: {size}", style="bold")
    pages = list(zip(row["pages"], row["lifts"], strict=True))[:_PAGES_SHOWN]
    timing = (
        ""
        if row["stay"] is None or not row["duration"]
        else f" in {row['duration']:,.0f} s, with {row['stay']:,.0f} s between clicks"
    )
    lines = {
        "Sees": f"\n{'':11}".join(f"{page}{_how_often(lift)}" for page, lift in pages),
        "Enters": ", ".join(row["entries"][:2]),
        "Leaves": ", ".join(row["exits"][:2]),
        "Usually": f"{row['views']:g} view{'s' * (row['views'] != 1)}{timing}",
        "Differs": f"\n{'':11}".join(row.get("differences", [])),
        "Typical": " > ".join(row["typical"][:_STEPS_SHOWN]) + " > …" * (len(row["typical"]) > _STEPS_SHOWN),
    }
    for label, text in lines.items():
        if text:
            show(f"  {label:<9}{text}")


def _how_often(lift: float | None) -> str:
    if lift is None:
        return ""
    return " (others hardly ever do)" if lift >= 100 else f" ({lift:.{int(lift < 10)}f} times as often as others)"


@app.command()
@reads_input
def compare(
    source: Source,
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"Only this method; may be repeated: {_METHODS}.")
    ] = None,
    n_clusters: Clusters = "auto",
    measure: Annotated[
        str, typer.Option(metavar="NAME", help=f"For the indices, and methods that take one: {_MEASURES}.")
    ] = "iass",
    experiment: Annotated[
        bool, typer.Option("--experiment", help="Instead, run K-medoids under four measures at k = 5, 10, 15 and 20.")
    ] = False,
    random_state: Seed = 0,
    output: TableOutput = None,
    as_json: AsJson = False,
) -> None:
    """Score the clustering methods side by side on this log.

    Example: trodden compare access.log --method mixture --method kmedoids
    """
    from trodden.segments import comparison

    if experiment and (method or n_clusters != "auto" or measure != "iass"):
        raise TroddenError("--experiment sets the method, the measures and k itself. Leave those options out.")
    sessions = source.read()
    with working():
        if experiment:
            table = comparison.measures_experiment(sessions, random_state)
        else:
            table = comparison.compare(sessions, method, _count(n_clusters), measure, random_state)
    if deliver(table, output, as_json, {"experiment" if experiment else "methods": table}):
        short = table.rename({"davies_bouldin": "DB", "davies_bouldin_printed": "DB_printed"})
        show_table(short, f"On up to {comparison.SAMPLE_SIZE:,} visits of several pages", percent=["noise"])
        show(
            "\nbits: what a visit's segment tells about pages of it that were hidden. agreement: between models of two "
            "halves of the visits, 1 at most. Higher is better, except for Davies-Bouldin (DB). An index is blank "
            "where there is one cluster, or where two clusters touch.",
            style="dim",
        )
