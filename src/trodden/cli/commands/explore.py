import json
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from trodden.cli.app import app
from trodden.cli.commands._goals import Goal
from trodden.cli.commands.report import Compare, Title, Titles
from trodden.cli.shared import Seed, Source, reads_input
from trodden.cli.terminal import working


@app.command()
@reads_input
def explore(
    source: Source,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port, or 0 for any free one.")] = 8350,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name under which the page may be asked for. Repeatable."),
    ] = None,
    token_file: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the token in this file, so that links outlast a restart."),
    ] = None,
    open_browser: Annotated[bool, typer.Option("--open/--no-open", help="Open the page in a browser.")] = True,
    goal: Goal = None,
    compare: Compare = None,
    title: Title = None,
    titles: Titles = None,
    random_state: Seed = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the page's URL as a line of JSON.")] = False,
) -> None:
    """Serve a live dashboard, on which a click on any value filters everything.

    Example: trodden explore /var/log/nginx/access.log* --goal /thanks
    """
    from trodden.report import explore

    with ExitStack() as starting, suppress(KeyboardInterrupt):

        def on_ready(url: str) -> None:
            starting.close()
            print(json.dumps({"url": url}) if as_json else f"The dashboard is at {url}\nCtrl+C stops it.", flush=True)

        starting.enter_context(working())
        explore(
            *source.inputs,
            port=port,
            host=host,
            allow_host=allow_host or (),
            token_file=token_file,
            open_browser=open_browser,
            goal=goal,
            compare=compare,
            title=title,
            titles=titles,
            random_state=random_state,
            on_ready=on_ready,
            **source.options,
        )
