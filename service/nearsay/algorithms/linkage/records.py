"""Records as arrays, and how rare their words and values are."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import distinct
from nearsay.algorithms.bags import Bags, Integers, Numbers
from nearsay.algorithms.hashing import Hashes, Table, mixed
from nearsay.algorithms.linkage.words import Vocabulary

# Rarity is measured as if the lists had this many more records, so that a very short list does not exaggerate it.
_UNSEEN_RECORDS = 100
# A limit on the work of comparing long values.
_MOST_LETTERS = 256


@dataclass(frozen=True)
class Records:
    """Records as arrays. A cell is one field of one record: field f of record r is cell r · `fields` + f.

    Field 0 is the text. `cells` has each cell's words, and `amounts` its value if it is a price or the like, else NaN.
    `groups` are hashes of the records' values of `within`, and 0 for a record that has none and so matches nothing.
    """

    vocabulary: Vocabulary
    cells: Bags
    amounts: Numbers
    groups: Hashes

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def fields(self) -> int:
        return int(self.amounts.shape[1])

    @cached_property
    def whole(self) -> Bags:
        """Each record's words, field after field."""
        return Bags(self.cells.words, self.cells.lengths.reshape(-1, self.fields).sum(axis=1))

    @cached_property
    def is_filled(self) -> NDArray[np.bool_]:
        return np.asarray((self.cells.lengths.reshape(-1, self.fields) > 0) | ~np.isnan(self.amounts))

    @cached_property
    def letters(self) -> NDArray[np.object_]:
        """Each record's words in the Latin script, with no spaces between them."""
        letters, ends = self._letters
        return np.array([letters[start:end] for start, end in pairwise(ends[:: self.fields].tolist())], object)

    @cached_property
    def beginnings(self) -> NDArray[np.object_]:
        """Each cell's first `_MOST_LETTERS` letters, written as in `letters`."""
        letters, ends = self._letters
        if self.fields == 1 and np.diff(ends).max(initial=0) <= _MOST_LETTERS:
            return self.letters[:, None]
        spans = map(slice, ends[:-1].tolist(), np.minimum(ends[1:], ends[:-1] + _MOST_LETTERS).tolist())
        return np.array([letters[span] for span in spans], object).reshape(-1, self.fields)

    @cached_property
    def _letters(self) -> tuple[str, Integers]:
        ends = np.concatenate([[0], np.cumsum(self.vocabulary.lengths[self.cells.words])])
        return "".join(self.vocabulary.latin[self.cells.words].tolist()), ends[self.cells.offsets]

    @cached_property
    def values(self) -> Hashes:
        """A hash of each cell, which depends on its field and its words, but not on their order."""
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(mixed(self.vocabulary.hashes)[self.cells.words])])
        of_words = np.diff(sums[self.cells.offsets]).reshape(-1, self.fields)
        return mixed(of_words + np.nan_to_num(self.amounts).view(np.uint64) + mixed(np.arange(self.fields)))

    @cached_property
    def fingerprints(self) -> Hashes:
        """A hash that is equal for records with the same value of `within` and the same words in each field."""
        return np.asarray(self.values.sum(axis=1) + self.groups)

    def take(self, rows: Integers) -> "Records":
        cells = self.cells.take((rows[:, None] * self.fields + np.arange(self.fields)).ravel())
        return Records(self.vocabulary, cells, self.amounts[rows], self.groups[rows])


@dataclass(frozen=True)
class Frequencies:
    """How many of the `size` records have each word and each cell's value. Those that only one has are left out."""

    size: int
    counts: Table

    @classmethod
    def of(cls, records: Records) -> Self:
        of_words = records.whole.document_frequencies(len(records.vocabulary))
        values, of_values = np.unique(records.values[records.is_filled], return_counts=True)
        keys, counts = np.concatenate([records.vocabulary.hashes, values]), np.concatenate([of_words, of_values])
        return cls(len(records), Table.of(keys[counts > 1], counts[counts > 1]))

    def count(self, keys: Hashes) -> Numbers:
        return self.counts.get(keys, 1)

    def rarity(self, keys: Hashes) -> Numbers:
        """Return each key's idf, scaled to run from 0 to 1. It is 1 for a key that only one or two records have."""
        size = np.float32(self.size + _UNSEEN_RECORDS)
        return np.asarray(1 - np.log(np.maximum(self.count(keys) - 1, 1)) / np.log(size))


def pair_keys(a: Integers, b: Integers) -> Integers:
    """One number for each pair of rows, by which pairs can be sorted and found."""
    return np.asarray(a.astype(np.int64) << 32 | b)


def distinct_pairs(keys: Sequence[Integers]) -> tuple[Integers, Integers]:
    found = distinct(np.concatenate([np.zeros(0, np.int64), *keys]))
    return found >> 32, found & 2**32 - 1
