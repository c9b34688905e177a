"""The job that searches for uploaded texts, in parts side by side, and stores the hits."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from pydantic import Field, JsonValue
from pydantic_core import to_json

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.measures import K1, B, Saturation
from nearsay.errors import InputError
from nearsay.indexes.index import Index, load_index
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.results import writing
from nearsay.search import engine, ranking
from nearsay.search.batch import batch_size
from nearsay.search.options import SearchOptions, predicate_of
from nearsay.search.queries import QueryError
from nearsay.search.results import SearchResult
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES

SQL = Statements(__file__)


class Arguments(JobArguments):
    """The arguments are those of `Client.search`, except `offset`."""

    index: str
    k: int = 10
    measure: str | None = None
    where: dict[str, JsonValue] | None = None
    min_score: float | None = None
    candidates: int | None = None
    exact: bool = False
    explain: bool = False
    k1: float = K1
    b: float = B
    correct: bool = True
    syntax: bool = False
    prefix: bool = False
    passages: int = 1
    digest: str | None = Field(None, description="Of the upload, so that an idempotency key covers it.")

    def options(self) -> SearchOptions:
        given = self.model_dump(exclude={"index", "digest", "k1", "b"})
        return SearchOptions(**given, constants=Saturation(self.k1, self.b))

    def check(self, tx: Transaction) -> None:
        INDEXES.find(tx, self.index)
        predicate_of(tx, self.options().where)


@dataclass(frozen=True)
class Searched:
    index: str
    texts: int
    hits: int


def start(step: Step, arguments: Arguments) -> None:
    index, size = load_index(step.db, step.tx, INDEXES.pin(step.tx, step.job, arguments.index)), step.upload_parts()
    writing.begin(step, index, {"measure": arguments.options().measure_in(index), "space": index.space.reference})
    step.then(*(search_texts(index.id, part, arguments) for part in range(size)), long=size > 1)
    step.then(publish())


@step_named("search.search_texts")
def search_texts(step: Step, index: int, part: int, arguments: Arguments) -> None:
    options = arguments.options()
    with step.db.snapshot() as tx:
        given = json.loads(tx.value(bytes, SQL.upload, job=step.job, part=part))
        for run in slices(len(given), batch_size(options)):
            step.progress(run.start / len(given))
            opened, some = load_index(step.db, tx, index), given[run]
            try:
                found = ranking.search_all(opened, [text for _, _, text, *_ in some], options)
            except QueryError as error:
                raise InputError(f"{some[error.place][0]}: {error.cause}") from None
            rows = [*_rows(opened, part * engine.QUERIES + run.start, some, found)]
            writing.add_rows(step, "part, rank, id, mark, score, detail", SQL.rows, rows=to_json(rows).decode())


def _rows(index: Index, first: int, given: list[list[JsonValue]], found: list[SearchResult]) -> Iterator[object]:
    """A query's row has rank 0, and holds its text. A hit's row names its text, and holds no copy of it."""
    ids = [*{hit.id for result in found for hit in result.hits}]
    marks = index.tx.mapping(str, int, index.sql(SQL.marks), ids=ids)
    for place, ((_, id, text, metadata, _), result) in enumerate(zip(given, found, strict=True), first):
        about = {name: getattr(result, name) for name in ("coverage", "composed", "corrections", "warnings")}
        best = result.hits[0].score if result.hits else None
        yield {
            "part": place,
            "rank": 0,
            "score": best,
            "detail": {"id": id, "text": text, "metadata": metadata, **about},
        }
        for rank, hit in enumerate(result.hits, 1):
            passages = [vars(each) | {"text": len(each.text)} for each in hit.passages or ()] or None
            detail = {"explanation": hit.explanation, "passages": passages} if hit.explanation or passages else None
            yield {
                "part": place,
                "rank": rank,
                "id": hit.id,
                "mark": marks[hit.id],
                "score": hit.score,
                "detail": detail,
            }


@step_named("search.publish")
def publish(step: Step) -> None:
    step.report(step.tx.row(Searched, SQL.summary, job=step.job))
    writing.publish(step)
