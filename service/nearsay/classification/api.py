"""`client.classify`, and `client.classifications`."""

from collections.abc import Iterable, Iterator, Sequence

from pydantic_core import to_jsonable_python

from nearsay.analysis.mail import message_of
from nearsay.classification.classifier import Classifier, Question
from nearsay.classification.results import Classification, ClassifiedText
from nearsay.corpora.record import DataFrame
from nearsay.corpora.upload import rows_of
from nearsay.errors import InputError
from nearsay.indexes.facets import facets_of
from nearsay.jobs.job import Job
from nearsay.readers.rows import Row, readable
from nearsay.results.reading import IndexResults, Listing
from nearsay.search import engine
from nearsay.search.batch import in_batches, uploaded
from nearsay.search.queries import QueryError
from nearsay.service import Service
from nearsay.store.statements import Statements

SQL = Statements(__file__)


# Sorting by `largest` puts first the texts with the label that was given most often.
ANSWERS = Listing(
    "classify",
    ClassifiedText,
    SQL.answers,
    usual="part",
    doubtful="confidence",
    largest="count(label) OVER (PARTITION BY label) DESC, label",
)


def classify(service: Service, index: str, text: str, question: Question) -> Classification:
    try:
        (found,) = classify_many(service, index, [text], question)
    except QueryError as error:
        raise InputError(error.cause) from None
    return found


def classify_many(service: Service, index: str, texts: Iterable[str], question: Question) -> Iterator[Classification]:
    if service.embedded:
        _catch_up(service, index, question.label)
    return in_batches(
        service.db, index, texts, engine.QUERIES, lambda opened, some: Classifier(opened, question).classify(some)
    )


def label_keys(service: Service, index: str) -> list[str]:
    """List the keys that could be labels, the best predicted first."""
    with service.db.snapshot() as tx:
        predicted = tx.column(str, SQL.predicted_keys, index=index)
    return [*dict.fromkeys([*predicted, *(facet.key for facet in facets_of(service.db, index))])]


def best_labelled_index(service: Service) -> str | None:
    with service.db.snapshot() as tx:
        return tx.optional(str, SQL.best_labelled_index)


def _catch_up(service: Service, index: str, key: str) -> None:
    """Calibrate an index from an earlier release now. Workers would do it, but embedded ones run only when asked."""
    with service.db.autocommit() as tx:
        waits = tx.value(bool, SQL.awaits_calibration, index=index, key=key)
    if waits:
        from nearsay.jobs.submit import submit

        submit(service, "calibrate", {"index": index}).wait()


def start(
    service: Service,
    index: str,
    rows: Iterable[Row],
    question: Question,
    digest: str | None = None,
    key: str | None = None,
) -> Job:
    """Submit the job that classifies these rows. `key` is an idempotency key."""
    from nearsay.jobs.submit import submit

    arguments = {"index": index, **to_jsonable_python(vars(question), fallback=str), "digest": digest}
    del arguments["with_rival"]
    # The default is left out, so that an idempotency key from before there was this option still finds its job.
    arguments["correct"] = None if question.correct else False
    upload = uploaded(rows, "classify", lambda text: message_of(text).text)
    return submit(service, "classify", arguments, upload=upload, idempotency_key=key)


class Classifications(IndexResults[ClassifiedText]):
    """`list` gives a job's answers, by default in the order of its texts."""

    _listing = ANSWERS

    def start(
        self,
        index: str,
        texts: Iterable[object] | DataFrame,
        *,
        label: str,
        min_confidence: float | None = None,
        where: dict[str, object] | None = None,
        text_column: str | Sequence[str] = (),
        id_column: str | None = None,
        correct: bool = True,
    ) -> Job:
        """Have the workers classify texts, given as to `corpora.add`, and store the answers."""
        if isinstance(texts, str):
            raise InputError("many texts are wanted, not one string; give a list, or use classify")
        rows = rows_of(texts, [text_column] if isinstance(text_column, str) else text_column, id_column)
        return start(self._service, index, readable(rows), Question(label, min_confidence, where, correct))

    # The other tasks start their jobs with `find`, so that name works here too.
    find = start
