"""Finding each word's best cosine in the other text, never below zero. That is sem(w, t) in Babić eq. 5."""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.bags import Bags, Integers, Numbers, Vectors

_COSINES_AT_ONCE = 8_000_000  # a memory budget


@dataclass(frozen=True)
class Side:
    """One text of each pair. For each of `bags.words`, `match` has its best match or -1, and `sem` their cosine."""

    bags: Bags
    sem: Numbers
    match: Integers

    @classmethod
    def unmatched(cls, bags: Bags) -> "Side":
        return cls(bags, np.zeros(len(bags.words)), np.full(len(bags.words), -1))


def align_pairs(unit: Vectors, a: Bags, b: Bags) -> tuple[Side, Side]:
    """Align text i of `a` with text i of `b`."""
    left, right = Side.unmatched(a), Side.unmatched(b)
    starts_a, starts_b = a.offsets.tolist(), b.offsets.tolist()
    for pair in np.flatnonzero((a.lengths > 0) & (b.lengths > 0)).tolist():
        in_a, in_b = slice(*starts_a[pair : pair + 2]), slice(*starts_b[pair : pair + 2])
        words_a, words_b = a.words[in_a], b.words[in_b]
        if len(words_a) * len(words_b) > _COSINES_AT_ONCE:
            left.match[in_a], left.sem[in_a] = _best_matches(unit, words_a, words_b)
            right.match[in_b], right.sem[in_b] = _best_matches(unit, words_b, words_a)
        else:
            cosines = unit[words_a] @ unit[words_b].T
            left.match[in_a], left.sem[in_a] = words_b[cosines.argmax(1)], cosines.max(1)
            right.match[in_b], right.sem[in_b] = words_a[cosines.argmax(0)], cosines.max(0)
    for side in (left, right):
        side.match[side.sem <= 0] = -1
        np.clip(side.sem, 0, 1, out=side.sem)
    return left, right


def _best_matches(unit: Vectors, words: Integers, others: Integers) -> tuple[Integers, Numbers]:
    words, repeats = np.unique(words, return_inverse=True)
    others = np.unique(others)
    targets = unit[others].T
    best, sem = [], []
    for block in np.array_split(words, 1 + len(words) * len(others) // _COSINES_AT_ONCE):
        cosines = unit[block] @ targets
        best.append(others[cosines.argmax(1)])
        sem.append(cosines.max(1))
    return np.concatenate(best)[repeats], np.concatenate(sem)[repeats]
