"""One text against many at once, for search and for duplicates."""

import numpy as np

from nearsay.algorithms.arrays import blocks
from nearsay.algorithms.bags import Bags, Numbers, Vectors, products
from nearsay.algorithms.measures import harmonic_mean
from nearsay.algorithms.retrieval import Nearest

# A budget that keeps the arrays in the processor's cache.
_COSINES_AT_ONCE = 100_000


def scores_of_one(
    plan: Nearest, query: Vectors, query_g: Numbers, unit: Vectors, g: Numbers, texts: Bags, centroid_cosines: Numbers
) -> Numbers:
    """Score a query, which is given as its words' unit vectors and weights, against texts that each have a word.

    `texts` point into `unit` and `g`. They are not looked at if the plan gives `align` no weight.
    """
    if not plan.align or not len(texts):
        return plan.cosine * centroid_cosines
    words, repeats = np.unique(texts.words, return_inverse=True)
    cosines = np.clip(products(query, unit.take(words, 0)), 0, 1)
    starts, weights = texts.offsets[:-1], g[texts.words]
    precision = np.zeros(len(texts))
    shares = query_g / query_g.sum()
    for rows in blocks(len(query), len(repeats), _COSINES_AT_ONCE):
        precision += np.einsum("w,wt->t", shares[rows], np.maximum.reduceat(cosines[rows].take(repeats, 1), starts, 1))
    recall = np.add.reduceat(weights * cosines.max(0)[repeats], starts) / np.add.reduceat(weights, starts)
    return plan.scores(harmonic_mean(precision, recall), centroid_cosines)
