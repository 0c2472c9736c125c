"""Who may see the live page: those with its token, who ask for it by one of its own names."""

import hashlib
import os
import re
import secrets
from collections.abc import Collection
from pathlib import Path
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from trodden.errors import FileError

LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_COOKIE_SECONDS = 90 * 86_400


def token_in(path: Path | None) -> str:
    """A new token, or the one in a file, which is made for its owner alone if there is none."""
    token = secrets.token_urlsafe(24)
    if path is None:
        return token
    try:
        if not path.exists():
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(token + "\n")
        token = path.read_bytes().decode("utf-8-sig", "replace").strip()
    except OSError as error:
        raise FileError(path, f"cannot be used for the token: {error.strerror}") from error
    if not re.fullmatch(r"[\w-]{16,200}", token, re.ASCII):
        raise FileError(path, "must hold a token of 16 or more letters and digits. Delete it, and one will be made.")
    return token


class Guard:
    """A link with the token sets a cookie and leads on to the same page without it.

    The Host header is checked so that another site cannot point its own name at this machine and read the answers.
    """

    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str]) -> None:
        self.app, self.token, self.hosts = app, token, {host.lower() for host in (*LOOPBACK, *hosts)}
        # Browsers share cookies among ports, so each dashboard names its own.
        self.cookie = "trodden-" + hashlib.sha256(token.encode()).hexdigest()[:8]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._turn_away(Request(scope)) or self.app)(scope, receive, send)

    def _turn_away(self, request: Request) -> Response | None:
        if re.sub(r":\d+$", "", request.headers.get("host", "")).lower() not in self.hosts:
            return PlainTextResponse("This page is not served under that name. See --allow-host.\n", 400, HEADERS)
        if self._is_token(request.query_params.get("token")):
            return self._let_in(request) if request.scope["path"] == "/" else None
        if self._is_token(request.cookies.get(self.cookie)):
            return None
        return PlainTextResponse("Open the link that `trodden explore` printed: it holds the token.\n", 403, HEADERS)

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self.token.encode())

    def _let_in(self, request: Request) -> Response:
        query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        response = RedirectResponse(f"./?{query}" if query else "./", 303, HEADERS)
        # Without a path, the cookie is for the folder in which the browser sees the page, whatever a proxy made of it.
        is_secure = request.scope["scheme"] == "https"
        response.set_cookie(self.cookie, self.token, _COOKIE_SECONDS, path=None, secure=is_secure, httponly=True)
        return response
