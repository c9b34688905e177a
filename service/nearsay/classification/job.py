"""The job that classifies uploaded texts, in parts side by side, and stores the answers."""

import json
from dataclasses import dataclass
from itertools import count

from pydantic import Field, JsonValue
from pydantic_core import to_json

from nearsay.algorithms.confidence import LEAST_HELD_OUT
from nearsay.algorithms.tagging import Regression
from nearsay.classification import tags
from nearsay.classification.classifier import (
    Classifier,
    Pinned,
    Question,
    check_question,
    regression_for,
    stored_calibration,
)
from nearsay.classification.neighbourhood import Voters
from nearsay.errors import InputError
from nearsay.indexes.index import Index, load_index
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step, packed_words, unpacked_words
from nearsay.results import writing
from nearsay.search import engine
from nearsay.search.queries import QueryError
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES

SQL = Statements(__file__)


class Arguments(JobArguments):
    index: str
    label: str
    min_confidence: float | None = None
    where: dict[str, JsonValue] | None = None
    digest: str | None = Field(None, description="Of the upload, so that an idempotency key covers it.")
    correct: bool = True

    @property
    def question(self) -> Question:
        return Question(self.label, self.min_confidence, self.where, self.correct)

    def check(self, tx: Transaction) -> None:
        check_question(tx, INDEXES.find(tx, self.index), self.question)


@dataclass(frozen=True)
class Classified:
    index: str
    texts: int
    answered: int
    calibrated: bool


def start(step: Step, arguments: Arguments) -> None:
    index, size = load_index(step.db, step.tx, INDEXES.pin(step.tx, step.job, arguments.index)), step.upload_parts()
    step.tx.run(SQL.pin, job=step.job, corpus=index.row.corpus_id, revision=index.row.revision)
    writing.begin(step, index, {})
    # A refresh could change the labels between two steps, so a job of several steps works from a copy of them.
    pinned = None
    if size > 1:
        voting = index.of_messages()
        passes = Voters.now(voting, arguments.label, arguments.where).condition.replace("%", "%%")
        step.tx.run(voting.sql(SQL.pin_labels).format(passes=passes), job=step.job, key=arguments.label)
        pinned = Pinned(step.job, stored_calibration(index, arguments.label))
        if regression := regression_for(index, arguments.question, pinned.calibration):
            _pin_regression(step, regression)
    step.then(*(label_texts(index.id, part, arguments, pinned) for part in range(size)), long=size > 1)
    step.then(publish(index.id, arguments, pinned))


@step_named("classify.label_texts")
def label_texts(step: Step, index: int, part: int, arguments: Arguments, pinned: Pinned | None = None) -> None:
    with step.db.snapshot() as tx:
        given = json.loads(tx.value(bytes, SQL.upload, job=step.job, part=part))
        opened, learned = load_index(step.db, tx, index), pinned and pinned.calibration and pinned.calibration.tags
        regression = _pinned_regression(step, opened, learned) if learned and not arguments.where else None
        classifier = Classifier(opened, arguments.question, pinned, regression)
        try:
            answers = classifier.classify([text for _, _, text, *_ in given], step.progress)
        except QueryError as error:
            raise InputError(f"{given[error.place][0]}: {error.cause}") from None
    rows = []
    for place, (_, id, text, metadata, _), answer in zip(count(part * engine.QUERIES), given, answers, strict=False):
        detail = {"id": id, "text": text, "metadata": metadata, "label": answer.label}
        detail |= {"alternatives": answer.alternatives, "corrections": answer.corrections}
        detail |= {"message": answer.message, "unmatched": answer.unmatched, "tags": answer.tags}
        rows.append({"part": place, "rank": 0, "score": answer.confidence, "detail": detail})
        for rank, each in enumerate(answer.evidence, 1):
            about = {"message": each.message, "label": each.label}
            rows.append({"part": place, "rank": rank, **vars(each), "detail": about})
    writing.add_rows(step, "part, rank, id, mark, score, detail", SQL.rows, rows=to_json(rows).decode())


@step_named("classify.publish")
def publish(step: Step, index: int, arguments: Arguments, pinned: Pinned | None = None) -> None:
    stored = pinned.calibration if pinned else stored_calibration(load_index(step.db, step.tx, index), arguments.label)
    calibrated = stored is not None and stored.held_out >= LEAST_HELD_OUT
    step.report(step.tx.row(Classified, SQL.finish, job=step.job, calibrated=calibrated))
    writing.publish(step)


def _pin_regression(step: Step, regression: Regression) -> None:
    """Keep a copy for the job's later steps."""
    terms = packed_words([*regression.terms.words, *regression.terms.pairs])
    step.save("tags", terms=terms, weights=regression.weights)


def _pinned_regression(step: Step, index: Index, names: list[str]) -> Regression:
    saved = step.load("tags")
    return tags.restored(index, names, unpacked_words(saved["terms"]), saved["weights"])
