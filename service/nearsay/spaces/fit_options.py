"""The options of `--method fit`."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from nearsay.corpora.keys import label_key, texts_of
from nearsay.corpora.revisions import Corpus, find_filled_corpus
from nearsay.errors import InputError
from nearsay.spaces import options as common
from nearsay.spaces import teachers
from nearsay.spaces.options import Request
from nearsay.store.transaction import Transaction

Filled = Annotated[str, Field(min_length=1, max_length=10_000)]


def _teacher(given: str) -> str:
    return teachers.NONE if given.lower() == teachers.NONE else given


class Choices(BaseModel):
    """`teacher_vectors` is a query, or else says where the job's upload came from."""

    teacher: Annotated[Filled, AfterValidator(_teacher)] | None = None
    teacher_vectors: Filled | None = None
    allow_missing: bool = False
    label: Filled | None = None
    sample: Annotated[int, Field(ge=2, le=50_000)] = 20_000
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


class Options(common.Options, Choices):
    @property
    def model(self) -> str | None:
        """The encoder to run, if any."""
        return None if self.teacher_vectors or self.teacher == teachers.NONE else self.teacher or teachers.DEFAULT

    @classmethod
    def inherited(cls, recorded: Mapping[str, object], given: Mapping[str, object]) -> dict[str, object]:
        """Either kind of teacher replaces the other. Texts newer than their vectors must not stop a refit."""
        if "teacher" in given or "teacher_vectors" in given:
            return {name: value for name, value in recorded.items() if name in ("label", "sample", "seed")}
        return {**recorded, "allow_missing": bool(recorded.get("teacher_vectors"))}

    @classmethod
    def check_remote(cls, given: Mapping[str, object]) -> None:
        if "teacher_vectors" in given:
            raise InputError("teacher_vectors cannot be given over HTTP; use the command line, Python or SQL")
        if "teacher" in given:
            teachers.check_allowed(_teacher(str(given["teacher"])))

    def check(self, tx: Transaction, request: Request) -> None:
        if self.teacher_vectors and self.teacher not in (None, teachers.NONE):
            raise InputError("--teacher and --teacher-vectors each name the teacher; give one of them")
        if not (self.model or self.teacher_vectors or self.label):
            raise InputError("with --teacher none there is nothing to learn from; give --label or --teacher-vectors")
        if request.corpus is None:
            raise InputError("fit learns from a corpus; name one with --corpus")
        self.label_key(tx, find_filled_corpus(tx, request.corpus))

    def label_key(self, tx: Transaction, corpus: Corpus) -> str | None:
        """The metadata key as the corpus spells it."""
        return self.label and label_key(tx, texts_of(corpus), self.label, f"corpus {corpus.name!r}")
