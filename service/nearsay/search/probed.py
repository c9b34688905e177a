"""The batch engine for a large index: each query gets the candidates of a single search, but a bag is read only once.

Two threads share the transaction's connection, so that one works while the other waits for Postgres.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import psycopg
from numpy.typing import NDArray

from nearsay.algorithms import retrieval
from nearsay.algorithms.arrays import among_best, distinct, slices, slices_within
from nearsay.algorithms.bags import Bags, Integers, Numbers, directions
from nearsay.algorithms.many_to_many import Scored
from nearsay.algorithms.measures import DECIMALS, importance
from nearsay.algorithms.one_to_many import scores_of_one
from nearsay.algorithms.postings import afforded, bag_lengths, most_shared
from nearsay.algorithms.probing import ENOUGH_PER_CANDIDATE, Effort, near_cells
from nearsay.algorithms.retrieval import Nearest
from nearsay.indexes.bags import Part, StoredBags
from nearsay.indexes.cells import read_parts
from nearsay.search.cells import best_of
from nearsay.search.queries import Queries

R = TypeVar("R")
T = TypeVar("T", bound=np.generic)

# This many queries share one reading of the bags.
QUERIES = 12_000

_THREADS = 2
_QUERIES_AT_ONCE = 200
_BAGS_AT_ONCE = 5_000
_CENTROID_NUMBERS_AT_ONCE = 64_000_000
_WORDS_AT_ONCE = 32_000_000
# A query that needs more cosines of words than this is left to a single search, which aligns in blocks.
_MOST_WORD_PAIRS = 8_000_000


@dataclass(frozen=True)
class _Candidates:
    """A query's bags, sorted. `sharing` has the places of the postings' best. A removed bag's cosine is NaN."""

    bags: Integers
    cosines: Numbers
    sharing: Integers
    only_sharing: int


def best_bags(queries: Queries, plan: Nearest, k: int, wanted: int, ties: int) -> Scored:
    """Return the best bags of each query that has words, apart from those that only a single search can answer."""
    if not len(queries.worded):
        return Scored.joined([])
    with ThreadPoolExecutor(_THREADS) as threads:
        try:
            return _Batch(queries, plan, wanted, threads).scored(k).best(k, ties)
        finally:
            threads.shutdown(cancel_futures=True)


def _runs(rows: NDArray[T], size: int = _QUERIES_AT_ONCE) -> list[NDArray[T]]:
    return [rows[run] for run in slices(len(rows), size)]


