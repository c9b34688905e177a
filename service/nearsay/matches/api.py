"""`client.matches`."""

from collections.abc import Iterator
from dataclasses import dataclass

from nearsay.jobs.job import Job
from nearsay.results.reading import Choice, Listing, ResultInfo, Sort
from nearsay.search.options import Filter
from nearsay.search.results import WordMatch
from nearsay.service import Service
from nearsay.store.statements import Statements

SQL = Statements(__file__)


@dataclass(frozen=True)
class Match:
    """A text of the left corpus and its match, if any. `margin` is how far that is ahead of the next best."""

    id: str
    text: str
    match_id: str | None
    match_text: str | None
    score: float | None
    margin: float | None
    rank: int
    metadata: dict[str, object]
    match_metadata: dict[str, object] | None
    explanation: list[WordMatch] | None


# The largest are the left texts that claim one right text, which most of them then cannot be.
MATCHES = Listing(
    "match",
    Match,
    SQL.matches,
    usual="part, rank",
    doubtful="margin",
    largest="count(match_id) OVER (PARTITION BY match_id) DESC, match_id",
)


class Matches:
    def __init__(self, service: Service) -> None:
        self._service = service

    def find(
        self,
        left: str,
        right: str,
        *,
        k: int = 1,
        one_to_one: bool = False,
        min_score: float | None = None,
        within: str | None = None,
        explain: bool = False,
        where: Filter | None = None,
    ) -> Job:
        """Look up each text of corpus `left` in corpus `right`. Neither needs an index.

        With `within`, a match must have the same value of that metadata key. `where` chooses the left texts.
        """
        from nearsay.jobs.submit import submit

        options = {"k": k, "one_to_one": one_to_one, "min_score": min_score, "within": within, "explain": explain}
        return submit(self._service, "match", {"left": left, "right": right, "where": where, **options})

    def show(self, left: str, right: str, *, job: int | None = None) -> ResultInfo:
        """Describe the latest result, or that of `job`."""
        with self._service.db.snapshot() as tx:
            return MATCHES.find(tx, (left, right), job)

    def count(
        self, left: str, right: str, *, job: int | None = None, where: Filter | None = None,
        containing: str | None = None,
    ) -> int:  # fmt: skip
        """Count the rows that `list` gives."""
        return MATCHES.counted(self._service.db, (left, right), Choice(job, where, containing))[0]

    def list(
        self, left: str, right: str, *, job: int | None = None, where: Filter | None = None,
        containing: str | None = None, sort: Sort | None = None, limit: int | None = None, offset: int = 0,
    ) -> Iterator[Match]:  # fmt: skip
        """Read the latest result, or that of `job`, by default in the order of the left texts' file.

        `where` filters by the left text's metadata, and `containing` by the words of both texts.
        """
        return MATCHES.read(self._service.db, (left, right), Choice(job, where, containing, sort, limit, offset))
