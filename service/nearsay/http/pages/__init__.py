"""The pages. They only read, and need no script."""

from fastapi import APIRouter

from nearsay.http.pages import activity, asking, browsing, session
from nearsay.http.tokens import Tokens
from nearsay.service import Service


def page_routes(service: Service, tokens: Tokens) -> APIRouter:
    router = APIRouter()
    session.add_pages(router, tokens)
    asking.add_pages(router, service, tokens)
    browsing.add_pages(router, service)
    activity.add_pages(router, service)
    return router
