"""The pages. They work without a script, and change nothing but verdicts."""

from fastapi import APIRouter

from nearsay.http.pages import activity, asking, browsing, labelling, pairs, review, session
from nearsay.http.tokens import Tokens
from nearsay.service import Service


def page_routes(service: Service, tokens: Tokens) -> APIRouter:
    router = APIRouter()
    session.add_pages(router, tokens)
    asking.add_pages(router, service, tokens)
    labelling.add_pages(router, service)
    browsing.add_pages(router, service)
    pairs.add_pages(router, service, tokens)
    review.add_pages(router, service, tokens)
    activity.add_pages(router, service)
    return router
