"""How alike two names are: mostly by spelling, and partly by meaning.

Spelling is the cosine of two texts' sets of *features*, which are each word and its character trigrams. Meaning is the
cosine of their centroids. Both weigh a word by its rarity in the two lists.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from nearsay.algorithms.arrays import blocks, slices, slices_within
from nearsay.algorithms.bags import Bags, Integers, Numbers, Vectors, directions
from nearsay.algorithms.hashing import Hashes, Table, hashed, mixed

DECIMALS = 4
# These weights were tuned on the Abt-Buy products with an even id and on five AutoFJ tasks (docs/benchmarks.md).
SPELLING_WEIGHT = 0.75
MEANING_WEIGHT = 1 - SPELLING_WEIGHT
_WHOLE_WORD_WEIGHT = 1.5
_SHARED_MODEL_NUMBER_WEIGHT = 5
_WITH_DIGIT_WEIGHT = 1.4

# A model number has a letter before a digit, which a size such as 128gb does not.
_LETTER_THEN_DIGIT = re.compile("[a-z][0-9]")
# One shop's LX-M4720DW is another's LXM4720DW.
_SEPARATORS = str.maketrans("", "", "-/")
# Memory budgets.
_TEXTS_AT_ONCE = 50_000
_WORDS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Weights:
    """Row w of `features` has word w's features. `rarity` weighs each feature; `spelling` and `meaning` each word."""

    features: csr_array
    rarity: Numbers
    spelling: Numbers
    meaning: Numbers


@dataclass(frozen=True)
class Scorer:
    """Scores pairs of texts. `vectors` has the words' vectors, each scaled to the square root of its length."""

    weights: Weights
    vectors: NDArray[np.float16]

    def spellings(self, bags: Bags) -> csr_array:
        """Return a unit row of features for each text. One that several words have counts once, at their mean."""
        held = _incidence(bags.words, bags.offsets, len(self.vectors))
        counts = held @ self.weights.features
        held.data = self.weights.spelling[held.indices]
        rows = held @ self.weights.features
        rows.data *= self.weights.rarity[rows.indices] / counts.data
        sizes = np.diff(rows.indptr)
        squares = np.bincount(np.repeat(np.arange(len(bags)), sizes), rows.data**2, len(bags))
        rows.data /= np.repeat(np.sqrt(squares, dtype=np.float32), sizes)
        rows.sort_indices()
        return rows

    def meanings(self, bags: Bags) -> Vectors:
        return directions(self._sums(bags))[0]

    def scores(self, texts: Bags, a: Integers, b: Integers) -> Numbers:
        """Return the score of each text `a` with its text `b`. One that would be below zero is zero."""
        found = np.zeros(len(a))
        for run in slices_within(texts.lengths[a] + texts.lengths[b] + 8, _WORDS_AT_ONCE):
            rows, places = np.unique(np.concatenate([a[run], b[run]]), return_inverse=True)
            some, (ours, theirs) = texts.take(rows), places.reshape(2, -1)
            spellings, meanings = self.spellings(some), self.meanings(some)
            found[run] = SPELLING_WEIGHT * spellings[ours].multiply(spellings[theirs]).sum(axis=1)
            found[run] += MEANING_WEIGHT * np.einsum("ij,ij->i", meanings[ours], meanings[theirs])
        return np.maximum(found, 0).round(DECIMALS)

    def shares(self, words: Integers, spelling: csr_array, other_spelling: csr_array, other: Vectors) -> Numbers:
        """Return what each of a text's distinct `words` adds to its score against another text."""
        features, weight = self.weights.features[words], self.weights.spelling[words]
        common = spelling.multiply(other_spelling)
        having = features[:, common.indices]
        by_spelling = weight * (having @ (common.data / (weight @ having)))
        vectors = self.vectors[words] * self.weights.meaning[words, None]
        by_meaning = vectors @ other / (np.linalg.norm(vectors.sum(axis=0)) or 1)
        return np.asarray(SPELLING_WEIGHT * by_spelling + MEANING_WEIGHT * by_meaning)

    def counterparts(self, words: Integers, others: Integers) -> tuple[Integers, Numbers]:
        """Return the most similar of `others` for each word, and the score of the two as texts of one word."""
        ours, theirs = (Bags(each, np.ones(len(each), np.int64)) for each in (words, others))
        spellings, meanings = self.spellings(ours), self.meanings(ours)
        their_spellings, their_meanings = self.spellings(theirs).T, self.meanings(theirs).T
        likest, best = np.empty_like(words), np.empty(len(words))
        for rows in blocks(len(words), len(others)):
            scores = (
                SPELLING_WEIGHT * (spellings[rows] @ their_spellings).toarray()
                + MEANING_WEIGHT * meanings[rows] @ their_meanings
            )
            likest[rows], best[rows] = others[scores.argmax(axis=1)], scores.max(axis=1)
        return likest, best

    def _sums(self, bags: Bags) -> Vectors:
        is_used = np.zeros(len(self.vectors), bool)
        is_used[bags.words] = True
        used = np.flatnonzero(is_used)
        held = _incidence((np.cumsum(is_used) - 1)[bags.words], bags.offsets, len(used))
        held.data = self.weights.meaning[used][held.indices]
        return np.asarray(held @ self.vectors[used].astype(np.float32))


