from typing import Annotated

import typer

from trodden.cli.app import app
from trodden.cli.shared import AsJson
from trodden.cli.terminal import show, show_json, working


@app.command()
def forget(
    store: Annotated[str, typer.Argument(metavar="STORE", help="The store's folder.")],
    client: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="Erase this address's lines. Repeatable.")
    ] = None,
    user: Annotated[list[str] | None, typer.Option(metavar="ID", help="Erase this user's events. Repeatable.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="Erase from this date or time on.")] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Erase up to the end of this date, or before this time.")
    ] = None,
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="For --since and --until.")] = None,
    missing: Annotated[
        bool, typer.Option("--missing", help="Go on without the files that the store has lost.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Erase a person or a period from a store.

    What is erased stays out when its log is added again. It cannot be undone.

    Example: trodden forget history --client 203.0.113.7
    """
    from trodden.ingest.history.forgetting import forget

    with working():
        done = forget(
            store, client=client or (), user=user or (), since=since, until=until, timezone=timezone, missing=missing
        )
    if as_json:
        show_json(done._asdict())
        return
    show(f"Erased {done.lines_erased:,} lines. {store} holds {done.lines:,}.")
    for note in done.notes:
        show(note)
