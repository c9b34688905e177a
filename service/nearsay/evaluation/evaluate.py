"""The job that evaluates each space or index with each measure, and records a run for each."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from pydantic import Field

from nearsay.algorithms.measures import Saturation, measure_name
from nearsay.errors import InputError
from nearsay.evaluation import outcomes
from nearsay.evaluation.classify_quality import ClassifyQuality
from nearsay.evaluation.datasets import Dataset, find_dataset, pin_dataset
from nearsay.evaluation.learned import learners
from nearsay.evaluation.match_quality import MatchQuality
from nearsay.evaluation.pair_quality import PairQuality
from nearsay.evaluation.queries import label_key
from nearsay.evaluation.search_quality import SearchQuality
from nearsay.evaluation.task import Method, Names, Task, Trial
from nearsay.indexes.index import find_index, load_index
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.matches.api import MATCHES
from nearsay.search.pairs import checked_stats
from nearsay.spaces.space import find_space, load_space
from nearsay.store.database import Database
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES, SPACES

# A task is chosen by --match or --classify, or else by the kind of the dataset.
TASKS: dict[str, Callable[[Trial], Task]] = {
    "pairs": PairQuality,
    "queries": SearchQuality,
    "classify": ClassifyQuality,
    "match": MatchQuality,
}

# A job that scores more pairs than this, or does as much work in searches, goes to the queue for long steps.
_LONG_FROM_SCORES = 50_000
# A search costs about as much as scoring this many pairs.
_SEARCH_COST = 250


class Arguments(Method):
    spaces: Names = Field(default=[])
    indexes: Names = Field(default=[])

    def check(self, tx: Transaction) -> None:
        if self.match:
            self._check_match(tx)
        elif self.dataset is None and self.label is None:
            raise InputError("there is nothing to evaluate on; name a dataset, such as lee, or an index and --label")
        if self.classify and self.label is None:
            raise InputError("--classify needs labels; name their metadata key with --label")
        if self.classify and self.measures != ["blend"]:
            raise InputError("classify always scores with blend; leave out --measure")
        if self.min_confidence is not None and not self.classify:
            raise InputError("--min-confidence is for measuring classify; add --classify")
        searches = self.searches(tx)
        if searches and (self.spaces or not self.indexes):
            raise InputError("search quality is measured on indexes, not spaces; name one with --index")
        if searches and self.stats not in (None, "index"):
            raise InputError("a search always uses its index's statistics; leave out --stats")
        if not searches and self.label is not None:
            raise InputError(f"dataset {self.dataset!r} holds pairs, which have no use for a label; leave out --label")
        Saturation(self.k1, self.b)
        for measure in self.measures:
            measure_name(measure, for_search=searches)
        for versions, names in ((SPACES, self.spaces), (INDEXES, self.indexes)):
            for name in names:
                versions.find(tx, name)

    def _check_match(self, tx: Transaction) -> None:
        if len(self.match) > 2:
            raise InputError(f"--match names {len(self.match)} corpora; give the one or two that were matched")
        others = [space for space in self.spaces if space.partition("@")[0] != "default"]
        if others or self.indexes or self.label is not None or self.measures != ["blend"] or self.stats:
            raise InputError("match has its own model; leave out --space, --index, --label, --measure and --stats")
        if self.dataset is not None and find_dataset(tx, self.dataset).kind != "pairs":
            raise InputError(f"dataset {self.dataset!r} holds queries; give one of id, match_id and same")
        MATCHES.find(tx, self.lists, None)

    def check_versions(self, db: Database, tx: Transaction) -> None:
        """Make the checks that need to open the spaces and indexes."""
        for space in self.named_spaces:
            checked_stats(self.stats, find_space(db, tx, space), None)
        for name in self.indexes:
            index = find_index(db, tx, name)
            checked_stats(self.stats, index.space, index)
            if self.label is not None:
                label_key(index, self.label)

    def chosen_measures(self, db: Database, tx: Transaction) -> list[str]:
        """Return the measures to evaluate. For a search with none named, those are the indexes' default measures."""
        if "measures" not in self.model_fields_set and self.searches(tx):
            return list(dict.fromkeys(find_index(db, tx, name).usual_measure for name in self.indexes))
        return list(dict.fromkeys(map(measure_name, self.measures)))

    @property
    def named_spaces(self) -> list[str]:
        return self.spaces if self.spaces or self.indexes else ["default"]


