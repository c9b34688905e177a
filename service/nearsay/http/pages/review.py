"""Giving verdicts: the screen that asks about one pair after another, and the form that every page sends them by."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import Field
from pydantic_core import to_json

from nearsay import limits
from nearsay.client import client_of
from nearsay.errors import InputError
from nearsay.http.addresses import address, changed, own
from nearsay.http.differences import differences
from nearsay.http.refusals import refusal
from nearsay.http.rendering import page
from nearsay.http.tokens import Tokens
from nearsay.matches.advice import command_of
from nearsay.matches.api import MATCHES
from nearsay.results.reading import ResultInfo
from nearsay.service import Service
from nearsay.verdicts.stored import Ruling, rulings_on

_LATEST_VERDICTS = 5
# The address holds the skipped pairs. Beyond this many, the earliest may be asked about again.
_MOST_SKIPPED = 200
# The address also holds this many of the latest steps, which U takes back. Each is a pair's `_mark`, or else a skip.
_MOST_STEPS, _SKIP = 30, "skip"

Skipped = Annotated[list[Annotated[int, Field(ge=0, lt=2**63)]], Query(default_factory=list)]
Steps = Annotated[list[str], Query(default_factory=list)]
Answer = Annotated[Literal["same", "different", "undo"], Form()]
Name = Annotated[str, Form(max_length=limits.ID_CHARACTERS)]


@dataclass(frozen=True)
class Judging:
    """What a page needs to show verdicts and to take them. `key` is empty for someone who may only read."""

    request: Request
    key: str
    left: str
    right: str | None
    rulings: dict[tuple[str, str], Ruling]

    @classmethod
    def of(
        cls, service: Service, tokens: Tokens, request: Request, result: ResultInfo, pairs: Sequence[tuple[str, str]]
    ) -> Self:
        with service.db.snapshot() as tx:
            rulings = rulings_on(tx, result.corpus, result.match_corpus or result.corpus, pairs)
        return cls(request, tokens.form_key(request.state.access), result.corpus, result.match_corpus, rulings)

    def action(self, id: str, match_id: str, anchor: str = "", /, **changes: object) -> str:
        """Return where a pair's form is sent, which leads back to this page with some `changes`.

        The ids go in the address, since a browser rewrites the line breaks in a form's fields.
        """
        back = changed(self.request, **changes) + anchor
        return address("/review", left=self.left, right=self.right, id=id, match_id=match_id, next=back)


def add_pages(router: APIRouter, service: Service, tokens: Tokens) -> None:
    verdicts = client_of(service).verdicts

    @router.get("/review")
    def ask(request: Request, left: str, skipped: Skipped, done: Steps, right: str = "", by: str = "") -> Response:
        """`done` has the steps that led here, so that undoing never reaches someone else's verdicts."""
        from nearsay.matches.rounds import VERDICTS_A_ROUND, next_turn

        with service.db.snapshot() as tx:
            result = MATCHES.find(tx, (left, right or None), None)
            turn = next_turn(service.db, tx, result, skipped)
        judged = {_mark(each.id, each.match_id): each for each in turn.verdicts}
        done = [step for step in done if step == _SKIP or step in judged][-_MOST_STEPS:]
        return page(
            "review", result=result, turn=turn, judging=Judging.of(service, tokens, request, result, []), by=by,
            latest=turn.verdicts[::-1][:_LATEST_VERDICTS], round=VERDICTS_A_ROUND, command=command_of(result),
            last=judged.get(done[-1]) if done else None,
            answered=turn.question and [*done, _mark(turn.question.id, turn.question.match_id)],
            skip=changed(request, skipped=[*skipped, turn.key][-_MOST_SKIPPED:], done=[*done, _SKIP]),
            unskip=skipped and changed(request, skipped=skipped[:-1], done=done[:-1]),
            differences=differences,
        )  # fmt: skip

    @router.post("/review")
    def judge(
        request: Request, left: str, id: str, match_id: str, answer: Answer, right: str | None = None,
        next: str = "/matches", key: Annotated[str, Form()] = "", by: Name = "",
    ) -> Response:  # fmt: skip
        """Sending a form twice changes nothing, since a pair has one verdict and another answer does not replace it."""
        if not tokens.is_form_key(key):
            return refusal(request, 403, "this form is not one of nearsay's own; reload the page and answer there")
        if answer == "undo":
            verdicts.withdraw(left, right, pairs=[(id, match_id)])
        else:
            try:
                verdicts.add(left, right, verdicts=[(id, match_id, answer == "same")], by=by.strip() or "the page")
            except InputError as error:
                cause = str(error).removeprefix("item 1: ")
                return page("error", 409, error=f"nothing was recorded: {cause}", back=own(next), retries=False)
        return RedirectResponse(own(next), 303)


def _mark(id: str, match_id: str) -> str:
    """Name a pair briefly, since ids can be long."""
    return hashlib.blake2b(to_json([id, match_id]), digest_size=6).hexdigest()
