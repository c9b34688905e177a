"""The job that builds a space, by any method."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Self

from pydantic import ConfigDict, ValidationError, model_validator

from nearsay.errors import InputError, NotFoundError
from nearsay.jobs.kinds import JobArguments, Name
from nearsay.jobs.step import Step
from nearsay.spaces import drafts
from nearsay.spaces.drafts import MULTILINGUAL
from nearsay.spaces.models import multilingual
from nearsay.spaces.options import SQL, CorpusOptions, Options, Request
from nearsay.store.transaction import Transaction

# Each is a module with an `Options` model and a function `start(step, request, options)`.
METHODS: dict[str, ModuleType] = {
    name: import_module(f"nearsay.{module}")
    for name, module in {
        "fit": "fitting.job",
        "ri": "spaces.methods.ri",
        "lsa-ri": "spaces.methods.lsa_ri",
        "dep-ri": "spaces.methods.dep_ri",
        "word2vec": "spaces.methods.word2vec",
        "senses": "spaces.methods.senses",
    }.items()
}


@dataclass(frozen=True)
class CurrentVersion:
    id: int
    corpus: str | None
    method: str


class Arguments(JobArguments):
    """Any other field is an option of the method.

    With neither `corpus` nor a base `space`, the named space is built again as it was, except for what is given.
    """

    model_config = ConfigDict(extra="allow")

    name: Name
    corpus: str | None = None
    method: str | None = None
    promote: bool = True

    @model_validator(mode="after")
    def _suits_method(self) -> Self:
        # `check` is put off while an earlier job is still making the corpus, but a wrong option need not wait.
        if self._new_method:
            _options(self._new_method, self._given)
        return self

    @property
    def _given(self) -> dict[str, object]:
        return {name: value for name, value in (self.model_extra or {}).items() if value is not None}

    @property
    def _new_method(self) -> str | None:
        """The method of a build from a named corpus or base space, or None for a rebuild."""
        if self.corpus is not None:
            return self.method or "ri"
        return (self.method or "senses") if "space" in self._given else None

    def check(self, tx: Transaction) -> None:
        if self.is_built_in(tx):
            return
        drafts.check_space_name(tx, self.name)
        request, options = self.resolved(tx)
        options.check(tx, request)

    def is_built_in(self, tx: Transaction) -> bool:
        """Whether the job only asks that the built-in space `multilingual` be there."""
        is_bare = self.name == MULTILINGUAL and not (self.corpus or self.method or self._given)
        return is_bare and drafts.method_of(tx, self.name) in (None, MULTILINGUAL)

    def check_remote(self) -> None:
        # A rebuild's method is not known yet. Every method may check, since an option means the same in all of them.
        for method in METHODS.values():
            method.Options.check_remote(self._given)

    def resolved(self, tx: Transaction) -> tuple[Request, Options]:
        corpus, method, given = self.corpus, self._new_method, self._given
        if method is None:
            former = self._former(tx)
            corpus, method = former.corpus, str(self.method or former.method)
            kept = set(_method(method).Options.model_fields)
            if method.lower() != former.method:
                # A new method inherits only the options that all corpus methods share, and uses its own other defaults.
                kept &= set(CorpusOptions.model_fields)
            recorded = tx.value(dict[str, object], SQL.recorded, space=former.id)
            recorded = {name: value for name, value in recorded.items() if name in kept}
            given = _method(method).Options.inherited(recorded, given) | given
        return Request(self.name, method.lower(), corpus, self.promote), _options(method, given)

    def _former(self, tx: Transaction) -> CurrentVersion:
        former = tx.first(CurrentVersion, SQL.current_version, name=self.name)
        if former is None:
            raise NotFoundError(
                f"there is no space named {self.name!r} to build again; give --corpus, or for senses --space"
            )
        if former.method not in METHODS:
            raise InputError(f"space {self.name!r} was imported, so it cannot be built again; give --corpus")
        return former


def start(step: Step, arguments: Arguments) -> None:
    if arguments.is_built_in(step.tx):
        multilingual.start(step)
        return
    request, options = arguments.resolved(step.tx)
    METHODS[request.method].start(step, request, options)


def _method(name: str) -> ModuleType:
    if name.lower() not in METHODS:
        raise InputError(f"{name!r} is not a method; choose from {', '.join(METHODS)}")
    return METHODS[name.lower()]


def _options(method: str, given: dict[str, object]) -> Options:
    kind: type[Options] = _method(method).Options
    if foreign := sorted(given.keys() - kind.model_fields.keys()):
        raise InputError(f"{method} has no option {foreign[0]!r}; its options are {', '.join(kind.model_fields)}")
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{method}: {first['loc'][0]}: {first['msg']}") from None
