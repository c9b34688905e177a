"""The transformer peer: all-MiniLM-L6-v2 in ONNX Runtime, on every core, in batches of texts of similar length."""

from collections.abc import Sequence

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

_MODEL = "Xenova/all-MiniLM-L6-v2"
_BATCH = 32


class MiniLM:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(hf_hub_download(_MODEL, "tokenizer.json"))
        self._tokenizer.enable_truncation(256)
        self._tokenizer.enable_padding()
        self._session = onnxruntime.InferenceSession(hf_hub_download(_MODEL, "onnx/model.onnx"))
        self.encode(["warm up"])

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return each text's mean token vector, scaled to unit length."""
        vectors = np.empty((len(texts), 384), np.float32)
        order = np.argsort([len(text) for text in texts])
        for start in range(0, len(texts), _BATCH):
            rows = order[start : start + _BATCH]
            encoded = self._tokenizer.encode_batch([texts[row] for row in rows])
            ids, mask = np.array([e.ids for e in encoded]), np.array([e.attention_mask for e in encoded])
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
            vectors[rows] = np.einsum("btd,bt->bd", self._session.run(None, inputs)[0], mask.astype(np.float32))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