def word_vectors(unit: Vectors, length: Numbers) -> NDArray[np.float16]:
    return np.multiply(unit, np.sqrt(length, dtype=np.float32)[:, None]).astype(np.float16)


@dataclass(frozen=True)
class Rarities:
    """The weights of two lists' features and words, by their hashes, so that any text can be scored as theirs are."""

    features: Table
    words: Table
    texts: int

    @classmethod
    def of(cls, words: Sequence[str], left: Bags, right: Bags) -> Self:
        features, keys, emphasis, is_model_number = _features(words)
        word_counts, feature_counts, sizes = [], [], (len(left), len(right))
        for bags in (left, right):
            of_words, of_features = np.zeros(len(words), np.int64), np.zeros(len(emphasis), np.int64)
            for some in map(bags.take, slices(len(bags), _TEXTS_AT_ONCE)):
                held = _incidence(some.words, some.offsets, len(words))
                of_words += np.bincount(held.indices, minlength=len(words))
                of_features += np.bincount((held @ features).indices, minlength=len(emphasis))
            word_counts.append(of_words)
            feature_counts.append(of_features)
        # A model number that only one list has may be spelled differently in the other, which its trigrams will show.
        emphasis[is_model_number & np.all(feature_counts, axis=0)] = _SHARED_MODEL_NUMBER_WEIGHT
        weights = Table.of(keys, rarity(feature_counts, sizes) * emphasis)
        return cls(weights, Table.of(hashed(words)[0], rarity(word_counts, sizes)), sum(sizes))

    def weights(self, words: Sequence[str]) -> Weights:
        """Return the weights for these words. A word or a feature that neither list has counts as in one text."""
        (features, keys, emphasis, _), unseen = _features(words), 1 + np.log(1 + self.texts)
        of_word = self.words.get(hashed(words)[0], unseen)
        # Without the division, a long word would outweigh several short ones.
        spelling = np.sqrt(of_word / np.sqrt(np.diff(features.indptr), dtype=np.float32))
        return Weights(features, self.features.get(keys, unseen * emphasis), spelling, of_word)


def rarity(counts: Sequence[Integers], texts: Sequence[int]) -> Numbers:
    """Return the idf over both lists. What is common in either one, like a shop's own prefix, counts as common."""
    total = sum(texts)
    scaled = [(count - 1) * total / size for count, size in zip(counts, texts, strict=True)]
    df = np.max([np.sum(counts, axis=0), *scaled], axis=0)
    return np.asarray(1 + np.log((1 + total) / np.maximum(df, 1)), np.float32)


def _features(words: Sequence[str]) -> tuple[csr_array, Hashes, Numbers, NDArray[np.bool_]]:
    """Return each word's features, and for each feature its hash, its emphasis and whether it is a model number."""
    bare = [word.translate(_SEPARATORS) or word for word in words]
    lengths = np.fromiter(map(len, bare), np.int64, len(bare))
    # A trigram is centred on each character, with a space before and after each word.
    points = np.frombuffer(" ".join(["", *bare, ""]).encode("utf-32-le"), np.uint32).astype(np.int64)
    centres = np.arange(lengths.sum()) + np.repeat(np.arange(len(bare)), lengths) + 1
    keys, trigrams = np.unique(
        points[centres - 1] << 42 | points[centres] << 21 | points[centres + 1], return_inverse=True
    )
    characters = keys[:, None] >> np.array([42, 21, 0]) & (2**21 - 1)
    has_digit = ((characters >= ord("0")) & (characters <= ord("9"))).any(axis=1)
    numbers: dict[str, int] = {}
    wholes = np.array([numbers.setdefault(word, len(numbers)) for word in bare], np.int64) + len(keys)
    columns = np.insert(trigrams, np.cumsum(lengths), wholes)
    features = _incidence(columns, np.concatenate([[0], np.cumsum(lengths + 1)]), len(keys) + len(numbers))
    emphasis = np.concatenate([np.where(has_digit, _WITH_DIGIT_WEIGHT, 1), np.full(len(numbers), _WHOLE_WORD_WEIGHT)])
    is_model_number = np.zeros(len(emphasis), bool)
    is_model_number[len(keys) :] = [len(w) >= 4 and bool(_LETTER_THEN_DIGIT.search(w)) for w in numbers]
    hashes = np.concatenate([mixed(keys), hashed([*numbers])[0]])
    return features, hashes, emphasis.astype(np.float32), is_model_number


def _incidence(columns: Integers, offsets: Integers, width: int) -> csr_array:
    """Return a sparse matrix with a 1 wherever a row names a column, however often it does."""
    ones = np.ones(len(columns), np.float32)
    matrix = csr_array((ones, columns.astype(np.int32), offsets.astype(np.int32)), shape=(len(offsets) - 1, width))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix
