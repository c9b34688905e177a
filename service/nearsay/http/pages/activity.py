"""Jobs and reports."""

from functools import partial

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from nearsay.client import client_of
from nearsay.http.rendering import page
from nearsay.http.routes import Id, Paged, State
from nearsay.jobs.job import Job
from nearsay.reports.api import rendered
from nearsay.reports.overview import comparing
from nearsay.service import Service
from nearsay.status import status


def add_pages(router: APIRouter, service: Service) -> None:
    client = client_of(service)

    @router.get("/jobs")
    def jobs(paging: Paged, state: State | None = None, paused: bool = True) -> Response:
        found = paging.of(partial(client.jobs.list, state=state))
        return page("jobs", jobs=found, state=state, paused=paused, status_now=status(service))

    @router.get("/jobs/{id}")
    def job(id: Id) -> Response:
        """Show one job of the list. It reloads in a frame of its own, so that the page keeps its focus."""
        return page("job", job=Job(service, id).status())

    @router.get("/reports")
    def reports(paging: Paged) -> Response:
        found = paging.of(client.reports.list)
        return page("reports", reports=found, comparing=comparing(service.db, [r.id for r in found.items]))

    @router.get("/reports/{id}")
    def report(id: Id) -> Response:
        return HTMLResponse(rendered(service.db, client.reports.show(id), "html", back="/reports"))
