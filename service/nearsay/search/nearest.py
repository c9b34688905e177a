"""The retrieval `Nearest`: SQL finds candidate bags by their centroids, and NumPy scores them."""

import numpy as np

from nearsay.algorithms import retrieval
from nearsay.algorithms.arrays import slices_within
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.measures import MEASURES, importance
from nearsay.algorithms.one_to_many import scores_of_one
from nearsay.algorithms.postings import afforded, bag_lengths, most_shared
from nearsay.algorithms.retrieval import Nearest, main_centroid
from nearsay.indexes.bags import StoredBags, passing_bags
from nearsay.search.cells import shortlist
from nearsay.search.hits import ranked
from nearsay.search.options import SearchOptions
from nearsay.search.query import Query
from nearsay.search.results import Hit
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

_COSINES_AT_ONCE = 8_000_000


def nearest_hits(query: Query, plan: Nearest, options: SearchOptions, predicate: str | None) -> list[Hit]:
    index = query.index
    weights = importance(query.words.lexicon, index.space.weights) * query.repeats
    found = passing_bags(index, predicate) if options.exact else _candidates(query, weights, plan, options, predicate)
    bags = np.unique(found)
    # A bag keeps NaN if it has no words, or is only a tombstone in the postings.
    scores, column = np.full(len(bags), np.nan), plan.column(index.space.weights)
    for block in slices_within(bag_lengths(bags) + 1, _COSINES_AT_ONCE // max(len(weights), 8)):
        stored = StoredBags(index, bags[block], "words", "cosines", column=column, probe=query.centroid(column))
        texts = stored.words()
        lexicon = index.lexicon(texts.words if plan.align else bags[:0])
        g = importance(lexicon, index.space.weights)
        scored = scores_of_one(plan, query.words.lexicon.unit, weights, lexicon.unit, g, texts, stored.cosines())
        scores[np.searchsorted(bags, stored.ids)] = scored
    return ranked(query, bags, np.nan_to_num(scores, nan=MEASURES[options.measure].minimum), options.k, predicate)


def _candidates(
    query: Query, weights: Numbers, plan: Nearest, options: SearchOptions, predicate: str | None
) -> Integers:
    index, main = query.index, main_centroid(query.index.space.weights)
    uses_main, probe = plan.uses_main(index.space.weights), query.centroid(main)
    wanted = options.wanted(retrieval.CANDIDATES if uses_main else retrieval.CANDIDATES_OFF_CENTROID)
    sharing = _sharing_words(query, weights, wanted) if plan.align or not uses_main else np.zeros(0, np.int64)
    near = shortlist(index, probe, wanted) if index.row.cells and probe is not None and predicate is None else None
    found = index.tx.optional(
        bytes,
        SQL.candidates,
        index=index.id,
        column=main,
        probe=probe,
        sharing=binary.array(sharing, ">i8"),
        wanted=wanted,
        extra=wanted // retrieval.CANDIDATES_PER_EXTRA if uses_main else 2 * wanted,
        near=None if near is None else binary.array(near, ">i8"),
        predicate=predicate,
    )
    return binary.read_array(found, ">i8")


def _sharing_words(query: Query, weights: Numbers, wanted: int) -> Integers:
    ids = query.words.ids
    rows = afforded(ids, query.words.df, retrieval.POSTINGS_PER_CANDIDATE * wanted)
    postings = query.index.postings(set(ids[rows].tolist()))
    lists = [postings[word] for word in ids[rows].tolist()]
    return most_shared(lists, weights[rows], len(weights), retrieval.SHARING_PER_CANDIDATE * wanted)
