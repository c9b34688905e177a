"""The retrieval engine: a planner picks the source of candidates, and one scorer keeps each query's best bags.

The plan depends on the index, the filter and the options, and never on the number of queries. So a query gets the same
answer alone as in any batch.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from nearsay.algorithms import retrieval
from nearsay.algorithms.arrays import slices, slices_within
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.kernels import Spans
from nearsay.algorithms.postings import bag_lengths
from nearsay.algorithms.retrieval import Centroid, Nearest, main_centroid
from nearsay.algorithms.scored import Scored
from nearsay.algorithms.scoring import ROUGH_ERROR, pair_scores, rounded
from nearsay.search import candidates
from nearsay.search.candidates import Block, Need, Source
from nearsay.search.searched import IndexBags, Searched
from nearsay.search.threads import side_by_side

T = TypeVar("T")
# A function that scores query `queries[i]` against the words of text i, for each i.
WordsPart = Callable[[Integers, Spans], Numbers]

# This many queries are analysed together, and share one snapshot of the index. A step of a job takes as many.
QUERIES = 4_096

# Memory budgets: the candidates of one block of queries, and the words of the bags that are scored at once.
_CANDIDATES_AT_ONCE = 12_800
_WORDS_AT_ONCE = 2_000_000


def planned(searched: IndexBags, *, exact: bool = False) -> Source:
    """Choose where the candidates come from."""
    row = searched.index.row
    if scores_everything(searched, exact=exact):
        return partial(candidates.everything, searched)
    has_graph = searched.index.tables.has_graph and row.passages > retrieval.SCANNED_BAGS
    if not (row.cells or has_graph) or searched.are_few():
        return partial(candidates.by_scan, searched)
    return partial(candidates.by_cells if row.cells else candidates.by_graph, searched)


def scores_everything(searched: IndexBags, *, exact: bool) -> bool:
    return exact or searched.index.row.passages * searched.index.row.avgtl <= retrieval.SCORED_WORDS


def usual_candidates(plan: Nearest, weights: str) -> int:
    if isinstance(plan, retrieval.Relevant):
        return retrieval.RELEVANT_CANDIDATES
    return retrieval.CANDIDATES if plan.uses_main(weights) else retrieval.CANDIDATES_OFF_CENTROID


def columns_of(plan: Nearest, weights: str) -> set[Centroid]:
    """Return the centroids that a block needs: the one that finds candidates, and the one that scores them."""
    return {main_centroid(weights), plan.column(weights)}


def best_bags(
    searched: Searched, source: Source, block: Block, plan: Nearest, k: int, wanted: int, minimum: float | None = None,
    words_part: WordsPart | None = None,
) -> Scored:  # fmt: skip
    """Return each query's k best bags, and any that tie with the last.

    A bag with no words scores `minimum`, or is left out if that is None. `words_part` takes the place of `align`.
    """
    need, best, size = Need(plan, wanted, np.full(len(block), -np.inf)), Scored.joined([]), len(block)
    for pairs in source(block, need):
        lengths, found = bag_lengths(pairs.bags), [best]
        if not lengths.all():
            wordless, pairs = pairs.take(np.flatnonzero(lengths == 0)), pairs.take(np.flatnonzero(lengths))
            found += [] if minimum is None else [replace(wordless, scores=np.full(len(wordless), float(minimum)))]
        for run in slices_within(bag_lengths(pairs.bags), _WORDS_AT_ONCE):
            found.append(_scored(searched, block, plan, pairs.take(run), k, words_part))
        best = Scored.joined([each for each in found if len(each)])
        need.floors[:] = best.kth_scores(k, size)
        best = best.take(np.flatnonzero(best.scores >= need.floors[best.queries]))
    return best


def _scored(
    searched: Searched, block: Block, plan: Nearest, pairs: Scored, k: int, words_part: WordsPart | None
) -> Scored:
    """Score the pairs. Those that a rough score shows to be outside their query's k best may be left out."""
    column, asked, weights = plan.column(searched.weights), block.asked, searched.weights
    cosines: Numbers = np.zeros(len(pairs))
    if plan.cosine:
        cosines = candidates.with_cosines(searched, asked.probes[column], pairs, column).scores
    if not plan.align:
        return replace(pairs, scores=rounded(plan.cosine * cosines))
    words, lexicon = searched.words(pairs.bags)
    if words_part:
        return replace(pairs, scores=rounded(plan.scores(words_part(pairs.queries, words), cosines)))
    if len(block) > 1 and len(pairs) > 4 * k * len(block):
        rough = pair_scores(plan, asked.roughly(), pairs.queries, words, lexicon, weights, cosines)
        least = replace(pairs, scores=rough).kth_scores(k, len(block)) - 2 * ROUGH_ERROR
        rows = np.flatnonzero(rough >= least[pairs.queries])
        pairs, words, cosines = pairs.take(rows), words.take(rows), cosines[rows]
    return replace(pairs, scores=pair_scores(plan, asked, pairs.queries, words, lexicon, weights, cosines))


def in_blocks(queries: int, wanted: int, work: Callable[[slice], T]) -> Iterator[T]:
    """Cut the queries, which have about `wanted` candidates each, into blocks. Yield what `work` makes of each."""
    return side_by_side(work, slices(queries, _CANDIDATES_AT_ONCE // max(wanted, retrieval.CANDIDATES)))
