"""The job `index.build`, which with `fit` first has a space fitted to the index's corpus."""

from dataclasses import dataclass
from typing import Self

from pydantic import JsonValue, model_validator

from nearsay.errors import ConflictError, InputError, JobError
from nearsay.indexes import build
from nearsay.jobs import kinds
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.jobs.submit import submit_within
from nearsay.spaces import drafts
from nearsay.spaces.fit_options import Choices, Options
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)


class Arguments(build.Arguments, Choices):
    """Without `corpus`, an existing index is rebuilt from its own corpus and, unless given, its own space.

    With `fit`, the space is fitted first. It has the index's name, unless `space` gives a new one or a fitted one.
    """

    fit: bool = False

    @model_validator(mode="after")
    def _suits_fit(self) -> Self:
        if self._choices and not self.fit:
            raise InputError(f"--{next(iter(self._choices)).replace('_', '-')} says how to fit a space; add --fit")
        return self

    @property
    def _choices(self) -> dict[str, object]:
        return self.model_dump(include=set(Choices.model_fields), exclude_unset=True, exclude_none=True)

    def check(self, tx: Transaction) -> None:
        if self.fit:
            self.check_texts(tx)
            kinds.parsed("space.build", self.of_space(tx)).check(tx)
        else:
            super().check(tx)

    def check_remote(self) -> None:
        Options.check_remote(self._choices)

    def of_space(self, tx: Transaction) -> dict[str, object]:
        """Return the arguments of the job that fits the space. Without `corpus`, a fitted space is fitted as before."""
        sources = self.sources(tx)
        corpus, used = sources.corpus, sources.space.partition("@")[0]
        again = self.corpus is None and drafts.method_of(tx, used) == "fit"
        # A built-in space or an imported model cannot be the fit's name, so it is where the fit starts from.
        is_base = not again and tx.value(bool, SQL.is_base, name=used, multilingual=drafts.MULTILINGUAL)
        name = used if again else self.name if is_base else self.space or self.name
        if drafts.method_of(tx, name) not in (None, "fit"):
            remedy = "give the index another name" if is_base and self.space else "name a new one with --space"
            raise ConflictError(f"there is a space named {name!r} that is not fitted; {remedy}")
        source: dict[str, str] = {} if again else {"corpus": corpus, "method": "fit"}
        if is_base and sources.space != drafts.DEFAULT:
            source["space"] = sources.space
        return {"name": name, "promote": self.promote, **source, **self._choices}


@dataclass(frozen=True)
class Ended:
    result: dict[str, JsonValue] | None
    failure: str | None


def start(step: Step, arguments: Arguments) -> None:
    plain = build.Arguments(**arguments.model_dump(include=set(build.Arguments.model_fields)))
    if not arguments.fit:
        build.start(step, plain)
        return
    job = submit_within(step.tx, "space.build", arguments.of_space(step.tx), step.job)
    step.tx.run(SQL.share_upload, job=step.job, fitting=job)
    step.then(take_fitted_space(plain, job), after_job=job)


@step_named("index.take_fitted_space")
def take_fitted_space(step: Step, arguments: build.Arguments, job: int) -> None:
    fitted = step.tx.row(Ended, SQL.ended, job=job)
    if fitted.failure or fitted.result is None:
        raise JobError(fitted.failure)
    step.result["fit"] = fitted.result
    build.start(step, arguments.model_copy(update={"space": fitted.result["space"]}))
