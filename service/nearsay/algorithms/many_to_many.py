"""Many queries against many texts: each query's best texts, exactly, by a weighted sum of `align` and a cosine.

Two matrix products give every pair's cosine and its recall. Precision costs more, but it is at most 1, which bounds the
score. So it is worked out only for the pairs whose bound reaches a query's k-th best score.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from nearsay.algorithms.arrays import Columns, blocks, equal_runs, slices
from nearsay.algorithms.bags import Bags, Integers, Lexicon, Lists, Numbers, Vectors
from nearsay.algorithms.measures import DECIMALS, harmonic_mean, importance
from nearsay.algorithms.retrieval import Nearest

# 2PR / (P + R) is at most 2R / (1 + R), which lies under its tangent at a recall usual among good hits.
# The choice of that recall affects only the speed.
_RECALL = 0.7
_SLOPE, _INTERCEPT = 2 / (1 + _RECALL) ** 2, 2 * (_RECALL / (1 + _RECALL)) ** 2
# Single precision and rounding move a score by less than this.
_SLACK = 1e-5
# The most numbers in a table with a column for each query word.
_NUMBERS_AT_ONCE = 24_000_000
# These keep the arrays being worked on in the processor's cache.
_QUERIES_AT_ONCE = 192
_NUMBERS_IN_CACHE = 65_536


@dataclass(frozen=True)
class Scorable:
    """Texts that each have a word. `bags` point into `unit`, and into `g`, which has each word's importance."""

    centroids: Vectors
    bags: Bags
    unit: Vectors
    g: Numbers

    @staticmethod
    def of(centroids: Vectors, bags: Bags, lexicon: Lexicon, weights: str) -> "Scorable":
        return Scorable(centroids, bags, lexicon.unit, importance(lexicon, weights))._with_own_words()

    def __len__(self) -> int:
        return len(self.bags)

    def take(self, rows: Integers) -> "Scorable":
        return Scorable(self.centroids[rows], self.bags.take(rows), self.unit, self.g)._with_own_words()

    @cached_property
    def shares(self) -> csr_array:
        """Each distinct word's share of its text's importance."""
        g = self.g[self.bags.words]
        parts = ((g / self.bags.total(g)[self.bags.owners]).astype(np.float32), self.bags.words, self.bags.offsets)
        shares = csr_array(parts, shape=(len(self), len(self.g)), copy=True)
        shares.sum_duplicates()
        return shares

    def _with_own_words(self) -> "Scorable":
        used, words = np.unique(self.bags.words, return_inverse=True)
        return Scorable(self.centroids, Bags(words, self.bags.lengths), self.unit[used], self.g[used])


@dataclass(frozen=True)
class Scored(Columns):
    """Pairs of a query and a text."""

    queries: Integers
    texts: Integers
    scores: Numbers

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return super().joined([cls(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0)), *parts])

    def best(self, k: int, ties: int = 0) -> "Scored":
        """By query, best first: k of each, and up to `ties` more that score the same as the k-th."""
        ordered = self.take(np.lexsort((self.texts, -self.scores, self.queries)))
        places = np.arange(len(ordered.queries))
        firsts = np.searchsorted(ordered.queries, ordered.queries)
        least = ordered.scores[np.minimum(firsts + k - 1, places)]
        return ordered.take(np.flatnonzero((ordered.scores >= least) & (places - firsts < k + ties)))

    def spans(self, queries: int) -> list[slice]:
        """Each query's pairs, once they are in order."""
        ends = np.searchsorted(self.queries, np.arange(queries + 1)).tolist()
        return [*map(slice, ends, ends[1:])]


