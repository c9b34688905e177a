"""The batch engine: an index's bags are read once, a block at a time, and each block is scored for all the queries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.bags import Bags, Integers, directions
from nearsay.algorithms.many_to_many import Scored, Texts, best_texts
from nearsay.algorithms.postings import bag_lengths
from nearsay.algorithms.retrieval import Centroid, Nearest
from nearsay.indexes.index import Index
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

# So many queries share a reading of the index.
QUERIES = 4_096

# A block has at most this many words, and each bag counts as some more for its centroid.
_BLOCK_WORDS = 300_000
_WORDS_A_CENTROID = 8
_SENTENCE_WORDS = 20
# Roughly, in microseconds: a single search, one of a batch through the cells, reading a bag, and scoring it for one
# query of many.
_SEARCH, _PROBED, _READ, _SCORE = 12_000, 1_500, 6, 0.02


@dataclass(frozen=True)
class _PackedBags:
    centroids: bytes
    words: bytes


def repays(bags: int, queries: int) -> bool:
    """Whether a scan of so many bags is quicker than so many single searches."""
    return bags * (_READ + _SCORE * queries) < _SEARCH * queries


def length_factor(index: Index) -> int:
    """What one of its bags costs, in sentences. Aligning grows with both the query's length and the text's."""
    return max(1, round((index.row.avgtl / _SENTENCE_WORDS) ** 2))


def beats_cells(bags: int, queries: int) -> bool:
    return repays(bags, queries) and bags * _SCORE < _PROBED


def passing_bags(index: Index, predicate: str | None) -> Integers:
    """In order."""
    return binary.read_array(index.tx.optional(bytes, SQL.passing, index=index.id, predicate=predicate), ">i8")


def best_bags(
    index: Index,
    queries: Texts,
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


def blocks(index: Index, bags: Integers, column: Centroid) -> Iterator[tuple[Integers, Texts]]:
    """Each of the `bags` must be in the index, and have words."""
    block_of = np.cumsum(bag_lengths(bags) + _WORDS_A_CENTROID) // _BLOCK_WORDS
    for ids in np.split(bags, np.flatnonzero(np.diff(block_of)) + 1) if len(bags) else ():
        statement, dimensions = index.sql(SQL.bags).format(column=column), index.space.dimensions
        row = index.tx.row(_PackedBags, statement, ids=binary.array(ids, ">i8"), zero=bytes(2 * dimensions + 4))
        centroids = directions(binary.read_half_vectors(row.centroids, dimensions))[0]
        words = Bags(binary.read_elements(row.words, ">i4"), bag_lengths(ids))
        lexicon = index.lexicon(np.unique(words.words))
        yield ids, Texts.of(centroids, words, lexicon, index.space.weights)
