"""Finding each text's best counterparts in another list, without scoring every pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, csr_matrix, vstack

from nearsay.algorithms.arrays import Columns, blocks, distinct, ranks_in_runs, slices_within
from nearsay.algorithms.bags import Bags, Integers, Numbers, Vectors
from nearsay.algorithms.hashing import mixed
from nearsay.algorithms.match_scores import DECIMALS, MEANING_WEIGHT, SPELLING_WEIGHT, Scorer
from nearsay.algorithms.top_products import top_products

# These limits trade recall for time. docs/benchmarks.md, under matching, names the lists on which they were chosen.
# A text looks up its rarest features first. It stops when it has read its share of the postings that the whole job may
# read, but every text may read some postings and look up some features.
_MOST_POSTINGS = 250_000_000
_LEAST_POSTINGS_A_TEXT = 2_500
_FEWEST_FEATURES = 3
_CANDIDATES = 16
# A candidate is dropped if it has less than this share of the best one's score.
_LEAST_SHARE_OF_BEST = 0.4
_FINALISTS = 2
# Up to this many pairs, the nearest in meaning are candidates too, and more candidates are kept at each stage.
THOROUGH_PAIRS = 100_000_000
_THOROUGH_TEXTS = 200_000
_THOROUGH_CANDIDATES = 40
_NEAREST_IN_MEANING = 5

_WORDS_AT_ONCE = 1_000_000  # a memory budget


@dataclass(frozen=True)
class TextList:
    """One of the two lists. Only texts of one group can match, and those of group -1 match nothing."""

    bags: Bags
    groups: Integers

    def __len__(self) -> int:
        return len(self.groups)

    def take(self, rows: Integers) -> "TextList":
        return TextList(self.bags.take(rows), self.groups[rows])

    @cached_property
    def fingerprints(self) -> Integers:
        """A hash of each text, which is equal for texts of one group with the same words in the same order."""
        hashes = mixed(self.bags.words + (self.bags.places + 1 << 32))
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
        return np.asarray(np.diff(sums[self.bags.offsets]) + mixed(self.groups))


@dataclass(frozen=True)
class Links(Columns):
    """Pairs of a left and a right text, by their places in the lists."""

    left: Integers
    right: Integers
    score: Numbers

    def __len__(self) -> int:
        return len(self.left)

    @property
    def ranks(self) -> Integers:
        """Each link's place among those of its left text, from 0. The links must be sorted by left text."""
        return ranks_in_runs(self.left)

    @property
    def margins(self) -> Numbers:
        """How far each link is ahead of its left text's next link, or of zero. The links must be ranked."""
        following = np.where(np.diff(self.left, append=-1) == 0, np.roll(self.score, -1), 0)
        return np.asarray(self.score - following).round(DECIMALS)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return super().joined([cls(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0)), *parts])


