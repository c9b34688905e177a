"""Many texts as an index sees them, each just as `Query` would see it alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nearsay import limits
from nearsay.algorithms.bags import Integers, Vectors, centroids, directions
from nearsay.algorithms.many_to_many import Scorable
from nearsay.algorithms.retrieval import Centroid
from nearsay.analysis.typos import MOST_TYPOS, NOT_SPELLED, SHORTEST_TYPO
from nearsay.errors import InputError
from nearsay.indexes.index import Index
from nearsay.search.typos import corrections_of
from nearsay.spaces.space import Coverage
from nearsay.store.statements import Statements

SQL = Statements(__file__)


class QueryError(InputError):
    """One text of many cannot be a query. Whoever knows where it came from can say so."""

    def __init__(self, place: int, cause: str) -> None:
        super().__init__(f"text {place + 1}: {cause}")
        self.place, self.cause = place, cause


@dataclass(frozen=True)
class _Typos:
    """The corrections of some of the texts, which do not disagree."""

    places: list[int]
    of_each: list[dict[str, str]]


class Queries:
    """`places` say which of the given texts these are."""

    def __init__(self, index: Index, given: Sequence[str], typos: _Typos) -> None:
        self.index, self.places, self.corrections = index, typos.places, typos.of_each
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
        self.worded: Integers = np.flatnonzero(bags.lengths)

    def centroids(self, column: Centroid) -> Vectors:
        """Of those with words, rounded to half precision as they are when Postgres compares them."""
        found = self._found
        unit, _ = centroids(found.bags, self.words.lexicon, by_idf=column == "idf_centroid", pairs=found.pair_sums())
        return unit[self.worded].astype(np.float16).astype(np.float32)

    def scorable(self, column: Centroid) -> Scorable:
        """Those with words."""
        bags, weights = self._found.bags.take(self.worded), self.index.space.weights
        return Scorable.of(directions(self.centroids(column))[0], bags, self.words.lexicon, weights)

    def distinct_words(self) -> list[tuple[Integers, Integers]]:
        """Of each with words: their rows in `words`, and their repeats."""
        bags = self._found.bags.take(self.worded)
        return [np.unique(bags.words[start:end], return_counts=True) for start, end in pairwise(bags.offsets)]

    def coverage(self) -> list[Coverage]:
        space, found = self.index.space, self._found
        held = found.bags.total(space.holds(self.index.tx, found.words)[found.bags.words].astype(float))
        counts = [*zip(held.tolist(), found.bags.lengths.tolist(), found.skipped.tolist(), strict=True)]
        shares = {each: space.coverage(*each) for each in set(counts)}
        return [shares[each] for each in counts]


def analysed(index: Index, texts: Sequence[str], *, correct: bool = True) -> Iterator[Queries]:
    """As a rule, all in one group."""
    for place, text in enumerate(texts):
        try:
            limits.checked_text(text, limits.QUERY_CHARACTERS)
        except InputError as error:
            raise QueryError(place, str(error)) from None
    groups = _typos(index, texts) if correct else [_Typos([*range(len(texts))], [{} for _ in texts])]
    return (Queries(index, texts, typos) for typos in groups if typos.places)


def _typos(index: Index, texts: Sequence[str]) -> list[_Typos]:
    """Only a query's first few typos are corrected, so one with more cannot share the others' corrections."""
    words, bags = index.space.analyser(index.tx).words(texts)
    spelled = [word for word in words if len(word) >= SHORTEST_TYPO and not re.search(NOT_SPELLED, word)]
    unknown = set(index.tx.column(str, index.sql(SQL.unknown), space=index.space.id, words=spelled))
    of_each: list[dict[str, None]] = [{} for _ in texts]
    at = np.flatnonzero(np.array([word in unknown for word in words], bool)[bags.words])
    for place, word in zip(bags.owners[at].tolist(), bags.words[at].tolist(), strict=True):
        of_each[place][words[word]] = None
    asked = [[*typos][:MOST_TYPOS] for typos in of_each]
    corrections = corrections_of(index, {typo for typos in asked for typo in typos})
    crowded = [[place] for place, typos in enumerate(of_each) if len(typos) > MOST_TYPOS]
    return [
        _Typos(places, [{typo: corrections[typo] for typo in asked[place] if typo in corrections} for place in places])
        for places in ([place for place, typos in enumerate(of_each) if len(typos) <= MOST_TYPOS], *crowded)
    ]
