"""Choosing a few texts so that every text has one of them near it. This is greedy facility location.

Weighting the texts by the vote's doubt about them gained nothing on the dev splits of Banking77 and HWU64.
"""

import heapq
from collections.abc import Callable

import numpy as np

from nearsay.algorithms.arrays import nearest_rows
from nearsay.algorithms.bags import Integers, Numbers, Vectors

# A memory budget: a picked text counts as an example only for this many of its nearest texts.
_NEIGHBOURS = 100


def best_examples(
    vectors: Vectors, nearness: Numbers, weights: Numbers, count: int, progress: Callable[[float], None]
) -> tuple[Integers, Integers]:
    """Pick up to `count` examples, and return them in order, with the place of each text's nearest pick, or -1.

    Each pick is the text that most raises the weighted sum of every text's cosine with its nearest example. `nearness`
    has those cosines before the first pick.
    """
    near, cosines = nearest_rows(vectors, vectors, _NEIGHBOURS, progress)
    nearness, nearest_pick, picks = nearness.astype(float), np.full(len(vectors), -1), list[int]()

    def gain(text: int) -> float:
        return float(weights[near[text]] @ (cosines[text] - nearness[near[text]]).clip(0))

    # A gain can only fall, so the heap holds upper bounds, and only its top needs working out again.
    heap = sorted((-gain(text), text) for text in range(len(vectors)))
    while heap and len(picks) < count:
        _, text = heapq.heappop(heap)
        if (entry := (-gain(text), text)) > (heap[0] if heap else entry):
            heapq.heappush(heap, entry)
            continue
        gains = cosines[text] > nearness[near[text]]
        nearness[near[text][gains]], nearest_pick[near[text][gains]] = cosines[text][gains], len(picks)
        nearest_pick[text] = len(picks)
        picks.append(text)
    return np.array(picks, np.int64), nearest_pick
