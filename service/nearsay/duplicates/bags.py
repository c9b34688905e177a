"""An index's bags in bulk, and their scores against each other."""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.bags import Bags, Integers, Numbers, Vectors, directions
from nearsay.algorithms.measures import DECIMALS, MEASURES, Pairs, Saturation
from nearsay.algorithms.postings import bag_lengths
from nearsay.algorithms.retrieval import main_centroid
from nearsay.indexes.index import Index
from nearsay.store import binary
from nearsay.store.statements import Statements

SQL = Statements(__file__)

_BATCH = 20_000


@dataclass(frozen=True)
class LiveBags:
    """Those of some bags that still exist: their places among the bags asked for, centroids and words."""

    places: Integers
    vectors: Vectors
    bags: Bags


@dataclass(frozen=True)
class PackedBags:
    ids: bytes | None
    centroids: bytes | None
    words: bytes | None


def live_bags(index: Index, ids: Integers) -> LiveBags:
    """`ids` are sorted."""
    found, vectors, words = [np.zeros(0, np.int64)], [np.zeros((0, index.space.dimensions), np.float32)], []
    statement = index.sql(SQL.bags).format(column=main_centroid(index.space.weights))
    for start in range(0, len(ids), _BATCH):
        row = index.tx.row(PackedBags, statement, ids=binary.array(ids[start : start + _BATCH], ">i8"))
        found.append(binary.read_array(row.ids, ">i8"))
        vectors.append(directions(binary.read_half_vectors(row.centroids, index.space.dimensions))[0])
        words.append(row.words or b"")
    live = np.concatenate(found)
    bags = Bags(binary.read_elements(b"".join(words), ">i4"), bag_lengths(live))
    return LiveBags(np.searchsorted(ids, live), np.concatenate(vectors), bags)


def blend(index: Index, live: LiveBags, a: Integers, b: Integers) -> Numbers:
    """Of row `a[i]` against row `b[i]`."""
    scores = np.zeros(len(a))
    for start in range(0, len(a), _BATCH):
        batch = slice(start, start + _BATCH)
        first, second = live.bags.take(a[batch]), live.bags.take(b[batch])
        lexicon = index.lexicon(np.concatenate([first.words, second.words]))
        pairs = Pairs(first, second, lexicon, np.zeros(0, bool), index.space.weights, index.row.avgtl)
        cosines = np.einsum("ij,ij->i", live.vectors[a[batch]], live.vectors[b[batch]])
        scores[batch] = (MEASURES["align"].scores(pairs, Saturation()) + cosines) / 2
    return scores.round(DECIMALS)


def blend_of_texts(index: Index, a: list[str], b: list[str]) -> Numbers:
    """For texts that the index does not hold. No disambiguator is asked about them."""
    found = index.space.without_senses.analyse(index.tx, [*a, *b])
    first, second = np.arange(2 * len(a)).reshape(2, -1)
    pairs = Pairs(
        found.bags.take(first),
        found.bags.take(second),
        index.words(found.words).lexicon,
        np.zeros(0, bool),
        index.space.weights,
        index.row.avgtl,
        word_pairs=(found.pairs.take(first), found.pairs.take(second)) if found.pairs else None,
    )
    return MEASURES["blend"].scores(pairs, Saturation())
