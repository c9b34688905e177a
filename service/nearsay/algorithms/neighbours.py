"""The words that a query word may match under `sts-query`."""

import numpy as np

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Integers, Vectors, products

# These two limits are part of the measure's definition. No tuning of them is recorded.
LEAST_COSINE = 0.4
MOST_NEIGHBOURS = 32
# Words of the same pieces, such as 1949 and 1994, differ only by rounding error, which must not choose between them.
TIE_DECIMALS = 4

# A limit: only this many of an index's commonest words can be neighbours.
COMMON_WORDS = 50_000
_WORDS_AT_ONCE = 512  # a memory budget


def neighbours(words: Vectors, numbers: Integers, common: Vectors) -> list[tuple[Integers, Vectors]]:
    """Return each word's nearest rows of `common` and their cosines, the nearest first.

    `numbers` says which row, if any, is the word itself, which is no neighbour.
    """
    # Faulting in fresh memory for each block would take a third as long as filling it.
    found, room = [], np.empty((_WORDS_AT_ONCE, len(common)), np.float32) if len(words) > _WORDS_AT_ONCE else None
    for rows in slices(len(words), _WORDS_AT_ONCE):
        some = words[rows]
        block = products(some, common) if room is None else np.matmul(some, common.T, out=room[: len(some)])
        for cosines, itself in zip(block, numbers[rows], strict=True):
            near = np.flatnonzero(cosines >= LEAST_COSINE)
            near = near[near != itself]
            near = near[np.argsort(-cosines[near].round(TIE_DECIMALS), kind="stable")[:MOST_NEIGHBOURS]]
            found.append((near, np.minimum(cosines[near], 1)))
    return found
