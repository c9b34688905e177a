"""The pages about labels: one labels a text, and one lists the labels that are probably wrong."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import RedirectResponse

from nearsay.classification import api
from nearsay.classification.classifier import Question
from nearsay.classification.results import Classification
from nearsay.client import client_of
from nearsay.errors import NearsayError
from nearsay.http import bounds
from nearsay.http.addresses import address
from nearsay.http.pages.browsing import Sheeted, results_by_index
from nearsay.http.refusals import status_of
from nearsay.http.rendering import page
from nearsay.http.results import FromJob
from nearsay.results.reading import Sort
from nearsay.search.highlights import Piece, marked_texts
from nearsay.search.passages import passage
from nearsay.service import Service

Field = Annotated[str, Form()]

# Proxies refuse much longer addresses.
_LONGEST_ADDRESS = 4_000


def add_pages(router: APIRouter, service: Service) -> None:
    client = client_of(service)

    @router.get("/label")
    def label(index: str = "", key: str = "", q: str = "") -> Response:
        return _label_page(service, index, key, q)

    @router.post("/label")
    def label_posted(index: Field = "", key: Field = "", q: Field = "") -> Response:
        """An answer gets an address of its own, unless its text is too long for one."""
        own = address("/label", index=index, key=key, q=q)
        return RedirectResponse(own, 303) if len(own) <= _LONGEST_ADDRESS else _label_page(service, index, key, q)

    @router.get("/label/suspects")
    def suspects(
        sheet: Sheeted, index: str = "", job: FromJob = None, containing: str = "",
        sort: Annotated[Sort, Query()] = "doubtful",
    ) -> Response:  # fmt: skip
        searched = sorted(results_by_index(service, "labels.suspects"))
        index = index or next(iter(searched), "")
        shown = partial(page, "suspects", searched=searched, index=index, sheet=sheet, containing=containing, sort=sort)
        if index and index not in searched:
            client.indexes.show(index)
        if index not in searched:
            return shown(result=None)
        results = client.labels.suspects
        result, words = results.show(index, job=job), containing.strip() or None
        try:
            count = results.count(index, job=result.job, containing=words)
        except NearsayError as error:
            return shown(status_of(error), result=result, error=str(error))
        found = results.list(index, job=result.job, containing=words, sort=sort, limit=sheet.limit, offset=sheet.offset)
        return shown(result=result, count=count, found=[*found])


def _label_page(service: Service, index: str, asked_key: str, q: str) -> Response:
    """If the index lacks `asked_key`, its first label key is used, as the form keeps its key when the index changes."""
    client = client_of(service)
    indexes = [info.name for info in client.indexes.list() if info.current]
    index = index or api.best_labelled_index(service) or next(iter(indexes), "")
    keys = api.label_keys(service, index) if index else []
    key = asked_key if asked_key in keys else next(iter(keys), "")
    shown = partial(page, "label", indexes=indexes, index=index, keys=keys, key=key, asked_key=asked_key, q=q)
    if not (key and q.strip()):
        return shown(result=None)
    try:
        result = api.classify(service, index, q, Question(key, with_rival=True))
        return shown(result=result, evidence=[*zip(result.evidence, _marked(service, result), strict=True)])
    except NearsayError as error:
        return shown(status_of(error), result=None, error=str(error))


def _marked(service: Service, result: Classification) -> list[list[Piece]]:
    """Mark the words of each piece of evidence that match the query's."""
    if not (read := [each.message or each.text for each in result.evidence]):
        return []
    pairs = [(result.message or result.query, text) for text in read]
    compared = client_of(service).compare_pairs(pairs, index=result.index, explain=True)
    texts = [(text, "b", (pair.explanations or {})["blend"]) for text, pair in zip(read, compared, strict=True)]
    return [passage(each, bounds.PASSAGE_CHARACTERS) for each in marked_texts(service.db, compared[0].space, texts)]
