"""Many texts as an index sees them, each just as `Query` would see it alone."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from nearsay import limits
from nearsay.algorithms.bags import Integers, Vectors, centroids, directions
from nearsay.algorithms.many_to_many import Scorable
from nearsay.algorithms.retrieval import Centroid
from nearsay.errors import InputError
from nearsay.indexes.index import Index
from nearsay.search.typos import corrections_of_many
from nearsay.spaces.space import Coverage


class QueryError(InputError):
    """One text of many cannot be a query. The caller can use `place` to name the row that it came from."""

    def __init__(self, place: int, cause: str) -> None:
        super().__init__(f"text {place + 1}: {cause}")
        self.place, self.cause = place, cause


class Queries:
    """The texts at some `places` of those given. `corrections` has a table for each, from its typos to their words."""

    def __init__(self, index: Index, given: Sequence[str], corrections: Mapping[int, dict[str, str]]) -> None:
        self.index, self.places, self.corrections = index, [*corrections], [*corrections.values()]
        self.texts = [given[place] for place in self.places]
        corrected = {typo: word for each in self.corrections for typo, word in each.items()}
        self._found = index.space.analyse(index.tx, self.texts, lambda _: corrected)
        bags = self._found.bags
        for row in np.flatnonzero(bags.lengths > limits.QUERY_DISTINCT_WORDS):
            try:
                limits.check_distinct_words(len(np.unique(bags.take(np.array([row])).words)))
            except InputError as error:
                raise QueryError(self.places[row], str(error)) from None
        self.words = index.words(self._found.words)
        # The rows of the texts that have any words.
        self.worded: Integers = np.flatnonzero(bags.lengths)

    def centroids(self, column: Centroid) -> Vectors:
        """The centroids of the texts that have words, rounded to half precision as when Postgres compares them."""
        found = self._found
        unit, _ = centroids(found.bags, self.words.lexicon, by_idf=column == "idf_centroid", pairs=found.pair_sums())
        return unit[self.worded].astype(np.float16).astype(np.float32)

    def scorable(self, column: Centroid) -> Scorable:
        """The texts that have words, in the form that a scan scores."""
        bags, weights = self._found.bags.take(self.worded), self.index.space.weights
        return Scorable.of(directions(self.centroids(column))[0], bags, self.words.lexicon, weights)

    def distinct_words(self) -> list[tuple[Integers, Integers]]:
        """For each text that has words, the rows in `words` of its distinct words, and how often each occurs."""
        bags = self._found.bags.take(self.worded)
        return [np.unique(bags.words[start:end], return_counts=True) for start, end in pairwise(bags.offsets)]

    def coverage(self) -> list[Coverage]:
        space, found = self.index.space, self._found
        held = found.bags.total(space.holds(self.index.tx, found.words)[found.bags.words].astype(float))
        counts = [*zip(held.tolist(), found.bags.lengths.tolist(), found.skipped.tolist(), strict=True)]
        shares = {each: space.coverage(*each) for each in set(counts)}
        return [shares[each] for each in counts]


def analysed(index: Index, texts: Sequence[str], *, correct: bool = True) -> Iterator[Queries]:
    """The texts in groups. There is only one, unless some texts have more typos than a query may have corrected."""
    for place, text in enumerate(texts):
        try:
            limits.checked_text(text, limits.QUERY_CHARACTERS)
        except InputError as error:
            raise QueryError(place, str(error)) from None
    groups = corrections_of_many(index, texts) if correct else [{place: {} for place in range(len(texts))}]
    return (Queries(index, texts, group) for group in groups if group)
