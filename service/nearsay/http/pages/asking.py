"""The forms: search and compare. Each answer has an address of its own, so Back and links work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.concurrency import run_in_threadpool

from nearsay import limits
from nearsay.algorithms.measures import MEASURES, PAIR_MEASURES, measure_name
from nearsay.client import Client, client_of
from nearsay.errors import InputError, NearsayError
from nearsay.http import bounds, conditions
from nearsay.http.addresses import changed
from nearsay.http.pages.session import signed_in
from nearsay.http.refusals import status_of
from nearsay.http.rendering import page
from nearsay.http.tokens import Tokens
from nearsay.indexes.api import IndexInfo
from nearsay.indexes.facets import facets_of
from nearsay.indexes.passages import titles_of
from nearsay.search.familiarity import unfamiliar_words
from nearsay.search.highlights import Piece, marked_texts, without_words
from nearsay.search.passages import passage
from nearsay.service import Service

Field = Annotated[str, Form()]


@dataclass(frozen=True)
class SearchForm:
    """The search form as it was filled in, kept so that it can be shown again beside an error."""

    request: Request
    index: str = ""
    q: str = ""
    measure: str = ""
    k: str = "10"
    correct: bool = True

    @property
    def where(self) -> list[str]:
        return [*dict.fromkeys(filter(str.strip, self.request.query_params.getlist("where")))]

    @property
    def hits(self) -> int:
        if self.k not in map(str, range(1, bounds.EXPLAINED_HITS + 1)):
            raise InputError(f"the page shows 1 to {bounds.EXPLAINED_HITS} hits; ask for a number in that range")
        return int(self.k)

    def changed(self, **fields: object) -> str:
        return changed(self.request, **fields)


def add_pages(router: APIRouter, service: Service, tokens: Tokens) -> None:
    @router.get("/")
    async def search(form: Annotated[SearchForm, Depends()], token: str | None = None) -> Response:
        if token is not None:
            # This is the link that `nearsay serve` prints. The redirect takes the token out of the address bar.
            return signed_in(form.request, tokens, token)
        return await run_in_threadpool(_search_page, service, form)

    @router.get("/compare")
    def compare(a: str | None = None, b: str = "", within: str = "space/default", measure: str = "blend") -> Response:
        return _compare_page(service, a or "", b, within, measure, asked=a is not None)

    @router.post("/compare")
    def compare_posted(
        a: Field = "", b: Field = "", within: Field = "space/default", measure: Field = "blend"
    ) -> Response:
        return _compare_page(service, a, b, within, measure, asked=True)


def _search_page(service: Service, form: SearchForm) -> Response:
    indexes = _current_indexes(client := client_of(service))
    index = form.index or next(iter(indexes), "")
    facets = facets_of(service.db, index) if index in indexes else []
    shown = partial(page, "search", form=form, indexes=indexes, index=index, facets=facets, measures=MEASURES)
    if not index or (index in indexes and not form.q.strip()):
        return shown(result=None)
    try:
        where = conditions.combined(form.where)
        result = client.search(
            index, form.q, form.hits, measure=form.measure or None, where=where, explain=True, correct=form.correct
        )
        texts = [(hit.passage or hit.text, "b", hit.explanation or []) for hit in result.hits]
        key = client.indexes.show(result.index).title
        found = titles_of(service.db, key, [hit.metadata for hit in result.hits])
        titles = [(title, "b", matches) for title, (_, _, matches) in zip(found, texts, strict=True)]
        marked = marked_texts(service.db, result.space, texts + titles)
        wordless = not result.hits and without_words(service.db, result.space, query=form.q)
    except NearsayError as error:
        return shown(status_of(error), result=None, error=str(error))
    return shown(
        result=result,
        marked=_passages(marked[: len(texts)]),
        titles=marked[len(texts) :],
        title_key=key,
        wordless=wordless,
    )


def _compare_page(service: Service, a: str, b: str, within: str, measure: str, *, asked: bool) -> Response:
    """`within` is space/NAME or index/NAME."""
    client = client_of(service)
    sources = {
        "space": [info.name for info in client.spaces.list() if info.current],
        "index": list(_current_indexes(client)),
    }
    shown = partial(page, "compare", sources=sources, a=a, b=b, within=within, measure=measure)
    if not asked:
        return shown(result=None)
    kind, _, name = within.partition("/")
    try:
        measure = measure_name(measure)
        result = client.compare(
            limits.checked_text(a, limits.QUERY_CHARACTERS),
            limits.checked_text(b, limits.QUERY_CHARACTERS),
            measures=PAIR_MEASURES,
            space=None if kind == "index" else name,
            index=name if kind == "index" else None,
            explain=True,
        )
        if wordless := without_words(service.db, result.space, first=a, second=b):
            cause = "neither text has any words" if wordless[1:] else f"the {wordless[0]} text has no words"
            raise InputError(f"{cause}, so there is nothing to compare; type some")
        explanations, unfamiliar = result.explanations or {}, unfamiliar_words(service.db, result.space, a, b)
        marked = marked_texts(
            service.db, result.space, [(a, "a", explanations["blend"]), (b, "b", explanations["blend"])]
        )
    except NearsayError as error:
        return shown(status_of(error), result=None, error=str(error))
    return shown(result=result, measure=measure, matches=explanations[measure], marked=marked, unfamiliar=unfamiliar)


def _current_indexes(client: Client) -> dict[str, IndexInfo]:
    return {info.name: info for info in client.indexes.list() if info.current}


def _passages(marked: Sequence[list[Piece]]) -> list[list[Piece]]:
    return [passage(pieces, bounds.PASSAGE_CHARACTERS) for pieces in marked]
