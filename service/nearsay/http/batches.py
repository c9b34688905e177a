"""The routes that classify, and that take many texts at once."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Response
from pydantic import Field, model_validator
from pydantic_core import to_json

from nearsay.classification.results import Classification
from nearsay.client import Client
from nearsay.errors import InputError
from nearsay.http import bounds
from nearsay.http.bodies import Body, Page, QueryText, Ranking, SearchSettings, Upload
from nearsay.http.refusals import WITH_BODY
from nearsay.search.results import SearchResult

QueryTexts = Annotated[list[QueryText], Field(max_length=bounds.BATCH_TEXTS, fail_fast=True)]


class SearchMany(SearchSettings):
    texts: QueryTexts

    @model_validator(mode="after")
    def _asks_few(self) -> Self:
        most = bounds.EXPLAINED_HITS if self.explain else bounds.BATCH_HITS
        if (hits := (self.k * self.passages + self.offset) * len(self.texts)) > most:
            raise InputError(f"{hits:,} hits are over the limit of {most:,} a request; lower k, or send fewer texts")
        return self


class SearchUpload(Ranking, Upload):
    pass


class Labelling(Body):
    label: str = Field(description="The metadata key that holds the labels.", examples=["category"])
    min_confidence: float | None = Field(None, ge=0, le=1, description="Refuse, with a null label, below this.")
    where: dict[str, Any] | None = Field(None, description="Only texts that pass this filter vote.")
    correct: bool = Field(True, description="Correct typos from the index's words.")


class Classify(Labelling):
    index: str = Field(examples=["tickets"])
    text: QueryText


class ClassifyMany(Labelling):
    index: str = Field(examples=["tickets"])
    texts: QueryTexts


class ClassifyUpload(Labelling, Upload):
    pass


def add_batches(router: APIRouter, client: Client, turn: CapacityLimiter) -> None:
    """Add the routes. Batches share the limiter `turn` with heavy searches, so only one of them runs at a time."""

    async def paged(answer: Callable[..., list[Any]], body: Body) -> Response:
        page = await to_thread.run_sync(lambda: to_json(Page(answer(**dict(body)), None)), limiter=turn)
        return Response(page, media_type="application/json")

    @router.post("/search/batch", response_model=Page[SearchResult], responses=WITH_BODY)
    async def search_many(body: SearchMany) -> Response:
        """A result for each of `texts`, in order."""
        return await paged(client.search_many, body)

    @router.post("/classify", responses=WITH_BODY)
    def classify(body: Classify) -> Classification:
        """The label that a text's neighbours have, with a confidence."""
        return client.classify(**dict(body))

    @router.post("/classify/batch", response_model=Page[Classification], responses=WITH_BODY)
    async def classify_many(body: ClassifyMany) -> Response:
        """An answer for each of `texts`, in order."""
        return await paged(client.classify_many, body)
