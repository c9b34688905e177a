"""A sentence encoder in ONNX Runtime, pooled and truncated as its own files ask."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nearsay.algorithms.bags import Integers, Numbers, Vectors, directions
from nearsay.errors import InputError
from nearsay.fitting.model_files import TOKENIZER, model_files

# A limit. On longer texts, attention costs more time and memory than the fitted word vectors would gain.
_MOST_TOKENS = 512
_TOKENS_AT_ONCE = 1_024  # a memory budget
_POOLED_OUTPUT = "sentence_embedding"

# Ways to pool unpadded token vectors. `mean_sqrt_len` differs from `mean` only when poolings are concatenated.
_POOLINGS: dict[str, Callable[[Numbers], Numbers]] = {
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
    "mean": lambda states: states.mean(axis=1),
    "mean_sqrt_len": lambda states: states.sum(axis=1) / states.shape[1] ** 0.5,
    "weightedmean": lambda states: np.average(states, axis=1, weights=np.arange(states.shape[1]) + 1),
    "lasttoken": lambda states: states[:, -1],
}


class Encoder:
    """`teacher` is a hub name or a folder. With no `threads`, it uses every core."""

    def __init__(self, teacher: str, *, threads: int = 0) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._teacher, self._files = teacher, model_files(teacher)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        try:
            self._tokenizer = Tokenizer.from_file(str(self._files.folder / TOKENIZER))
            self._session = onnxruntime.InferenceSession(self._files.graph, options, ["CPUExecutionProvider"])
            outputs = [output.name for output in self._session.get_outputs()]
            self._output = _POOLED_OUTPUT if _POOLED_OUTPUT in outputs else outputs[0]
            self.length, self.pooling, self._prompt = self._length(), self._pooling(), self._default_prompt()
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(self.length)
            self.dimensions = self._pooled(np.array([self._ids("a trial")])).shape[1]
        except Exception as error:
            # Both libraries raise bare `Exception`s.
            cause = str(error).strip().partition("\n")[0][:200]
            raise InputError(
                f"the teacher {teacher!r} does not run as a sentence encoder ({cause}); "
                "choose another, or give its embeddings with --teacher-vectors"
            ) from None

    @cached_property
    def fingerprint(self) -> str:
        """A hash that is equal for encoders that give equal vectors, wherever their files are."""
        digest = hashlib.sha256(json.dumps([self.length, self.pooling, self._prompt]).encode())
        graph = self._files.graph
        for path in (self._files.folder / TOKENIZER, *sorted(graph.parent.glob(f"{graph.name}*"))):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:32]

    def encode(self, texts: Sequence[str], progress: Callable[[float], None] = lambda _: None) -> Vectors:
        """Return a unit vector for each text, or a zero vector for a text with no tokens."""
        ids = [self._ids(text) for text in texts]
        vectors, done = np.zeros((len(texts), self.dimensions), np.float32), 0
        for rows in _batches(np.array([len(each) for each in ids])):
            vectors[rows] = self._pooled(np.array([ids[row] for row in rows]))
            done += len(rows)
            progress(done / len(texts))
        if not np.isfinite(vectors).all():
            raise InputError(f"the teacher {self._teacher!r} gives vectors with NaN or infinity; choose another")
        return directions(vectors)[0]

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(self._prompt + text).ids)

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
        return states if states.ndim == 2 else np.hstack([_POOLINGS[mode](states) for mode in self.pooling])

    def _length(self) -> int:
        folder = self._files.folder
        declared = _settings(self._files.recipe / "sentence_bert_config.json").get("max_seq_length")
        bounds = (
            _settings(folder / "tokenizer_config.json").get("model_max_length"),
            _settings(folder / "config.json").get("max_position_embeddings"),
        )
        known = [bound for bound in (declared, *bounds) if bound]
        return int(min(_MOST_TOKENS, *known or [(self._tokenizer.truncation or {}).get("max_length", _MOST_TOKENS)]))

    def _pooling(self) -> list[str]:
        recipe = self._files.recipe
        layers = {module["type"].rpartition(".")[2] for module in _settings(recipe / "modules.json")}
        if self._output != _POOLED_OUTPUT and (outside := layers - {"Transformer", "Pooling", "Normalize"}):
            raise ValueError(f"its ONNX file leaves out its {min(outside)} layer")
        settings = _settings(recipe / "1_Pooling/config.json")
        named = settings.get("pooling_mode") or [
            key.removeprefix("pooling_mode_") for key, on in settings.items() if on
        ]
        modes = {name.removesuffix("_tokens").removesuffix("_token") for name in np.atleast_1d(named)}
        return [mode for mode in _POOLINGS if mode in modes] or ["mean"]

    def _default_prompt(self) -> str:
        settings = _settings(self._files.recipe / "config_sentence_transformers.json")
        return str((settings.get("prompts") or {}).get(settings.get("default_prompt_name"), ""))


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


def _batches(lengths: Integers) -> Iterator[Integers]:
    """Yield batches of texts of equal length, so that no time is spent on padding."""
    for length in np.unique(lengths[lengths > 0]):
        rows = np.flatnonzero(lengths == length)
        yield from np.array_split(rows, min(len(rows), -(-len(rows) * length // _TOKENS_AT_ONCE)))
