"""The job of `labels suspects`, in which the other texts vote on each labelled text, in parts side by side."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

import numpy as np
from pydantic import Field, JsonValue
from pydantic_core import to_json

from nearsay import limits
from nearsay.algorithms import suspicion, tagging, voting
from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Integers, Vectors
from nearsay.algorithms.confidence import USUAL, Calibration, logistic
from nearsay.algorithms.retrieval import main_centroid
from nearsay.algorithms.scored import Scored
from nearsay.classification import neighbourhood, tags
from nearsay.classification.classifier import StoredCalibration, stored_calibration
from nearsay.corpora.keys import label_key, require_passing
from nearsay.indexes.index import Index, load_index
from nearsay.indexes.labels import spelling_warnings
from nearsay.indexes.passages import refuse_passages
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.results import writing
from nearsay.search import engine
from nearsay.search.options import predicate_of
from nearsay.search.searched import IndexBags
from nearsay.store import binary
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES

SQL = Statements(__file__)

BAGS_PER_STEP = 50_000
_LONG_FROM_TEXTS = 5_000
# A limit on the time: the nearest texts with a text's own label are sought in a sample of this many for each label.
_DRAWN_A_LABEL = 500
# A tag is reported if the chance that it is wrong is at least this. It was set by judgement.
_LEAST_TAG_DOUBT = 0.3


class Arguments(JobArguments):
    """Rank the texts whose label is probably wrong."""

    index: str
    label: str = Field(description="The metadata key that holds the labels.")
    where: dict[str, JsonValue] | None = Field(None, description="Only texts that pass this filter are listed.")

    def check(self, tx: Transaction) -> None:
        refuse_passages(tx, index := INDEXES.find(tx, self.index), "labels suspects")
        self.key(tx, index)
        require_passing(tx, f"i{index}_text", self.where or (), predicate_of(tx, self.where), f"index {self.index!r}")

    def key(self, tx: Transaction, index: int) -> str:
        return label_key(tx, f"i{index}_text", self.label, f"index {self.index!r}")


@dataclass(frozen=True)
class Checked:
    """`likely` counts the `suspects` whose label is more likely wrong than right."""

    index: str
    labelled: int
    suspects: int
    likely: int
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Drawn:
    label: str
    bags: list[int]


@dataclass(frozen=True)
class _Doubt:
    """The `chance` that `label` is wrong, for those of a bag's texts that have it."""

    bag: int
    label: str
    suggested: str | list[str]
    chance: float


def start(step: Step, arguments: Arguments) -> None:
    index = load_index(step.db, step.tx, INDEXES.pin(step.tx, step.job, arguments.index))
    step.then(list_texts(index.id, arguments), long=index.row.texts > _LONG_FROM_TEXTS)


@step_named("labels.list_texts")
def list_texts(step: Step, index: int, arguments: Arguments) -> None:
    tx, named = step.tx, load_index(step.db, step.tx, index)
    key, passes = arguments.key(tx, index), (predicate_of(tx, arguments.where) or "true").replace("%", "%%")
    statement = named.of_messages().sql(SQL.bags).format(passes=passes)
    bags = binary.read_array(tx.optional(bytes, statement, key=key, words=limits.QUERY_DISTINCT_WORDS), ">i8")
    step.save("bags", bags=bags)
    writing.begin(step, named, {"label": key})
    parts = (check(index, key, passes, first) for first in range(0, len(bags), BAGS_PER_STEP))
    step.then(*parts, long=len(bags) > _LONG_FROM_TEXTS)
    step.then(publish(index, key, passes))


@step_named("labels.check")
def check(step: Step, index: int, key: str, passes: str, first: int) -> None:
    bags, doubts = step.load("bags")["bags"][first : first + BAGS_PER_STEP], list[_Doubt]()
    with step.db.snapshot() as tx:
        opened = load_index(step.db, tx, index).of_messages()
        jury, batches = (
            _Jury(opened, key, stored_calibration(load_index(step.db, tx, index), key)),
            slices(len(bags), engine.QUERIES),
        )
        for done, batch in enumerate(batches):
            doubts += jury.doubts(bags[batch], step.share(done, len(batches)))
    statement, given = opened.sql(SQL.rows).format(passes=passes), to_json(doubts).decode()
    writing.add_rows(step, "part, rank, place, id, mark, score, detail", statement, doubts=given, key=key)


@step_named("labels.publish")
def publish(step: Step, index: int, key: str, passes: str) -> None:
    opened = load_index(step.db, step.tx, index)
    statement = opened.sql(SQL.counts).format(passes=passes)
    checked = step.tx.row(Checked, statement, index=opened.reference, key=key, job=step.job)
    step.report(replace(checked, warnings=spelling_warnings(opened, key)))
    writing.publish(step)


