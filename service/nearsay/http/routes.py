"""The JSON routes. Each parses, calls one feature, and returns what that gives."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, Depends, Header, Path, Query, Request, Response
from fastapi.security import HTTPBearer
from pydantic import TypeAdapter

from nearsay import limits
from nearsay.classification import api as classification
from nearsay.classification.classifier import Question
from nearsay.client import Client, client_of
from nearsay.corpora.upload import parts, rows_of
from nearsay.errors import UnavailableError
from nearsay.evaluation.results import Run
from nearsay.http import bounds
from nearsay.http.addresses import changed
from nearsay.http.batches import ClassifyUpload, SearchUpload, add_batches
from nearsay.http.bodies import Compare, Health, Limit, Page, Search, Upload, job_request
from nearsay.http.records import add_records
from nearsay.http.refusals import WITH_BODY, documented
from nearsay.http.results import add_results
from nearsay.jobs.job import Job, Jobs, JobStatus, State
from nearsay.jobs.kinds import KINDS, parsed
from nearsay.jobs.submit import submit
from nearsay.readers.rows import readable
from nearsay.reports.content import Report
from nearsay.search.results import Comparison, SearchResult
from nearsay.searches import api as searches
from nearsay.service import Service

T = TypeVar("T")

_BIGINT = 2**63
_REPORT_TYPES = {"json": "application/json", "html": "text/html", "markdown": "text/markdown"}

Id = Annotated[int, Path(ge=1, lt=_BIGINT)]
Before = Annotated[int | None, Query(ge=1, lt=_BIGINT, description="The last id of the page before.")]
Key = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=bounds.KEY_CHARACTERS,
        description="A repeat with the same key and body gives the same job; with another body it is a conflict.",
    ),
]

_ACCEPTED = {
    202: {"headers": {"Location": {"description": "The job's address.", "schema": {"type": "string"}}}},
    **documented(403, 409),
    **WITH_BODY,
}


@dataclass(frozen=True)
class Paging:
    request: Request
    limit: Limit = 50
    before: Before = None

    def of(self, listing: Callable[..., Sequence[T]], key: str = "id") -> Page[T]:
        # Reading one more than is shown tells whether another page follows.
        found = listing(limit=self.limit + 1, before=self.before)
        items = list(found[: self.limit])
        if len(found) == len(items):
            return Page(items, None)
        return Page(items, changed(self.request, before=getattr(items[-1], key)))


Paged = Annotated[Paging, Depends()]


def health_route(service: Service) -> APIRouter:
    router = APIRouter()
    # The check has one thread of its own, so a busy server still answers, and callers hold at most one connection.
    turn = CapacityLimiter(1)

    @router.get("/health", responses=documented(503))
    async def health() -> Health:
        """Whether the database answers. The only route that needs no token."""
        try:
            await to_thread.run_sync(service.ping, limiter=turn)
        except UnavailableError:
            raise UnavailableError("the database does not answer; any other route names the cause") from None
        return Health("ok")

    return router


def api_routes(service: Service) -> APIRouter:
    client = client_of(service)
    # The gate checks the token. This only declares it in the OpenAPI document.
    bearer = HTTPBearer(auto_error=False, scheme_name="token")
    router = APIRouter(prefix="/v1", dependencies=[Depends(bearer)], responses=documented(401, 404, 422, 503))
    _add_queries(router, client)
    _add_jobs(router, service)
    add_results(router, client)
    add_records(router, client)
    _add_evaluations(router, client)
    return router


def _add_queries(router: APIRouter, client: Client) -> None:
    # Heavy searches take turns, so that their memory does not add up and light ones never wait behind them.
    turn = CapacityLimiter(1)
    results = TypeAdapter(SearchResult)

    def searched(body: Search) -> Response:
        return Response(results.dump_json(client.search(**dict(body))), media_type="application/json")

    @router.post("/search", response_model=SearchResult, responses=WITH_BODY)
    async def search(body: Search) -> Response:
        """The k texts of an index most like `text`, best first."""
        return await to_thread.run_sync(searched, body, limiter=turn if body.is_heavy else None)

    add_batches(router, client, turn)

    @router.post("/compare", responses=WITH_BODY)
    def compare(body: Compare) -> Comparison:
        """Score two texts in a space, or as an index would."""
        return client.compare(**dict(body))


def _add_jobs(router: APIRouter, service: Service) -> None:
    JobRequest = job_request(name for name, kind in KINDS.items() if not kind.uploads)

    def accepted(job: Job, request: Request, response: Response) -> JobStatus:
        request.state.job = job.id
        response.headers["Location"] = f"/v1/jobs/{job.id}"
        return job.status()

    @router.post("/corpora/{name}/texts", status_code=202, responses=_ACCEPTED)
    def upload_texts(
        name: Annotated[str, Path(max_length=limits.NAME_CHARACTERS)],
        body: Upload,
        request: Request,
        response: Response,
        key: Key = None,
    ) -> JobStatus:
        """Add or change texts by id, making the corpus if need be. Its indexes follow."""
        texts, digest = _uploaded(body, key)
        arguments = {"name": name, "digest": digest}
        job = submit(service, "corpus.add", arguments, upload=parts(rows_of(texts)), idempotency_key=key)
        return accepted(job, request, response)

    @router.post("/indexes/{name}/classifications", status_code=202, responses=_ACCEPTED)
    def classify_texts(
        name: str, body: ClassifyUpload, request: Request, response: Response, key: Key = None
    ) -> JobStatus:
        """Have the workers classify texts, and store the answers."""
        texts, digest = _uploaded(body, key)
        question = Question(body.label, body.min_confidence, body.where, body.correct)
        job = classification.start(service, name, readable(rows_of(texts)), question, digest, key)
        return accepted(job, request, response)

    @router.post("/indexes/{name}/searches", status_code=202, responses=_ACCEPTED)
    def search_texts(name: str, body: SearchUpload, request: Request, response: Response, key: Key = None) -> JobStatus:
        """Have the workers search for texts, and store the hits."""
        texts, digest = _uploaded(body, key)
        options = body.model_dump(exclude={"texts"}, exclude_unset=True) | {"digest": digest}
        return accepted(searches.start(service, name, readable(rows_of(texts)), options, key), request, response)

    @router.post("/jobs", status_code=202, responses=_ACCEPTED)
    def enqueue_job(
        body: Annotated[JobRequest, Body()],  # type: ignore[valid-type]
        request: Request,
        response: Response,
        key: Key = None,
    ) -> JobStatus:
        """Start a job. It waits for earlier jobs that make what it names."""
        asked: dict[str, Any] = dict(body)
        arguments = asked["arguments"].model_dump(exclude_unset=True)
        parsed(asked["kind"], {name: value for name, value in arguments.items() if value is not None}).check_remote()
        return accepted(submit(service, asked["kind"], arguments, idempotency_key=key), request, response)

    @router.get("/jobs")
    def list_jobs(paging: Paged, state: State | None = None) -> Page[JobStatus]:
        return paging.of(partial(Jobs(service).list, state=state))

    @router.get("/jobs/{id}")
    def show_job(id: Id, request: Request) -> JobStatus:
        """A job has ended once it has `finished_at`."""
        request.state.job = id
        return Job(service, id).status()


def _uploaded(body: Upload, key: str | None) -> tuple[list[dict[str, Any]], str | None]:
    """Return the texts and their digest, which shows whether a repeated idempotency key came with the same texts."""
    texts = [dict(text) for text in body.texts]
    return texts, hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest() if key else None


def _add_evaluations(router: APIRouter, client: Client) -> None:
    @router.get("/runs")
    def list_runs(paging: Paged) -> Page[Run]:
        return paging.of(client.runs.list, key="run")

    @router.get("/runs/{id}")
    def show_run(id: Id) -> Run:
        return client.runs.show(id)

    @router.get("/reports")
    def list_reports(paging: Paged) -> Page[Report]:
        return paging.of(client.reports.list)

    @router.get("/reports/{id}", responses={200: {"content": {media: {} for media in _REPORT_TYPES.values()}}})
    def show_report(id: Id, format: Literal["json", "html", "markdown"] = "json") -> Response:
        return Response(client.reports.render(id, format=format), media_type=_REPORT_TYPES[format])