class Matcher:
    """Finds texts' `count` best matches in the right list. `lookups` is the number of such texts, on all workers."""

    def __init__(self, scorer: Scorer, right: TextList, lookups: int, count: int) -> None:
        self._scorer, self._right, self._count = scorer, right, count
        self._budget = postings_budget(lookups)
        self._thorough = is_thorough(lookups, right)
        self._spellings = vstack(
            [scorer.spellings(right.bags.take(rows)) for rows in _runs(right.bags.lengths, 1)], "csr"
        )
        # Each group has postings of its own.
        self._keys = np.unique(self._keys_of(self._spellings, right.groups)) if right.groups.any() else None
        self._by_fingerprint = np.argsort(right.fingerprints, kind="stable")
        # Further copies of a text could never be shown, and would crowd out other candidates.
        self._listed = right.groups.copy()
        self._listed[self._by_fingerprint[ranks_in_runs(right.fingerprints[self._by_fingerprint]) >= count]] = -1
        self._postings = csr_matrix(self._by_key(self._spellings, self._listed).T)

    def best(self, left: TextList, rows: Integers) -> Iterator[Links]:
        """Yield the links of these rows, some rows at a time, with each row's best first. Scores are above zero."""
        candidates = self._count + (_THOROUGH_CANDIDATES if self._thorough else _CANDIDATES)
        for run in _runs(left.bags.lengths[rows], candidates):
            found = self._best(left.take(rows[run]), self._count, candidates)
            yield Links(rows[run][found.left], found.right, found.score)

    def _best(self, left: TextList, count: int, candidates: int) -> Links:
        spellings, meanings = self._scorer.spellings(left.bags), self._scorer.meanings(left.bags)
        found = [self._by_spelling(spellings, left.groups, count, candidates), self._twins(left)]
        if self._thorough:
            found.extend(self._by_meaning(meanings, left.groups, count + _NEAREST_IN_MEANING))
        a, b = np.divmod(distinct(np.concatenate(found)), len(self._right))
        runs = _runs(self._right.bags.lengths[b], 1)
        cosines = [spellings[a[run]].multiply(self._spellings[b[run]]).sum(axis=1) for run in runs]
        links = self._ranked(left, Links(a, b, SPELLING_WEIGHT * np.concatenate([np.zeros(0), *cosines])))
        if not self._thorough:
            links = links.take(links.ranks < count + _FINALISTS)
        finalists, places = np.unique(links.right, return_inverse=True)
        theirs = self._scorer.meanings(self._right.bags.take(finalists))
        scores = links.score + MEANING_WEIGHT * np.einsum("ij,ij->i", meanings[links.left], theirs[places])
        links = self._ranked(left, Links(links.left, links.right, scores.astype(np.float64).round(DECIMALS)))
        return links.take((links.ranks < count) & (links.score > 0))

    def _ranked(self, left: TextList, links: Links) -> Links:
        """Sort each left text's links, the best first. In a tie, a text with the same words in the same order wins."""
        differs = left.fingerprints[links.left] != self._right.fingerprints[links.right]
        steps = np.rint((2 - links.score) * 10**DECIMALS).astype(np.int64)
        return links.take(np.argsort(links.left << 32 | steps << 1 | differs, kind="stable"))

    def _by_spelling(self, spellings: csr_array, groups: Integers, count: int, candidates: int) -> Integers:
        """This and the next two methods give each pair as one number, left · len(right) + right."""
        queries = self._by_key(spellings, groups)
        queries = within_budget(queries, np.diff(self._postings.indptr)[queries.indices], self._budget)
        found = top_products(csr_matrix(queries), self._postings, candidates, threshold=0.0).tocoo()
        ranks = ranks_in_runs(found.row)
        best = found.data[np.arange(found.nnz) - ranks]
        kept = self._thorough | (ranks < count + _FINALISTS) | (found.data >= _LEAST_SHARE_OF_BEST * best)
        return np.asarray(found.row[kept].astype(np.int64) * len(self._right) + found.col[kept])

    def _twins(self, left: TextList) -> Integers:
        """Pair each text with one that has the same words in the same order, however common those words are."""
        places = np.searchsorted(self._right.fingerprints, left.fingerprints, sorter=self._by_fingerprint)
        twins = self._by_fingerprint[np.minimum(places, len(self._right) - 1)]
        rows = np.flatnonzero((self._right.fingerprints[twins] == left.fingerprints) & (left.groups >= 0))
        return np.asarray(rows * len(self._right) + twins[rows])

    def _by_meaning(self, meanings: Vectors, groups: Integers, count: int) -> Iterator[Integers]:
        for group, rows in _members(groups).items():
            if (others := self._groups.get(group)) is not None:
                theirs = self._meanings if len(others) == len(self._right) else self._meanings[others]
                for block in blocks(len(rows), len(others)):
                    cosines = meanings[rows[block]] @ theirs.T
                    nearest = np.argpartition(cosines, -min(count, len(others)), axis=1)[:, -count:]
                    yield (rows[block, None] * len(self._right) + others[nearest]).ravel()

    @cached_property
    def _meanings(self) -> Vectors:
        return self._scorer.meanings(self._right.bags)

    @cached_property
    def _groups(self) -> dict[int, Integers]:
        return _members(self._listed)

    def _by_key(self, spellings: csr_array, groups: Integers) -> csr_array:
        """Return a copy of `spellings` with a column for each feature of each group of the right list."""
        has_group = np.repeat(groups >= 0 if self._keys is not None else groups == 0, np.diff(spellings.indptr))
        columns, width, kept = spellings.indices, spellings.shape[1], has_group
        if self._keys is not None:
            keys = self._keys_of(spellings, groups)
            columns, width = np.searchsorted(self._keys, keys), len(self._keys) + 1
            kept = has_group & (np.append(self._keys, -1)[columns] == keys)
        parts = (spellings.data * kept, columns.astype(np.int32), spellings.indptr.astype(np.int32))
        matrix = csr_array(parts, shape=(len(groups), width))
        matrix.eliminate_zeros()
        return matrix

    @staticmethod
    def _keys_of(spellings: csr_array, groups: Integers) -> Integers:
        return np.asarray(np.repeat(groups.astype(np.int64), np.diff(spellings.indptr)) << 32 | spellings.indices)


def is_thorough(lookups: int, right: TextList) -> bool:
    largest_group = int(np.bincount(right.groups + 1)[1:].max(initial=0))
    return lookups * largest_group <= THOROUGH_PAIRS and len(right) <= _THOROUGH_TEXTS


def postings_budget(lookups: int) -> int:
    """Return how many postings each text may read, if `lookups` texts are looked up."""
    return max(_LEAST_POSTINGS_A_TEXT, _MOST_POSTINGS // max(lookups, 1))


def within_budget(queries: csr_array, postings: Integers, budget: int) -> csr_array:
    """Drop each row's commonest features, until their `postings` are within the budget or only a few are left."""
    sizes = np.diff(queries.indptr)
    order = np.argsort(np.repeat(np.arange(len(sizes)), sizes) << 32 | postings, kind="stable")
    starts = np.repeat(queries.indptr[:-1], sizes)
    read, used = (np.concatenate([[0], np.cumsum(values)]) for values in (postings[order], postings[order] > 0))
    queries.data[order[(read[1:] - read[starts] > budget) & (used[1:] - used[starts] > _FEWEST_FEATURES)]] = 0
    queries.eliminate_zeros()
    return queries


def _members(groups: Integers) -> dict[int, Integers]:
    order = np.argsort(groups, kind="stable")
    names, starts = np.unique(groups[order], return_index=True)
    return {name: rows for name, rows in zip(names.tolist(), np.split(order, starts[1:]), strict=True) if name >= 0}


def _runs(lengths: Integers, copies: int) -> list[slice]:
    """Cut texts into runs of which `copies` copies fit in memory. A text is charged a few words more than it has."""
    return slices_within((lengths + 4) * copies, _WORDS_AT_ONCE)