class _Jury:
    """Has the labelled texts of an index vote on each other. No text gets a vote from its own copies."""

    def __init__(self, index: Index, key: str, stored: StoredCalibration | None) -> None:
        self._voters = neighbourhood.Voters.now(index, key)
        self._searched = IndexBags(index, self._voters.condition)
        drawn = index.tx.rows(_Drawn, index.sql(SQL.drawn), key=key, most=_DRAWN_A_LABEL)
        self._drawn = {each.label: np.array(each.bags, np.int64) for each in drawn}
        self._calibration = Calibration(*stored.curve) if stored else USUAL
        self._tag_curves = np.array(stored.tag_curves) if stored and stored.tag_curves else tagging.USUAL_CURVES
        self._learned = tags.held_out_odds(index, key) if stored and stored.tags else {}

    def doubts(self, bags: Integers, progress: Callable[[float], None]) -> list[_Doubt]:
        # Some may have been removed, or have lost their label, since the job began.
        searched, bags = self._searched, bags[self._searched.has(bags)]
        if not len(bags):
            return []
        blocks, own = neighbourhood.own_bags(searched, bags), neighbourhood.Labels(searched, self._voters, bags)
        near = neighbourhood.nearest(searched, blocks, len(bags), bags, progress)
        if not own.lists:
            near = Scored.joined([near, self._with_own_label(bags, own).without(near)])
        labels = neighbourhood.Labels(searched, self._voters, np.append(near.bags, bags))
        judge = self._about_tags if own.lists else self._about_labels
        found = neighbourhood.scored(searched, blocks, len(bags), near, lambda some: [*judge(bags, labels, some)])
        return [*chain.from_iterable(found)]

    def _with_own_label(self, bags: Integers, own: neighbourhood.Labels) -> Scored:
        """Pair each bag with the nearest other bags that share a label with it."""
        given, found = own.of(bags)[0], []
        for number, name in enumerate(own.names):
            rows, others = given.owners[given.values == number], self._drawn[name]
            cosines = self._centroids(bags[rows]) @ self._centroids(others).T
            best = np.argsort(-cosines, axis=1)[:, : suspicion.OWN_VOTERS + 1]
            scores = np.take_along_axis(cosines, best, axis=1).astype(float)
            found.append(Scored(np.repeat(rows, best.shape[1]), others[best].ravel(), scores.ravel()))
        pairs = Scored.joined(found)
        pairs = pairs.take(np.unique(np.column_stack([pairs.queries, pairs.bags]), axis=0, return_index=True)[1])
        return pairs.take(np.flatnonzero(pairs.bags != bags[pairs.queries]))

    def _centroids(self, bags: Integers) -> Vectors:
        found = self._searched.centroids(bags, main_centroid(self._searched.weights))
        return found.values.take(found.starts, 0).astype(np.float32)

    def _about_labels(
        self, bags: Integers, labels: neighbourhood.Labels, neighbours: voting.Neighbours
    ) -> Iterator[_Doubt]:
        """Doubt each label that is not the vote's leader, or that loses to the label of the text's copies."""
        votes, calibration = labels.votes(neighbours), self._calibration
        (given, shares), tallies = labels.of(bags[votes.queries]), votes.labels
        pairs = [*zip(given.owners.tolist(), given.values.tolist(), strict=True)]
        tally_of = {
            pair: at for at, pair in enumerate(zip(tallies.owners.tolist(), tallies.values.tolist(), strict=True))
        }
        places, own_shares = np.array([tally_of.get(pair, -1) for pair in pairs]), np.zeros(len(tallies.values))
        own_shares[places[places >= 0]] = shares[places >= 0]
        chances = suspicion.label_chances(votes.strengths, own_shares, tallies, len(self._drawn))
        # A label that no other text has gets no vote at all, so it is only as doubtful as the leader is sure.
        sure = calibration.right(votes.leads, votes.nearness) * calibration.familiar(votes.nearness)
        for (row, label), place in zip(pairs, places.tolist(), strict=True):
            first, stop = tallies.offsets[row : row + 2]
            if place == first and chances[place] >= 0.5:
                continue
            rival = max((at for at in range(first, stop) if at != place), key=chances.__getitem__)
            chance = 1 - chances[place] if place >= 0 else sure[row]
            names = labels.names[label], labels.names[tallies.values[rival]]
            yield _Doubt(int(bags[votes.queries[row]]), *names, float(chance))

    def _about_tags(
        self, bags: Integers, labels: neighbourhood.Labels, neighbours: voting.Neighbours
    ) -> Iterator[_Doubt]:
        """Doubt each list that has an unlikely tag, or lacks a likely one."""
        votes, signs = labels.tag_votes(neighbours)
        judged, names = bags[votes.queries].tolist(), [labels.tags[at] for at in votes.labels.values.tolist()]
        tallies = zip(votes.labels.owners.tolist(), names, strict=True)
        learned = np.array([self._learned.get(judged[row], {}).get(tag, np.nan) for row, tag in tallies])
        chances, given = tagging.chances(signs, learned, self._tag_curves).tolist(), labels.of(np.array(judged))[0]
        runs, unseen = [*pairwise(votes.labels.offsets.tolist())], float(logistic(self._tag_curves[0, 0]))
        for row, label in zip(given.owners.tolist(), (labels.names[at] for at in given.values.tolist()), strict=True):
            own, run = {*labels.lists.get(label, [label])}, slice(*runs[row])
            voted = dict.fromkeys(own, unseen) | dict(zip(names[run], chances[run], strict=True))
            doubts = {tag: suspicion.tag_doubt(chance, is_given=tag in own) for tag, chance in voted.items()}
            if wrong := {tag for tag, doubt in doubts.items() if doubt >= _LEAST_TAG_DOUBT}:
                yield _Doubt(judged[row], label, sorted(own ^ wrong), max(doubts.values()))
