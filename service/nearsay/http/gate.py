"""Middleware that checks each request's token and the size of its body, and logs the request.

It runs before the router, so a new route needs a token by default, and an unauthorised body is never read.
"""

import logging
import re
import time

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nearsay.http import bounds
from nearsay.http.refusals import refusal
from nearsay.http.rendering import SCRIPT_HASH
from nearsay.http.tokens import COOKIE, Access, Tokens

log = logging.getLogger("nearsay.http")

# Any request but a GET needs write access, unless it is listed here. /session checks the token in its form.
_QUERIES = (
    "/compare",
    "/label",
    "/v1/search",
    "/v1/search/batch",
    "/v1/classify",
    "/v1/classify/batch",
    "/v1/compare",
    "/v1/match",
)
_POSTS = {"/session": Access.NONE, "/session/end": Access.READ, "/review": Access.JUDGE}
_POSTS |= dict.fromkeys(_QUERIES, Access.READ)
_UPLOAD = re.compile(r"/v1/corpora/[^/]+/texts|/v1/indexes/[^/]+/(classifications|searches)")
_HEADERS = {
    # No script but our own runs, and nothing is fetched from elsewhere, even if a text were to escape its quoting.
    "Content-Security-Policy": (
        f"default-src 'none'; script-src '{SCRIPT_HASH}'; style-src 'unsafe-inline'; img-src data:; frame-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class Gate:
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, started, status = Request(scope), time.monotonic(), None

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        # The query string is left out: it can hold a token, or what someone searched for.
        context = {"method": request.method, "path": scope["path"]}
        most = _most_bytes(scope["path"])
        try:
            handle = self._refusal(request, most) or self._app
            await handle(scope, _limited(receive, most), answer)
        except Exception:
            log.exception("request failed", extra=context)
            if status is None:
                failure = refusal(request, 500, "nearsay failed unexpectedly; the server's log has the cause")
                await failure(scope, receive, answer)
        if (scope["path"], status) != ("/health", 200):
            outcome = {"status": status, "seconds": round(time.monotonic() - started, 4)}
            log.info("request", extra={**context, **outcome, "job": getattr(request.state, "job", None)})

    def _refusal(self, request: Request, most: int) -> Response | None:
        held, needed = self._held(request), _needed(request.method, request.scope["path"])
        request.state.access = held
        if held < needed and held == Access.NONE:
            return refusal(request, 401, "the token is missing or wrong; send Authorization: Bearer TOKEN")
        if held < needed == Access.JUDGE:
            return refusal(request, 403, "this token may only read; to give verdicts, sign in with the read-write one")
        if held < needed:
            return refusal(request, 403, "this token may only read; send the read-write one, NEARSAY_API_TOKEN")
        if int(request.headers.get("content-length", 0)) > most:
            return refusal(request, 413, _too_large(most))
        return None

    def _held(self, request: Request) -> Access:
        if "authorization" in request.headers:
            scheme, _, token = request.headers["authorization"].partition(" ")
            return self._tokens.access_of_token(token.strip()) if scheme.lower() == "bearer" else Access.NONE
        if request.scope["path"] == "/" and "token" in request.query_params:
            return min(self._tokens.access_of_token(request.query_params["token"]), Access.READ)
        return self._tokens.access_of_session(request.cookies.get(COOKIE, ""))


def _needed(method: str, path: str) -> Access:
    if path == "/health":
        return Access.NONE
    if method == "POST":
        return _POSTS.get(path, Access.WRITE)
    return Access.READ if method in ("GET", "HEAD") else Access.WRITE


def _most_bytes(path: str) -> int:
    if path == "/session":
        return bounds.SIGN_IN_BYTES
    return bounds.UPLOAD_BYTES if _UPLOAD.fullmatch(path) else bounds.BODY_BYTES


def _limited(receive: Receive, most: int) -> Receive:
    """Count the body's bytes as they arrive, since a chunked body does not declare its length."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > most:
            raise HTTPException(413, _too_large(most))
        return message

    return counted


def _too_large(most: int) -> str:
    return f"the body is over the limit of {most:,} bytes; send less at a time"
