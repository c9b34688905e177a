"""`client.searches`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic_core import to_jsonable_python

from nearsay.corpora.record import DataFrame
from nearsay.corpora.upload import rows_of
from nearsay.errors import InputError
from nearsay.jobs.job import Job
from nearsay.readers.rows import Row, readable
from nearsay.results.reading import IndexResults, Listing
from nearsay.search.batch import uploaded
from nearsay.search.results import SearchResult
from nearsay.service import Service
from nearsay.store.statements import Statements

SQL = Statements(__file__)


@dataclass(frozen=True)
class SearchedText(SearchResult):
    """A query's hits, with the id and the other columns that the query came with."""

    query_id: str | None = field(default=None, kw_only=True)
    metadata: dict[str, object] = field(default_factory=dict, kw_only=True)


# Queries are sorted by the score of their best hit.
SEARCHED = Listing(
    "search", SearchedText, SQL.searched, usual="part", doubtful="score NULLS FIRST", largest="score DESC NULLS LAST"
)


def start(
    service: Service, index: str, rows: Iterable[Row], options: Mapping[str, object], key: str | None = None
) -> Job:
    """Submit the job that searches for these rows. `key` is an idempotency key."""
    from nearsay.jobs.submit import submit

    arguments = {**to_jsonable_python(options, fallback=str), "index": index}
    return submit(service, "search", arguments, upload=uploaded(rows, "search for"), idempotency_key=key)


class Searches(IndexResults[SearchedText]):
    """`list` gives a job's queries with their hits, by default in the order of the queries."""

    _listing = SEARCHED

    def find(
        self,
        index: str,
        texts: Iterable[object] | DataFrame,
        k: int = 10,
        *,
        text_column: str | Sequence[str] = (),
        id_column: str | None = None,
        **options: object,
    ) -> Job:
        """Have the workers search for texts, given as to `corpora.add`, and store the hits.

        The options are those of `Client.search`, except `offset`.
        """
        if isinstance(texts, str):
            raise InputError("many texts are wanted, not one string; give a list, or use search")
        rows = rows_of(texts, [text_column] if isinstance(text_column, str) else text_column, id_column)
        return start(self._service, index, readable(rows), {"k": k, **options})
