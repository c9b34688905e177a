"""Inverted lists: for each word, the bags that hold it.

A bag's id carries its length in the low bits, so a posting is one number and BM25 needs no other look-up.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import among_best
from nearsay.algorithms.bags import Bags, Integers, Lists, Numbers
from nearsay.algorithms.measures import Saturation, sat
from nearsay.algorithms.word_pairs import WordPairs

# The longest text allowed has fewer than 2**20 words.
LENGTH_BITS = 20
LENGTH_MASK = 2**LENGTH_BITS - 1


def bag_ids(serials: Integers, lengths: Integers) -> Integers:
    return (serials.astype(np.int64) << LENGTH_BITS) | lengths


def bag_lengths(ids: Integers) -> Integers:
    return np.asarray(ids & LENGTH_MASK)


def fingerprints(vocabulary: Sequence[str], bags: Bags, pairs: WordPairs | None = None) -> NDArray[np.void]:
    """128 bits per text, the same for texts that have the same words, and the same word pairs, in any order."""
    sums = _digest_sums(vocabulary, bags)
    return (sums if pairs is None else sums + _digest_sums(pairs.names, pairs.bags)).view("V16").ravel()


def _digest_sums(vocabulary: Sequence[str], bags: Bags) -> NDArray[np.uint64]:
    digests = b"".join(hashlib.blake2b(word.encode(), digest_size=16).digest() for word in vocabulary)
    halves = np.frombuffer(digests, "<u8").reshape(-1, 2)
    running = np.zeros((len(bags.words) + 1, 2), "<u8")
    np.cumsum(halves[bags.words], axis=0, out=running[1:])
    return np.diff(running[bags.offsets], axis=0)


def inverted(bags: Bags, ids: Integers) -> tuple[Integers, Lists]:
    """The words that occur, and for each the ids of the bags that hold it, once each."""
    from scipy.sparse import csr_array

    shape = (len(bags), int(bags.words.max(initial=0)) + 1)
    columns = csr_array((np.ones(len(bags.words), bool), bags.words, bags.offsets), shape=shape).tocsc()
    columns.sum_duplicates()
    counts = np.diff(columns.indptr)
    return np.flatnonzero(counts), Lists(ids[columns.indices], counts[counts > 0])


def afforded(ids: Integers, df: Integers, budget: int) -> Integers:
    """Which of a query's words have their postings read: the rarest first, within a budget."""
    rows = np.lexsort((ids, df))
    return np.asarray(rows[(np.cumsum(df[rows]) <= budget) & (ids[rows] >= 0)])


def most_shared(postings: Sequence[Integers], weights: Numbers, query_words: int, most: int) -> Integers:
    """The best bags in some words' postings, by the weight that they share with the query for their length."""
    # Each id takes its word's number along, since sorting numbers is several times faster than finding their order.
    bits = len(postings).bit_length()
    keys = np.sort(np.concatenate([np.zeros(0, np.int64), *(ids << bits | at for at, ids in enumerate(postings))]))
    ids = keys >> bits
    is_first = np.ones(len(ids), bool)
    is_first[1:] = ids[1:] != ids[:-1]
    bags = ids[is_first]
    scores = np.bincount(np.cumsum(is_first) - 1, weights[keys & (2**bits - 1)]) / (query_words + bag_lengths(bags))
    best = among_best(scores, most)
    return np.asarray(bags[best[np.argsort(-scores[best], kind="stable")[:most]]])


@dataclass(frozen=True)
class QueryWord:
    """A distinct word of a query: idf times repeats, and the postings of each word it matches, with sem."""

    weight: float
    matches: Sequence[tuple[Integers, float]]


def sts_query_scores(query: Sequence[QueryWord], avgtl: float, constants: Saturation) -> tuple[Integers, Numbers]:
    """Every bag that matches some word of the query, and its exact score."""
    # Farthest first, so that a bag's last posting under a query word is its best match.
    matches = [sorted(word.matches, key=lambda match: match[1]) for word in query]
    ids = np.concatenate([np.zeros(0, np.int64), *(postings for each in matches for postings, _ in each)])
    # Sorting would take most of the time. Instead, one of each bag's postings stands for the bag.
    serials, places = ids >> LENGTH_BITS, np.arange(len(ids), dtype=np.int32)
    place_of = np.empty(serials.max(initial=0) + 1, np.int32)
    place_of[serials] = places
    owners = place_of[serials].astype(np.intp)
    scores, best, end = np.zeros(len(ids)), np.empty(len(ids)), 0
    for word, each in zip(query, matches, strict=True):
        sizes = [len(postings) for postings, _ in each]
        span = slice(end, end := end + sum(sizes))
        bags = owners[span]
        best[bags] = np.repeat([sem for _, sem in each], sizes)
        # A bag that is listed twice here gets its term once.
        scores[bags] += word.weight * sat(best[bags], bag_lengths(ids[span]), avgtl, constants)
    kept = np.flatnonzero(owners == places)
    return ids[kept], scores[kept]
