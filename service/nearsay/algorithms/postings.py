"""Inverted lists: for each word, the bags that hold it.

A bag's id has its serial number in the high bits and its length in the low bits. So a posting is one number, and BM25
needs no other look-up.
"""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Bags, Integers, Lists
from nearsay.algorithms.word_pairs import WordPairs

# The longest text allowed has fewer than 2**20 words.
LENGTH_BITS = 20
LENGTH_MASK = 2**LENGTH_BITS - 1


def bag_ids(serials: Integers, lengths: Integers) -> Integers:
    return (serials.astype(np.int64) << LENGTH_BITS) | lengths


def bag_lengths(ids: Integers) -> Integers:
    return np.asarray(ids & LENGTH_MASK)


def fingerprints(vocabulary: Sequence[str], bags: Bags, pairs: WordPairs | None = None) -> NDArray[np.void]:
    """Return a 128-bit hash of each text. It is equal for texts with the same words and word pairs, in any order."""
    sums = _digest_sums(vocabulary, bags)
    return (sums if pairs is None else sums + _digest_sums(pairs.names, pairs.bags)).view("V16").ravel()


def _digest_sums(vocabulary: Sequence[str], bags: Bags) -> NDArray[np.uint64]:
    digests = b"".join(hashlib.blake2b(word.encode(), digest_size=16).digest() for word in vocabulary)
    halves = np.frombuffer(digests, "<u8").reshape(-1, 2)
    running = np.zeros((len(bags.words) + 1, 2), "<u8")
    np.cumsum(halves[bags.words], axis=0, out=running[1:])
    return np.diff(running[bags.offsets], axis=0)


def inverted(bags: Bags, ids: Integers, *, repeats: bool = False) -> tuple[Integers, Lists]:
    """Return the words that occur, and the bags that hold each. With `repeats`, a bag is listed once an occurrence."""
    from scipy.sparse import csr_array

    shape = (len(bags), int(bags.words.max(initial=0)) + 1)
    columns = csr_array((np.ones(len(bags.words), bool), bags.words, bags.offsets), shape=shape).tocsc()
    if not repeats:
        columns.sum_duplicates()
    counts = np.diff(columns.indptr)
    return np.flatnonzero(counts), Lists(ids[columns.indices], counts[counts > 0])


def afforded(owners: Integers, ids: Integers, df: Integers, budget: int) -> Integers:
    """Choose each query's rarest words, as many as have at most `budget` postings together. Return their places."""
    rows = np.lexsort((ids, df, owners))
    spent = np.cumsum(df[rows])
    spent -= np.append(0, spent)[np.searchsorted(owners, owners)]
    return np.asarray(rows[(spent <= budget) & (ids[rows] >= 0)])
