"""Texts as bags of word numbers, and the table of words that those numbers point into."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import Columns, aligned_zeros, distinct

Vectors = NDArray[np.float32]
Numbers = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

# OpenBLAS keeps a product of up to this many terms on the calling thread.
_SMALL_PRODUCT = 2**18
# `products` cuts a product into small ones only if its first matrix has at most this many rows.
_FEW = 64
# Up to these sizes, NumPy adds up lists quickly enough that a batch need not wait a third of a second to import SciPy.
_FEW_TERMS, _SHORT_LIST = 4_096, 128


@dataclass(frozen=True)
class Lists:
    """Many lists of integers end to end. List i has `lengths[i]` of the `values`."""

    values: Integers
    lengths: Integers

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def offsets(self) -> Integers:
        return np.concatenate(([0], np.cumsum(self.lengths, dtype=np.int64)))

    @cached_property
    def owners(self) -> Integers:
        """The list that each value belongs to."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def places(self) -> Integers:
        """Each value's place in its list, from 0."""
        return np.asarray(np.arange(len(self.values)) - self.offsets[self.owners])

    def total(self, values: Numbers) -> Numbers:
        """Given one number for each of the lists' values, return each list's sum of those numbers."""
        return np.bincount(self.owners, values, minlength=len(self)).astype(np.float64, copy=False)

    def sorted(self) -> Self:
        """Sort each list, which costs little if all are sorted already."""
        falls = np.flatnonzero(np.diff(self.values) < 0) + 1
        if np.isin(falls, self.offsets).all():
            return self
        return type(self)(self.values[np.lexsort((self.values, self.owners))], self.lengths)

    def take(self, rows: Integers | slice) -> Self:
        lengths = self.lengths[rows]
        shift = self.offsets[:-1][rows] - (np.cumsum(lengths) - lengths)
        return type(self)(self.values[np.repeat(shift, lengths) + np.arange(lengths.sum())], lengths)


class Bags(Lists):
    """Texts as lists of word numbers, repeats kept."""

    @property
    def words(self) -> Integers:
        return self.values

    def renumbered(self, numbers: Integers) -> "Bags":
        """Word w becomes `numbers[w]`, or is dropped where that is negative."""
        words = numbers[self.words]
        kept = words >= 0
        if kept.all():
            return Bags(words, self.lengths)
        return Bags(words[kept], np.bincount(self.owners[kept], minlength=len(self)))

    def document_frequencies(self, vocabulary_size: int) -> Integers:
        keys = distinct(self.owners * vocabulary_size + self.words)
        return np.bincount(keys % max(vocabulary_size, 1), minlength=vocabulary_size)

    @staticmethod
    def joined(parts: Sequence["Bags"]) -> "Bags":
        return Bags(np.concatenate([p.words for p in parts]), np.concatenate([p.lengths for p in parts]))


def numbered(texts: Iterable[Sequence[str]]) -> tuple[list[str], Bags]:
    """Number the words in order of first appearance."""
    texts = list(texts)
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(texts)), np.int32)
    return list(numbers), Bags(words, np.fromiter(map(len, texts), np.int64, len(texts)))


@dataclass(frozen=True)
class Lexicon(Columns):
    """What the measures need to know of each word. A word's vector is `unit` times `length`."""

    unit: Vectors
    length: Numbers
    idf: Numbers

    @staticmethod
    def blank(words: int, dimensions: int) -> "Lexicon":
        return Lexicon(aligned_zeros((words, dimensions), np.float32), np.zeros(words), np.zeros(words))

    def in_double_precision(self) -> "Lexicon":
        return Lexicon(cast(Vectors, self.unit.astype(np.float64)), self.length, self.idf)

    def put(self, rows: Integers, words: "Lexicon") -> None:
        self.unit[rows], self.length[rows], self.idf[rows] = words.unit, words.length, words.idf


def directions(vectors: Numbers) -> tuple[Vectors, Numbers]:
    """Return the rows scaled to unit length, and their former lengths. A zero row stays zero."""
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    scale = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    return np.multiply(vectors, scale[:, None], dtype=np.float32), lengths


def products(few: NDArray[Any], many: NDArray[Any]) -> NDArray[Any]:
    """Return `few @ many.T`. It is done in small pieces, or BLAS would start threads that take Postgres's cores."""
    if not 0 < len(few) <= _FEW:
        return np.asarray(few @ many.T)
    size = max(1, _SMALL_PRODUCT // few.size)
    whole = len(many) // size * size
    pieces = many[:whole].reshape(-1, size, many.shape[1]) @ few.T
    return np.concatenate([pieces.reshape(-1, len(few)), many[whole:] @ few.T]).T.copy()


def weighted_sums(lists: Lists, vectors: Vectors, weights: Numbers) -> Vectors:
    """Return each list's sum of `weights[i] * vectors[i]` over its values i."""
    if len(lists) <= 2:
        # A query shouldn't wait for SciPy's import.
        sums = [weights[rows] @ vectors[rows] for rows in np.split(lists.values, lists.offsets[1:-1])[: len(lists)]]
        return np.array(sums, np.float32).reshape(len(lists), vectors.shape[1])
    if len(lists.values) <= _FEW_TERMS and lists.lengths.max() <= _SHORT_LIST:
        return _sums_by_place(lists, weights[lists.values].astype(vectors.dtype)[:, None] * vectors[lists.values])
    from scipy.sparse import csr_array

    counts = (weights[lists.values].astype(vectors.dtype), lists.values, lists.offsets)
    return np.asarray(csr_array(counts, shape=(len(lists), len(vectors))) @ vectors, np.float32)


def _sums_by_place(lists: Lists, terms: Vectors) -> Vectors:
    """Add every list's first term, then every second one, and so on, which is SciPy's order of adding too."""
    sums = np.zeros((len(lists), terms.shape[1]), terms.dtype)
    for place in range(lists.lengths.max()):
        rows = np.flatnonzero(lists.lengths > place)
        sums[rows] += terms[lists.offsets[rows] + place]
    return np.asarray(sums, np.float32)


def centroids(bags: Bags, lexicon: Lexicon, *, by_idf: bool, pairs: Vectors | None = None) -> tuple[Vectors, Numbers]:
    """Return each bag's unit centroid and its length before scaling. This is Babić eq. 1, or eq. 2 with `by_idf`.

    `pairs` has each text's sum of its word pairs' vectors, which have no idf and so count only in eq. 1.
    """
    sums = weighted_sums(bags, lexicon.unit, centroid_weights(lexicon, by_idf=by_idf))
    return directions(sums if pairs is None or by_idf else sums + pairs)


def centroid_weights(lexicon: Lexicon, *, by_idf: bool) -> Numbers:
    return lexicon.length * lexicon.idf if by_idf else lexicon.length
