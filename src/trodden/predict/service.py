"""Predictions over HTTP. Importing this needs the `serve` extra."""

import socket
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Annotated, Any

import uvicorn
from fastapi import FastAPI, Query
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from trodden.predict.methods import CANDIDATES
from trodden.predict.methods.votes import LONGEST_HISTORY
from trodden.predict.model import NextPage
from trodden.version import __version__

LONGEST_PAGE = 2_000
LONGEST_QUERY = 32_000
Scope = MutableMapping[str, Any]
Application = Callable[[Scope, Any, Any], Awaitable[None]]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    page: list[Annotated[str, StringConstraints(min_length=1, max_length=LONGEST_PAGE)]] = Field(
        [], max_length=LONGEST_HISTORY, description="The visit's pages, oldest first. With none: the entry pages."
    )
    top: int = Field(3, ge=1, le=CANDIDATES, description="How many pages to give.")


class LikelyPage(BaseModel):
    page: str
    probability: float
    url: str | None = Field(description="The page as the site serves it, or null if it must not be prefetched.")


class Answer(BaseModel):
    next: list[LikelyPage]
    leave: float = Field(description="The probability that the visit ends here.")


class Health(BaseModel):
    status: str
    method: str
    pages: int


def create_app(model: NextPage) -> FastAPI:
    """An ASGI application with `/next`, `/health` and `/openapi.json`."""
    model.predict_one(["/"])  # so that the first request waits for no compiler and no index
    # The interactive docs are off, since they load scripts from another site.
    app = FastAPI(title="Trodden", summary="The next page.", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(_bounded)

    # A prediction takes less time than handing it to a thread would, so it runs on the event loop.
    @app.get("/next", response_model=Answer)
    async def next_page(question: Annotated[Question, Query()]) -> JSONResponse:
        """The pages that a visit is likeliest to go to next."""
        return JSONResponse(model.predict_one(question.page, question.top).summary())

    @app.get("/health")
    async def health() -> Health:
        return Health(status="ok", method=model.method_, pages=len(model.pages_))

    return app


def _bounded(app: Application) -> Application:
    """Refuse a long query before it is parsed. No route reads a body."""

    async def check(scope: Scope, receive: Any, send: Any) -> None:
        too_long = len(scope.get("query_string", b"")) > LONGEST_QUERY
        refusal = {"detail": f"The query is longer than {LONGEST_QUERY:,} bytes. Send the latest pages only."}
        await (JSONResponse(refusal, 414) if too_long else app)(scope, receive, send)

    return check


def serve(app: FastAPI, listener: socket.socket) -> None:
    """Answer requests until interrupted. They are not logged, since each holds somebody's path."""
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
