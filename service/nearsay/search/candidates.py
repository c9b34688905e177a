"""The sources of candidates. Each yields, for a block of queries, the bags that are worth scoring.

`routines/51_retrieval.sql` and `51_cells.sql` find the same ones for a query in SQL.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from nearsay.algorithms import kernels, retrieval
from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Integers, Numbers, Vectors, products
from nearsay.algorithms.kernels import Spans
from nearsay.algorithms.postings import afforded
from nearsay.algorithms.probing import ENOUGH_PER_CANDIDATE, Effort, likeliest
from nearsay.algorithms.retrieval import Centroid, Nearest, main_centroid
from nearsay.algorithms.scored import Scored
from nearsay.algorithms.scoring import Asked
from nearsay.search.searched import IndexBags, Searched
from nearsay.store import binary

_IN_GRAPH = """
    SELECT array_send(_nearest(i, %(column)s, %(probe)s::vector::halfvec, %(wanted)s, %(predicate)s))
    FROM index_version i WHERE id = %(index)s
"""
# Memory budgets: the cosines in one table, and the centroids that it is made from.
_COSINES_AT_ONCE = 1_600_000
_BAGS_AT_ONCE = 16_000
# An exact search scores this many bags first. Their best scores then rule out most of the others.
_FIRST_BAGS = 1_000


@dataclass(frozen=True)
class Block:
    """Some queries. For each word of their lexicon, `ids` has its id or -1, and `df` its document frequency."""

    asked: Asked
    ids: Integers
    df: Integers

    def __len__(self) -> int:
        return len(self.asked)


@dataclass(frozen=True)
class Need:
    """How the candidates will be scored, and about how many are `wanted` for each query.

    `floors` has the score that a bag must reach for each query. It rises as the candidates are scored.
    """

    plan: Nearest
    wanted: int
    floors: Numbers


# The scores of the pairs that a source yields mean nothing to the scorer.
Source = Callable[[Block, Need], Iterator[Scored]]


def everything(searched: Searched, block: Block, need: Need) -> Iterator[Scored]:
    """Yield every bag whose centroid is near enough for it to be among the best."""
    ids, column = searched.listed(), need.plan.column(searched.weights)
    for start, end in pairwise([0, *range(_FIRST_BAGS, len(ids), _bags_at_once(block)), len(ids)]):
        is_near = np.ones((len(block), end - start), bool)
        if need.plan.cosine and np.isfinite(need.floors).any():
            least = np.array([need.plan.least_cosine(floor) for floor in need.floors.tolist()])
            is_near = _products(searched, block.asked.probes[column], slice(start, end), column) >= least[:, None]
        queries, places = np.nonzero(is_near)
        yield Scored(queries, ids[start + places], np.zeros(len(places)))


def by_scan(searched: Searched, block: Block, need: Need) -> Iterator[Scored]:
    """Yield the bags with the nearest centroids of all, and those that share most words."""
    near = _scanned(searched, block.asked.probes[main_centroid(searched.weights)], need.wanted)
    yield near if len(searched.listed()) <= need.wanted else _with_sharing(searched, block, need, near)


def by_graph(searched: IndexBags, block: Block, need: Need) -> Iterator[Scored]:
    """Do as `by_scan` does, but take the nearest bags from the HNSW graph of an index of layout 1 or 2."""
    index, column, found = searched.index, main_centroid(searched.weights), []
    for query, probe in enumerate(block.asked.probes[column].astype(np.float32)):
        given = {"column": column, "probe": probe if probe.any() else None, "predicate": searched.predicate}
        near = binary.read_array(
            index.tx.optional(bytes, _IN_GRAPH, index=index.id, wanted=need.wanted, **given), ">i8"
        )
        found.append(Scored(np.full(len(near), query), near, np.zeros(len(near))))
    yield _with_sharing(searched, block, need, Scored.joined(found))


def by_cells(searched: IndexBags, block: Block, need: Need) -> Iterator[Scored]:
    """Yield the nearest of the bags that the cells and the postings find, and some more that the postings find."""
    column, size, wanted = main_centroid(searched.weights), len(block), need.wanted
    probes, offered = block.asked.probes[column].astype(np.float32), _sharing_words(searched, block, need)
    sharing = with_cosines(searched, probes, _kept(searched, offered), column)
    # For each bag from the postings that turns out to have been removed, one more of the nearest is kept.
    places = wanted + offered.counts(size) - sharing.counts(size)
    near = with_cosines(searched, probes, _enough(searched, probes, wanted), column).among_best(places, size)
    nearest = Scored.joined([near, sharing.without(near)]).first(places, size)
    extra = wanted // retrieval.CANDIDATES_PER_EXTRA if need.plan.uses_main(searched.weights) else 2 * wanted
    yield Scored.joined([nearest, sharing.without(nearest).first(max(extra, 1), size)])


def with_cosines(searched: Searched, probes: Numbers, pairs: Scored, column: Centroid) -> Scored:
    """Score the pairs by the cosines of their centroids."""
    centroids = searched.centroids(pairs.bags, column)
    return replace(pairs, scores=kernels.cosines(centroids.values, centroids.starts, pairs.queries, probes))


def summed(tiers: list[Spans], queries: Integers, terms: Integers, fractions: Numbers, most: int) -> Scored:
    """Run `kernels.summed_postings` on each tier that `Searched.postings` returns, and merge the results."""
    found = Scored.joined([kernels.summed_postings(tier, queries, terms, fractions, most) for tier in tiers])
    if len(tiers) == 1:
        return found
    least = found.kth_scores(most, queries.max(initial=0) + 1) - kernels.SLACK
    return found.take(np.flatnonzero(found.scores >= least[found.queries]))


def shortlists(searched: IndexBags, probes: Numbers, wanted: int, reach: float) -> Scored:
    """Return the bags whose sign bits agree best with each probe, which is a query's centroid.

    Some of the bags may have been removed, or fail the filter. `Effort.of` explains `reach`.
    """
    row, cells = searched.index.row, searched.index.cells()
    effort, single = Effort.of(row.built_passages, row.cells, wanted, reach), probes.astype(np.float32)
    parts = searched.parts().probed(products(single, cells.centres), effort)
    return likeliest(searched.entries(parts.values), parts.offsets, products(single, cells.axes), effort.kept)


def _enough(searched: IndexBags, probes: Numbers, wanted: int, reach: float | None = None) -> Scored:
    """Return the shortlisted bags that pass the filter. If too few do, more cells are read, or all bags scanned."""
    reach, enough = reach or 1 + searched.is_filtered, ENOUGH_PER_CANDIDATE * max(wanted, retrieval.CANDIDATES)
    # About one bag in `reach` passes the filter. Once so few pass, scanning them costs less than reading more cells.
    if reach > 2 and reach * enough > searched.index.row.passages / reach:
        return _scanned(searched, probes, wanted)
    found, size = _kept(searched, shortlists(searched, probes, wanted, reach)), len(probes)
    if searched.is_filtered:
        found = found.first(3 * enough, size)
    had = found.counts(size)
    if had.min() >= enough:
        return found
    wider = [found.take(np.flatnonzero(had[found.queries] >= enough))]
    for query in np.flatnonzero(had < enough).tolist():
        again = _enough(searched, probes[[query]], wanted, reach * 3 * enough / max(had[query], 1))
        wider.append(replace(again, queries=again.queries + query))
    return Scored.joined(wider)


def _scanned(searched: Searched, probes: Numbers, wanted: int) -> Scored:
    ids, column, best = searched.listed(), main_centroid(searched.weights), Scored.joined([])
    for run in slices(len(ids), max(_bags_at_once(probes), wanted)):
        table = _products(searched, probes, run, column)
        kth = min(wanted, table.shape[1])
        queries, places = np.divmod(np.flatnonzero(table >= np.partition(table, -kth)[:, -kth, None]), table.shape[1])
        found = Scored(queries, ids[run][places], table[queries, places].astype(float))
        best = Scored.joined([best, found]).among_best(wanted, len(probes)) if len(best) else found
    return best.first(wanted, len(probes)) if len(best) > wanted * len(probes) else best


def _sharing_words(searched: Searched, block: Block, need: Need) -> Scored:
    """Return the bags that share the most important words with each query, relative to their length.

    Without a filter the bags are not tested, so some of them may have been removed from the index.
    """
    if not need.plan.align and need.plan.uses_main(searched.weights):
        return Scored.joined([])
    words, wanted = block.asked.words, need.wanted
    ids, df = block.ids[words.values], block.df[words.values]
    read = afforded(words.owners, ids, df, retrieval.POSTINGS_PER_CANDIDATE * wanted)
    queries = words.owners[read]
    fractions = np.column_stack(
        [block.asked.importances(searched.weights)[read], words.lengths[queries], np.ones(len(read))]
    )
    most = (retrieval.SHARING_PER_CANDIDATE if searched.is_filtered else 2) * wanted
    found = summed(searched.postings(ids[read]), queries, read, fractions, most).first(most, len(block))
    return _kept(searched, found).first(2 * wanted, len(block)) if searched.is_filtered else found


def _with_sharing(searched: Searched, block: Block, need: Need, near: Scored) -> Scored:
    return Scored.joined([near, _kept(searched, _sharing_words(searched, block, need)).without(near)])


def _kept(searched: Searched, pairs: Scored) -> Scored:
    is_kept = searched.has(pairs.bags)
    return pairs if is_kept.all() else pairs.take(np.flatnonzero(is_kept))


def _products(searched: Searched, probes: Numbers, run: slice, column: Centroid) -> Vectors:
    """Return a row for each probe, with its products with a run of the bags' centroids, in single precision."""
    return products(probes.astype(np.float32), searched.table(run, column))


def _bags_at_once(queries: Block | Numbers) -> int:
    return min(_COSINES_AT_ONCE // len(queries), _BAGS_AT_ONCE)
