"""The kinds of job.

Each is a line of `KINDS`, which `migrate` copies to the table `job_kind`, and a module with an `Arguments` model
and a first step, `start(step, arguments)`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from nearsay.errors import InputError
from nearsay.names import checked_name
from nearsay.store.transaction import Transaction


@dataclass(frozen=True)
class Kind:
    """A kind of job. Jobs with the same `target` and the same `name` argument run one at a time, in order.

    `inputs` maps each argument that names something to its noun, so that the job waits for earlier jobs that make it.
    `uploads` marks a kind that cannot start from arguments alone, since it needs an upload or only nearsay starts it.
    `borrows` lists other kinds whose steps this one runs.
    """

    module: str
    target: str | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)
    uploads: bool = False
    borrows: tuple[str, ...] = ()


KINDS = {
    "corpus.add": Kind("corpora.add", "corpus"),
    "corpus.remove": Kind("corpora.remove", "corpus"),
    "corpus.sync": Kind("corpora.sync", "corpus"),
    "space.build": Kind("spaces.build", "space", {"corpus": "corpus", "space": "space", "include_datasets": "dataset"}),
    "space.import": Kind("spaces.importing", "space", uploads=True),
    "index.build": Kind("indexes.job", "index", {"corpus": "corpus", "space": "space"}, borrows=("calibrate",)),
    "index.refresh": Kind("indexes.refresh", "refresh", borrows=("calibrate",)),
    "calibrate": Kind("classification.calibration", inputs={"index": "index"}),
    "classify": Kind("classification.job", inputs={"index": "index"}, uploads=True),
    "labels.suspects": Kind("classification.suspecting", inputs={"index": "index"}),
    "labels.next": Kind("classification.choosing", inputs={"index": "index"}),
    "search": Kind("searches.job", inputs={"index": "index"}, uploads=True),
    "duplicates": Kind("duplicates.job", inputs={"index": "index"}),
    "match": Kind("matches.job", inputs={"left": "corpus", "right": "corpus", "space": "space"}),
    "topics": Kind("topics.job", inputs={"index": "index"}),
    "dataset.add": Kind("evaluation.adding", "dataset", uploads=True),
    "evaluate": Kind(
        "evaluation.evaluate", inputs={"dataset": "dataset", "spaces": "space", "indexes": "index", "match": "corpus"}
    ),
    "tune": Kind(
        "evaluation.tune", inputs={"dataset": "dataset", "test": "dataset", "space": "space", "index": "index"}
    ),
    "schedule.run": Kind("schedules.firing", "schedule"),
    "report.notify": Kind("reports.webhook", uploads=True),
}

Name = Annotated[str, AfterValidator(checked_name)]


class JobArguments(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    def check(self, tx: Transaction) -> None:
        """Raise an error for any mistake that can be found before work starts."""

    def check_remote(self) -> None:
        """Refuse what may not be asked over HTTP."""


def module_of(kind: str) -> ModuleType:
    if kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind of job; choose from {', '.join(KINDS)}")
    for other in KINDS[kind].borrows:
        module_of(other)
    return import_module(f"nearsay.{KINDS[kind].module}")


def parsed(kind: str, arguments: Mapping[str, object]) -> JobArguments:
    try:
        model: JobArguments = module_of(kind).Arguments.model_validate(arguments)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{kind}: {'.'.join(map(str, first['loc'])) or 'arguments'}: {first['msg']}") from None
    return model
