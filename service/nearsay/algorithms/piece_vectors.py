"""Static vectors for a transformer's pieces, from its table of embeddings and from its outputs for some of them.

The table aligns languages best, and the outputs know better what is alike and which pieces matter. So a piece's
direction joins the two, and its length is that of its output, lessened if the piece is common.
"""

from collections.abc import Callable

import numpy as np

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Integers, Numbers, Vectors, directions

DIMENSIONS = 256
# The next three weights were tuned on the dev splits of XQuAD, xSID and the translated STS Benchmark.
# A piece of this probability has half its weight (Arora, Liang and Ma 2017).
HALF_WEIGHT_PROBABILITY = 5e-5
_OUTPUT_WEIGHT = 0.7  # the weight of a piece's output beside its embedding
_OUTPUT_WHITENING = 0.25  # each principal axis of the outputs is divided by its variance to this power

_SAMPLE_ROWS = 20_000  # enough to find the principal axes
_ROWS_AT_ONCE = 10_000  # a memory budget

Map = Callable[[Vectors], Vectors]


def regression(given: Vectors, wanted: Vectors, penalty: float = 1) -> Map:
    """Return the function that predicts rows of `wanted` from rows of `given`, fitted by ridge regression."""
    origin, mean = given.mean(axis=0), wanted.mean(axis=0)
    centred = given - origin
    weights = np.linalg.solve(centred.T @ centred + penalty * np.eye(len(origin)), centred.T @ (wanted - mean))
    return lambda rows: (rows - origin) @ weights.astype(np.float32) + mean


def piece_vectors(embeddings: Vectors, read: Integers, outputs: Vectors, probabilities: Numbers) -> Vectors:
    """Return a vector for each row of `embeddings`.

    `outputs` has the model's output for each of the rows `read`. The others' are estimated from their embeddings.
    """
    rng = np.random.default_rng(0)
    taught = rng.permutation(len(read))[: 2 * _SAMPLE_ROWS]
    known, theirs = embeddings[read[taught]].astype(np.float32), outputs[taught].astype(np.float32)
    output_of = regression(directions(known)[0], theirs)
    log_length_of = regression(_with_lengths(known), np.log(np.linalg.norm(theirs, axis=1, keepdims=True)))
    place = np.full(len(embeddings), -1)
    place[read] = np.arange(len(read))

    def described(rows: Integers) -> tuple[Vectors, Vectors, Vectors]:
        """Return the pieces' unit embeddings, their outputs, and those outputs' lengths."""
        own, was_read = embeddings[rows].astype(np.float32), place[rows] >= 0
        unit = directions(own)[0]
        found, lengths = output_of(unit), np.exp(log_length_of(_with_lengths(own)))
        found[was_read] = outputs[place[rows][was_read]]
        lengths[was_read] = np.linalg.norm(found[was_read], axis=1, keepdims=True)
        return unit, found, lengths

    sample = described(rng.permutation(len(embeddings))[:_SAMPLE_ROWS])
    # The table's first axis tells little but how common a piece is.
    of_table, of_output = _principal(sample[0], slice(1, None)), _principal(sample[1], slice(None), _OUTPUT_WHITENING)

    def joined(unit: Vectors, found: Vectors) -> Vectors:
        return np.hstack([directions(of_table(unit))[0], _OUTPUT_WEIGHT * directions(of_output(found))[0]])

    reduced = _principal(joined(*sample[:2]), slice(DIMENSIONS))
    weights = (HALF_WEIGHT_PROBABILITY / (HALF_WEIGHT_PROBABILITY + probabilities)).astype(np.float32)
    vectors = np.empty((len(embeddings), min(DIMENSIONS, 2 * embeddings.shape[1] - 1)), np.float32)
    for run in slices(len(embeddings), _ROWS_AT_ONCE):
        unit, found, lengths = described(np.arange(len(embeddings))[run])
        vectors[run] = reduced(joined(unit, found)) * lengths * weights[run, None]
    return vectors


def _with_lengths(rows: Vectors) -> Vectors:
    return np.hstack([rows, np.linalg.norm(rows, axis=1, keepdims=True)])


def _principal(sample: Vectors, kept: slice, whitening: float = 0) -> Map:
    """Return the projection on some principal axes, each divided by its variance to the power `whitening`."""
    origin = sample.mean(axis=0)
    variances, axes = np.linalg.eigh((sample - origin).T @ (sample - origin))
    variances, axes = variances[::-1][kept], axes[:, ::-1][:, kept]
    scaled = (axes / (variances / variances.mean() + 0.01) ** whitening).astype(np.float32)
    return lambda rows: (rows - origin) @ scaled
