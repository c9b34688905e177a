"""`client.topics`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from nearsay.errors import NotFoundError
from nearsay.jobs.job import Job
from nearsay.results.reading import Choice, IndexResults, Listing, Sort
from nearsay.search.options import Filter
from nearsay.store.statements import Statements

SQL = Statements(__file__)


@dataclass(frozen=True)
class Topic:
    """Topic 1 is the largest. The last three fields are None unless a date was given.

    `growth` is the topic's share of recent texts divided by its share of earlier ones, or None if it had no earlier.
    """

    topic: int
    size: int
    words: list[str]
    examples: list[str]
    recent: int | None
    growth: float | None
    trend: str | None


@dataclass(frozen=True)
class TopicText:
    """`score` is the cosine with the topic's centre. A text with no words has no topic and no score."""

    id: str
    text: str
    topic: int | None
    score: float | None
    metadata: dict[str, object]


# The most doubtful topic is the one whose texts lie farthest from its centre.
TOPICS = Listing(
    "topics",
    Topic,
    SQL.topics,
    usual="topic",
    doubtful="(SELECT avg(score) FROM result_row WHERE job = {job} AND part = t.topic)",
    largest="topic",
)
TEXTS = Listing("topics", TopicText, SQL.texts, usual="part, rank, place", doubtful="score", largest="topic")


class Topics(IndexResults[Topic]):
    """`list` and `count` read the topics, and `texts` and `count_texts` read the texts in them."""

    _listing = TOPICS

    def find(
        self,
        index: str,
        *,
        topics: int | None = None,
        where: Filter | None = None,
        date_key: str | None = None,
        since: str | date | None = None,
    ) -> Job:
        """Sort an index's texts into the given number of `topics`, or else into the number that separates them best.

        With `date_key` and `since`, each topic's recent texts are compared with its earlier ones.
        """
        from pydantic_core import to_jsonable_python

        from nearsay.jobs.submit import submit

        arguments = {
            "index": index,
            "topics": topics,
            "where": to_jsonable_python(where, fallback=str),
            "date_key": date_key,
            "since": since.isoformat() if isinstance(since, date) else since,
        }
        return submit(self._service, "topics", arguments)

    def texts(
        self, index: str, *, topic: int | None = None, job: int | None = None, where: Filter | None = None,
        containing: str | None = None, sort: Sort | None = None, limit: int | None = None, offset: int = 0,
    ) -> Iterator[TopicText]:  # fmt: skip
        """Read the texts of one topic or of all, by default the most typical of each first."""
        choice = Choice(job, where, containing, sort, limit, offset)
        yield from self._texts_of(index, topic, job).read(self._service.db, (index,), choice)

    def count_texts(
        self, index: str, *, topic: int | None = None, job: int | None = None, where: Filter | None = None,
        containing: str | None = None,
    ) -> int:  # fmt: skip
        return self._texts_of(index, topic, job).counted(self._service.db, (index,), Choice(job, where, containing))[0]

    def list(  # type: ignore[override]
        self, index: str, *, job: int | None = None, where: Filter | None = None, containing: str | None = None,
        sort: Sort | None = None, limit: int | None = None, offset: int = 0,
    ) -> list[Topic]:  # fmt: skip
        """Read the topics of the latest result, or of `job`. A filter keeps those in which some text passes it."""
        return [*TOPICS.read(self._service.db, (index,), Choice(job, where, containing, sort, limit, offset))]

    def _texts_of(self, index: str, topic: int | None, job: int | None) -> Listing[TopicText]:
        if topic is None:
            return TEXTS
        if not 1 <= topic <= (count := self.count(index, job=job)):
            raise NotFoundError(f"there is no topic {topic}; choose from 1 to {count}")
        return replace(TEXTS, query=f"{TEXTS.query} AND part = {int(topic)}")
