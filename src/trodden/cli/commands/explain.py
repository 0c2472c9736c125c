from typing import Annotated

import typer

from trodden.cli.app import app
from trodden.cli.shared import AsJson, Source, reads_input
from trodden.cli.terminal import show, show_json, working


@app.command()
@reads_input
def explain(
    source: Source,
    page: Annotated[str | None, typer.Option(metavar="URL", help="Say whether this URL is a page, and why.")] = None,
    client: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Say whether this address's visitors are people, and why.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Say how a URL or a visitor was judged, and on what evidence.

    Without --page or --client, say what was learnt of the site, and which disguised bots were found.

    Example: trodden explain access.log --page /pricing
    """
    from trodden.ingest.explaining import explain

    with working():
        explanation = explain(*source.inputs, page=page, client=client, **source.options)
    if as_json:
        show_json(explanation.summary())
        return
    for number, finding in enumerate(explanation.findings):
        show("\n" * bool(number) + f"{finding.subject}: {finding.verdict}", style="bold")
        for fact in finding.evidence:
            show(f"  {fact}")
