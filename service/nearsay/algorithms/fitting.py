"""Word and word-pair vectors whose sums imitate a teacher's vectors, and set labels apart.

The fit works in the base space's own coordinates, and is regularised towards no change. So any word, direction or
subject about which the texts say nothing stays as it was in the base.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, hstack

from nearsay.algorithms.arrays import blocks, slices
from nearsay.algorithms.bags import Bags, Integers, Vectors, directions, weighted_sums
from nearsay.algorithms.k_means import cluster_sums
from nearsay.algorithms.sampling import NO_LABEL
from nearsay.algorithms.word_pairs import adjacent

_ROUNDS = 12  # a limit on the iterations of conjugate gradients
_COLUMNS_AT_ONCE = 64  # a memory budget
_COSINES_AT_ONCE = 4_000_000  # a memory budget


@dataclass(frozen=True)
class Settings:
    """The tuned weights, which serve every corpus.

    They were chosen on train and dev splits of Banking77, HWU64, SICK and STS Benchmark (docs/benchmarks.md).
    """

    # The weight of a text's base centroid beside its teacher's vector, in `joined`.
    base_weight: float = 0.4
    # In `smoothed`, a text's `neighbours` pull it by `smoothing` times their cosine to the power `sharpness`.
    neighbours: int = 10
    smoothing: float = 3
    sharpness: float = 3
    # In `_separated`, a text moves by `label_weight` along its label's direction. The next three tune the boosting.
    label_weight: float = 0.7
    boost: float = 1
    boosting_rounds: int = 2
    temperature: float = 0.13
    # These are the ridge penalties of the linear map, and of the words' and pairs' own vectors.
    map_penalty: float = 1
    feature_penalty: float = 3
    # These two are limits, not weights. They bound the memory, and the rows that a space stores.
    most_words: int = 50_000
    most_pairs: int = 100_000


SETTINGS = Settings()
# A variant's nearest neighbours are the other variants of its text, so smoothing would undo what it teaches.
WITH_VARIANTS = Settings(base_weight=0.2, smoothing=0)


@dataclass(frozen=True)
class Fitted:
    """Any base vector v becomes `v @ map`. Each of `words` then gains its row of `corrections`.

    In `pairs`, the two numbers after the last word's stand for a text's start and its end.
    """

    map: Vectors
    words: Integers
    corrections: Vectors
    pairs: Integers
    pair_vectors: Vectors


def fit(
    texts: Bags,
    vectors: Vectors,
    correctable: NDArray[np.bool_],
    teacher: Vectors | None,
    labels: Integers,
    settings: Settings = SETTINGS,
    progress: Callable[[float], None] = lambda _: None,
) -> Fitted:
    """Fit to `texts`, whose words are in order. `vectors` and `correctable` have a row for each word.

    Each text needs a correctable word. Other words, such as codes, are left out: they are later added to a sum
    unchanged, and a fit that saw them would learn to cancel them out.

    `teacher` has a row for each of the first texts. `labels` has a number from 0, or NO_LABEL, for every text.
    """
    centroids, lengths = directions(weighted_sums(texts, vectors, correctable.astype(np.float32)))
    words, words_in_texts = _word_counts(texts, correctable, settings.most_words)
    pairs, pairs_in_texts = _pair_counts(texts, correctable, settings.most_pairs)
    # A centroid is a sum scaled to unit length, so a feature moves a long text less than a short one.
    usual = float(np.median(lengths))
    scale = diags_array((usual / np.maximum(lengths, usual / 100)).astype(np.float32))
    features = csr_array(scale @ hstack([words_in_texts, pairs_in_texts], format="csr"))
    identity = np.eye(centroids.shape[1], dtype=np.float32)

    taught = slice(None if teacher is None else len(teacher))
    goal = centred(centroids if teacher is None else joined(teacher, centroids[taught], settings.base_weight))
    # Only unlabelled texts are smoothed, since a label says better than nearness which texts belong together.
    goal = smoothed(goal, np.flatnonzero(labels[taught] == NO_LABEL), settings)
    goal = goal @ nearest_orthonormal(goal.T @ centroids[taught] + identity / 1_000)
    progress(0.3)
    linear, weights = Regression(centroids[taught], features[taught], settings).solve(goal - centroids[taught])
    linear += identity
    progress(0.6)
    if len(labelled := np.flatnonzero(labels != NO_LABEL)):
        regression = Regression(centroids[labelled], features[labelled], settings)
        more = _separated(regression, regression.predicted(linear, weights), labels[labelled], settings)
        linear += more[0]
        weights += more[1]
    weights *= usual
    return Fitted(linear, words, weights[: len(words)], pairs, weights[len(words) :])


def joined(teacher: Vectors, centroids: Vectors, base_weight: float) -> Vectors:
    """Join each text's teacher vector and base centroid, and reduce them by PCA to the base's dimensions.

    The base's part protects corpora on which the teacher is the worse of the two.
    """
    both = np.hstack([directions(teacher)[0], np.float32(base_weight) * centroids])
    axes = np.linalg.eigh(both.T @ both)[1][:, -centroids.shape[1] :]
    return directions(both @ axes)[0]


def centred(goal: Vectors) -> Vectors:
    """Subtract the mean, which tells no texts apart. The mean of a few texts is mostly chance, so it is shrunk."""
    return directions(goal - goal.sum(axis=0) / (len(goal) + 20))[0]


def smoothed(goal: Vectors, moved: Integers, settings: Settings) -> Vectors:
    """Move each of the `moved` texts towards its nearest neighbours, which averages out accidents of wording."""
    k, drawn = min(settings.neighbours, len(goal)), goal.copy()
    for block in blocks(len(moved), len(goal), _COSINES_AT_ONCE):
        rows = moved[block]
        cosines = goal[rows] @ goal.T
        cosines[np.arange(len(rows)), rows] = 0
        nearest = np.argpartition(cosines, -k, axis=1)[:, -k:]
        pull = np.take_along_axis(cosines, nearest, axis=1).clip(0) ** settings.sharpness
        drawn[rows] += np.einsum("ik,ikd->id", pull, goal[nearest]) * (settings.smoothing / settings.neighbours)
    return directions(drawn)[0]


def nearest_orthonormal(matrix: Vectors) -> Vectors:
    """Return the polar factor, which solves the orthogonal Procrustes problem."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return np.asarray(left @ right, np.float32)


