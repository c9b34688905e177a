"""The options that the methods of building a space share, and the step that publishes the result."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from nearsay import limits
from nearsay.analysis.lemmas import languages
from nearsay.corpora.revisions import find_filled_corpus
from nearsay.errors import InputError, NotFoundError
from nearsay.jobs.kinds import Name
from nearsay.jobs.registry import step_named
from nearsay.jobs.step import Step
from nearsay.spaces import drafts
from nearsay.store.statements import Statements
from nearsay.store.transaction import Transaction

SQL = Statements(__file__)

_MAX_WORDS = 1_000_000
Dimensions = Annotated[int, Field(ge=2, le=limits.DIMENSIONS)]
Window = Annotated[int, Field(ge=1, le=50)]
Words = Annotated[list[str], Field(max_length=_MAX_WORDS)]


def _language(given: str) -> str:
    if (code := given.lower()) not in (known := languages()):
        raise InputError(f"there are no lemmas for {given!r}; choose from {', '.join(known)}")
    return code


@dataclass(frozen=True)
class Request:
    """A job's arguments, with whatever it takes over from the version that it rebuilds."""

    name: str
    method: str
    corpus: str | None
    promote: bool


class Options(BaseModel):
    """A method's options. Its spaces record them as their parameters."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    def check(self, tx: Transaction, request: Request) -> None:
        """Raise an error for any mistake that can be found before the work starts."""

    @classmethod
    def check_remote(cls, given: Mapping[str, object]) -> None:
        """Refuse the options that are not allowed over HTTP."""

    @classmethod
    def inherited(cls, recorded: Mapping[str, object], given: Mapping[str, object]) -> dict[str, object]:
        """Return the options that a rebuild takes over from the previous version."""
        return dict(recorded)


class CorpusOptions(Options):
    """The options of every method that learns from a corpus."""

    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    stop_words: Literal["english", "none"] | Words = "english"
    lemmas: Annotated[str, AfterValidator(_language)] | None = None
    unknown: Literal["hash", "skip"] = "hash"
    vocabulary: Annotated[int, Field(ge=1, le=_MAX_WORDS)] = 50_000
    min_count: Annotated[int, Field(ge=1)] = 1
    include_words: Words = []
    include_datasets: list[Name] = []

    def check(self, tx: Transaction, request: Request) -> None:
        if request.corpus is None:
            raise InputError(f"{request.method} learns from a corpus; name one with --corpus")
        find_filled_corpus(tx, request.corpus)
        for dataset in self.include_datasets:
            if not tx.value(bool, SQL.has_dataset, dataset=dataset):
                raise NotFoundError(f"there is no dataset named {dataset!r}; make it with `nearsay dataset add`")


OptionsT = TypeVar("OptionsT", bound=Options)


def options_of(step: Step, draft: int, kind: type[OptionsT]) -> OptionsT:
    """Read a build's options from its draft. As steps' arguments, a long list of words would be stored many times."""
    with step.separate_transaction() as tx:
        recorded = tx.optional(dict[str, Any], SQL.recorded, space=draft) or {}
    return kind.model_construct(**{name: value for name, value in recorded.items() if name in kind.model_fields})


@step_named("space.publish")
def publish(step: Step, draft: int, promote: bool) -> None:
    """Make the draft a numbered version. This is the last step of every method."""
    step.report(drafts.publish_space(step.tx, draft, current=promote))
