"""Finding the records that may be the same as a record, by all its fields, with no blocking rules.

A record's keys are its words, their beginnings and ends, and its whole values. Candidates share the rarest keys.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix

from nearsay.algorithms.arrays import places_in, ranks_in_runs
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.hashing import BASE, Hashes, mixed
from nearsay.algorithms.linkage.records import Records
from nearsay.algorithms.linkage.words import AFFIX
from nearsay.algorithms.matching import Links, within_budget
from nearsay.algorithms.top_products import top_products

# Tuned on the lists of benchmarks/record_weights.py. Before its idf, a key weighs this much if it is a word, a part or
# another spelling of words, a field's whole value, or the whole record.
_WORD, _PART, _VALUE, _RECORD = 1.0, 0.7, 1.0, 0.1
# A long field, such as a description, weighs as much as one of this many words.
_WORDS_OF_A_FIELD = 8


@dataclass(frozen=True)
class Keys:
    """Record `rows[i]` has the key `keys[i]`, with a weight. Only records with one value of `within` share keys."""

    rows: Integers
    keys: Hashes
    weights: Numbers

    @classmethod
    def of(cls, records: Records) -> Self:
        vocabulary, cells, fields = records.vocabulary, records.cells, records.fields
        starts, ends = vocabulary.affixes
        rows, words = cells.owners // fields, cells.words
        share = np.minimum(1, np.sqrt(_WORDS_OF_A_FIELD / np.maximum(cells.lengths, 1), dtype=np.float32))[cells.owners]
        lengths, filled = vocabulary.lengths[words], np.flatnonzero(cells.lengths > 0)
        several, has_start, has_end = np.flatnonzero(cells.lengths > 1), lengths >= AFFIX, lengths > AFFIX
        every = np.flatnonzero(records.is_filled.any(axis=1))
        acronyms = _joined(records, vocabulary.initials, np.full(len(vocabulary), BASE))
        kinds: list[tuple[Integers, Hashes, Numbers | float]] = [
            (rows, vocabulary.latin_hashes[0][words], _WORD * share),
            (rows[has_start], mixed(starts)[words[has_start]], _PART * share[has_start]),
            (rows[has_end], mixed(~ends)[words[has_end]], _PART * share[has_end]),
            # These two are hashed as words are, so that Wal Mart finds Walmart, and General Electric finds GE.
            (several // fields, _joined(records, *vocabulary.latin_hashes)[several], _PART),
            (several // fields, acronyms[several], _PART / 2),
            (filled // fields, records.values.ravel()[filled], _VALUE * (fields > 1)),
            (every, records.fingerprints[every], _RECORD),
        ]
        rows, keys = (np.concatenate([kind[column] for kind in kinds]) for column in (0, 1))
        weights = np.concatenate([np.broadcast_to(np.asarray(weight, np.float32), len(at)) for at, _, weight in kinds])
        kept = (records.groups[rows] != 0) & (weights > 0)
        return cls(rows[kept], (keys + records.groups[rows])[kept], weights[kept])


def _joined(records: Records, hashes: Hashes, factors: Hashes) -> Hashes:
    """Hash each cell's words as if they had no spaces between them. Of a long cell, only the first words count."""
    cells = records.cells
    joined, rows = np.zeros(len(cells), np.uint64), np.arange(len(cells))
    for place in range(_WORDS_OF_A_FIELD):
        rows = rows[cells.lengths[rows] > place]
        words = cells.words[cells.offsets[rows] + place]
        joined[rows] = joined[rows] * factors[words] + hashes[words]
    return joined


@dataclass(frozen=True)
class Postings:
    """A posting list of `rows` for each of the sorted `keys`. Each record's `weights` form a unit vector."""

    keys: Hashes
    offsets: Integers
    rows: Integers
    weights: Numbers
    size: int

    @classmethod
    def of(cls, records: Records, copies: int) -> Self:
        """Index the records. At most `copies` of equal records are listed, since more would crowd out others."""
        order = np.argsort(records.fingerprints, kind="stable")
        is_listed = np.empty(len(records), bool)
        is_listed[order] = ranks_in_runs(records.fingerprints[order]) < copies
        found = Keys.of(records)
        kept = is_listed[found.rows]
        keys, columns = np.unique(found.keys[kept], return_inverse=True)
        matrix = csr_matrix((found.weights[kept], (columns, found.rows[kept])), shape=(len(keys), len(records)))
        counts = np.diff(matrix.indptr)
        weights = np.minimum(matrix.data, 1) * np.repeat(_idf(counts, len(records)), counts)
        weights /= np.sqrt(np.bincount(matrix.indices, weights**2, len(records)), dtype=np.float32)[matrix.indices]
        return cls(keys, matrix.indptr, matrix.indices, weights.astype(np.float16), len(records))

    def nearest(self, records: Records, count: int, budget: int) -> Links:
        """Return each record's `count` best rows, best first. It reads about `budget` postings, rarest key first."""
        if not len(self.keys):
            return Links.joined([])
        found = Keys.of(records)
        order = np.argsort(found.keys)
        keys, rows, weights = found.keys[order], found.rows[order], found.weights[order]
        columns = places_in(self.keys, keys)
        kept = columns >= 0
        queries = csr_matrix((weights[kept], (rows[kept], columns[kept])), shape=(len(records), len(self.keys)))
        counts = self.offsets[queries.indices + 1] - self.offsets[queries.indices]
        queries.data = np.minimum(queries.data, 1) * _idf(counts, self.size)
        affordable = csr_matrix(within_budget(queries, counts, budget))
        best = top_products(affordable, self._matrix, count, threshold=0.0).tocoo()
        return Links(best.row.astype(np.int64), best.col.astype(np.int64), best.data)

    @cached_property
    def _matrix(self) -> csr_matrix:
        return csr_matrix((self.weights.astype(np.float32), self.rows, self.offsets), shape=(len(self.keys), self.size))


def _idf(counts: Integers, size: int) -> Numbers:
    return np.asarray(np.log((size + 1) / counts) + 0.1, np.float32)
