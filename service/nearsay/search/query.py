"""A text as an index sees it."""

from collections.abc import Sequence

import numpy as np

from nearsay.algorithms.bags import Vectors, centroids
from nearsay.algorithms.retrieval import Centroid
from nearsay.indexes.index import Index
from nearsay.search.typos import corrections_of_one
from nearsay.spaces.space import Coverage


class Query:
    def __init__(self, index: Index, text: str, *, correct: bool = False) -> None:
        self.index = index
        self.text = text
        self.corrections: dict[str, str] = {}
        self._held: dict[str, bool] = {}
        self.found = index.space.analyse(index.tx, [text], self._correct if correct else None)
        self.words = index.words(self.found.words)
        self.repeats = np.bincount(self.found.bags.words, minlength=len(self.found.words))
        self._centroids: dict[Centroid, Vectors | None] = {}

    def centroid(self, column: Centroid) -> Vectors | None:
        """The unit centroid, or None if the text has no words or their vectors cancel out."""
        if column not in self._centroids:
            found, by_idf = self.found, column == "idf_centroid"
            unit, length = centroids(found.bags, self.words.lexicon, by_idf=by_idf, pairs=found.pair_sums())
            self._centroids[column] = unit[0] if length[0] else None
        return self._centroids[column]

    def coverage(self) -> Coverage:
        held = self.repeats @ np.array(self._holds(self.found.words), int)
        return self.index.space.coverage(int(held), int(self.repeats.sum()), int(self.found.skipped[0]))

    def _correct(self, words: Sequence[str]) -> dict[str, str]:
        # Coverage needs this look-up anyway, and it saves most queries a trip to the database.
        if not all(self._holds(words)):
            self.corrections = corrections_of_one(self.index, words)
        return self.corrections

    def _holds(self, words: Sequence[str]) -> list[bool]:
        if unasked := [word for word in words if word not in self._held]:
            self._held.update(zip(unasked, self.index.space.holds(self.index.tx, unasked).tolist(), strict=True))
        return [self._held[word] for word in words]
