"""`explore`: the live page's routes, and the server that answers them."""

import os
import tempfile
import webbrowser
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any
from urllib.parse import urlencode

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from trodden.errors import TroddenError
from trodden.listening import listen
from trodden.output import for_spreadsheet
from trodden.patterns.goals import query_parameters
from trodden.report.live.dashboard import Dashboard
from trodden.report.live.following import Follower
from trodden.report.live.guard import HEADERS, Guard, token_in
from trodden.report.question import Question, goals_of
from trodden.report.study import Site
from trodden.sessions import Sessions, require_sessions
from trodden.sessions.where import Clause

PORT = 8350
_EVERYWHERE = ("0.0.0.0", "::")


def explore(
    *inputs: str | Path | Sessions,
    port: int = PORT,
    host: str = "127.0.0.1",
    allow_host: Sequence[str] = (),
    token_file: str | Path | None = None,
    open_browser: bool = True,
    goal: str | Sequence[str] | Mapping[str, str] | None = None,
    compare: str | None = None,
    title: str | None = None,
    titles: str | Path | None = None,
    random_state: int = 0,
    on_ready: Callable[[str], object] = print,
    **options: Any,
) -> None:
    """Serve the dashboard until interrupted, and keep up with the inputs as they grow.

    Inputs and `options` are those of `trodden.read`, or else one `Sessions`. `on_ready` is given the page's URL, which
    holds its token. `allow_host` has the names, besides loopback's, under which the page may be asked for.

    >>> explore("/var/log/nginx/access.log", goal="POST /checkout")  # doctest: +SKIP
    """
    serve = {"port": port, "host": host, "allow_host": allow_host, "token_file": token_file}
    show = {"goal": goal, "compare": compare, "title": title, "titles": titles, "random_state": random_state}
    with serving(inputs, options, **serve, **show) as url:  # type: ignore[arg-type]
        on_ready(url)
        if open_browser:
            Thread(target=webbrowser.open, args=[url], daemon=True).start()
        Event().wait()


@contextmanager
def serving(
    inputs: Sequence[str | Path | Sessions],
    options: Mapping[str, Any],
    *,
    port: int = 0,
    host: str = "127.0.0.1",
    allow_host: Sequence[str] = (),
    token_file: str | Path | None = None,
    goal: str | Sequence[str] | Mapping[str, str] | None = None,
    title: str | None = None,
    **settings: Any,
) -> Iterator[str]:
    """Serve on another thread for as long as the block runs, and give the URL. `settings` are those of `Site`."""
    token, stop = token_in(Path(token_file) if token_file else None), Event()
    where = [options["where"]] if isinstance(options.get("where"), str) else options.get("where") or []
    by_segment = [each for each in where if Clause.parse(each).dimension.lower() == "segment"]
    options = {**options, "where": [each for each in where if each not in by_segment]} if where else options
    query = urlencode({"token": token, "where": by_segment}, doseq=True)
    with ExitStack() as cleanup:
        listener = cleanup.enter_context(listen(host, port))
        if len(inputs) == 1 and isinstance(inputs[0], Sessions):
            if any(options.values()):
                raise TroddenError(
                    "Reading options are for files. Give them to trodden.read, or give explore the files."
                )
            follower, site = None, Site(inputs[0], live=True, **settings)
        else:
            paths = [os.fspath(each) for each in inputs]  # type: ignore[arg-type]
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="trodden-")))
            follower = Follower(paths, options, query_parameters(goal), folder)
            shown = ["INPUT" if "://" in each else each for each in paths]  # a URL may hold a password
            site = Site(require_sessions(follower.first), inputs=shown, live=True, **settings)
        dashboard = cleanup.enter_context(closing(Dashboard(site, goals_of(goal), title)))
        del site
        name = "127.0.0.1" if host in _EVERYWHERE else f"[{host}]" if ":" in host else host
        guarded = Guard(routes(dashboard), token, [name, *allow_host])
        settings = {"log_config": None, "access_log": False, "lifespan": "off", "ws": "none", "server_header": False}
        server = uvicorn.Server(uvicorn.Config(guarded, timeout_graceful_shutdown=2, **settings))
        threads = [Thread(target=server.run, args=[[listener]])]
        threads += [Thread(target=follower.follow, args=[stop, dashboard.update, dashboard.fail])] if follower else []
        for thread in threads:
            thread.start()
            cleanup.callback(thread.join)
        cleanup.callback(setattr, server, "should_exit", True)
        cleanup.callback(stop.set)
        yield f"http://{name}:{listener.getsockname()[1]}/?{query}"


def routes(dashboard: Dashboard) -> Starlette:
    """Starlette runs each plain function on a thread of its own, so a slow answer holds up no other."""

    def question_of(request: Request) -> Question:
        return Question.of(request.query_params.multi_items())

    def page(request: Request) -> Response:
        html, is_answered = dashboard.page(question_of(request))
        return HTMLResponse(html, 200 if is_answered else 400, HEADERS)

    def download(request: Request) -> Response:
        name = request.path_params["name"]
        if (table := dashboard.table(question_of(request), name)) is None:
            return PlainTextResponse("This screen has no such table.\n", 404, HEADERS)
        text = "\ufeff" + for_spreadsheet(table).write_csv(datetime_format="%Y-%m-%dT%H:%M:%S%:z")
        return Response(text, 200, HEADERS | {"Content-Disposition": f'attachment; filename="{name}.csv"'}, "text/csv")

    def stats(request: Request) -> Response:
        rows = dashboard.stats(question_of(request), ",".join(request.query_params.getlist("by")) or "page")
        return Response(rows.write_json(), 200, HEADERS, "application/json")

    def values(request: Request) -> Response:
        return JSONResponse(dashboard.values(request.query_params.get("by", "page")), 200, HEADERS)

    async def state(_: Request) -> Response:
        return JSONResponse({"edition": dashboard.version}, 200, HEADERS)

    def refuse(_: Request, error: Exception) -> Response:
        return JSONResponse({"error": str(error)}, 400, HEADERS)

    paths = {"/": page, "/{name}.csv": download, "/stats.json": stats, "/values.json": values, "/state.json": state}
    app = Starlette(routes=[Route(*each) for each in paths.items()], exception_handlers={TroddenError: refuse})
    app.router.redirect_slashes = False
    return app
