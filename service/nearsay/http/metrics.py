"""`/metrics`, in Prometheus's text format."""

import time
from collections.abc import Iterator, Mapping

from fastapi import APIRouter, Response
from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nearsay.errors import UnavailableError
from nearsay.service import Service
from nearsay.status import status

_MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class _State(Collector):
    """What `nearsay status` shows, read at each scrape."""

    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        try:
            now = status(self._service)
        except UnavailableError:
            now = None
        yield GaugeMetricFamily("nearsay_database_up", "Whether the database answers.", bool(now and now.database))
        if now is None or now.database is None:
            return
        yield GaugeMetricFamily("nearsay_beats", "Beats that are alive.", len(now.beats))
        yield _gauge("workers", "Workers that are alive and serve the queue.", "queue", now.workers_by_queue)
        yield GaugeMetricFamily("nearsay_workers_broken", "Workers that can run nothing.", len(now.workers_broken))
        yield _gauge("jobs", "Jobs that have not ended.", "state", now.jobs)
        yield GaugeMetricFamily("nearsay_jobs_failed", "Jobs that failed in the last hour.", now.failed_lately)
        yield GaugeMetricFamily("nearsay_indexes_behind", "Indexes behind their corpus.", len(now.indexes_behind))
        yield GaugeMetricFamily("nearsay_indexes_stuck", "Indexes whose last refresh failed.", len(now.indexes_stuck))
        tables = {follow["corpus"]: follow for follow in now.following}
        for name, meaning, values in (
            ("pending", "Changes that wait for a sync.", {name: f["pending"] for name, f in tables.items()}),
            ("lag_seconds", "Age of the oldest change.", {name: f["lag_seconds"] for name, f in tables.items()}),
            ("broken", "Whether the sync has an error.", {name: bool(f["error"]) for name, f in tables.items()}),
        ):
            yield _gauge(f"follow_{name}", meaning, "corpus", values)


class Meter:
    """Times every request. Its labels come from the routes, never from what a caller wrote."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._seconds = Histogram(
            "nearsay_http_request_seconds", "Time to answer a request.", ("route", "status"), registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def answer(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "none")
                self._seconds.labels(route, message["status"]).observe(time.monotonic() - started)
            await send(message)

        await self._app(scope, receive, answer)


def metrics_route(service: Service, registry: CollectorRegistry) -> APIRouter:
    router = APIRouter()
    registry.register(_State(service))

    @router.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=_MEDIA_TYPE)

    return router


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"nearsay_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
