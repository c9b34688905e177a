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

# This many queries share one reading of the index.
QUERIES = 4_096

# A block has at most this many words, and each bag counts as some more for its centroid.
_WORDS_AT_ONCE = 300_000
_WORDS_A_CENTROID = 8
_SENTENCE_WORDS = 20
# Rough costs in microseconds, which only choose the quicker way: a single search, a search in a batch through the
# cells, reading a bag, and scoring it for one query of many.
_SEARCH_COST, _PROBED_COST, _READ_COST, _SCORE_COST = 12_000, 1_500, 6, 0.02


def repays(bags: int, queries: int) -> bool:
    """Whether a scan of these bags is quicker than a single search for each query."""
    return bags * (_READ_COST + _SCORE_COST * queries) < _SEARCH_COST * queries


def length_factor(index: Index) -> int:
    """What one of its bags costs, in sentences. Aligning grows with both the query's length and the text's."""
    return max(1, round((index.row.avgtl / _SENTENCE_WORDS) ** 2))


def beats_cells(bags: int, queries: int) -> bool:
    return repays(bags, queries) and bags * _SCORE_COST < _PROBED_COST


def best_bags(
    index: Index,
    queries: Scorable,
    bags: Integers,
    plan: Nearest,
    k: int,
    ties: int = 0,
    progress: Callable[[float], None] = lambda _: None,
) -> Scored:
    """Return each query's best k among the `bags` that have words. The result's `texts` are the bags' ids."""
    best = Scored.joined([])
    for ids, texts in blocks(index, bags[bag_lengths(bags) > 0], plan.column(index.space.weights)):
        progress(int(np.searchsorted(bags, ids[0])) / len(bags))
        found = best_texts(queries, texts, plan, k, ties)
        found = Scored(found.queries, ids[found.texts], found.scores)
        best = Scored.joined([best, found]).best(k, ties) if len(best.queries) else found
    return best


def blocks(index: Index, bags: Integers, column: Centroid) -> Iterator[tuple[Integers, Scorable]]:
    """Each of the `bags` must be in the index, and have words."""
    for block in slices_within(bag_lengths(bags) + _WORDS_A_CENTROID, _WORDS_AT_ONCE):
        stored = StoredBags(index, bags[block], "centroids", "words", column=column)
        words = stored.words()
        lexicon = index.lexicon(np.unique(words.words))
        yield stored.ids, Scorable.of(stored.centroids(), words, lexicon, index.space.weights)
