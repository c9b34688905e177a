"""One text against many at once, for search and for duplicates."""

import numpy as np

from nearsay.algorithms.bags import Bags, Numbers, Vectors, products
from nearsay.algorithms.measures import harmonic_mean

_CELLS = 100_000


def align_one(query: Vectors, query_g: Numbers, unit: Vectors, g: Numbers, texts: Bags) -> Numbers:
    """The query is given as its words' unit vectors and weights; `texts` point into `unit` and `g`.

    Every text must have a word.
    """
    if not len(texts):
        return np.zeros(0)
    words, repeats = np.unique(texts.words, return_inverse=True)
    cosines = np.clip(products(query, unit.take(words, 0)), 0, 1)
    starts, weights = texts.offsets[:-1], g[texts.words]
    precision = np.zeros(len(texts))
    shares, size = query_g / query_g.sum(), max(1, _CELLS // len(repeats))
    for rows in (slice(start, start + size) for start in range(0, len(query), size)):
        precision += np.einsum("w,wt->t", shares[rows], np.maximum.reduceat(cosines[rows].take(repeats, 1), starts, 1))
    recall = np.add.reduceat(weights * cosines.max(0)[repeats], starts) / np.add.reduceat(weights, starts)
    return harmonic_mean(precision, recall)