class Regression:
    """Ridge regression on a text's base centroid and on its words and pairs, together.

    The centroid's part has a closed form, so it is eliminated, and conjugate gradients solve for the rest.
    """

    def __init__(self, centroids: Vectors, features: csr_array, settings: Settings) -> None:
        self._centroids, self._features, self._transposed = centroids, features, csr_array(features.T)
        self._penalty = np.float32(settings.feature_penalty)
        gram = centroids.T @ centroids + settings.map_penalty * np.eye(centroids.shape[1])
        self._inverse = np.linalg.inv(gram).astype(np.float32)
        self._diagonal = np.asarray(features.multiply(features).sum(axis=0) + self._penalty, np.float32)[:, None]

    def solve(self, wanted: Vectors) -> tuple[Vectors, Vectors]:
        """Return the linear map of the centroids, and the features' weights."""
        left = self._unexplained(wanted)
        weights = np.empty((self._features.shape[1], wanted.shape[1]), np.float32)
        for columns in slices(wanted.shape[1], _COLUMNS_AT_ONCE):
            weights[:, columns] = self._conjugate_gradients(left[:, columns])
        return self._mapped(wanted - self._features @ weights), weights

    def predicted(self, linear: Vectors, weights: Vectors) -> Vectors:
        return np.asarray(self._centroids @ linear + self._features @ weights)

    def _mapped(self, wanted: Vectors) -> Vectors:
        return self._inverse @ (self._centroids.T @ wanted)

    def _unexplained(self, wanted: Vectors) -> Vectors:
        return wanted - self._centroids @ self._mapped(wanted)

    def _conjugate_gradients(self, wanted: Vectors) -> Vectors:
        """Solve for all columns with shared step sizes, in a few matrix products a round. SciPy takes one column."""
        residual = self._transposed @ wanted
        solution, direction = np.zeros_like(residual), residual / self._diagonal
        size = first = np.vdot(residual, direction)
        for _ in range(_ROUNDS):
            if size <= 1e-10 * first:
                break
            image = self._transposed @ self._unexplained(self._features @ direction) + self._penalty * direction
            step = size / np.vdot(direction, image)
            solution += step * direction
            residual -= step * image
            scaled = residual / self._diagonal
            size, former = np.vdot(residual, scaled), size
            direction = scaled + size / former * direction
        return np.asarray(solution, np.float32)


