"""The job that sweeps k1 and b on one dataset, and tries the best on another (Babić figure 2)."""

import json
from dataclasses import asdict, dataclass
from itertools import product
from typing import Protocol, cast

import numpy as np
from pydantic import Field

from nearsay.algorithms.measures import K1, MEASURES, B, Saturation, measure_name
from nearsay.errors import InputError
from nearsay.evaluation import evaluate, outcomes
from nearsay.evaluation.datasets import Dataset, find_dataset, pin_dataset
from nearsay.evaluation.diff import diff_runs
from nearsay.evaluation.evaluate import Subject, is_long, open_subject
from nearsay.evaluation.results import GridPoint, RunDiff
from nearsay.evaluation.task import Method, Progress
from nearsay.indexes.index import index_row
from nearsay.jobs.kinds import JobArguments
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES

SQL = Statements(__file__)


class Tunable(Protocol):
    """A task that can give its main figure alone, which is quicker than a whole outcome."""

    def headline(self, measure: str, constants: Saturation, progress: Progress) -> float | None: ...


class Arguments(JobArguments):
    """`measure` is by default "sts" for pairs and "sts-query" for queries."""

    dataset: str
    test: str
    space: str | None = None
    index: str | None = None
    measure: str | None = None
    stats: str | None = None
    label: str | None = None
    k1: list[float] = Field(default=[0.1, 0.3, 0.6, K1, 2, 3, 5, 10, 30, 100], min_length=1, max_length=30)
    b: list[float] = Field(default=[0, 0.25, 0.5, B, 1], min_length=1, max_length=30)

    def check(self, tx: Transaction) -> None:
        swept, test = find_dataset(tx, self.dataset), find_dataset(tx, self.test)
        if swept.digest == test.digest:
            raise InputError("values look too good on the data that chose them; give --test another dataset")
        if swept.kind != test.kind:
            raise InputError(f"{swept.reference} holds {swept.kind} and {test.reference} {test.kind}; give two alike")
        if self.space is not None and self.index is not None:
            raise InputError("an index has its own space; name a space or an index, not both")
        evaluation = self.evaluation(tx, swept)
        if not (measure := MEASURES.get(evaluation.measures[0])) or not measure.saturates:
            raise InputError(f"{self.measure!r} has no k1 or b; tune sts, sts-query or relevance")
        for k1, b in product(self.k1, self.b):
            Saturation(k1, b)
        evaluation.check(tx)

    def evaluation(self, tx: Transaction, swept: Dataset) -> evaluate.Arguments:
        is_cut = self.index is not None and index_row(tx, INDEXES.find(tx, self.index)).has_passages
        usual = "sts" if swept.kind == "pairs" else "relevance" if is_cut else "sts-query"
        return evaluate.Arguments(
            dataset=swept.reference,
            spaces=[] if self.space is None else [self.space],
            indexes=[] if self.index is None else [self.index],
            measures=[measure_name(self.measure or usual)],
            stats=self.stats,
            label=self.label,
        )


@dataclass(frozen=True)
class Tuned:
    k1: float
    b: float
    dataset: str
    grid: list[GridPoint]
    runs: list[int]
    test: RunDiff
    warnings: list[str]


def start(step: Step, arguments: Arguments) -> None:
    evaluation = arguments.evaluation(step.tx, find_dataset(step.tx, arguments.dataset))
    (subject,) = evaluate.pin_subjects(step, evaluation)
    pinned = {name: pin_dataset(step.tx, step.job, name) for name in sorted((arguments.dataset, arguments.test))}
    swept, test = pinned[arguments.dataset], pinned[arguments.test]
    points = list(product(sorted(set(arguments.k1)), sorted(set(arguments.b))))
    # Pairs are analysed once for the whole grid, so one step does it all. Queries are searched again at each point.
    parts = [points] if swept.kind == "pairs" else [[point] for point in points]
    sweeps = (sweep(part, some, subject, swept, evaluation) for part, some in enumerate(parts))
    step.then(*sweeps, long=is_long(swept, 0, 2))
    step.then(test_best(len(parts), subject, test, evaluation), long=is_long(test, 0, 2))
    step.then(record_tuning(len(parts), swept, test.id))


@step_named("tune.sweep")
def sweep(
    step: Step, part: int, points: list[tuple[float, float]], subject: Subject, dataset: Dataset, method: Method
) -> None:
    with step.db.snapshot() as tx:
        quality = cast(Tunable, open_subject(step.db, tx, subject, dataset, method)[0])
        values = [
            quality.headline(method.measures[0], Saturation(*point), step.share(done, len(points)))
            for done, point in enumerate(points)
        ]
    if all(value is None for value in values):
        raise InputError(f"the correlation on {dataset.reference} is undefined; tune on scores that vary")
    step.save(f"grid {part}", grid=np.column_stack([points, np.array(values, np.float64)]))


@step_named("tune.test_best")
def test_best(step: Step, parts: int, subject: Subject, dataset: Dataset, method: Method) -> None:
    best = _best(_grid(step, parts))
    tried = {"default": Saturation(), "tuned": Saturation(best.k1, best.b)}
    with step.db.snapshot() as tx:
        quality, made_from = open_subject(step.db, tx, subject, dataset, method)
        for done, (name, constants) in enumerate(tried.items()):
            outcome = quality.outcome(method.measures[0], constants, step.share(done, 2))
            outcomes.save(step, name, made_from, outcome)


@step_named("tune.record_tuning")
def record_tuning(step: Step, parts: int, swept: Dataset, test: int) -> None:
    tx, grid = step.tx, _grid(step, parts)
    best = _best(grid)
    default, tuned = outcomes.record(step, "default"), outcomes.record(step, "tuned")
    tx.run(SQL.record, tuned=tuned, default=default, grid=json.dumps([*map(asdict, grid)]), **asdict(swept))
    leaked = tx.value(int, SQL.shared_rows, swept=swept.id, test=test)
    warnings = [f"{leaked:,} rows of the test dataset are also in the one that was tuned on"] if leaked else []
    difference = diff_runs(tx, default, tuned, moved=0)
    step.report(Tuned(best.k1, best.b, swept.reference, grid, [default, tuned], difference, warnings))


def _grid(step: Step, parts: int) -> list[GridPoint]:
    rows = np.concatenate([step.load(f"grid {part}")["grid"] for part in range(parts)]).tolist()
    return [GridPoint(k1, b, outcomes.figure(value)) for k1, b, value in rows]


def _best(grid: list[GridPoint]) -> GridPoint:
    """Return the best point of the grid. A tie goes to the point nearest the defaults."""
    defined = (point for point in grid if point.value is not None)
    return max(defined, key=lambda point: (point.value, -abs(point.k1 - K1) - abs(point.b - B)))
