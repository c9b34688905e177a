"""Sorts texts into topics, and says what sets each topic apart.

Each text's vector is first smoothed, by averaging it with its nearest neighbours'. K-means then finds the dense regions
more easily.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nearsay.algorithms.arrays import nearest_rows
from nearsay.algorithms.bags import Integers, Numbers, Vectors, directions
from nearsay.algorithms.k_means import cluster_sums, k_means

# The settings for finding topics were tuned on the train files of the sets in docs/benchmarks.md.
_NEIGHBOURS = 15
_HOPS = 5
# Smoothing can collapse texts onto one point. A trace of each text's own vector keeps them apart for k-means.
_OWN_WEIGHT = 0.05
_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 25, 32, 40, 50, 64, 80, 100)
# Fewer topics are easier to read, so they win if they are nearly as well separated.
_LEAST_SHARE_OF_BEST = 0.97
# A large corpus on many subjects splits best into two vague halves. So n topics must reach this silhouette if there are
# more than `_TEXTS_BY_SQUARED_COUNT` · n² texts.
_LEAST_SILHOUETTE = 0.08
_TEXTS_BY_SQUARED_COUNT = 100
_TRIAL_ROUNDS = 8
_ROUNDS = 30
_SEED_TRIALS = 6
_STARTS = 3

# What counts as a trend is set by judgement. A topic is new if its earlier share was at most `_NEW_SHARE` of its recent
# one. The significance level is for all the topics together.
_LEAST_GROWTH = 1.5
_SIGNIFICANCE = 0.05
_NEW_SHARE = 0.1


@dataclass(frozen=True)
class Partition:
    """`centres` are the topics' directions from `origin`, the mean of all the texts."""

    origin: Vectors
    centres: Vectors

    def place(self, vectors: Vectors, known: Integers) -> tuple[Integers, Numbers]:
        """Return each vector's topic (`known`, or the nearest where that is -1) and its cosine with that centre."""
        cosines = directions(vectors - self.origin)[0] @ self.centres.T
        topics = np.where(known < 0, cosines.argmax(axis=1), known)
        return topics, cosines[np.arange(len(topics)), topics]


def find_topics(vectors: Vectors, count: int | None, progress: Callable[[float], None]) -> tuple[Partition, Integers]:
    """Find topics among unit vectors, and return each vector's topic too. With no `count`, silhouette chooses one."""
    origin = vectors.mean(axis=0)
    centred = directions(vectors - origin)[0]
    neighbours = min(max(3, 0.6 * len(vectors) ** 0.5), _NEIGHBOURS, len(vectors) / (count or 2) / 2 + 1)
    points = smoothed(centred, min(int(neighbours), len(vectors)), lambda done: progress(done / 2))
    count = count or _best_count(points, centred, lambda done: progress(0.5 + done / 3))
    tries = [k_means(points, _seeds(points, count, seed), _ROUNDS, fill_empty=True)[1] for seed in range(_STARTS)]
    topics = max(tries, key=lambda found: directions(cluster_sums(points, found, count))[1].sum())
    return Partition(origin, directions(cluster_sums(centred, topics, count))[0]), topics


def smoothed(vectors: Vectors, neighbours: int, progress: Callable[[float], None]) -> Vectors:
    nearest, _ = nearest_rows(vectors, vectors, neighbours, progress)
    edges = (np.ones(nearest.size, np.float32), nearest.ravel(), np.arange(0, nearest.size + 1, neighbours))
    graph = csr_array(edges, shape=(len(vectors), len(vectors)))
    graph, points = graph + graph.T, vectors
    for _ in range(_HOPS):
        points = directions(graph @ points)[0]
    return directions(points + _OWN_WEIGHT * vectors)[0]


