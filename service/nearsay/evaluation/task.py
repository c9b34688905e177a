"""The inputs and the interface of a task whose quality can be measured. `evaluate.TASKS` lists the tasks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Protocol

from pydantic import BeforeValidator, Field

from nearsay import limits
from nearsay.algorithms.measures import K1, B, Saturation
from nearsay.errors import InputError
from nearsay.evaluation.datasets import find_dataset
from nearsay.evaluation.outcomes import Outcome
from nearsay.evaluation.upload import Item
from nearsay.indexes.index import Index
from nearsay.jobs.kinds import JobArguments
from nearsay.spaces.space import Space
from nearsay.store.transaction import Transaction

Progress = Callable[[float], None]
Names = Annotated[
    list[str], BeforeValidator(lambda given: [given] if isinstance(given, str) else given), Field(max_length=50)
]


class Method(JobArguments):
    """How to evaluate, whatever the space or index. With `label` and no dataset, an index's texts are sampled."""

    dataset: str | None = None
    measures: Names = Field(default=["blend"], min_length=1)
    stats: str | None = None
    k1: float = K1
    b: float = B
    label: str | None = None
    k: int = Field(default=10, ge=1, le=1_000)
    sample: int = Field(default=500, ge=1, le=limits.K)
    include_learned: bool = False
    classify: bool = False
    min_confidence: float | None = Field(default=None, ge=0, le=1)
    match: Names = Field(default=[], description="The one or two corpora whose latest match is measured.")

    @property
    def lists(self) -> tuple[str, str | None]:
        return self.match[0], self.match[1] if self.match[1:] else None

    def searches(self, tx: Transaction) -> bool:
        return not self.match and (self.dataset is None or find_dataset(tx, self.dataset).kind == "queries")


@dataclass(frozen=True)
class Trial:
    """One space or index, and the dataset's rows, if there is a dataset.

    A query is not asked if one of the `avoided` spaces learned its label, unless that would leave none.
    """

    tx: Transaction
    space: Space
    index: Index | None
    items: Sequence[Item] | None
    method: Method
    avoided: Sequence[int] = ()

    def required_index(self) -> Index:
        if self.index is None:
            raise InputError("the dataset now holds queries, which need an index; name one with --index")
        return self.index


class Task(Protocol):
    """A task is built from a `Trial`, and is then asked for an outcome for each measure."""

    def outcome(self, measure: str, constants: Saturation, progress: Progress) -> Outcome: ...
