"""Babelfy's HTTP API. The key is part of the URL, so errors never repeat the URL or a message from httpx."""

import logging
import re
import time
from functools import cached_property
from typing import Annotated
from urllib.parse import quote, quote_plus

import httpx
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from nearsay.algorithms.senses import Fragment
from nearsay.errors import InputError, UnavailableError
from nearsay.jobs.retry_after import asked_pause
from nearsay.jobs.step import Postponed
from nearsay.settings import positive_number, variable

_LIVE_URL = "https://babelfy.io/v1/disambiguate"
_RETRY_SECONDS = (0.2, 1.0)
_QUOTA_PAUSE_SECONDS = 900
_SPENT = re.compile("limit|quota", re.IGNORECASE)


class Refused(Postponed):
    """Babelfy's quota is spent, or else the key is wrong: it gives the same message for both."""

    def __init__(self, seconds: float, said: str) -> None:
        remedy = "its replies so far are kept, so wait, or check NEARSAY_BABELFY_KEY"
        super().__init__(seconds, f"Babelfy's quota is spent ({said}); {remedy}")
        self.said = said
        self.may_be_the_key = "not valid" in said


class _Span(BaseModel):
    """Both ends are inclusive."""

    start: int
    end: int


class _Annotation(BaseModel):
    span: Annotated[_Span, Field(alias="charFragment")]
    sense: Annotated[str, Field(alias="babelSynsetID", pattern=r"^bn:\w{1,20}$")]
    score: Annotated[float, Field(allow_inf_nan=False)] = 0


class _Refusal(BaseModel):
    message: str


_REPLY: TypeAdapter[list[_Annotation] | _Refusal] = TypeAdapter(list[_Annotation] | _Refusal)


def _has_no_key(record: logging.LogRecord) -> bool:
    key = variable("BABELFY_KEY")
    return not key or _without(key, record.getMessage()) == record.getMessage()


def _without(key: str, message: str) -> str:
    return re.sub("|".join(map(re.escape, (key, quote(key, safe=""), quote_plus(key)))), "[key]", message)


# httpx logs the address of every request.
logging.getLogger("httpx").addFilter(_has_no_key)


class Babelfy:
    def __init__(self, language: str) -> None:
        self._language = language.upper()

    def close(self) -> None:
        if "_http" in vars(self):
            self._http.close()

    def disambiguate(self, text: str) -> list[Fragment]:
        """Return the fragments that Babelfy finds in a text. Raise Refused if the quota may be spent."""
        if not (key := variable("BABELFY_KEY")):
            raise InputError("this space asks Babelfy about each new text; set NEARSAY_BABELFY_KEY to your key")
        response = self._get({"text": text, "lang": self._language, "key": key})
        try:
            reply = _REPLY.validate_json(response.content)
        except ValidationError:
            reply = None
        if isinstance(reply, list) and response.is_success:
            within = (found for found in reply if 0 <= found.span.start <= found.span.end < len(text))
            return [Fragment(found.span.start, found.span.end + 1, found.sense, found.score) for found in within]
        said = " ".join(_without(key, reply.message).split())[:200] if isinstance(reply, _Refusal) else ""
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS or _SPENT.search(said):
            raise Refused(asked_pause(response.headers.get("Retry-After")) or _QUOTA_PAUSE_SECONDS, said or "HTTP 429")
        if said:
            raise InputError(f"Babelfy refused ({said}); check NEARSAY_BABELFY_KEY and the space's language")
        raise UnavailableError(
            f"Babelfy's reply (HTTP {response.status_code}) is not a list of senses; check NEARSAY_BABELFY_URL"
        )

    @cached_property
    def _http(self) -> httpx.Client:
        return httpx.Client(timeout=positive_number("BABELFY_TIMEOUT", 30))

    def _get(self, parameters: dict[str, str]) -> httpx.Response:
        for seconds in (0, *_RETRY_SECONDS):
            time.sleep(seconds)
            try:
                response = self._http.get(variable("BABELFY_URL") or _LIVE_URL, params=parameters)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol):
                raise InputError("NEARSAY_BABELFY_URL is not an HTTP address; correct it or unset it") from None
            except httpx.HTTPError as error:
                cause = type(error).__name__
            else:
                if not response.is_server_error:
                    return response
                cause = f"HTTP {response.status_code}"
        raise UnavailableError(f"Babelfy does not answer ({cause}); try again later, or check NEARSAY_BABELFY_URL")
