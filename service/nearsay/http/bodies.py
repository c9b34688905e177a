"""The JSON that the API takes. What it gives back are the Python client's own values."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from fastapi import Query
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt, create_model, model_validator

from nearsay import limits
from nearsay.algorithms.measures import MEASURES, PAIR_MEASURES
from nearsay.errors import InputError
from nearsay.http import bounds
from nearsay.jobs import kinds
from nearsay.spaces.build import METHODS

T = TypeVar("T")

QueryText = Annotated[str, Field(max_length=limits.QUERY_CHARACTERS)]
Count = Annotated[StrictInt, Field(ge=1, le=limits.K)]
Limit = Annotated[int, Query(ge=1, le=bounds.PAGE_ITEMS)]
Offset = Annotated[int, Query(ge=0, lt=2**61)]
# The features check measures, in any letter case, so these lists only serve the OpenAPI document.
SearchMeasure = Annotated[str, Field(json_schema_extra={"enum": [*MEASURES]})]
PairMeasure = Annotated[str, Field(json_schema_extra={"enum": [*PAIR_MEASURES]})]


class Body(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Text(BaseModel):
    """Any other key becomes metadata. Without an id, the text gets one from its content."""

    model_config = ConfigDict(frozen=True, extra="allow")

    text: str
    id: str | int | None = None
    metadata: dict[str, Any] | None = None


def _as_object(item: object) -> object:
    return {"text": item} if isinstance(item, str) else item


class Upload(Body):
    texts: list[Annotated[Text, BeforeValidator(_as_object, json_schema_input_type=str | Text)]] = Field(
        min_length=1,
        max_length=bounds.UPLOAD_TEXTS,
        fail_fast=True,
        examples=[["I lost my card", {"id": "t2", "text": "Where is my refund?", "metadata": {"lang": "en"}}]],
    )


class Ranking(Body):
    k: Count = 10
    measure: SearchMeasure | None = Field(None, description="By default blend, or with passages relevance.")
    where: dict[str, Any] | None = Field(None, description="A filter on metadata.", examples=[{"lang": "en"}])
    min_score: float | None = None
    candidates: Count | None = Field(None, description="How many texts to retrieve before scoring.")
    exact: bool = Field(False, description="Score every text.")
    explain: bool = Field(False, description=f"Say which word matched which, for k up to {bounds.EXPLAINED_HITS}.")
    k1: float = 1.2
    b: float = 0.75
    correct: bool = Field(True, description="Correct typos in the text from the index's words.")
    syntax: bool = Field(False, description="Obey quoted phrases, +required and -excluded words.")
    prefix: bool = Field(False, description="The last word may be unfinished.")
    passages: int = Field(1, ge=1, le=limits.PASSAGES_A_HIT, description="How many passages of each hit.")

    @model_validator(mode="after")
    def _explains_few(self) -> Self:
        if self.explain and self.k > bounds.EXPLAINED_HITS:
            raise InputError(f"k is {self.k:,}, and at most {bounds.EXPLAINED_HITS} hits are explained; lower it")
        return self


class SearchSettings(Ranking):
    index: str = Field(description="A name, or one version of it such as tickets@3.", examples=["tickets"])
    offset: int = Field(0, ge=0, lt=limits.K, description="Skip this many hits, for a later page.")


class Search(SearchSettings):
    text: QueryText

    @property
    def is_heavy(self) -> bool:
        return self.exact or max(self.k * self.passages + self.offset, self.candidates or 0) > bounds.LIGHT_SEARCH_TEXTS


class Compare(Body):
    text_a: QueryText
    text_b: QueryText
    measures: list[PairMeasure] = Field(["blend"], min_length=1, max_length=len(PAIR_MEASURES))
    space: str | None = Field(None, description="By default, the built-in space.")
    index: str | None = Field(None, description="Score as this index would.")
    stats: Literal["texts", "space", "index"] | None = Field(None, description="Whose word counts give idf.")
    explain: bool = False
    k1: float = 1.2
    b: float = 0.75


@dataclass(frozen=True)
class Page(Generic[T]):
    """Usually newest first. `next` is the address of the following page, or null on the last."""

    items: list[T]
    next: str | None


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]


def job_request(startable: Iterable[str]) -> Any:
    """The type of `{"kind": ..., "arguments": {...}}`, with each kind's own arguments."""
    models = []
    for kind in startable:
        title = kind.title().replace(".", "")
        declared = kinds.module_of(kind).Arguments
        more = _space_options() if kind == "space.build" else {}
        arguments = create_model(
            f"{title}Arguments", __base__=declared, __doc__=declared.__doc__, __cls_kwargs__={"extra": "forbid"}, **more
        )
        fields: dict[str, Any] = {"kind": (Literal[kind], ...), "arguments": (arguments, ...)}
        models.append(create_model(title, __base__=Body, **fields))
    return Annotated[reduce(operator.or_, models), Field(discriminator="kind")]


def _space_options() -> dict[str, Any]:
    """Return every build method's options as optional fields, so that the OpenAPI document lists them."""
    fields = {name: field for method in METHODS.values() for name, field in method.Options.model_fields.items()}
    takers = {name: [m for m, method in METHODS.items() if name in method.Options.model_fields] for name in fields}
    return {
        name: (field.rebuild_annotation() | None, Field(None, description=f"For {', '.join(takers[name])}."))
        for name, field in fields.items()
    }
