"""A sentence encoder in ONNX Runtime, pooled and truncated as its own files ask unless the user says otherwise."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from nearsay.algorithms.bags import Integers, Numbers, Vectors, directions
from nearsay.errors import InputError
from nearsay.fitting.model_files import TOKENIZER, NotOnnxError, model_files, not_an_encoder, recipe_folder
from nearsay.fitting.recipe import declared_recipe, layers_after_pooling
from nearsay.spaces.fit_options import MOST_TOKENS, OWN_POOLING, Recipe

_TOKENS_AT_ONCE = 1_024  # a memory budget
_POOLED_OUTPUT = "sentence_embedding"
_FEWEST_DIMENSIONS = 4  # a model that gives fewer numbers for a text is taken for a classifier

# Ways to pool unpadded token vectors, of which the first `skip` are a prompt's that is to be left out.
# `mean_sqrt_len` differs from `mean` only when poolings are concatenated.
_POOLINGS: dict[str, Callable[[Numbers, int], Numbers]] = {
    "cls": lambda states, skip: states[:, skip],
    "max": lambda states, skip: states[:, skip:].max(axis=1),
    "mean": lambda states, skip: states[:, skip:].mean(axis=1),
    "mean_sqrt_len": lambda states, skip: states[:, skip:].sum(axis=1) / (states.shape[1] - skip) ** 0.5,
    "weightedmean": lambda states, skip: np.average(states[:, skip:], 1, np.arange(skip, states.shape[1]) + 1),
    "lasttoken": lambda states, skip: states[:, -1],
}


class BaseEncoder(ABC):
    """What a fit needs of a teacher, which is a hub name or a folder.

    The settings that the user leaves open are taken from the model's files. `recipe` then has them all, and an encoder
    that is given it gives the same vectors on any worker.
    """

    recipe: Recipe
    dimensions: int
    # These settings and files decide the encoder's vectors, and so make up its fingerprint.
    _settings: list[object]
    _paths: list[Path]

    def __init__(self, teacher: str) -> None:
        self._teacher = teacher
        self.warnings: list[str] = []

    @cached_property
    def fingerprint(self) -> str:
        """A hash that is equal for encoders that give equal vectors, wherever their files are."""
        digest = hashlib.sha256(json.dumps(self._settings).encode())
        for path in self._paths:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:32]

    def encode(self, texts: Sequence[str], progress: Callable[[float], None] = lambda _: None) -> Vectors:
        """Return a unit vector for each text, or a zero vector for a text with no tokens."""
        if not np.isfinite(vectors := self._vectors(texts, progress)).all():
            raise InputError(f"the teacher {self._teacher!r} gives vectors with NaN or infinity; choose another")
        return directions(vectors)[0]

    @abstractmethod
    def _vectors(self, texts: Sequence[str], progress: Callable[[float], None]) -> Vectors: ...

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:
            # The libraries that run models raise bare `Exception`s.
            cause = str(error).strip().partition("\n")[0][:200]
            raise InputError(
                f"the teacher {self._teacher!r} does not run as a sentence encoder ({cause}); "
                "choose another, or give its embeddings with --teacher-vectors"
            ) from None


class Encoder(BaseEncoder):
    """A teacher in ONNX Runtime. With no `threads`, it uses every core."""

    def __init__(self, teacher: str, given: Recipe | None = None, *, threads: int = 0) -> None:
        if find_spec("onnxruntime") is None:
            raise InputError(
                "a teacher needs onnxruntime, which has no wheel for Python 3.14 on Intel Macs; "
                "run the workers on 3.13, or use --teacher none with --label"
            )
        import onnxruntime
        from tokenizers import Tokenizer

        given = given or Recipe()
        super().__init__(teacher)
        self._files = model_files(teacher, given.teacher_revision, only_weights=given.is_whole)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        with self._loading():
            self._tokenizer = Tokenizer.from_file(str(self._files.folder / TOKENIZER))
            self._session = onnxruntime.InferenceSession(self._files.graph, options, ["CPUExecutionProvider"])
            self._output, is_pooled = self._chosen_output(given.teacher_pooling)
            self.recipe = given if given.is_whole else self._resolved(given, is_pooled)
            self.recipe = self.recipe.model_copy(update={"teacher_revision": self._files.revision})
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(self.recipe.teacher_length or MOST_TOKENS)
            self.dimensions = self._pooled(np.array([self._ids("a trial")])).shape[1]
        if self.dimensions < _FEWEST_DIMENSIONS:
            raise not_an_encoder(teacher, f"its output has the size {self.dimensions}")
        recipe, self._paths = self.recipe, [self._files.folder / TOKENIZER, *self._files.weights]
        self._settings = [recipe.teacher_length, str(recipe.teacher_pooling).split(","), recipe.teacher_prompt]
        # These join the fingerprint only where they have an effect, so that earlier releases' cached vectors are found.
        if recipe.teacher_lower_case or self._skipped:
            self._settings += [recipe.teacher_lower_case, self._skipped]

    def _vectors(self, texts: Sequence[str], progress: Callable[[float], None]) -> Vectors:
        ids = [self._ids(text) for text in texts]
        vectors, done = np.zeros((len(texts), self.dimensions), np.float32), 0
        for rows in _batches(np.array([len(each) for each in ids])):
            vectors[rows] = self._pooled(np.array([ids[row] for row in rows]))
            done += len(rows)
            progress(done / len(texts))
        return vectors

    def _chosen_output(self, pooling: str | None) -> tuple[str, bool]:
        """Return the graph's output to read, and whether that is already one vector for each text."""
        outputs = {each.name: len(each.shape) == 2 for each in self._session.get_outputs() if "logit" not in each.name}
        if not outputs:
            raise not_an_encoder(self._teacher, "its outputs are logits")
        if pooling not in (None, OWN_POOLING):
            name = next((name for name, is_pooled in outputs.items() if not is_pooled), None)
        else:
            name = _POOLED_OUTPUT if _POOLED_OUTPUT in outputs else next(iter(outputs))
        if name is None or (pooling == OWN_POOLING and not outputs[name]):
            raise ValueError(f"its ONNX file has no output for the pooling {pooling}")
        return name, outputs[name]

    def _resolved(self, given: Recipe, is_pooled: bool) -> Recipe:
        try:
            folder, lack = recipe_folder(self._files), "its files do not say how it is pooled"
        except InputError as error:
            folder, lack = self._files.folder, str(error)
        if not is_pooled and not given.teacher_pooling and (outside := layers_after_pooling(folder)):
            raise NotOnnxError(f"the ONNX file of the teacher {self._teacher!r} leaves out its {min(outside)} layer")
        declared = declared_recipe(self._files.folder, folder)
        pooling = OWN_POOLING if is_pooled else given.teacher_pooling or declared.teacher_pooling
        if pooling is None:
            self.warnings += [
                f"the teacher {self._teacher!r} is taken to be mean-pooled, which --teacher-pooling can confirm "
                f"or correct: {lack}"
            ]
        chosen = given.model_dump(exclude_none=True)
        return declared.model_copy(update=chosen | {"teacher_pooling": pooling or "mean", "teacher_runtime": "onnx"})

    @cached_property
    def _skipped(self) -> int:
        """How many tokens at the start of each text are left out of the pooling."""
        if self.recipe.teacher_pool_prompt or not self.recipe.teacher_prompt:
            return 0
        special = self._tokens("").special_tokens_mask
        return len(special) - sum(special[-1:])

    def _tokens(self, text: str) -> Any:
        text = f"{self.recipe.teacher_prompt}{text}"
        return self._tokenizer.encode(text.lower() if self.recipe.teacher_lower_case else text)

    def _ids(self, text: str) -> list[int]:
        return list(self._tokens(text).ids)

    def _pooled(self, ids: Integers) -> Numbers:
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.broadcast_to(np.arange(ids.shape[1]), ids.shape),
        }
        inputs = {
            wanted.name: offered[wanted.name].astype(np.int32 if "int32" in wanted.type else np.int64)
            for wanted in self._session.get_inputs()
            if wanted.name in offered
        }
        states = np.asarray(self._session.run([self._output], inputs)[0], np.float32)
        if states.ndim == 2:
            return states
        modes, skip = str(self.recipe.teacher_pooling).split(","), min(self._skipped, ids.shape[1] - 1)
        return np.hstack([_POOLINGS[mode](states, skip) for mode in modes])


def _batches(lengths: Integers) -> Iterator[Integers]:
    """Yield batches of texts of equal length, so that no time is spent on padding."""
    for length in np.unique(lengths[lengths > 0]):
        rows = np.flatnonzero(lengths == length)
        yield from np.array_split(rows, min(len(rows), -(-len(rows) * length // _TOKENS_AT_ONCE)))
