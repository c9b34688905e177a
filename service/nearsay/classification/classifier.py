"""Classifying texts within one transaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from nearsay import limits
from nearsay.algorithms import tagging, voting
from nearsay.algorithms.confidence import LEAST_HELD_OUT, USUAL, Calibration
from nearsay.analysis.mail import Message
from nearsay.classification import tags
from nearsay.classification.deciding import Decider, Decision, Rules
from nearsay.classification.neighbourhood import Voters
from nearsay.classification.results import Classification, Evidence
from nearsay.errors import InputError
from nearsay.indexes.index import Index
from nearsay.search.options import Filter, predicate_of
from nearsay.search.queries import QueryError
from nearsay.store import binary
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)


@dataclass(frozen=True)
class Question:
    """`label` is the metadata key whose value is wanted. `with_rival` adds the runner-up's evidence to the leader's."""

    label: str
    min_confidence: float | None = None
    where: Filter | None = None
    correct: bool = True
    with_rival: bool = False


@dataclass(frozen=True)
class StoredCalibration:
    """A row of the table `calibration`, whose definition describes the columns."""

    curve: list[float]
    held_out: int
    second_look: list[float] | None = None
    tag_curves: list[list[float]] | None = None
    tags: list[str] | None = None


@dataclass(frozen=True)
class Pinned:
    """A job whose voters were copied to `pinned_label` when it started, and the calibration that the key had then."""

    job: int
    calibration: StoredCalibration | None


@dataclass(frozen=True)
class _Witness:
    bag: int
    label: str
    id: str
    text: str


def check_question(tx: Transaction, index: int, question: Question) -> None:
    predicate_of(tx, question.where)
    tx.run(SQL.check, index=index, key=question.label, least=question.min_confidence)


def stored_calibration(index: Index, key: str) -> StoredCalibration | None:
    return index.tx.first(StoredCalibration, SQL.calibration, index=index.id, key=key)


def reader_of(index: Index) -> Callable[[str], Message]:
    """Return the function that finds a text's message, both for this index's own texts and for its queries."""
    return Message if index.row.messages is False else index.reader()


def regression_for(index: Index, question: Question, stored: StoredCalibration | None) -> tagging.Regression | None:
    """Return the key's regression for tags, if any. It has learned from every text, so a filter rules it out."""
    if not (stored and stored.tags) or question.where:
        return None
    return tags.stored(index, question.label, stored.tags, (*stored.curve, *chain(*stored.tag_curves or ())))


class Classifier:
    def __init__(
        self,
        index: Index,
        question: Question,
        pinned: Pinned | None = None,
        regression: tagging.Regression | None = None,
    ) -> None:
        """A `regression` takes the place of the stored one. A job that has `pinned` its voters brings its own."""
        self._reference, self._question, key = index.reference, question, question.label
        self._index = voting_index = index.of_messages()
        if pinned:
            self._voters, stored = Voters.pinned(voting_index, pinned.job), pinned.calibration
        else:
            check_question(index.tx, index.id, question)
            self._voters, stored = Voters.now(voting_index, key, question.where), stored_calibration(index, key)
            regression = regression or regression_for(index, question, stored)
        rules = Rules(
            calibration=Calibration(*stored.curve) if stored else USUAL,
            second_look=np.array(stored.second_look) if stored and stored.second_look else None,
            tag_curves=np.array(stored.tag_curves) if stored and stored.tag_curves else tagging.USUAL_CURVES,
            regression=regression,
            least_for_a_tag=tagging.LEAST_CONFIDENCE if question.min_confidence is None else question.min_confidence,
            correct=question.correct,
            backed=1 + question.with_rival,
        )
        self._decider = Decider(voting_index, self._voters, rules)
        self._read = reader_of(voting_index)
        self.calibrated = stored is not None and stored.held_out >= LEAST_HELD_OUT

    def classify(
        self, texts: Sequence[str], progress: Callable[[float], None] = lambda _: None, held_out: Sequence[str] = ()
    ) -> list[Classification]:
        """Classify texts. If they are the index's own, `held_out` has their ids, and no copy of a text votes on it."""
        index, messages = self._index, [*map(self._message, count(), texts)]
        without = index.bags_of(held_out) if held_out else None
        decisions = self._decider.decide([message.text for message in messages], without, progress)
        if index.row.messages is not False:
            for place, part, decision in self._decider.better_parts(messages, decisions, without):
                messages[place], decisions[place] = Message(part, is_cut=True), decision
        witnesses = self._witnesses({(bag, label) for each in decisions for label, bag, _ in each.backers})
        return [self._answer(*each, witnesses) for each in zip(texts, messages, decisions, strict=True)]

    def _message(self, place: int, text: str) -> Message:
        """Return a text's message. A long thread may be past the limit on a query, as long as its message is not."""
        try:
            return self._read(limits.checked_text(text))
        except InputError as error:
            raise QueryError(place, str(error)) from None

    def _witnesses(self, wanted: set[tuple[int, str]]) -> dict[tuple[int, str], tuple[str, str, str | None]]:
        """Return the id, the text and the message of the first text of each bag that has the label."""
        index, bags = self._index, np.array([bag for bag, _ in wanted], np.int64)
        rows = index.tx.rows(
            _Witness,
            SQL.witnesses.format(voters=self._voters.query.replace("%", "%%")),
            bags=binary.array(bags, ">i8"),
            labels=[label for _, label in wanted],
        )
        read = self._read if index.row.messages else Message
        return {(row.bag, row.label): (row.id, row.text, read(row.text).if_cut) for row in rows}

    def _answer(
        self,
        text: str,
        message: Message,
        decision: Decision,
        witnesses: dict[tuple[int, str], tuple[str, str, str | None]],
    ) -> Classification:
        ranked, confidence = decision.ranked, decision.confidence
        answers = decision.applying
        if answers is None:
            answers = int(bool(ranked) and confidence >= (self._question.min_confidence or 0))
        shown = ((witnesses[bag, label], score, label) for label, bag, score in decision.backers)
        return Classification(
            query=text,
            label=ranked[0].label if answers else None,
            confidence=confidence,
            alternatives=ranked[answers:][: voting.SHOWN],
            evidence=[Evidence(id, whole, score, read, label) for (id, whole, read), score, label in shown],
            index=self._reference,
            calibrated=self.calibrated,
            corrections=decision.corrections,
            message=message.if_cut,
            unmatched=decision.unmatched,
            tags=None if decision.applying is None else ranked[:answers],
        )
