"""What is stored: the overview and topics."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from nearsay.client import client_of
from nearsay.http.addresses import changed
from nearsay.http.bodies import Limit, Offset
from nearsay.http.rendering import page
from nearsay.http.results import FromJob
from nearsay.reports import overview
from nearsay.results.reading import ResultInfo, latest_results
from nearsay.service import Service
from nearsay.status import status

# Topics with these trends come first, in this order.
_RISING: dict[str | None, int] = {"new": 0, "growing": 1}


@dataclass(frozen=True)
class Sheet:
    """One page of a long list."""

    request: Request
    limit: Limit = 25
    offset: Offset = 0

    def turned(self, pages: int, job: int | None) -> str:
        """Return the URL `pages` pages further on. It names the job, so that paging stays within one result."""
        return changed(self.request, offset=max(self.offset + pages * self.limit, 0), job=job)


Sheeted = Annotated[Sheet, Depends()]


def results_by_index(service: Service, task: str) -> dict[str, ResultInfo]:
    return {str(each.index).partition("@")[0]: each for each in latest_results(service.db, task)}


def add_pages(router: APIRouter, service: Service) -> None:
    client = client_of(service)
    by_index = partial(results_by_index, service)

    @router.get("/overview")
    def everything() -> Response:
        flags = overview.standing_flags(service.db)
        return page(
            "overview",
            corpora=client.corpora.list(),
            indexes=[info for info in client.indexes.list() if info.current],
            following={each["corpus"]: each for each in status(service).following},
            duplicates=by_index("duplicates"),
            topics={name: client.topics.count(name, job=each.job) for name, each in by_index("topics").items()},
            matched=latest_results(service.db, "match"),
            runs=overview.latest_runs(service.db),
            flags=flags,
            contents=overview.summaries(service.db, [report.id for report in flags]),
        )

    @router.get("/topics")
    def topics(
        sheet: Sheeted, index: str = "", topic: int | None = None, job: FromJob = None, back: Offset = 0
    ) -> Response:
        """`back` is the offset of the list of topics that led to one topic's texts."""
        searched = sorted(by_index("topics"))
        found = texts = since = None
        if index := index or next(iter(searched), ""):
            result = client.topics.show(index, job=job)
            job, since = result.job, result.options.get("since")
            found = sorted(client.topics.list(index, job=job), key=lambda each: _RISING.get(each.trend, len(_RISING)))
            if topic is not None:
                texts = list(
                    client.topics.texts(index, topic=topic, job=job, limit=sheet.limit + 1, offset=sheet.offset)
                )
        return page(
            "topics", searched=searched, index=index, job=job, found=found, topic=topic, texts=texts, sheet=sheet,
            since=since, back=back,
        )  # fmt: skip