class _Batch:
    def __init__(self, queries: Queries, plan: Nearest, wanted: int, threads: ThreadPoolExecutor) -> None:
        self._index = index = queries.index
        self._plan, self._wanted, self._threads = plan, wanted, threads
        self._turn = threading.Lock()
        self._failure: psycopg.Error | None = None
        self._column = plan.column(index.space.weights)
        self._probes, self._words = queries.centroids(self._column), queries.words
        g = importance(self._words.lexicon, index.space.weights)
        self._asked = [(rows, g[rows] * repeats) for rows, repeats in queries.distinct_words()]
        self._effort = Effort.of(index.row.built_texts, index.row.cells, wanted)
        self._parts = read_parts(index.tables, np.arange(index.row.cells))
        # The large products come first, since BLAS's own threads would compete with these.
        self._along_axes = self._probes @ index.cells().axes.T
        self._probed = [
            self._parts.probed(cells, cosines, self._effort.read)
            for probes in _runs(self._probes)
            for cells, cosines in zip(*near_cells(probes, index.cells().centres, self._effort.cells), strict=True)
        ]

    def scored(self, k: int) -> Scored:
        # This is many small operations, which threads would only slow.
        found = [each for rows in _runs(np.arange(len(self._asked))) for each in self._candidates(rows)]
        self._measure(found)
        chosen = [self._chosen(row, each) for row, each in enumerate(found)]
        groups = slices_within(np.array([bag_lengths(bags).sum() for bags, _ in chosen]), _WORDS_AT_ONCE)
        return Scored.joined([part for rows in groups for part in self._scores(chosen, np.r_[rows], k)])

    def _in_runs(self, work: Callable[[Integers], R], rows: Integers, size: int = _QUERIES_AT_ONCE) -> list[R]:
        return [*self._threads.map(work, _runs(rows, size))]

    def _candidates(self, rows: Integers) -> list[_Candidates]:
        index, effort, ids = self._index, self._effort, self._words.ids
        probed = [self._probed[row] for row in rows]
        parts = distinct(np.concatenate(probed))
        entries = dict(zip(parts.tolist(), index.entries(self._parts, parts), strict=True))
        budget, asked = retrieval.POSTINGS_PER_CANDIDATE * self._wanted, [self._asked[row] for row in rows]
        read = [afforded(ids[words], self._words.df[words], budget if self._plan.align else -1) for words, _ in asked]
        postings = index.postings(
            {*np.concatenate([ids[w[at]] for (w, _), at in zip(asked, read, strict=True)]).tolist()}
        )
        found = []
        for own, along, (words, weights), at in zip(probed, self._along_axes[rows], asked, read, strict=True):
            near = best_of([entries[part] for part in own.tolist()], along, effort)
            lists = [postings[word] for word in ids[words[at]].tolist()]
            sharing = most_shared(lists, weights[at], len(weights), 2 * self._wanted)
            bags = distinct(np.concatenate([near, sharing]))
            cosines = np.full(len(bags), np.nan, np.float32)
            found.append(_Candidates(bags, cosines, np.searchsorted(bags, sharing), len(bags) - len(near)))
        return found

    def _measure(self, found: Sequence[_Candidates]) -> None:
        """Fill in their cosines."""
        every, dimensions = distinct(np.concatenate([each.bags for each in found])), self._index.space.dimensions
        probes, size = directions(self._probes)[0], _CENTROID_NUMBERS_AT_ONCE // dimensions
        table = np.empty((min(size, len(every)), dimensions), np.float32)

        def read(block: Integers, rows: Integers) -> None:
            stored = self._read(block[rows], "centroids")
            table[rows] = np.nan
            table[np.searchsorted(block, stored.ids)] = stored.centroids()

        def measure(block: Integers, rows: Integers) -> None:
            for row in rows.tolist():
                bags = found[row].bags
                span = slice(*bags.searchsorted((block[0], block[-1] + 1)))
                found[row].cosines[span] = np.vecdot(table.take(block.searchsorted(bags[span]), 0), probes[row])

        for block in _runs(every, size):
            self._in_runs(partial(read, block), np.arange(len(block)), _BAGS_AT_ONCE)
            self._in_runs(partial(measure, block), np.arange(len(found)))

    def _chosen(self, row: int, found: _Candidates) -> tuple[Integers, Numbers]:
        is_live, none = ~np.isnan(found.cosines), (found.bags[:0], found.cosines[:0])
        enough = ENOUGH_PER_CANDIDATE * max(self._wanted, retrieval.CANDIDATES)
        if is_live.sum() - found.only_sharing < enough or not self._probes[row].any():
            return none
        order, is_sharing = np.argsort(-found.cosines, kind="stable"), np.zeros(len(is_live), bool)
        is_sharing[found.sharing] = is_live[found.sharing]
        # A removed bag from the postings gives its place to one more of the nearest.
        nearest, rest = np.split(order[: is_live.sum()], [self._wanted + np.count_nonzero(~is_live[found.sharing])])
        rows = np.sort(np.append(nearest, rest[is_sharing[rest]][: self._wanted // retrieval.CANDIDATES_PER_EXTRA]))
        word_pairs = len(self._asked[row][0]) * bag_lengths(found.bags[rows]).sum()
        return (found.bags[rows], found.cosines[rows]) if word_pairs <= _MOST_WORD_PAIRS else none

    def _scores(self, chosen: Sequence[tuple[Integers, Numbers]], rows: Integers, k: int) -> list[Scored]:
        index, plan = self._index, self._plan
        every = distinct(np.concatenate([chosen[row][0] for row in rows])) if plan.align else rows[:0]
        read = self._in_runs(lambda ids: self._read(ids, "words").words().words, every, _BAGS_AT_ONCE)
        texts = Bags(np.concatenate([np.zeros(0, np.int32), *read]), bag_lengths(every))
        lexicon = index.lexicon(np.flatnonzero(np.bincount(texts.words)))
        g = importance(lexicon, index.space.weights)

        def scored(row: int) -> Scored:
            (bags, cosines), (words, weights) = chosen[row], self._asked[row]
            theirs, asked = (
                texts.take(every.searchsorted(bags)) if plan.align else texts,
                self._words.lexicon.unit[words],
            )
            scores = scores_of_one(plan, asked, weights, lexicon.unit, g, theirs, cosines.astype(float))
            best = among_best(scores := scores.round(DECIMALS) + 0.0, k)
            return Scored(np.full(len(best), row), bags[best], scores[best])

        return self._in_runs(lambda some: Scored.joined([*map(scored, some.tolist())]), rows)

    def _read(self, ids: Integers, part: Part) -> StoredBags:
        with self._turn:
            # After a timeout, the other thread would only be told that the transaction has failed.
            if self._failure:
                raise self._failure
            try:
                return StoredBags(self._index, ids, part, column=self._column, need_centroid=part == "centroids")
            except psycopg.Error as error:
                self._failure = error
                raise
