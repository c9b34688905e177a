"""The retrieval `Nearest`: SQL finds candidate bags by their centroids, and NumPy scores them."""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms import retrieval
from nearsay.algorithms.bags import Bags, Integers, Numbers
from nearsay.algorithms.measures import MEASURES, importance
from nearsay.algorithms.one_to_many import align_one
from nearsay.algorithms.postings import afforded, bag_lengths, most_shared
from nearsay.algorithms.retrieval import Nearest, main_centroid
from nearsay.search.cells import shortlist
from nearsay.search.hits import ranked
from nearsay.search.options import SearchOptions
from nearsay.search.query import Query
from nearsay.search.results import Hit
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

_CELLS = 8_000_000


@dataclass(frozen=True)
class PackedBags:
    ids: bytes | None
    cosines: bytes | None
    words: bytes | None


def nearest_hits(query: Query, plan: Nearest, options: SearchOptions, predicate: str | None) -> list[Hit]:
    index = query.index
    weights = importance(query.words.lexicon, index.space.weights) * query.repeats
    if options.exact:
        found = index.tx.optional(bytes, SQL.all_bags, index=index.id, predicate=predicate)
    else:
        found = _candidates(query, weights, plan, options, predicate)
    bags = np.unique(binary.read_array(found, ">i8"))
    block_of = np.cumsum(bag_lengths(bags) + 1) // (_CELLS // max(len(weights), 8))
    blocks = np.split(bags, np.flatnonzero(np.diff(block_of)) + 1)
    scores = np.concatenate([_scores(query, weights, plan, block) for block in blocks])
    return ranked(query, bags, np.nan_to_num(scores, nan=MEASURES[options.measure].minimum), options.k, predicate)


def _candidates(
    query: Query, weights: Numbers, plan: Nearest, options: SearchOptions, predicate: str | None
) -> bytes | None:
    index, main = query.index, main_centroid(query.index.space.weights)
    uses_main, probe = plan.uses_main(index.space.weights), query.centroid(main)
    wanted = options.wanted(retrieval.CANDIDATES if uses_main else retrieval.CANDIDATES_OFF_CENTROID)
    sharing = _sharing_words(query, weights, wanted) if plan.align or not uses_main else np.zeros(0, np.int64)
    near = shortlist(index, probe, wanted) if index.row.cells and probe is not None and predicate is None else None
    return index.tx.optional(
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


def _sharing_words(query: Query, weights: Numbers, wanted: int) -> Integers:
    ids = query.words.ids
    rows = afforded(ids, query.words.df, retrieval.POSTINGS_PER_CANDIDATE * wanted)
    postings = query.index.postings(set(ids[rows].tolist()))
    lists = [postings[word] for word in ids[rows].tolist()]
    return most_shared(lists, weights[rows], len(weights), retrieval.SHARING_PER_CANDIDATE * wanted)


def _scores(query: Query, weights: Numbers, plan: Nearest, ids: Integers) -> Numbers:
    """`ids` are sorted. NaN is for a bag with no words, or one that is only a tombstone in the postings."""
    index, column = query.index, plan.column(query.index.space.weights)
    row = index.tx.row(
        PackedBags,
        index.sql(SQL.bags).format(column=column),
        ids=binary.array(ids, ">i8"),
        probe=query.centroid(column),
    )
    found, scores = binary.read_array(row.ids, ">i8"), plan.cosine * binary.read_array(row.cosines, ">f8")
    if plan.align:
        texts = Bags(binary.read_elements(row.words, ">i4"), bag_lengths(found))
        lexicon = index.lexicon(texts.words)
        g = importance(lexicon, index.space.weights)
        scores += plan.align * align_one(query.words.lexicon.unit, weights, lexicon.unit, g, texts)
    every = np.full(len(ids), np.nan)
    every[np.searchsorted(ids, found)] = scores
    return every
