"""The routes that look up one record, ask about pairs, and keep verdicts."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import Field

from nearsay import limits
from nearsay.client import Client
from nearsay.http import bounds
from nearsay.http.addresses import changed
from nearsay.http.bodies import Body, Limit, Offset, Page, QueryText, Text
from nearsay.http.refusals import WITH_BODY, documented
from nearsay.matches.results import Match, Question
from nearsay.verdicts.api import AddedVerdicts
from nearsay.verdicts.stored import Verdict

Other = Annotated[str | None, Query(description="The corpus of each `match_id`, if it is another.")]


class LookUp(Body):
    left: str = Field(description="The left corpus of the `match` job whose model is used.")
    right: str | None = Field(None, description="That job's right corpus, if it had one.")
    record: QueryText | Text = Field(examples=[{"text": "Harwick Ltd", "town": "Leeds"}])
    k: int = Field(5, ge=1, le=limits.MATCHES_A_TEXT)
    min_probability: float = Field(0, ge=0, le=1)
    explain: bool = False
    wait: float = Field(0, ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait for a followed table's new rows.")


class Given(Body):
    id: str | int
    match_id: str | int
    same: bool


class Verdicts(Body):
    verdicts: list[Given] = Field(max_length=bounds.BATCH_TEXTS, fail_fast=True)
    by: str = Field("HTTP", min_length=1, max_length=limits.ID_CHARACTERS, description="Who gave them.")


@dataclass(frozen=True)
class Withdrawn:
    withdrawn: int


def add_records(router: APIRouter, client: Client) -> None:
    @router.post("/match", responses=WITH_BODY)
    def look_up_record(body: LookUp) -> Page[Match]:
        """The likeliest matches of one new record, by the model of the latest `match` job."""
        asked: dict[str, Any] = body.model_dump()
        return Page(client.matches.look_up(**asked), None)

    @router.get("/corpora/{name}/questions")
    def list_questions(name: str, other: Other = None, limit: Limit = 10) -> Page[Question]:
        """The pairs whose verdicts would teach the latest `match` job's model most."""
        return Page(client.matches.ask(name, other, limit=limit), None)

    @router.get("/corpora/{name}/verdicts")
    def list_verdicts(
        name: str,
        request: Request,
        other: Other = None,
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> Page[Verdict]:
        """Oldest first."""
        found = client.verdicts.list(name, other, limit=limit + 1, offset=offset)
        return Page(found[:limit], changed(request, offset=offset + limit) if found[limit:] else None)

    @router.post("/corpora/{name}/verdicts", responses={**documented(403), **WITH_BODY})
    def add_verdicts(name: str, body: Verdicts, other: Other = None) -> AddedVerdicts:
        """A verdict that has an unknown id or contradicts others is skipped and named. If all are, it is a 422."""
        return client.verdicts.add(name, other, verdicts=map(dict, body.verdicts), by=body.by)

    @router.delete("/corpora/{name}/verdicts", responses=documented(403))
    def withdraw_verdict(name: str, id: str, match_id: str, other: Other = None) -> Withdrawn:
        return Withdrawn(client.verdicts.withdraw(name, other, pairs=[(id, match_id)]))
