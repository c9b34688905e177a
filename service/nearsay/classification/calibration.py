"""Calibrating an index's confidences: each of a sample of its labelled texts is classified by the others.

Builds and refreshes do this for every metadata key that could be a label, since SQL may ask about any and cannot wait.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass

import numpy as np

from nearsay import limits
from nearsay.algorithms import voting
from nearsay.algorithms.bags import Integers
from nearsay.algorithms.confidence import calibrated
from nearsay.classification import neighbourhood
from nearsay.indexes.index import Index, load_index
from nearsay.indexes.labels import CALIBRATE
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.search.searched import IndexBags
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES

SQL = Statements(__file__)

_MOST_HELD_OUT = 2_000
# The most keys that are calibrated unasked. Those with the fewest values come first.
_MOST_KEYS = 32


class Arguments(JobArguments):
    """Calibrate `classify` now: for one metadata key, or for all that could be labels."""

    index: str
    label: str | None = None

    def check(self, tx: Transaction) -> None:
        index = INDEXES.find(tx, self.index)
        if self.label is not None:
            tx.run(SQL.check, index=index, key=self.label)


@dataclass(frozen=True)
class _Key:
    key: str
    labelled: int
    labels: int
    changes: float

    @property
    def could_be_label(self) -> bool:
        """A label has at least two values, and at least a tenth of its texts repeat a value that another has."""
        return 2 <= self.labels <= 0.9 * self.labelled


@dataclass(frozen=True)
class _Sampled:
    bag: int
    labels: list[str]


@dataclass(frozen=True)
class Calibrated:
    """How many texts were held out for each key."""

    held_out: dict[str, int]


def start(step: Step, arguments: Arguments) -> None:
    step.then(calibrate_now(INDEXES.pin(step.tx, step.job, arguments.index), arguments.label), long=True)


@step_named("classify.calibrate_now")
def calibrate_now(step: Step, index: int, label: str | None) -> None:
    step.report(_calibrate(step, index, label, only_due=False))


@step_named(CALIBRATE)
def calibrate(step: Step, index: int) -> None:
    _calibrate(step, index, None, only_due=True)


def _calibrate(step: Step, index: int, label: str | None, *, only_due: bool) -> Calibrated:
    curves: dict[str, tuple[list[float], int]] = {}
    with step.db.snapshot() as tx:
        if not tx.value(bool, SQL.exists, index=index):
            return Calibrated({})
        if (opened := load_index(step.db, tx, index).of_messages()).row.has_passages:
            return Calibrated({})
        keys = tx.rows(_Key, opened.sql(SQL.keys), index=index, key=label, only_due=only_due, most=limits.LABEL_KEYS)
        chosen = sorted((key for key in keys if label or key.could_be_label), key=lambda key: key.labels)[:_MOST_KEYS]
        # Keys that every text has share their neighbours.
        groups = defaultdict(list)
        for key in chosen:
            groups[key.labelled == opened.row.texts or key.key].append(key.key)
        for done, group in enumerate(groups.values()):
            trials = _trials(opened, group, step.share(done, len(groups)))
            for name, (lead, nearness, right) in trials.items():
                curves[name] = [*astuple(calibrated(lead, nearness, right > 0))], len(right)
    for key in keys:
        curve, held_out = curves.get(key.key, (None, 0))
        step.tx.run(SQL.store, index=index, curve=curve, held_out=held_out, **vars(key))
    return Calibrated({key: held_out for key, (_, held_out) in curves.items()})


def _trials(index: Index, keys: list[str], progress: Callable[[float], None]) -> dict[str, np.ndarray]:
    """Return three rows for each key: the held-out texts' leads, their nearness, and whether each was right.

    All the keys must be held by the same texts, so that one search for neighbours serves them all.
    """
    condition = neighbourhood.Voters.now(index, keys[0]).condition
    sampled = index.tx.rows(
        _Sampled,
        index.sql(SQL.sample),
        keys=keys,
        space=index.space.id,
        size=_MOST_HELD_OUT,
        words=limits.QUERY_DISTINCT_WORDS,
    )
    truth = {row.bag: row.labels for row in sampled}
    bags = np.array(sorted(truth), np.int64)
    outcomes: dict[str, list[np.ndarray]] = {key: [np.zeros((3, 0))] for key in keys}
    for at, votes, names in _votes(index, bags, keys, condition, progress):
        given = zip(bags[votes.queries].tolist(), votes.leaders.tolist(), strict=True)
        right = [truth[bag][at] == names[leader] for bag, leader in given]
        outcomes[keys[at]].append(np.array([votes.leads, votes.nearness, right]))
    return {key: np.hstack(parts) for key, parts in outcomes.items()}


def _votes(
    index: Index, bags: Integers, keys: list[str], condition: str, progress: Callable[[float], None]
) -> Iterator[tuple[int, voting.Votes, list[str]]]:
    """Yield a key's place, the other bags' votes on some bags, and the labels' names. A text's copies do not vote."""
    searched = IndexBags(index, condition)
    blocks = neighbourhood.own_bags(searched, bags)
    near = neighbourhood.nearest(searched, blocks, len(bags), bags, progress)
    labels = [neighbourhood.Labels(index, neighbourhood.Voters.now(index, key), near.bags) for key in keys]
    for block in neighbourhood.scored(
        searched, blocks, len(bags), near, lambda some: [key.votes(some) for key in labels]
    ):
        for at, votes in enumerate(block):
            yield at, votes, labels[at].names