def label_directions(texts: Vectors, labels: Integers) -> Vectors:
    """Return each label's mean, moved as little as possible to be orthogonal to the others.

    If there are more labels than dimensions, they are spread as evenly as possible instead.
    """
    means = directions(cluster_sums(texts, labels, int(labels.max()) + 1))[0]
    return directions(nearest_orthonormal(means))[0]


def _separated(
    regression: Regression, so_far: Vectors, labels: Integers, settings: Settings
) -> tuple[Vectors, Vectors]:
    """Return the map and the weights that move each labelled text along its label's direction.

    Least squares cares as much for easy texts as for those on a border. So later rounds add the gradient of a softmax
    over the labels to the target, as in boosting. Unlabelled texts take no part.
    """
    poles = label_directions(so_far, labels)
    # Few labels span few dimensions, and only those need solving for.
    span = np.linalg.qr(poles.T)[0]
    poles, so_far = poles @ span, so_far @ span
    wanted = np.float32(settings.label_weight) * poles[labels]
    linear, weights = regression.solve(wanted)
    for _ in range(settings.boosting_rounds):
        reached = so_far + regression.predicted(linear, weights)
        for rows in blocks(len(labels), len(poles), _COSINES_AT_ONCE):
            scores = reached[rows] @ poles.T / settings.temperature
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            wanted[rows] += settings.boost * (poles[labels[rows]] - odds @ poles / odds.sum(axis=1, keepdims=True))
        linear, weights = regression.solve(wanted)
    return linear @ span.T, weights @ span.T


def _word_counts(texts: Bags, correctable: NDArray[np.bool_], most: int) -> tuple[Integers, csr_array]:
    kept = correctable[texts.values]
    return _counts(texts.owners[kept], texts.values[kept], len(texts), least=1, most=most)


def _pair_counts(texts: Bags, correctable: NDArray[np.bool_], most: int) -> tuple[Integers, csr_array]:
    """Count the word pairs that two or more texts have. A pair in only one text could only memorise that text."""
    pairs, allowed = adjacent(texts, len(correctable)), np.append(correctable, [True, True])
    kept = allowed[pairs.values // len(allowed)] & allowed[pairs.values % len(allowed)]
    chosen, counts = _counts(pairs.owners[kept], pairs.values[kept], len(texts), least=2, most=most)
    return np.column_stack(np.divmod(chosen, len(allowed))), counts


def _counts(owners: Integers, keys: Integers, texts: int, *, least: int, most: int) -> tuple[Integers, csr_array]:
    """The keys that are in the most texts, commonest first, and how often each text has each."""
    distinct, columns = np.unique(keys, return_inverse=True)
    counts = csr_array((np.ones(len(keys), np.float32), (owners, columns)), shape=(texts, len(distinct)))
    spread = np.bincount(counts.indices, minlength=len(distinct))
    chosen = np.argsort(-spread, kind="stable")[: min(most, np.count_nonzero(spread >= least))]
    return distinct[chosen], counts[:, chosen]
