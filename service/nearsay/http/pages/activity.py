"""Jobs and reports."""

from functools import partial

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from nearsay.client import client_of
from nearsay.http.addresses import address, changed
from nearsay.http.rendering import page
from nearsay.http.routes import Before, Id, Paged
from nearsay.jobs.job import Job, State
from nearsay.reports.api import rendered
from nearsay.reports.overview import summaries
from nearsay.service import Service
from nearsay.status import status


def add_pages(router: APIRouter, service: Service) -> None:
    client = client_of(service)

    @router.get("/jobs")
    def jobs(paging: Paged, state: State | None = None, paused: bool = False, framed: bool = False) -> Response:
        """The list reloads in a frame of its own, so that the page around it keeps the keyboard's focus."""
        found = paging.of(partial(client.jobs.list, state=state))
        here = partial(changed, paging.request, framed=None)
        return page(
            "jobs", jobs=found, state=state, paused=paused, framed=framed, here=here, status_now=status(service)
        )

    @router.get("/jobs/{id}")
    def job(id: Id) -> Response:
        return page("job", job=Job(service, id).status())

    @router.get("/reports")
    def reports(paging: Paged) -> Response:
        found = paging.of(client.reports.list)
        contents = summaries(service.db, [report.id for report in found.items])
        return page("reports", reports=found, contents=contents, before=paging.before)

    @router.get("/reports/{id}")
    def report(id: Id, before: Before = None) -> Response:
        """`before` is the page of the list that led here."""
        back = address("/reports", before=before)
        return HTMLResponse(rendered(service.db, client.reports.show(id), "html", back=back))
