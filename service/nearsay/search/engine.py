"""The retrieval engine: a planner picks the source of candidates, and one scorer keeps each query's best bags.

The plan depends on the index, the filter and the options, and never on the number of queries. So a query gets the same
answer alone as in any batch.
"""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
from psycopg.errors import InFailedSqlTransaction

from nearsay.algorithms import retrieval
from nearsay.algorithms.arrays import slices, slices_within
from nearsay.algorithms.bags import Numbers
from nearsay.algorithms.kernels import COMPILED
from nearsay.algorithms.postings import bag_lengths
from nearsay.algorithms.retrieval import Centroid, Nearest, main_centroid
from nearsay.algorithms.scored import Scored
from nearsay.algorithms.scoring import pair_scores, rounded
from nearsay.search import candidates
from nearsay.search.candidates import Block, Need, Source
from nearsay.search.searched import IndexBags, Searched

T = TypeVar("T")

# This many queries are analysed together, and share one snapshot of the index. A step of a job takes as many.
QUERIES = 4_096

# Memory budgets: the candidates of one block of queries, and the words of the bags that are scored at once.
_CANDIDATES_AT_ONCE = 25_600
_WORDS_AT_ONCE = 2_000_000
# Threads share the transaction's connection and the GIL, so more than these gain little.
_MOST_THREADS = 4
# Roughly what NumPy takes for a block, and for each query of a small index and of a large one.
_BLOCK_SECONDS, _SMALL_SECONDS, _LARGE_SECONDS = 0.03, 0.0002, 0.002


def planned(searched: IndexBags, *, exact: bool = False) -> Source:
    """Choose where the candidates come from."""
    row = searched.index.row
    if exact or row.texts * row.avgtl <= retrieval.SCORED_WORDS:
        return partial(candidates.everything, searched)
    has_graph = searched.index.tables.has_graph and row.texts > retrieval.SCANNED_BAGS
    if not (row.cells or has_graph) or searched.are_few():
        return partial(candidates.by_scan, searched)
    return partial(candidates.by_cells if row.cells else candidates.by_graph, searched)


def usual_candidates(plan: Nearest, weights: str) -> int:
    return retrieval.CANDIDATES if plan.uses_main(weights) else retrieval.CANDIDATES_OFF_CENTROID


def columns_of(plan: Nearest, weights: str) -> set[Centroid]:
    """Return the centroids that a block needs: the one that finds candidates, and the one that scores them."""
    return {main_centroid(weights), plan.column(weights)}


def best_bags(
    searched: Searched, source: Source, block: Block, plan: Nearest, k: int, wanted: int, minimum: float | None = None
) -> Scored:
    """Return each query's k best bags, and any that tie with the last.

    A bag with no words scores `minimum`, or is left out if that is None.
    """
    need, best, size = Need(plan, wanted, np.full(len(block), -np.inf)), Scored.joined([]), len(block)
    for pairs in source(block, need):
        lengths, found = bag_lengths(pairs.bags), [best]
        if not lengths.all():
            wordless, pairs = pairs.take(np.flatnonzero(lengths == 0)), pairs.take(np.flatnonzero(lengths))
            found += [] if minimum is None else [replace(wordless, scores=np.full(len(wordless), float(minimum)))]
        for run in slices_within(bag_lengths(pairs.bags), _WORDS_AT_ONCE):
            found.append(_scored(searched, block, plan, pairs.take(run)))
        best = Scored.joined([each for each in found if len(each)])
        need.floors[:] = best.kth_scores(k, size)
        best = best.take(np.flatnonzero(best.scores >= need.floors[best.queries]))
    return best


def _scored(searched: Searched, block: Block, plan: Nearest, pairs: Scored) -> Scored:
    column = plan.column(searched.weights)
    cosines: Numbers = np.zeros(len(pairs))
    if plan.cosine:
        cosines = candidates.with_cosines(searched, block.asked.probes[column], pairs, column).scores
    if not plan.align:
        return replace(pairs, scores=rounded(plan.cosine * cosines))
    words, lexicon = searched.words(pairs.bags)
    return replace(
        pairs, scores=pair_scores(plan, block.asked, pairs.queries, words, lexicon, searched.weights, cosines)
    )


def in_blocks(queries: int, wanted: int, texts: int, work: Callable[[slice], T]) -> Iterator[T]:
    """Cut the queries into blocks, and yield what `work` makes of each, in order. The blocks run side by side.

    Each query has about `wanted` candidates among so many `texts`.
    """
    runs = slices(queries, _CANDIDATES_AT_ONCE // max(wanted, retrieval.CANDIDATES))
    COMPILED.expect(_BLOCK_SECONDS + queries * (_LARGE_SECONDS if texts > retrieval.SCANNED_BAGS else _SMALL_SECONDS))
    if len(runs) <= 1:
        yield from map(work, runs)
        return
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        futures = [threads.submit(work, run) for run in runs]
        try:
            for future in futures:
                yield future.result()
        except InFailedSqlTransaction as error:
            # A statement of another thread failed first, as by a timeout, and has the error worth raising.
            errors = (future.exception() for future in futures)
            raise next((e for e in errors if e and not isinstance(e, InFailedSqlTransaction)), error) from None
        finally:
            threads.shutdown(cancel_futures=True)
