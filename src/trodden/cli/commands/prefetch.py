from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trodden.cli.app import app
from trodden.cli.commands._options import Window, count_option
from trodden.cli.shared import AsJson, Source, reads_input
from trodden.cli.terminal import show, show_json, show_table, working

if TYPE_CHECKING:
    from trodden.predict import Prefetch

_SHOWN = 10


@app.command()
@reads_input
def prefetch(
    source: Source,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")] = Path(
        "trodden-prefetch"
    ),
    budget: Annotated[
        str, typer.Option(metavar="AMOUNT", help="Bytes to waste: a share of the pages' bytes, or such as 20kB a view.")
    ] = "50%",
    top: Annotated[int, count_option("The most URLs that one page prefetches.")] = 3,
    never: Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Never list these pages.")] = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="These pages only look as if they act; list them.")
    ] = None,
    max_size: Annotated[str, typer.Option(metavar="AMOUNT", help="Never list a page larger than this.")] = "1MB",
    max_rules: Annotated[int, count_option("The most rules, which bounds the script's size.")] = 1_000,
    cache_size: Annotated[
        str, typer.Option(metavar="AMOUNT", help="The cache to warm: a size, or a share of the size of all pages.")
    ] = "25%",
    window: Window = None,
    as_json: AsJson = False,
) -> None:
    """Write prefetch rules for browsers and a list for warming a cache, and say what they save and waste.

    Example: trodden prefetch access.log --budget 20kB -o trodden-prefetch
    """
    from trodden import predict

    sessions = source.read()
    with working():
        plan = predict.prefetch(
            sessions,
            budget=budget,
            top=top,
            never=never or (),
            allow=allow or (),
            max_size=max_size,
            max_rules=max_rules,
            cache_size=cache_size,
            window=window,
        )
    plan.write(output)
    if as_json:
        show_json({"folder": output, **plan.summary()})
        return
    if plan.rules.height:
        _show_rules(plan)
    show_table(plan.cache, f"A cache of {cache_size} that starts empty", percent=["hit_rate"])
    _show_left_out(plan)
    for note in plan.notes:
        show(f"\n{note}")
    show(f"\nWrote {output}. Check rules.csv, copy prefetch.js to the site, and add to each page:")
    show('  <script src="/prefetch.js" defer data-log-views></script>')
    show("Log the Sec-Purpose header first, or prefetches will come back as visits.")


def _show_rules(plan: "Prefetch") -> None:
    replay = plan.replay
    waste = f"{replay.wasted_share:.0%} on top of the pages viewed"
    if replay.wasted_per_view is not None:
        waste = f"{replay.wasted_per_view / 1000:,.1f} kB a view, {waste}"
    show(
        f"Replaying the last {replay.sessions:,} visits, {replay.covered_share:.1%} of {replay.clicks:,} clicks found"
        f" their page waiting. Unused prefetches cost {waste}.",
        style="bold",
    )
    title = f"The busiest of {plan.rules.height:,} rules" if plan.rules.height > _SHOWN else "Rules"
    rules = plan.rules.head(_SHOWN).select("page_url", "url", "probability", "clicks")
    show_table(rules.rename({"page_url": "on", "url": "prefetch"}), title, percent=["probability"])


def _show_left_out(plan: "Prefetch") -> None:
    import polars as pl

    from trodden.predict.prefetching.urls import REASONS

    if plan.left_out.height:
        reasons = plan.left_out.group_by(pl.col("reason").replace(REASONS), maintain_order=True)
        show_table(reasons.agg(URLs=pl.len(), busiest=pl.first("url")), "Never prefetched")
