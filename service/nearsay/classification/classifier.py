"""Classifying texts within one transaction."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from nearsay.algorithms import voting
from nearsay.algorithms.arrays import equal_runs
from nearsay.algorithms.bags import Integers
from nearsay.algorithms.confidence import CONFIDENCE_DECIMALS, LEAST_HELD_OUT, USUAL, Calibration
from nearsay.classification import neighbourhood
from nearsay.classification.results import Alternative, Classification, Evidence
from nearsay.indexes.index import Index
from nearsay.search.options import Filter, predicate_of
from nearsay.search.queries import Queries, analysed
from nearsay.search.searched import IndexBags
from nearsay.store import binary
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)


@dataclass(frozen=True)
class Question:
    """`label` is the metadata key whose value is wanted."""

    label: str
    min_confidence: float | None = None
    where: Filter | None = None
    correct: bool = True


@dataclass(frozen=True)
class StoredCalibration:
    curve: list[float]
    held_out: int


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


class Classifier:
    def __init__(self, index: Index, question: Question, pinned: Pinned | None = None) -> None:
        self._index, self._question, key = index, question, question.label
        if pinned:
            self._voters, stored = neighbourhood.Voters.pinned(index, pinned.job), pinned.calibration
        else:
            check_question(index.tx, index.id, question)
            self._voters, stored = neighbourhood.Voters.now(index, key, question.where), stored_calibration(index, key)
        self._calibration = Calibration(*stored.curve) if stored else USUAL
        self.calibrated = stored is not None and stored.held_out >= LEAST_HELD_OUT

    def classify(
        self, texts: Sequence[str], progress: Callable[[float], None] = lambda _: None, held_out: Sequence[str] = ()
    ) -> list[Classification]:
        """For the index's own texts, `held_out` has each one's id. Then neither it nor its copies vote on it."""
        index = self._index
        held_out_bags = np.array(
            index.tx.column(int, index.sql(SQL.bags_of), ids=[*held_out]) if held_out else [], np.int64
        )
        found: dict[int, Classification] = {}
        for queries in analysed(self._index, texts, correct=self._question.correct):
            found.update(self._answers(queries, held_out_bags, progress))
        return [found.get(place) or self._answer(text, [], [], {}) for place, text in enumerate(texts)]

    def _answers(
        self, queries: Queries, held_out_bags: Integers, progress: Callable[[float], None]
    ) -> Iterator[tuple[int, Classification]]:
        index, size = self._index, len(queries.worded)
        searched = IndexBags(index, self._voters.condition)
        without = held_out_bags[queries.places][queries.worded] if len(held_out_bags) else None
        near = neighbourhood.nearest(searched, queries.block, size, without, progress)
        labels = neighbourhood.Labels(index, self._voters, near.bags)
        decided: list[tuple[int, list[Alternative], list[tuple[int, float]]]] = []
        for votes in chain.from_iterable(neighbourhood.votes(searched, queries.block, size, near, [labels])):
            backers = [*zip(votes.backers.bags.tolist(), votes.backers.scores.tolist(), strict=True)]
            each = (backers[run] for run in equal_runs(votes.backers.queries))
            decided += zip(queries.worded[votes.queries].tolist(), self._ranked(votes, labels.names), each, strict=True)
        witnesses = self._witnesses({(bag, ranked[0].label) for _, ranked, best in decided for bag, _ in best})
        for at, ranked, best in decided:
            shown = [(witnesses[bag, ranked[0].label], score) for bag, score in best]
            evidence = [Evidence(witness.id, witness.text, score) for witness, score in shown]
            yield queries.places[at], self._answer(queries.texts[at], ranked, evidence, queries.corrections[at])

    def _ranked(self, votes: voting.Votes, names: list[str]) -> list[list[Alternative]]:
        """The runners-up divide the chance that the leader is wrong, and never pass it."""
        shown = np.flatnonzero(votes.labels.places <= voting.SHOWN)
        owners = votes.labels.owners[shown]
        right = self._calibration.right(votes.leads, votes.nearness)[owners]
        others = np.minimum(right, (1 - right) * votes.odds[shown] / votes.rest[owners])
        chances = (
            np.where(votes.labels.places[shown], others, right) * self._calibration.familiar(votes.nearness)[owners]
        )
        labels = (names[at] for at in votes.labels.values[shown].tolist())
        found = [*map(Alternative, labels, chances.round(CONFIDENCE_DECIMALS).tolist())]
        return [found[run] for run in equal_runs(owners)]

    def _witnesses(self, wanted: set[tuple[int, str]]) -> dict[tuple[int, str], _Witness]:
        """The first text of each bag that has the label."""
        index, bags = self._index, np.array([bag for bag, _ in wanted], np.int64)
        rows = index.tx.rows(
            _Witness,
            SQL.witnesses.format(voters=self._voters.query.replace("%", "%%")),
            bags=binary.array(bags, ">i8"),
            labels=[label for _, label in wanted],
        )
        return {(row.bag, row.label): row for row in rows}

    def _answer(
        self, text: str, ranked: list[Alternative], evidence: list[Evidence], typos: dict[str, str]
    ) -> Classification:
        confidence = ranked[0].confidence if ranked else 0.0
        answers = bool(ranked) and confidence >= (self._question.min_confidence or 0)
        label, others = ranked[0].label if answers else None, ranked[answers:][: voting.SHOWN]
        return Classification(text, label, confidence, others, evidence, self._index.reference, self.calibrated, typos)
