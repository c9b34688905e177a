"""Turns every failure into one shape of JSON, or into a page for a browser."""

from collections.abc import Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from nearsay.errors import ConflictError, InputError, NearsayError, NotFoundError, UnavailableError
from nearsay.http.addresses import destination
from nearsay.http.rendering import page

STATUSES = {
    400: ("malformed", "The body is not JSON."),
    401: ("unauthorized", "The token is missing or wrong."),
    403: ("forbidden", "The token may only read."),
    404: ("not_found", "Nothing has that name or id."),
    405: ("method_not_allowed", "The route takes another method."),
    409: ("conflict", "The idempotency key was used for another request, or something is in use."),
    413: ("too_large", "The body is over its limit."),
    415: ("not_json", "The Content-Type is not application/json."),
    422: ("invalid", "A value is wrong, or past a limit."),
    500: ("internal", "A fault in nearsay."),
    503: ("unavailable", "The database is out of reach. The same request may work later."),
}
_ERRORS = {InputError: 422, NotFoundError: 404, ConflictError: 409, UnavailableError: 503}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}
# Messages are cut to this length, since they can quote what was sent.
_MESSAGE_CHARACTERS = 1_000


class Cause(BaseModel):
    code: str = Field(description="Fixed for each status.", examples=["not_found"])
    message: str = Field(description="One line for a person: the cause, then the remedy.")


class Error(BaseModel):
    error: Cause


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Error, "description": STATUSES[status][1]} for status in statuses}


# Any route that takes a JSON body can give these errors.
WITH_BODY = documented(400, 413, 415)


def refusal(request: Request, status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    message = message[:_MESSAGE_CHARACTERS].encode(errors="backslashreplace").decode()
    response: Response
    if not wants_page(request):
        response = JSONResponse(Error(error=Cause(code=STATUSES[status][0], message=message)).model_dump(), status)
    elif status == 401:
        wrong = not {"token", "wrong"}.isdisjoint(request.query_params)
        response = page("sign_in", status, destination=destination(request), wrong=wrong)
    else:
        response = page(
            "error",
            status,
            error=message,
            framed="framed" in request.query_params,
            retries=status == 503 and request.method == "GET",
        )
    response.headers.update({**_HEADERS.get(status, {}), **(headers or {})})
    return response


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/v1/")


def status_of(error: NearsayError) -> int:
    return next((status for kind, status in _ERRORS.items() if isinstance(error, kind)), 500)


async def _own_error(request: Request, error: NearsayError) -> Response:
    return refusal(request, status_of(error), str(error))


async def _routing_error(request: Request, error: HTTPException) -> Response:
    message = {
        400: "the body cannot be read; send JSON in UTF-8, not deeply nested",
        404: "there is no such route; /openapi.json lists them",
        405: f"this route does not take {request.method}; /openapi.json lists what it takes",
    }.get(error.status_code, error.detail)
    if error.status_code in (404, 405) and wants_page(request):
        message = "there is no page at this address; check the link"
    return refusal(request, error.status_code, message, error.headers)


async def _invalid_request(request: Request, error: RequestValidationError) -> Response:
    if isinstance(error.body, bytes):
        return refusal(request, 415, "the body is not marked as JSON; send Content-Type: application/json")
    first = error.errors()[0]
    source, *place = first["loc"]
    if first["type"] == "json_invalid":
        return refusal(request, 400, f"the body is not JSON ({first['ctx']['error']}, character {place[0]}); mend it")
    return refusal(request, 422, f"{'.'.join(map(str, place)) or source}: {first['msg']}")


HANDLERS: dict[Any, Any] = {
    NearsayError: _own_error,
    HTTPException: _routing_error,
    RequestValidationError: _invalid_request,
}
