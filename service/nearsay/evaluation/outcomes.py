"""The outcome of evaluating one measure, and how it is recorded as a run.

Steps save their outcomes as scratch data and the last step records them all, so a job that stops leaves no run.
"""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from uuid import UUID

import numpy as np
from pydantic import JsonValue
from pydantic_core import to_json

from nearsay.evaluation.datasets import Dataset
from nearsay.evaluation.results import Miss
from nearsay.indexes.index import Index
from nearsay.jobs.step import Step
from nearsay.spaces.space import Space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

MOST_MISSES = 5


@dataclass(frozen=True)
class Outcome:
    """What a task measured. `figures` and `intervals` are keyed as the view `runs` reads them.

    `keys`, `scores`, `gold` and `text_ids` have an element for each pair or query. `scored` counts those judged.
    """

    kind: str
    measure: str
    parameters: Mapping[str, object]
    figures: Mapping[str, object]
    intervals: Mapping[str, tuple[float, float] | None]
    scored: int
    coverage: float
    warnings: list[str]
    worst: list[Miss]
    keys: list[int]
    scores: list[float | None]
    gold: list[float | None] | None = None
    text_ids: list[str] | None = None


@dataclass(frozen=True)
class Origin:
    """The columns of a run that say what it was made from."""

    space: str
    index: str | None
    subject: UUID
    dataset: str | None
    digest: str | None
    provenance: dict[str, JsonValue]
    code_version: str


@dataclass(frozen=True)
class Recorded:
    runs: list[int]


def origin(tx: Transaction, space: Space, index: Index | None, dataset: Dataset | None) -> Origin:
    digest, index_id = dataset.digest if dataset else None, index.id if index else None
    return Origin(
        space=space.reference,
        index=index.reference if index else None,
        subject=index.row.token if index else space.token,
        dataset=dataset.reference if dataset else None,
        digest=digest,
        provenance=tx.value(dict[str, JsonValue], SQL.provenance, space=space.id, index=index_id, digest=digest),
        code_version=_code_version(),
    )


def save(step: Step, name: str, made_from: Origin, outcome: Outcome) -> None:
    step.save(name, run=np.frombuffer(_as_json(made_from, outcome), np.uint8))


def record(step: Step, name: str) -> int:
    return step.tx.value(int, SQL.record, job=step.job, run=step.load(name)["run"].tobytes().decode())


def record_now(step: Step, made_from: Origin, outcome: Outcome) -> int:
    """Record a run without saving it as scratch data first. Only a job's last step may do so."""
    return step.tx.value(int, SQL.record, job=step.job, run=_as_json(made_from, outcome).decode())


def _as_json(made_from: Origin, outcome: Outcome) -> bytes:
    columns = vars(made_from) | vars(outcome)
    common = {name: columns.pop(name) for name in ("intervals", "scored", "coverage", "warnings")}
    metrics = {"subsets": {}, **columns.pop("figures"), **common, "skipped": len(outcome.keys) - outcome.scored}
    return to_json({**columns, "metrics": metrics})


def keys_of(contents: Iterable[object]) -> list[int]:
    """Return a key for each item: a hash of its content, plus a count that tells repeated items apart."""
    seen: Counter[bytes] = Counter()
    keys = []
    for content in contents:
        digest = hashlib.sha256(json.dumps(content).encode()).digest()
        seen[digest] += 1
        keys.append(int.from_bytes(digest[:7]) + seen[digest])
    return keys


def figure(value: float) -> float | None:
    return None if math.isnan(value) else round(float(value), 6)


@cache
def _code_version() -> str:
    """Return the release and a hash of the scoring code, which in a checkout can change between releases."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for folder in ("algorithms", "analysis", "classification", "evaluation", "fitting", "matches", "search", "spaces"):
        for path in sorted((package / folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return f"{version('nearsay')}+{digest.hexdigest()[:8]}"
