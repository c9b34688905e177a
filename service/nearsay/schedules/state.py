"""The state that one run of a schedule, a firing, passes from step to step."""

from pydantic import BaseModel, JsonValue

from nearsay.errors import NotFoundError
from nearsay.jobs.step import Step
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import INDEXES, SPACES

SQL = Statements(__file__)

VERSIONS = {"space": SPACES, "index": INDEXES}


class Schedule(BaseModel, frozen=True):
    id: int
    name: str
    space: str | None
    index: str | None
    judged: str
    rebuild: bool
    tolerance: float
    method: dict[str, JsonValue]
    accepted: str

    @property
    def names(self) -> dict[str, str]:
        """Map "space" and "index" to their names. The space comes first, since the index is built on it."""
        return {noun: name for noun, name in (("space", self.space), ("index", self.index)) if name is not None}


class Version(BaseModel, frozen=True):
    id: int
    token: str
    reference: str


class Firing(BaseModel, frozen=True):
    """`current` has the versions that were current at the start, and `candidates` those that may replace them.

    Both are keyed by "space" or "index". `accepted` is None if that version has been pruned or dropped.
    """

    schedule: Schedule
    current: dict[str, Version] = {}
    candidates: dict[str, Version] = {}
    accepted: Version | None = None
    problems: list[str] = []

    @property
    def candidate(self) -> Version:
        return self.candidates[self.schedule.judged]

    def with_candidate(self, noun: str, version: Version) -> "Firing":
        return self.model_copy(update={"candidates": {**self.candidates, noun: version}})

    def with_problem(self, problem: str) -> "Firing":
        return self.model_copy(update={"problems": [*self.problems, problem]})


def find_schedule(tx: Transaction, name: str) -> Schedule:
    if found := tx.first(Schedule, SQL.find, name=name):
        return found
    names = tx.optional(str, SQL.names)
    remedy = f"choose from {names}" if names else "make one with `nearsay schedule add`"
    raise NotFoundError(f"there is no schedule named {name!r}; {remedy}")


def pinned(step: Step, noun: str, reference: str) -> Version:
    version = VERSIONS[noun].pin(step.tx, step.job, reference)
    return step.tx.row(Version, SQL.version.format(noun=noun), id=version)


def pinned_by_token(step: Step, noun: str, token: str) -> Version | None:
    reference = step.tx.optional(str, SQL.with_token.format(noun=noun), token=token)
    return None if reference is None else pinned(step, noun, reference)
