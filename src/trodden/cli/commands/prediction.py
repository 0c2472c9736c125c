from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from trodden.cli.app import app
from trodden.cli.commands._options import Window, count_option
from trodden.cli.shared import AsJson, Seed, Source, reads_input
from trodden.cli.terminal import show, show_json, show_table, show_warning, working
from trodden.errors import TooLittleDataError, import_extra

if TYPE_CHECKING:
    from trodden.predict import Evaluation

Method = Literal["network", "cluster-network", "markov", "popularity"]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `trodden train` wrote.")]


@app.command()
@reads_input
def train(
    source: Source,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Where to save the model.")] = Path(
        "next-page.npz"
    ),
    method: Annotated[Method, typer.Option(help="The default, Mandal and Azad's model, or a baseline.")] = "network",
    window: Window = None,
    hidden_units: Annotated[int | None, count_option("The size of the network's hidden layer.")] = None,
    evaluation: Annotated[bool, typer.Option(help="First measure accuracy on the last fifth of the visits.")] = True,
    random_state: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Learn to predict the next page, measure how well, and save the model.

    Example: trodden train access.log -o next-page.npz
    """
    from trodden.predict import NextPage, evaluate

    model = NextPage(method, window=window, random_state=random_state)
    model.set_params(hidden_units=hidden_units or model.hidden_units)
    sessions, measured, notes = source.read(), None, []
    with working():
        model.fit(sessions).save(output)
        try:
            measured = evaluate(sessions, model) if evaluation else None
        except TooLittleDataError as error:
            notes.append(str(error))
    notes += model.notes_ or (measured.notes if measured else [])
    if as_json:
        facts = {"model": output, "method": model.method_, "pages": len(model.pages_)}
        show_json({**facts, "evaluation": measured and measured.summary(), "notes": notes})
        return
    if measured:
        _show_accuracy(measured)
    for note in notes:
        show(f"\n{note}")
    known = len(model.pages_)
    show(f"\nWrote {output}, which knows {known:,} page{'s' * (known != 1)}. Try: trodden predict {output} /")


def _show_accuracy(measured: "Evaluation") -> None:
    show(
        f"Trained on {measured.train_sessions:,} visits, and tested on {measured.test_clicks:,} clicks"
        f" from the {measured.test_sessions:,} visits after them.",
        style="bold",
    )
    table = measured.accuracy.rename(lambda name: name.replace("_at_", "@").replace("mrr", "MRR"))
    show_table(table, "How often the click was among the likeliest 1, 3 and 10 pages", percent=table.columns[1:4])
    curve = measured.learning_curve.pivot("method", index="sessions", values="hit_at_1")
    show_table(curve.rename({"sessions": "visits"}), "Hit@1 by training size", percent=curve.columns[1:])


@app.command()
def predict(
    model: ModelFile,
    pages: Annotated[
        list[str] | None, typer.Argument(metavar="[PAGE]...", help="The visit so far, oldest first: paths or URLs.")
    ] = None,
    top: Annotated[int, count_option("How many pages to give.")] = 5,
    as_json: AsJson = False,
) -> None:
    """Give the likeliest next pages of a visit, or with no pages the likeliest first ones.

    Example: trodden predict next-page.npz / /shop
    """
    import polars as pl

    from trodden.predict import NextPage

    with working():
        fitted = NextPage.load(model)
    for page in dict.fromkeys(pages or []):
        if not fitted.knows(page):
            show_warning(f"The model has not seen {page}.")
    prediction = fitted.predict_one(pages or [], top)
    if as_json:
        show_json(prediction.summary())
        return
    table = pl.DataFrame({"page": prediction.pages, "probability": prediction.probabilities})
    show_table(table, percent=["probability"])
    if pages:
        show(f"\nThe visit ends here with probability {prediction.leave:.1%}.")


@app.command()
def serve(
    model: ModelFile,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="The address to listen on. There is no authentication.")
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65_535, metavar="PORT", help="The port; 0 takes any free one.")
    ] = 8000,
    as_json: AsJson = False,
) -> None:
    """Answer GET /next?page=A&page=B with the likeliest next pages.

    Example: trodden serve next-page.npz --port 8000
    """
    import sys

    from trodden.listening import listen
    from trodden.predict import NextPage

    service = import_extra("trodden.predict.service", "serve")
    with working():
        application = service.create_app(NextPage.load(model))
    with listen(host, port) as listener:
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        if as_json:
            show_json({"url": url})
        else:
            show(f"Listening until Ctrl+C. Try: {url}/next?page=/")
        sys.stdout.flush()
        service.serve(application, listener)
