from typing import Annotated, Any

import typer

from trodden.cli.app import app
from trodden.cli.shared import AsJson, takes_options
from trodden.cli.terminal import show, show_json, working
from trodden.options import ADD_OPTIONS


@app.command()
@takes_options(ADD_OPTIONS)
def add(
    options: dict[str, Any],
    store: Annotated[str, typer.Argument(metavar="STORE", help="The store's folder. It is made if it is not there.")],
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="INPUT...", help="Logs, event tables or folders.")
    ] = None,
    keep_days: Annotated[
        int | None, typer.Option(metavar="N", help="Drop all but this many of the latest days.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add logs to a store, which keeps history after they rotate away.

    Each line counts once, however often it is added. Every command takes the store as its input.

    Example: trodden add history /var/log/nginx/access.log*
    """
    from trodden.ingest.history.adding import add

    with working():
        done = add(store, *inputs or [], keep_days=keep_days, **options)
    if as_json:
        show_json(done._asdict())
        return
    dropped = f" Dropped {done.lines_dropped:,} lines of old days." * bool(done.lines_dropped)
    show(f"Read {done.lines_read:,} lines, and added {done.lines_added:,} new ones.{dropped}")
    if done.lines:
        show(f"{store} holds {done.lines:,} lines, from {done.first_day} to {done.last_day}.")
    for note in done.notes:
        show(note)