def best_texts(queries: Scorable, texts: Scorable, plan: Nearest, k: int, ties: int = 0) -> Scored:
    """Return what `Scored.best` would keep of all the pairs."""
    found = []
    for rows in _groups(queries, _NUMBERS_AT_ONCE // max(len(texts), len(texts.g))):
        scorer = _Scorer(queries.take(rows), texts, plan)
        for some in slices(len(rows), _QUERIES_AT_ONCE):
            part = scorer.contenders(some, k).best(k, ties)
            found.append(Scored(rows[some][part.queries], part.texts, part.scores))
    return Scored.joined(found)


class _Scorer:
    def __init__(self, queries: Scorable, texts: Scorable, plan: Nearest) -> None:
        self._queries, self._texts, self._plan = queries, texts, plan
        if plan.align:
            by_text_word = np.clip(texts.unit @ queries.unit.T, 0, 1)
            self._by_query_word = np.ascontiguousarray(by_text_word.T)
            # Each query word's best match in each text.
            self._matches = _maxima(texts.shares, by_text_word)
            self._sloped = texts.shares * np.float32(plan.align * _SLOPE)

    def contenders(self, rows: slice, k: int) -> Scored:
        """Every pair that is among its query's best k, and some others. The tables here have a row for each text."""
        plan = self._plan
        cosines = self._texts.centroids @ (self._queries.centroids[rows] * np.float32(plan.cosine)).T
        if not plan.align:
            texts, queries = _reaching(cosines, _under_kth(cosines, k) - _SLACK)
            return Scored(queries, texts, cosines[texts, queries].astype(float).round(DECIMALS) + 0.0)
        shares = self._queries.shares[rows]
        recalls = self._sloped @ np.ascontiguousarray(_maxima(shares, self._by_query_word).T)
        bounds = cosines + recalls

        def reaching(least: Numbers) -> Scored:
            texts, queries = _reaching(bounds, least)
            recall = recalls[texts, queries].astype(float) / (plan.align * _SLOPE)
            scores = plan.align * harmonic_mean(self._precision(shares, queries, texts), recall)
            return Scored(queries, texts, (scores + cosines[texts, queries]).round(DECIMALS) + 0.0)

        likely = reaching(_under_kth(bounds, 2 * k)).best(k)
        kth = likely.scores[np.cumsum(np.bincount(likely.queries)) - 1]
        found = reaching(kth - plan.align * _INTERCEPT - _SLACK)
        return found.take(np.flatnonzero(found.scores >= kth[found.queries]))

    def _precision(self, shares: csr_array, queries: Integers, texts: Integers) -> Numbers:
        totals = np.empty(len(queries))
        for some in blocks(len(queries), int(np.diff(shares.indptr).max()), 4 * _NUMBERS_IN_CACHE):
            words = shares[queries[some]]
            places = np.repeat(texts[some] * self._matches.shape[1], np.diff(words.indptr)) + words.indices
            totals[some] = np.add.reduceat(self._matches.take(places) * words.data, words.indptr[:-1])
        return totals


def _groups(queries: Scorable, words: int) -> Iterator[Integers]:
    """Runs of queries with at most so many distinct words among them, or of one query."""
    pending = [np.arange(len(queries))] if len(queries) else []
    while pending:
        rows = pending.pop()
        if len(rows) == 1 or len(np.unique(queries.bags.take(rows).words)) <= words:
            yield rows
        else:
            pending += np.array_split(rows, 2)[::-1]


def _maxima(members: csr_array, table: Vectors) -> Vectors:
    """For each row of `members`, the greatest of the rows of `table` that it names. None is empty."""
    lists = Lists(members.indices, np.diff(members.indptr))
    maxima, order = np.empty((len(lists), table.shape[1]), np.float32), np.argsort(lists.lengths, kind="stable")
    for alike in (order[run] for run in equal_runs(lists.lengths[order])):
        named = lists.take(alike).values.reshape(len(alike), -1)
        for some in blocks(len(alike), named.shape[1] * table.shape[1], 2 * _NUMBERS_IN_CACHE):
            maxima[alike[some]] = table[named[some].T].max(axis=0)
    return maxima


def _under_kth(table: Vectors, k: int) -> Numbers:
    """For each column, a number that its k greatest reach, and few others. Selecting among maxima is far quicker."""
    if len(table) <= k:
        return np.full(table.shape[1], -np.inf)
    fold = min(max(len(table) // (8 * k), 1), 64)
    maxima = table[: len(table) // fold * fold].reshape(fold, -1, table.shape[1]).max(axis=0)
    return np.partition(np.ascontiguousarray(maxima.T), -k, axis=1)[:, -k]


def _reaching(table: Vectors, least: Numbers) -> tuple[Integers, Integers]:
    return np.divmod(np.flatnonzero(table >= least.astype(np.float32)), table.shape[1])
