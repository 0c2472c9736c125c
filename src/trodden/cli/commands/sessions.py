from pathlib import Path
from typing import Annotated

import typer

from trodden.cli.app import app
from trodden.cli.shared import AsJson, Source, reads_input
from trodden.cli.terminal import show_json


@app.command()
@reads_input
def sessions(
    source: Source,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .parquet or .csv file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Write people's page views, cut into sessions.

    Example: trodden sessions access.log -o views.parquet
    """
    show_json(source.read().summary())