def silhouette(points: Vectors, topics: Integers, count: int) -> float:
    """Rousseeuw's mean silhouette, with 1 - cosine as the distance."""
    sizes, rows = np.bincount(topics, minlength=count), np.arange(len(points))
    totals = points @ cluster_sums(points, topics, count).T
    inside = 1 - (totals[rows, topics] - 1) / np.maximum(sizes[topics] - 1, 1)
    outside = 1 - totals / sizes
    outside[rows, topics] = np.inf
    nearest = outside.min(axis=1)
    return float(np.mean((sizes[topics] > 1) * (nearest - inside) / np.maximum(np.maximum(nearest, inside), 1e-6)))


def distinguishing_words(counts: csr_array, sizes: Integers, allowed: NDArray[np.bool_], most: int) -> list[Integers]:
    """Rank each topic's words by p · log(p / q), where p is the share of its texts with the word, and q that of all.

    `counts` has a row for each topic, with the number of its texts that have each word.
    """
    overall = counts.sum(axis=0) / sizes.sum()
    found = []
    for topic, size in enumerate(sizes):
        span = slice(*counts.indptr[topic : topic + 2])
        words, share = counts.indices[span], counts.data[span] / size
        worth = (share * np.log(share / overall[words]) if len(sizes) > 1 else share) * allowed[words]
        best = np.lexsort((words, -worth))[:most]
        found.append(words[best[worth[best] > 0]])
    return found


def trends(earlier: Integers, recent: Integers) -> list[tuple[float | None, str]]:
    """Return each topic's growth (its share of recent texts divided by its share of earlier ones) and its trend."""
    from scipy.stats import hypergeom

    before, after = earlier.sum(), recent.sum()
    chance = hypergeom(before + after, after, earlier + recent)
    level = _SIGNIFICANCE / len(recent)
    found: list[tuple[float | None, str]] = []
    for old, new, high, low in zip(earlier, recent, chance.sf(recent - 1), chance.cdf(recent), strict=True):
        growth = round(float(new / after / (old / before)), 2) if old else None
        trend = "steady"
        if new and (growth is None or (high < level and growth >= _LEAST_GROWTH)):
            trend = "new" if growth is None or growth >= 1 / _NEW_SHARE else "growing"
        elif low < level and growth is not None and growth <= 1 / _LEAST_GROWTH:
            trend = "shrinking"
        found.append((growth, trend))
    return found


def _best_count(points: Vectors, centred: Vectors, progress: Callable[[float], None]) -> int:
    counts = [count for count in _COUNTS if count <= min(1.5 * len(points) ** 0.5, len(points) - 1)]
    if not counts:
        return 1
    seeds, merits = _seeds(points, counts[-1], 0), []
    for count in counts:
        progress(count / counts[-1])
        _, topics = k_means(points, seeds[:count], _TRIAL_ROUNDS, fill_empty=True)
        # Smoothing alone would find clusters in anything, so the unsmoothed vectors must be well separated too.
        smooth, sharp = (max(silhouette(each, topics, count), 1e-3) for each in (points, centred))
        is_vague = sharp < _LEAST_SILHOUETTE and len(points) > _TEXTS_BY_SQUARED_COUNT * count**2
        merits.append(0 if is_vague else smooth * sharp)
    return next(
        count for count, merit in zip(counts, merits, strict=True) if merit >= _LEAST_SHARE_OF_BEST * max(merits)
    )


def _seeds(points: Vectors, count: int, seed: int) -> Vectors:
    """Greedy k-means++."""
    chance = np.random.default_rng(seed)
    chosen = [chance.integers(len(points))]
    distances = 1 - points @ points[chosen[0]]
    for _ in range(count - 1):
        odds = np.maximum(distances, 1e-9, dtype=np.float64)
        tried = chance.choice(len(points), _SEED_TRIALS, p=odds / odds.sum())
        outcomes = np.minimum(distances[:, None], 1 - points @ points[tried].T)
        best = outcomes.sum(axis=0).argmin()
        distances = outcomes[:, best]
        chosen.append(tried[best])
    return np.asarray(points[chosen])
