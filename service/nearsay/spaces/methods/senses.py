"""A sense space: a copy of a word space, with senses beside its words. Babić 3.1."""

from typing import Annotated, Literal

from pydantic import Field

from nearsay.errors import InputError
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.spaces import drafts
from nearsay.spaces import options as common
from nearsay.spaces.options import Request, publish
from nearsay.spaces.space import disambiguator, load_space
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction
from nearsay.versions import SPACES

SQL = Statements(__file__)


class Options(common.Options):
    space: str
    disambiguator: Literal["wordnet", "babelfy"] = "wordnet"
    language: Annotated[str, Field(pattern="^[A-Za-z]{2,8}$")] = "en"

    def check(self, tx: Transaction, request: Request) -> None:
        if request.corpus is not None:
            raise InputError("senses starts from a word space, not from a corpus; give --space instead of --corpus")
        if self.disambiguator == "wordnet" and self.language.lower() != "en":
            raise InputError("WordNet is English; leave out --language, or use --disambiguator babelfy")
        if tx.value(bool, SQL.has_senses, base=SPACES.find(tx, self.space)):
            raise InputError(f"space {self.space!r} has senses already; start from a word space")


def start(step: Step, request: Request, options: Options) -> None:
    base = load_space(step.db, step.tx, SPACES.pin(step.tx, step.job, options.space))
    draft = drafts.create_draft(
        step.tx,
        step.job,
        request.name,
        method=request.method,
        parameters={**options.model_dump(), "base": base.reference},
        stop_words=base.stop_words,
        weights=base.weights,
        unknown=base.unknown,
        analysis=base.analysis,
    )
    drafts.read_like(step.tx, draft, base.id)
    step.tx.run(SQL.set_senses, draft=draft, senses={**options.model_dump(), "language": options.language.lower()})
    step.then(add_senses(draft, base.id, options.disambiguator), long=True)
    step.then(publish(draft, request.promote))


@step_named("senses.add_senses")
def add_senses(step: Step, draft: int, base: int, kind: str) -> None:
    step.tx.run(SQL.copy_base, draft=draft, base=base)
    disambiguator(kind).add_senses(step, draft, load_space(step.db, step.tx, base))
