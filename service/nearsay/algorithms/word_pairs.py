"""Adjacent pairs of words, to which a fitted space gives vectors. They count in a text's centroid, and nowhere else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.bags import Bags, Integers, Vectors, weighted_sums

# A text's ends count as words. No token is spelled like these.
START, END = "^", "$"


@dataclass(frozen=True)
class WordPairs:
    """The pairs that some texts have and a space holds. Each is named by its two words with a space between."""

    names: Sequence[str]
    vectors: Vectors
    bags: Bags

    def take(self, texts: Integers) -> "WordPairs":
        return WordPairs(self.names, self.vectors, self.bags.take(texts))

    def sums(self) -> Vectors:
        return weighted_sums(self.bags, self.vectors, np.ones(len(self.names), np.float32))


def adjacent(bags: Bags, size: int) -> Bags:
    """Encode each text's pairs as left * (size + 2) + right, where `size` is its start and `size + 1` its end."""
    worded = bags.lengths > 0
    words = bags.words.astype(np.int64)
    left, right = (
        np.insert(words, bags.offsets[:-1][worded], size),
        np.insert(words, bags.offsets[1:][worded], size + 1),
    )
    return Bags(left * (size + 2) + right, bags.lengths + worded)


def names_in(words: Sequence[str], bags: Bags) -> list[str]:
    """Return the names of all the distinct pairs in some texts."""
    spelled = [*words, START, END]
    left, right = np.divmod(np.unique(adjacent(bags, len(words)).values), len(spelled))
    return [f"{spelled[a]} {spelled[b]}" for a, b in zip(left.tolist(), right.tolist(), strict=True)]


def pairs_among(names: Sequence[str], vectors: Vectors, words: Sequence[str], bags: Bags) -> WordPairs:
    """Find which of the named pairs each text has."""
    number: Mapping[str, int] = {word: at for at, word in enumerate([*words, START, END])}
    halves = np.array([[number.get(word, -1) for word in name.split(" ")] for name in names], np.int64).reshape(-1, 2)
    possible = np.flatnonzero((halves >= 0).all(axis=1))
    keys = halves[possible, 0] * len(number) + halves[possible, 1]
    order, found = np.argsort(keys), adjacent(bags, len(words))
    # The key added at the end is greater than any, so that every search lands on one.
    keys, rows = np.append(keys[order], len(number) ** 2), np.append(possible[order], -1)
    at = np.searchsorted(keys, found.values)
    is_held = keys[at] == found.values
    return WordPairs(names, vectors, Bags(rows[at[is_held]], np.bincount(found.owners[is_held], minlength=len(bags))))
