"""The options of `--method fit`."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from nearsay.corpora.keys import label_key, texts_of
from nearsay.corpora.revisions import Corpus, find_filled_corpus
from nearsay.errors import InputError
from nearsay.spaces import drafts, teachers
from nearsay.spaces import options as common
from nearsay.spaces.options import Request
from nearsay.store.transaction import Transaction
from nearsay.versions import SPACES

Filled = Annotated[str, Field(min_length=1, max_length=10_000)]

POOLINGS = ("cls", "max", "mean", "mean_sqrt_len", "weightedmean", "lasttoken")
OWN_POOLING = "own"  # the model gives one vector for a text by itself
# A limit. On longer texts, attention costs more time and memory than the fitted word vectors would gain.
MOST_TOKENS = 512


def _teacher(given: str) -> str:
    return teachers.NONE if given.lower() == teachers.NONE else given


def _pooling(given: str) -> str:
    modes = given.lower().replace(" ", "")
    if modes != OWN_POOLING and not set(modes.split(",")) <= set(POOLINGS):
        raise InputError(f"--teacher-pooling is {given[:40]!r}; choose from {', '.join(POOLINGS)}, {OWN_POOLING}")
    return modes


class Recipe(BaseModel):
    """How a teacher reads a text. A fit fills in what is None from the model's files, and records it with the space."""

    teacher_revision: Annotated[str, Field(pattern=r"^\w[\w./-]{0,199}$")] | None = None
    teacher_pooling: Annotated[Filled, AfterValidator(_pooling)] | None = None
    teacher_length: Annotated[int, Field(ge=1, le=MOST_TOKENS)] | None = None
    teacher_prompt: Annotated[str, Field(max_length=1_000)] | None = None
    teacher_pool_prompt: bool | None = None
    teacher_lower_case: bool | None = None
    teacher_runtime: Literal["onnx", "torch"] | None = None

    @property
    def is_whole(self) -> bool:
        """Whether every setting is known. A folder has no revision."""
        return None not in self.model_dump(exclude={"teacher_revision"}).values()


class Choices(Recipe):
    """The options of a fit that `index build --fit` takes too.

    `teacher_vectors` is either a query, or a description of where the uploaded vectors came from.
    """

    teacher: Annotated[Filled, AfterValidator(_teacher)] | None = None
    teacher_vectors: Filled | None = None
    allow_missing: bool = False
    label: Filled | None = None
    sample: Annotated[int, Field(ge=2, le=50_000)] = 20_000
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


class Options(common.Options, Choices):
    """All the options of a fit. `space` is the base: the space that the fit starts from."""

    space: Filled | None = None

    @property
    def base(self) -> str:
        return self.space or drafts.DEFAULT

    @property
    def model(self) -> str | None:
        """The encoder to run, if any."""
        usual = teachers.MULTILINGUAL_MODEL if self.base.partition("@")[0] == drafts.MULTILINGUAL else teachers.DEFAULT
        return None if self.teacher_vectors or self.teacher == teachers.NONE else self.teacher or usual

    @property
    def recipe(self) -> Recipe:
        return Recipe(**self.model_dump(include=set(Recipe.model_fields)))

    @classmethod
    def inherited(cls, recorded: Mapping[str, object], given: Mapping[str, object]) -> dict[str, object]:
        """Return the options that a refit takes over. Naming a teacher of either kind drops the old one's settings.

        A refit to given vectors allows missing ones, since texts may have been added after the vectors were given.
        """
        if "teacher" in given or "teacher_vectors" in given:
            return {name: value for name, value in recorded.items() if name in ("label", "sample", "seed", "space")}
        return {**recorded, "allow_missing": bool(recorded.get("teacher_vectors"))}

    @classmethod
    def check_remote(cls, given: Mapping[str, object]) -> None:
        if "teacher_vectors" in given:
            raise InputError("teacher_vectors cannot be given over HTTP; use the command line, Python or SQL")
        if "teacher_revision" in given:
            raise InputError(teachers.NO_REVISION)
        if "teacher" in given:
            teachers.check_allowed(_teacher(str(given["teacher"])))

    def check(self, tx: Transaction, request: Request) -> None:
        if self.teacher_vectors and self.teacher not in (None, teachers.NONE):
            raise InputError("--teacher and --teacher-vectors each name the teacher; give one of them")
        if not (self.model or self.teacher_vectors or self.label):
            raise InputError("with --teacher none there is nothing to learn from; give --label or --teacher-vectors")
        if not self.model and (unused := self.recipe.model_dump(exclude_none=True)):
            raise InputError(f"--{min(unused).replace('_', '-')} says how to run a model, and none runs; leave it out")
        if request.corpus is None:
            raise InputError("fit learns from a corpus; name one with --corpus")
        if self.space and not tx.value(bool, common.SQL.can_be_fitted, space=SPACES.find(tx, self.space)):
            raise InputError(f"space {self.space!r} cannot be fitted; start from a built-in space or an imported model")
        self.label_key(tx, find_filled_corpus(tx, request.corpus))

    def label_key(self, tx: Transaction, corpus: Corpus) -> str | None:
        """The metadata key as the corpus spells it."""
        return self.label and label_key(tx, texts_of(corpus), self.label, f"corpus {corpus.name!r}")
