"""Calibrating an index's confidences: each of a sample of its labelled texts is classified by the others.

Builds and refreshes do this for every metadata key that could be a label, since SQL may ask about any and cannot wait.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace

import numpy as np
from numpy.typing import NDArray

from nearsay import limits
from nearsay.algorithms import second_look, voting
from nearsay.algorithms.arrays import Columns
from nearsay.algorithms.bags import Integers, Lists, Numbers
from nearsay.algorithms.confidence import LEAST_HELD_OUT, USUAL, calibrated
from nearsay.classification import neighbourhood, tags
from nearsay.classification.tags import Learned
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

_MOST_HELD_OUT = 2_000  # a limit on the sample
# A limit on the keys that are calibrated when none is named. Those with the fewest values come first.
_MOST_KEYS = 32
# A lower limit applies to keys that hold lists. Each takes much longer, since it gets a regression too.
_MOST_LIST_KEYS = 3
# A key's *skill* says how much better its labels are predicted than by always giving the commonest. It is scaled down
# for a key with fewer than this many evenly used labels. The number was set by judgement.
_ENOUGH_LABELS = 10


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
    has_lists: bool
    has_objects: bool
    had_tags: bool

    @property
    def has_few_examples(self) -> bool:
        return self.labelled <= second_look.FEW_EXAMPLES * self.labels and not self.has_lists

    @property
    def could_be_label(self) -> bool:
        """A label has at least two values, and at least a tenth of its texts repeat a value that another has."""
        return 2 <= self.labels <= 0.9 * self.labelled


@dataclass(frozen=True)
class _Sampled:
    bag: int
    labels: list[str]


@dataclass(frozen=True)
class _Trial(Columns):
    """The votes on some held-out texts.

    `finalists` has the number of each text's leading labels. `is_true` and `merits` have a row for each of those.
    """

    leads: Numbers
    nearness: Numbers
    finalists: Integers
    is_true: NDArray[np.bool_]
    merits: Numbers


@dataclass(frozen=True)
class _Found:
    curve: list[float] | None = None
    held_out: int = 0
    skill: float | None = None
    second_look: list[float] | None = None
    tags: Learned | None = None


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
    found: dict[str, _Found] = {}
    with step.db.snapshot() as tx:
        if not tx.value(bool, SQL.exists, index=index):
            return Calibrated({})
        if (opened := load_index(step.db, tx, index).of_messages()).row.has_passages:
            return Calibrated({})
        keys = tx.rows(_Key, opened.sql(SQL.keys), index=index, key=label, only_due=only_due, most=limits.LABEL_KEYS)
        # Keys that every text has share their neighbours.
        groups = defaultdict(list)
        for key in keys if label else _likely_labels(keys):
            groups[key.labelled == opened.row.texts or key.key].append(key)
        for done, group in enumerate(groups.values()):
            found |= _tried(opened, group, step.share(done, len(groups)))
    for key in keys:
        own = found.get(key.key, _Found())
        curves, regression = (own.tags.curves.tolist(), own.tags.regression) if own.tags else (None, None)
        stored = {**vars(own), "tag_curves": curves, "tags": regression and regression.tags}
        step.tx.run(SQL.store, index=index, **stored, **vars(key))
        if key.has_lists or key.had_tags:
            tags.store(step.tx, index, key.key, regression)
    return Calibrated({key: own.held_out for key, own in found.items()})


def _likely_labels(keys: list[_Key]) -> list[_Key]:
    """Choose the keys to calibrate. In a list of objects, `labels.name` is preferred to a field like `labels.id`."""
    plain = sorted((key for key in keys if key.could_be_label and not key.has_lists), key=lambda key: key.labels)
    lists = [key for key in keys if key.has_lists and not key.has_objects]
    lists.sort(key=lambda key: ("." in key.key and not key.key.endswith(".name"), -key.labelled))
    return [*plain[:_MOST_KEYS], *lists[:_MOST_LIST_KEYS]]


def _tried(index: Index, keys: list[_Key], progress: Callable[[float], None]) -> dict[str, _Found]:
    """Classify a sample of the texts by the others, without their copies.

    All the keys must be held by the same texts, so that one search for neighbours serves them all.
    """
    sampled = index.tx.rows(
        _Sampled,
        index.sql(SQL.sample),
        keys=[key.key for key in keys],
        space=index.space.id,
        size=_MOST_HELD_OUT,
        words=limits.QUERY_DISTINCT_WORDS,
    )
    truth = {row.bag: row.labels for row in sampled}
    bags = np.array(sorted(truth), np.int64)
    voters = [neighbourhood.Voters.now(index, key.key) for key in keys]
    searched = IndexBags(index, voters[0].condition)
    blocks = neighbourhood.own_bags(searched, bags)
    near = neighbourhood.nearest(searched, blocks, len(bags), bags, progress)
    may_look = len(bags) >= LEAST_HELD_OUT and not index.space.senses
    are_few = [may_look and key.has_few_examples for key in keys]
    labels = [
        neighbourhood.Labels(searched, its, near.bags, with_names=few) for its, few in zip(voters, are_few, strict=True)
    ]

    def trials(neighbours: voting.Neighbours) -> list[_Trial]:
        made = []
        for at, (its, few) in enumerate(zip(labels, are_few, strict=True)):
            votes = its.votes(neighbours)
            finalists, wanted = second_look.finalists(votes), [truth[bag][at] for bag in bags[votes.queries].tolist()]
            given = zip(finalists.labels.owners.tolist(), finalists.labels.values.tolist(), strict=True)
            is_true = np.array([wanted[query] == its.names[label] for query, label in given])
            merits = its.merits(neighbours, finalists) if few else np.zeros((len(is_true), 0))
            made.append(_Trial(votes.leads, votes.nearness, finalists.labels.lengths, is_true, merits))
        return made

    done, found = [*neighbourhood.scored(searched, blocks, len(bags), near, trials, with_centroids=any(are_few))], {}
    for at, key in enumerate(keys):
        counts = [*Counter(each[at] for each in truth.values()).values()]
        commonest = max(counts, default=0)
        own = _judged(_Trial.joined([each[at] for each in done]), commonest) if done else _Found([*astuple(USUAL)])
        if labels[at].lists:
            learned = tags.learn(index, key.key, bags, progress)
            own = replace(own, skill=learned.skill, tags=learned)
        found[key.key] = replace(own, skill=own.skill and own.skill * _informativeness(counts))
    return found


def _informativeness(counts: list[int]) -> float:
    """Return the entropy of labels with these counts, scaled to at most 1.

    Without this factor, a key with two values, such as a language, would nearly always rank as the best predicted.
    """
    shares = np.array(counts) / sum(counts)
    return min(float(-shares @ np.log(shares) / np.log(_ENOUGH_LABELS)), 1)


def _judged(trial: _Trial, commonest: int) -> _Found:
    """Calibrate the vote, with a second look if that was right more often.

    `commonest` is the number of held-out texts that have the commonest label.
    """
    finalists = Lists(np.arange(len(trial.is_true)), trial.finalists)
    leads, right, weights = trial.leads, trial.is_true[finalists.offsets[:-1]], None
    if trial.merits.size:
        fitted = second_look.fitted_weights(trial.merits, finalists, trial.is_true)
        leaders, their_leads = second_look.outcomes(trial.merits @ fitted, finalists)
        if trial.is_true[leaders].sum() > right.sum():
            leads, right, weights = their_leads, trial.is_true[leaders], fitted.tolist()
    skill = float(right.sum() - commonest) / max(len(right) - commonest, 1)
    return _Found([*astuple(calibrated(leads, trial.nearness, right))], len(right), skill, weights)
