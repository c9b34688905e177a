"""The batch engine: an index's bags are read once, a block at a time, and each block is scored for all the queries."""

from collections.abc import Callable, Iterator

import numpy as np

from nearsay.algorithms.arrays import slices_within
from nearsay.algorithms.bags import Integers
from nearsay.algorithms.many_to_many import Scorable, Scored, best_texts
from nearsay.algorithms.postings import bag_lengths
from nearsay.algorithms.retrieval import Centroid, Nearest
from nearsay.indexes.bags import StoredBags
from nearsay.indexes.index import Index

# So many queries share a reading of the index.
QUERIES = 4_096

# A block has at most this many words, and each bag counts as some more for its centroid.
_BLOCK_WORDS = 300_000
_WORDS_A_CENTROID = 8
_SENTENCE_WORDS = 20
# Roughly, in microseconds: a single search, one of a batch through the cells, reading a bag, and scoring it for one
# query of many.
_SEARCH, _PROBED, _READ, _SCORE = 12_000, 1_500, 6, 0.02


def repays(bags: int, queries: int) -> bool:
    """Whether a scan of so many bags is quicker than so many single searches."""
    return bags * (_READ + _SCORE * queries) < _SEARCH * queries


def length_factor(index: Index) -> int:
    """What one of its bags costs, in sentences. Aligning grows with both the query's length and the text's."""
    return max(1, round((index.row.avgtl / _SENTENCE_WORDS) ** 2))


def beats_cells(bags: int, queries: int) -> bool:
    return repays(bags, queries) and bags * _SCORE < _PROBED


def best_bags(
    index: Index,
    queries: Scorable,
    bags: Integers,
    plan: Nearest,
    k: int,
    ties: int = 0,
    progress: Callable[[float], None] = lambda _: None,
) -> Scored:
    """As `Scored.best` of all the queries with all those of the `bags` that have words. Its texts are bags' ids."""
    best = Scored.joined([])
    for ids, texts in blocks(index, bags[bag_lengths(bags) > 0], plan.column(index.space.weights)):
        progress(int(np.searchsorted(bags, ids[0])) / len(bags))
        found = best_texts(queries, texts, plan, k, ties)
        found = Scored(found.queries, ids[found.texts], found.scores)
        best = Scored.joined([best, found]).best(k, ties) if len(best.queries) else found
    return best


def blocks(index: Index, bags: Integers, column: Centroid) -> Iterator[tuple[Integers, Scorable]]:
    """Each of the `bags` must be in the index, and have words."""
    for block in slices_within(bag_lengths(bags) + _WORDS_A_CENTROID, _BLOCK_WORDS):
        stored = StoredBags(index, bags[block], "centroids", "words", column=column)
        words = stored.words()
        lexicon = index.lexicon(np.unique(words.words))
        yield stored.ids, Scorable.of(stored.centroids(), words, lexicon, index.space.weights)
