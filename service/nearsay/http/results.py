"""The routes that read the tasks' stored results. `POST /v1/jobs` starts the jobs that make them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Annotated, Generic, TypeVar

from fastapi import APIRouter, Depends, Query, Request

from nearsay import limits
from nearsay.classification.results import ClassifiedText
from nearsay.classification.upkeep import Suspect, UnlabelledText
from nearsay.client import Client
from nearsay.duplicates.api import Duplicate
from nearsay.http import conditions
from nearsay.http.addresses import changed
from nearsay.http.bodies import Limit, Offset
from nearsay.matches.results import GroupMember, Match
from nearsay.results.reading import ResultInfo, Sort
from nearsay.searches.api import SearchedText
from nearsay.topics.api import Topic, TopicText

T = TypeVar("T")
FromJob = Annotated[int | None, Query(gt=-(2**63), lt=2**63, description="By default, the latest job's.")]


@dataclass(frozen=True)
class ResultPage(Generic[T]):
    """A page of the result of `job`, with the address of the `next`. On request, `count` covers all the pages."""

    items: list[T]
    next: str | None
    job: int
    count: int | None


@dataclass(frozen=True)
class Window:
    """The parameters that every one of these routes takes."""

    request: Request
    limit: Limit = 50
    offset: Offset = 0
    job: FromJob = None
    where: Annotated[str | None, Query(description='A filter on metadata, such as {"lang": "en"}.')] = None
    containing: Annotated[str | None, Query(description="Only what has all these words.")] = None
    sort: Sort | None = None
    count: bool = False

    def of(
        self, show: Callable[..., ResultInfo], read: Callable[..., Iterable[T]], count: Callable[..., int],
        *names: str, group: Callable[[T], object] = id,
    ) -> ResultPage[T]:  # fmt: skip
        """Read one page of a task's result. If it is paged by groups, `group` gives the group of a row."""
        job, where = show(*names, job=self.job).job, conditions.combined([self.where] if self.where else [])
        chosen = {"job": job, "where": where, "containing": self.containing or None}
        # Reading one more than is shown tells whether another page follows.
        rows = list(read(*names, **chosen, sort=self.sort, limit=self.limit + 1, offset=self.offset))
        groups, following = [list(members) for _, members in groupby(rows, group)], None
        if len(groups) > self.limit:
            # The next page's URL names the job, so that paging stays within one result.
            following = changed(self.request, job=job, offset=self.offset + self.limit)
        items = [row for members in groups[: self.limit] for row in members]
        return ResultPage(items, following, job, count(*names, **chosen) if self.count else None)


@dataclass(frozen=True)
class WholeWindow(Window):
    limit: Annotated[int, Query(ge=1, le=limits.TOPICS)] = limits.TOPICS


Windowed = Annotated[Window, Depends()]


def add_results(router: APIRouter, client: Client) -> None:
    duplicates, matches, topics, answers = client.duplicates, client.matches, client.topics, client.classifications

    @router.get("/indexes/{name}/duplicates")
    def list_duplicates(name: str, window: Windowed) -> ResultPage[Duplicate]:
        """The members of the groups that a `duplicates` job found. `limit`, `offset` and `count` go by groups."""
        return window.of(duplicates.show, duplicates.list, duplicates.count, name, group=lambda m: m.representative)

    @router.get("/corpora/{name}/matches")
    def list_match_groups(name: str, window: Windowed) -> ResultPage[GroupMember]:
        """The members of the groups that a `match` job found in one list. Pages and counts go by groups."""
        return window.of(matches.show, matches.groups, matches.count, name, group=lambda member: member.group)

    @router.get("/corpora/{name}/matches/{other}")
    def list_matches(name: str, other: str, window: Windowed) -> ResultPage[Match]:
        """What a `match` job found for the texts of `name` in `other`."""
        return window.of(matches.show, matches.list, matches.count, name, other)

    @router.get("/indexes/{name}/topics")
    def list_topics(name: str, window: Annotated[WholeWindow, Depends()]) -> ResultPage[Topic]:
        """What a `topics` job found, by default all on one page."""
        return window.of(topics.show, topics.list, topics.count, name)

    @router.get("/indexes/{name}/topics/texts")
    def list_topic_texts(
        name: str, window: Windowed, topic: Annotated[int | None, Query(ge=1, le=limits.TOPICS)] = None
    ) -> ResultPage[TopicText]:
        """The texts of one topic or of all, the most typical of each first."""
        return window.of(
            topics.show, partial(topics.texts, topic=topic), partial(topics.count_texts, topic=topic), name
        )

    @router.get("/indexes/{name}/classifications")
    def list_classifications(name: str, window: Windowed) -> ResultPage[ClassifiedText]:
        """What a `classify` job answered, in the order of its texts."""
        return window.of(answers.show, answers.list, answers.count, name)

    @router.get("/indexes/{name}/labels/suspects")
    def list_suspects(name: str, window: Windowed) -> ResultPage[Suspect]:
        """The texts whose label a `labels.suspects` job doubted, worst first."""
        suspects = client.labels.suspects
        return window.of(suspects.show, suspects.list, suspects.count, name)

    @router.get("/indexes/{name}/labels/next")
    def list_next_texts(name: str, window: Windowed) -> ResultPage[UnlabelledText]:
        """The unlabelled texts that a `labels.next` job chose, those that would teach most first."""
        return window.of(client.labels.next.show, client.labels.next.list, client.labels.next.count, name)

    @router.get("/indexes/{name}/searches")
    def list_searches(name: str, window: Windowed) -> ResultPage[SearchedText]:
        """The queries of a `search` job, each with its hits."""
        return window.of(client.searches.show, client.searches.list, client.searches.count, name)
