"""`client.labels`: the texts whose label is probably wrong, and those that are most worth labelling."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from pydantic_core import to_jsonable_python

from nearsay.jobs.job import Job
from nearsay.results.reading import IndexResults, Listing
from nearsay.search.options import Filter
from nearsay.service import Service
from nearsay.store.statements import Statements

SQL = Statements(__file__)
T = TypeVar("T")


@dataclass(frozen=True)
class Suspect:
    """`confidence` is the chance that `label` is wrong. A list of tags is spelled as JSON, here and in `suggested`."""

    id: str
    text: str
    label: str
    suggested: str
    confidence: float
    metadata: dict[str, object]


@dataclass(frozen=True)
class UnlabelledText:
    """`similar` counts the unlabelled texts, this one included, to which it would be the nearest example."""

    id: str
    text: str
    similar: int
    metadata: dict[str, object]


class _Upkeep(IndexResults[T]):
    def find(self, index: str, *, label: str, where: Filter | None = None) -> Job:
        """Start the job. `label` is the metadata key, and `where` chooses the texts that may be listed."""
        from nearsay.jobs.submit import submit

        arguments = {"index": index, "label": label, "where": to_jsonable_python(where, fallback=str)}
        return submit(self._service, self._listing.task, arguments)


class Suspects(_Upkeep[Suspect]):
    """`list` gives the most doubtful first. Sorted by largest, the labels with the most suspects come first."""

    _listing = Listing(
        "labels.suspects",
        Suspect,
        SQL.suspects,
        usual="score DESC, part, place",
        doubtful="score DESC",
        largest="count(*) OVER (PARTITION BY label) DESC, label",
    )


class NextTexts(_Upkeep[UnlabelledText]):
    """`list` gives first the texts most worth labelling. The most doubtful are the least like any labelled text."""

    _listing = Listing(
        "labels.next", UnlabelledText, SQL.next, usual="part", doubtful="nearness", largest='"similar" DESC'
    )


class Labels:
    """A text leaves a stored list as soon as its label changes."""

    def __init__(self, service: Service) -> None:
        self._service = service

    @cached_property
    def suspects(self) -> Suspects:
        return Suspects(self._service)

    @cached_property
    def next(self) -> NextTexts:
        return NextTexts(self._service)
