"""Signing in and out. Without a token, the middleware in gate.py shows the form in place of any page."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from nearsay.http.addresses import address, destination
from nearsay.http.refusals import refusal, wants_page
from nearsay.http.tokens import COOKIE, Tokens, session_of


def add_pages(router: APIRouter, tokens: Tokens) -> None:
    @router.post("/session")
    async def sign_in(request: Request, token: Annotated[str, Form()] = "") -> Response:
        return signed_in(request, tokens, token)

    @router.get("/session")
    async def go_on(request: Request) -> Response:
        return RedirectResponse(destination(request), 303)

    @router.post("/session/end")
    async def sign_out() -> Response:
        response = RedirectResponse("/", 303)
        response.delete_cookie(COOKIE)
        return response


def signed_in(request: Request, tokens: Tokens, token: str) -> Response:
    if tokens.access_of_token(token := token.strip()):
        response = RedirectResponse(destination(request), 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(COOKIE, session_of(token), httponly=True, samesite="lax", secure=secure)
        return response
    if wants_page(request):
        # Redirect, since a browser cannot reload a page that was the direct answer to a form.
        return RedirectResponse(address("/session", next=destination(request), wrong="yes"), 303)
    return refusal(request, 401, "that token is wrong; check it and try again")
