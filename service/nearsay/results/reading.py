"""Reading stored results: choosing a job's, then filtering, sorting, counting and paging its rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar, get_args

from nearsay import limits
from nearsay.analysis.analyser import Analyser
from nearsay.corpora.revisions import find_corpus
from nearsay.errors import InputError, NotFoundError
from nearsay.search.options import Filter, predicate_of
from nearsay.service import Service
from nearsay.store.database import Database
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES

if TYPE_CHECKING:
    from pydantic import TypeAdapter

SQL = Statements(__file__)
T = TypeVar("T")
Sort = Literal["doubtful", "largest"]
# An index, or two corpora, of which the second is None for a match within one list.
Names = tuple[str | None, ...]


@dataclass(frozen=True)
class ResultInfo:
    """One job's stored result. It is about an `index`, such as tickets@2, or else about one or two corpora."""

    job: int
    corpus: str
    match_corpus: str | None
    index: str | None
    options: dict[str, Any]


@dataclass(frozen=True)
class Choice:
    """Which of a result's rows to read. By default that is all the rows of the latest job, in their usual order."""

    job: int | None = None
    where: Filter | None = None
    containing: str | None = None
    sort: Sort | None = None
    limit: int | None = None
    offset: int = 0

    def __post_init__(self) -> None:
        if min(self.limit or 0, self.offset) < 0 or max(self.limit or 0, self.offset) >= 2**62:
            raise InputError(f"limit is {self.limit} and offset is {self.offset}; give numbers from 0")
        if self.sort not in (None, *get_args(Sort)):
            raise InputError(f"sort is {self.sort!r}; choose from {', '.join(get_args(Sort))}")

    @property
    def is_filter(self) -> bool:
        return bool(self.where) or self.containing is not None

    def condition(self, tx: Transaction) -> str:
        """Return an SQL condition on the rows `t`."""
        conditions = [predicate_of(tx, self.where) or "true"]
        if self.containing is not None:
            words = Analyser().tokens(limits.checked_text(self.containing, limits.QUERY_CHARACTERS))
            if not words:
                raise InputError(f"{self.containing[:40]!r} has no words to look for; give some, or leave it out")
            conditions.append(tx.value(str, SQL.has_words, words=words))
        return " AND ".join(conditions)


@dataclass(frozen=True)
class _Row:
    json: str


@dataclass(frozen=True)
class Listing(Generic[T]):
    """How a task's rows are read as instances of `kind`.

    `query` gives the fields of `kind`. In it, `{job}` stands for the job, `{members}` for the SQL function
    `_members_query`, and `{condition}` for the reader's filter. `usual`, `doubtful` and `largest` are orders of its
    rows. Where there is an order `within_group`, those three rank whole groups, and pages and counts go by groups.
    `as_json` turns a row `page` into JSON. It runs after paging, so it can add fields that are slow to fetch.
    """

    task: str
    kind: type[T]
    query: str
    usual: str
    doubtful: str
    largest: str
    within_group: str | None = None
    as_json: str = "to_json(page)"

    def find(self, tx: Transaction, names: Names, job: int | None) -> ResultInfo:
        """Find the latest result for one index or two corpora, or that of `job`, whichever index version it used."""
        if len(names) == 1:
            about, chosen, ids = f"index {names[0]!r}", SQL.of_index, [INDEXES.find(tx, str(names[0]))]
        else:
            corpora = [name for name in names if name is not None]
            about, chosen = " and ".join(map(repr, corpora)), SQL.of_corpora
            ids = [find_corpus(tx, name).id for name in corpora]
        found = tx.first(ResultInfo, SQL.describe.format(jobs=chosen), task=self.task, ids=ids, job=job)
        if found is None:
            command = self.task.replace(".", " ") + " --store" * (self.task in ("classify", "search"))
            whose = f" from job {job}" * (job is not None)
            raise NotFoundError(f"no result of {self.task} is stored for {about}{whose}; run `nearsay {command}`")
        return found

    def read(self, db: Database, names: Names, choice: Choice) -> Iterator[T]:
        with db.snapshot() as tx:
            job = self.find(tx, names, choice.job).job
            order = f"{getattr(self, choice.sort)}, {self.usual}" if choice.sort else self.usual
            page = SQL.groups if self.within_group else SQL.rows
            limit = "NULL::bigint" if choice.limit is None else int(choice.limit)
            parts = {"order": order.format(job=job), "within_group": self.within_group, "limit": limit}
            parts["as_json"] = self.as_json.format(job=job)
            statement = page.format(rows=self.rows(tx, job, choice), offset=int(choice.offset), **parts)
            for row in tx.stream(_Row, statement):
                yield self._parser.validate_json(row.json)

    def count(self, tx: Transaction, job: int, choice: Choice) -> tuple[int, int]:
        """Return the number of groups and the number of rows. In a listing without groups, both count rows."""
        counted = f"DISTINCT ({self.usual})" if self.within_group else "*"
        statement = f"SELECT count({counted}), count(*) FROM ({self.rows(tx, job, choice)}) t"
        return tx.mapping(int, int, statement).popitem()

    def counted(self, db: Database, names: Names, choice: Choice) -> tuple[int, int]:
        with db.snapshot() as tx:
            return self.count(tx, self.find(tx, names, choice.job).job, choice)

    def rows(self, tx: Transaction, job: int, choice: Choice) -> str:
        """Return the query for the rows that pass the filters, in no order."""
        members = tx.value(str, "SELECT _members_query(%(job)s)", job=job)
        return self.query.format(job=job, members=members, condition=choice.condition(tx), is_filter=choice.is_filter)

    @cached_property
    def _parser(self) -> "TypeAdapter[T]":
        from pydantic import TypeAdapter

        return TypeAdapter(self.kind)


class IndexResults(Generic[T]):
    """The methods that read a task's stored results for an index."""

    _listing: ClassVar[Listing[Any]]

    def __init__(self, service: Service) -> None:
        self._service = service

    def show(self, index: str, *, job: int | None = None) -> ResultInfo:
        """Describe the latest result, or that of `job`."""
        with self._service.db.snapshot() as tx:
            return self._listing.find(tx, (index,), job)

    def count(
        self, index: str, *, job: int | None = None, where: Filter | None = None, containing: str | None = None
    ) -> int:
        """Count the rows, or the groups, that `list` would give."""
        return self._listing.counted(self._service.db, (index,), Choice(job, where, containing))[0]

    def list(
        self, index: str, *, job: int | None = None, where: Filter | None = None, containing: str | None = None,
        sort: Sort | None = None, limit: int | None = None, offset: int = 0,
    ) -> Iterator[T]:  # fmt: skip
        """Read the latest result, or that of `job`.

        `where` filters by metadata and `containing` by words. `sort` puts the most "doubtful" or the "largest" first.
        """
        return self._listing.read(self._service.db, (index,), Choice(job, where, containing, sort, limit, offset))


def latest_results(db: Database, task: str) -> list[ResultInfo]:
    """List a task's results that the views show, newest first."""
    with db.snapshot() as tx:
        return tx.rows(ResultInfo, SQL.describe.format(jobs=SQL.shown), task=task)