@dataclass(frozen=True)
class Subject:
    """What is evaluated: the id of a space's version, or of an index's.

    `avoided` lists the job's spaces that were fitted to labels. The texts that they learned from are left out of every
    subject's queries, so that all subjects are asked the same ones.
    """

    space: int | None = None
    index: int | None = None
    avoided: tuple[int, ...] = ()


def start(step: Step, arguments: Arguments) -> None:
    subjects = pin_subjects(step, arguments)
    arguments.check_versions(step.db, step.tx)
    dataset = None if arguments.dataset is None else pin_dataset(step.tx, step.job, arguments.dataset)
    measures = arguments.chosen_measures(step.db, step.tx)
    method = arguments.model_copy(update={"measures": measures})
    scorings = (score(part, subject, dataset, method) for part, subject in enumerate(subjects))
    step.then(*scorings, long=is_long(dataset, arguments.sample, len(measures)))
    step.then(record_runs([f"{part} {measure}" for part in range(len(subjects)) for measure in measures]))


@step_named("evaluate.score")
def score(step: Step, part: int, subject: Subject, dataset: Dataset | None, method: Method) -> None:
    # One snapshot, so that a refresh of the index cannot change it between two queries.
    with step.db.snapshot() as tx:
        quality, made_from = open_subject(step.db, tx, subject, dataset, method)
        for done, measure in enumerate(method.measures):
            outcome = quality.outcome(measure, Saturation(method.k1, method.b), step.share(done, len(method.measures)))
            outcomes.save(step, f"{part} {measure}", made_from, outcome)


@step_named("evaluate.record_runs")
def record_runs(step: Step, names: list[str]) -> None:
    step.report(outcomes.Recorded([outcomes.record(step, name) for name in names]))


def pin_subjects(step: Step, arguments: Arguments) -> list[Subject]:
    """Pin the named spaces and indexes, and return a subject for each distinct version, in the order given."""
    subjects = []
    for versions, names in ((SPACES, arguments.named_spaces), (INDEXES, arguments.indexes)):
        # Locks are taken in one order, so that two jobs cannot wait for each other.
        pinned = {name: versions.pin(step.tx, step.job, name) for name in sorted(names)}
        chosen = dict.fromkeys(pinned[name] for name in names)
        subjects += [Subject(space=version) if versions is SPACES else Subject(index=version) for version in chosen]
    indexes = [subject.index for subject in subjects if subject.index and not arguments.include_learned]
    avoided = tuple(learners(step.tx, indexes))
    return [replace(subject, avoided=avoided) for subject in subjects]


def open_subject(
    db: Database, tx: Transaction, subject: Subject, dataset: Dataset | None, method: Method
) -> tuple[Task, outcomes.Origin]:
    index = load_index(db, tx, subject.index) if subject.index else None
    space = index.space if index else load_space(db, tx, subject.space or 0)
    trial = Trial(tx, space, index, dataset.items(tx) if dataset else None, method, subject.avoided)
    task = "match" if method.match else "classify" if method.classify else dataset.kind if dataset else "queries"
    return TASKS[task](trial), outcomes.origin(tx, space, index, dataset)


def is_long(dataset: Dataset | None, sample: int, passes: int) -> bool:
    cost = 1 if dataset and dataset.kind == "pairs" else _SEARCH_COST
    return (dataset.size if dataset else sample) * cost * passes > _LONG_FROM_SCORES
