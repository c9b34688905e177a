"""A sentence encoder that has no ONNX file, run by the optional sentence-transformers package."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec

import numpy as np

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Vectors
from nearsay.errors import InputError
from nearsay.fitting.encoder import BaseEncoder, Encoder
from nearsay.fitting.model_files import NotOnnxError, TorchFiles, torch_files
from nearsay.fitting.recipe import declared_recipe
from nearsay.spaces.fit_options import OWN_POOLING, Recipe

_TEXTS_AT_ONCE = 8  # a memory budget
_INSTALL = "install nearsay's extra `sentence-transformers` on the workers"


def load_encoder(teacher: str, given: Recipe, *, threads: int = 0) -> BaseEncoder:
    """Run a teacher in ONNX Runtime if its files allow, and otherwise in PyTorch, unless `given` names the runtime."""
    refusal = InputError(f"the teacher {teacher!r} has no weights for PyTorch; leave out --teacher-runtime")
    if given.teacher_runtime != "torch":
        try:
            return Encoder(teacher, given, threads=threads)
        except NotOnnxError as error:
            if given.teacher_runtime:
                raise
            refusal = error
    if find_spec("sentence_transformers") is None:
        cause = f"{refusal}. To run a model" if isinstance(refusal, NotOnnxError) else f"to run {teacher!r}"
        raise InputError(f"{cause} in PyTorch, {_INSTALL}")
    if not (found := torch_files(teacher, given.teacher_revision)):
        raise refusal
    return TorchEncoder(teacher, given, found, threads=threads)


class TorchEncoder(BaseEncoder):
    def __init__(self, teacher: str, given: Recipe, files: TorchFiles, *, threads: int) -> None:
        import torch
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar

        super().__init__(teacher)
        disable_progress_bar()
        torch.set_num_threads(threads or torch.get_num_threads())
        with self._loading():
            declared = declared_recipe(folder := files.folder, folder)
            if declared.teacher_lower_case and given.teacher_lower_case is False:
                raise ValueError("in PyTorch its lower case cannot be turned off")
            if not (given.teacher_pooling or (folder / "modules.json").exists()):
                self.warnings += [f"the teacher {teacher!r} does not say how it is pooled; give --teacher-pooling"]
            chosen = {"teacher_pooling": OWN_POOLING, **given.model_dump(exclude_none=True), "teacher_runtime": "torch"}
            self.recipe = recipe = declared.model_copy(update=chosen | {"teacher_revision": files.revision})
            # A model that brings code of its own is refused, since that would run with the worker's rights.
            self._model = SentenceTransformer(str(folder), device="cpu", trust_remote_code=False, local_files_only=True)
            for module in self._model:
                if type(module).__name__ == "Transformer":
                    module.max_seq_length = recipe.teacher_length
                elif type(module).__name__ == "Pooling":
                    module.include_prompt = recipe.teacher_pool_prompt
                    if recipe.teacher_pooling != OWN_POOLING:
                        modes = str(recipe.teacher_pooling).replace("_len", "_len_tokens")
                        module.pooling_mode = tuple(modes.split(","))
            self.dimensions = self._batch(["a trial"]).shape[1]
        self._settings = [recipe.model_dump(exclude={"teacher_revision"})]
        self._paths = files.paths

    def _vectors(self, texts: Sequence[str], progress: Callable[[float], None]) -> Vectors:
        # Texts of like length go together, so that little time is spent on padding.
        order = np.argsort([len(text) for text in texts])
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for run in slices(len(texts), _TEXTS_AT_ONCE):
            vectors[order[run]] = self._batch([texts[row] for row in order[run]])
            progress(run.stop / len(texts))
        return vectors

    def _batch(self, texts: list[str]) -> Vectors:
        prompt = str(self.recipe.teacher_prompt)
        if self.recipe.teacher_lower_case:
            prompt, texts = prompt.lower(), [text.lower() for text in texts]
        return np.asarray(self._model.encode(texts, prompt=prompt, show_progress_bar=False), np.float32)
