"""A BERT encoder in NumPy, which reads single pieces as if each were a whole text."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Vectors

_TOKENS_AT_ONCE = 512  # few enough for the processor's cache
_EPSILON = 1e-12

# For each layer, the keys and the values of some tokens, each with the axes text, head, token and component.
Context = list[tuple[Vectors, Vectors]]


@dataclass(frozen=True)
class Bert:
    """`weights` are named as in the model's file. `frame` has the embeddings of a text's first and last token."""

    weights: Mapping[str, Vectors]
    layers: int
    heads: int
    frame: Vectors

    def encode(self, embeddings: Vectors) -> Vectors:
        """Return the model's vector for the text that each piece makes: the mean of its three tokens' outputs."""
        runs = slices(len(embeddings), _TOKENS_AT_ONCE // 3)
        return np.concatenate([self._outputs(self._framed(embeddings[run]), 0)[0].mean(axis=1) for run in runs])

    def usual_frame(self, embeddings: Vectors) -> Context:
        """Return the attention keys and values of the two frame tokens, averaged over texts of one piece each."""
        _, context = self._outputs(self._framed(embeddings), 0)
        return [(keys[:, :, ::2].mean(axis=0), values[:, :, ::2].mean(axis=0)) for keys, values in context]

    def encode_within(self, embeddings: Vectors, frame: Context) -> Vectors:
        """Return each piece's own output within a fixed frame, which takes a third of the work of `encode`."""
        runs = slices(len(embeddings), _TOKENS_AT_ONCE)
        return np.concatenate([self._outputs(embeddings[run, None], 1, frame)[0][:, 0] for run in runs])

    def _framed(self, embeddings: Vectors) -> Vectors:
        return np.stack(np.broadcast_arrays(self.frame[0], embeddings, self.frame[1]), axis=1)

    def _outputs(self, tokens: Vectors, position: int, frame: Context | None = None) -> tuple[Vectors, Context]:
        positions = self.weights["embeddings.position_embeddings.weight"][position : position + tokens.shape[1]]
        states = tokens + positions + self.weights["embeddings.token_type_embeddings.weight"][0]
        states, context = self._normalised(states, "embeddings"), []
        for number in range(self.layers):
            layer = f"encoder.layer.{number}"
            queries, keys, values = (
                self._linear(states, f"{layer}.attention.self.{name}")
                .reshape(*states.shape[:2], self.heads, -1)
                .swapaxes(1, 2)
                for name in ("query", "key", "value")
            )
            if frame:
                keys, values = _beside(keys, frame[number][0]), _beside(values, frame[number][1])
            else:
                context.append((keys, values))
            attended = _attention(queries, keys, values).swapaxes(1, 2).reshape(states.shape)
            states = self._added(states, attended, f"{layer}.attention.output")
            states = self._added(states, _gelu(self._linear(states, f"{layer}.intermediate.dense")), f"{layer}.output")
        return states, context

    def _added(self, states: Vectors, update: Vectors, name: str) -> Vectors:
        return self._normalised(states + self._linear(update, f"{name}.dense"), name)

    def _linear(self, states: Vectors, name: str) -> Vectors:
        product = states.reshape(-1, states.shape[-1]) @ self.weights[f"{name}.weight"].T
        product += self.weights[f"{name}.bias"]
        return product.reshape(*states.shape[:-1], -1)

    def _normalised(self, states: Vectors, name: str) -> Vectors:
        states = states - states.mean(axis=-1, keepdims=True)
        states /= np.sqrt(np.vecdot(states, states)[..., None] / states.shape[-1] + _EPSILON)
        return np.asarray(states * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"])


def _beside(own: Vectors, shared: Vectors) -> Vectors:
    return np.concatenate([own, np.broadcast_to(shared, (len(own), *shared.shape))], axis=2)


def _attention(queries: Vectors, keys: Vectors, values: Vectors) -> Vectors:
    logits = queries @ keys.swapaxes(2, 3) * queries.shape[-1] ** -0.5
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True) @ values)


def _gelu(x: Vectors) -> Vectors:
    """The usual approximation by tanh, worked out in place since this is the largest array."""
    gate = x * x
    gate *= 0.0356774
    gate += 0.7978846
    gate *= x
    np.tanh(gate, out=gate)
    gate += 1
    gate *= x
    gate *= 0.5
    return gate
