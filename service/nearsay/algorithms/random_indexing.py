"""The three spaces of Caputo, Basile and Semeraro (UNIBA, SemEval-2012), sections 2.1 to 2.3.

Words are numbers into a vocabulary of `size` words. Counts are made for one shard of rows at a time, so that
workers can share a vocabulary out among them.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from nearsay.algorithms.bags import Bags, Integers, Numbers, Vectors, directions

_PAIRS_AT_ONCE = 16_000_000  # a memory budget
# Eigenvalues below this share of the largest count as zero. Single precision leaves about 1e-14 in a null direction.
_NULL = 1e-11


@dataclass(frozen=True)
class Shard:
    """Every `of`-th word of the vocabulary, starting at `number`. Interleaving spreads the frequent words evenly."""

    number: int
    of: int
    size: int

    @property
    def words(self) -> Integers:
        return np.arange(self.number, self.size, self.of)

    def places(self, words: Integers) -> Integers:
        """Return the positions of this shard's words in a stream of words and gaps."""
        is_member = np.zeros(self.size + 1, bool)
        is_member[self.words] = True
        return np.flatnonzero(is_member.take(words))

    def pairs(self, words: Integers, others: Integers) -> Integers:
        """Encode each (word, other) cell of the shard's matrix as one number. A spare column takes the gaps."""
        kind = np.min_scalar_type(len(self.words) * (self.size + 1) + 2**16)
        cells: Integers = (words.astype(kind) // self.of * (self.size + 1) + others.astype(kind, copy=False)).ravel()
        return cells


def context_places(words: Sequence[str], seed: int, dimensions: int, non_zeros: int) -> Integers:
    """Where each word's context vector is not zero. That depends on nothing but the seed and the word."""
    digests = b"".join(hashlib.shake_128(f"{seed} {word}".encode()).digest(4 * non_zeros) for word in words)
    draws = np.frombuffer(digests, "<u4").reshape(len(words), non_zeros)
    places: Integers = (draws % (dimensions - np.arange(non_zeros))).astype(np.int16)
    # Draw i indexes the places that earlier draws left free, so shift it past those that they took.
    for i in reversed(range(non_zeros - 1)):
        places[:, i + 1 :] += places[:, i + 1 :] >= places[:, i, None]
    return places


def context_vectors(places: Integers, dimensions: int) -> csr_array:
    """R of eq. 1: sparse and ternary, with as many +1 as -1."""
    words, non_zeros = places.shape
    signs = np.tile(np.array([1, -1], np.int8), places.size // 2)
    starts = np.arange(0, places.size + 1, non_zeros, dtype=np.int32)
    return csr_array((signs, places.ravel().astype(np.int32), starts), shape=(words, dimensions))


def gapped(bags: Bags, size: int, window: int) -> Integers:
    """Join the texts end to end, with a window of gaps (the number `size`) round each, so that no window spans two."""
    stream = np.full(len(bags.words) + window * (len(bags) + 1), size, np.min_scalar_type(size))
    stream[np.arange(len(bags.words)) + window * (bags.owners + 1)] = bags.words
    return stream


def window_pairs(stream: Integers, shard: Shard, window: int) -> Iterator[Integers]:
    """Each of the shard's words with each word within its window."""
    places = shard.places(stream)
    words = stream.take(places)
    rows = shard.pairs(words, np.zeros_like(words))
    for distance in range(1, window + 1):
        yield rows + stream.take(places - distance)
        yield rows + stream.take(places + distance)


def window_totals(bags: Bags, size: int, window: int) -> Numbers:
    """The sums of the co-occurrence matrix's rows, which are also those of its columns."""
    before = bags.places
    after = bags.lengths[bags.owners] - 1 - before
    return np.bincount(bags.words, np.minimum(before, window) + np.minimum(after, window), size).astype(np.float64)


def counted(pairs: Iterable[Integers], shard: Shard) -> Iterator[csr_array]:
    """Sparse integer matrices whose sum is the shard's rows of A in eq. 1. There is at least one."""
    pending: list[Integers] = [np.empty(0, np.uint32)]
    room = _PAIRS_AT_ONCE
    for more in pairs:
        pending.append(more)
        room -= len(more)
        if room <= 0:
            yield _matrix(pending, shard)
            pending, room = pending[:1], _PAIRS_AT_ONCE
    yield _matrix(pending, shard)


def _matrix(pending: list[Integers], shard: Shard) -> csr_array:
    pairs, rows, width = np.concatenate(pending), len(shard.words), shard.size + 1
    pairs.sort()
    is_edge = np.ones(len(pairs) + 1, bool)
    np.not_equal(pairs[1:], pairs[:-1], out=is_edge[1:-1])
    edges = np.flatnonzero(is_edge)
    cells, counts = pairs.take(edges[:-1]), np.diff(edges)
    starts = np.searchsorted(cells, (np.arange(rows + 1) * width).astype(cells.dtype)).astype(np.int32)
    return csr_array((counts, (cells % width).astype(np.int32), starts), shape=(rows, width))[:, :-1]


def projected(counts: csr_array, contexts: csr_array) -> Numbers:
    """Eq. 1: B = A R."""
    return np.asarray((counts @ contexts).toarray())


def ppmi(counts: csr_array, shard: Shard, totals: Numbers) -> csr_array:
    """max(0, ln(P(word, context) / (P(word) P(context)))) in each cell."""
    rows = np.repeat(totals[shard.words], np.diff(counts.indptr))
    weights = np.maximum(np.log(counts.data * totals.sum() / (rows * totals[counts.indices])), 0)
    weighted = csr_array((weights, counts.indices, counts.indptr), shape=counts.shape, copy=True)
    weighted.eliminate_zeros()
    return weighted


def dependency_vectors(itself: Numbers, dependents: Numbers, heads: Numbers) -> Numbers:
    """Section 2.3, given each word's x and the sums of its dependents' and its heads' x."""
    return itself + (np.roll(dependents, -1, axis=1) + dependents) + (np.roll(heads, 1, axis=1) + heads)


def gram(rows: Vectors) -> Numbers:
    """MᵀM for some rows of M. The whole matrix's is the sum of its shards'."""
    exact = rows.astype(np.float64)
    return exact.T @ exact


def lsa_transform(gram: Numbers, power: float) -> Numbers:
    """Section 2.2. With M = U Σ Vᵀ, this is V Σ^(power - 1), which takes rows of M to rows of U Σ^power."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(eigenvalues > _NULL * eigenvalues[-1])[::-1]
    v, sigma = eigenvectors[:, kept], np.sqrt(eigenvalues[kept])
    signs = np.sign(v[abs(v).argmax(axis=0), np.arange(len(kept))])
    return np.asarray(v * signs * sigma ** (power - 1))


def lsa_vectors(rows: Vectors, transform: Numbers) -> Vectors:
    return directions(rows @ transform.astype(np.float32))[0]
