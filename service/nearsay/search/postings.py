"""Searching by `sts-query`. The posting lists give its exact score, so the engine's scorer is not needed."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Lists
from nearsay.algorithms.measures import Saturation, sat_as_fraction
from nearsay.algorithms.scored import Scored
from nearsay.algorithms.scoring import rounded
from nearsay.indexes.index import Words
from nearsay.search.candidates import Block, summed
from nearsay.search.neighbours import matches_of
from nearsay.search.searched import IndexBags


def best_by_postings(
    searched: IndexBags, block: Block, is_stop: NDArray[np.bool_], k: int, constants: Saturation
) -> Scored:
    """Return each query's k best bags, with ties. `is_stop` marks the stop words in the block's lexicon."""
    asked, index, counted = block.asked, searched.index, np.flatnonzero(~is_stop)
    near, sems = matches_of(index, Words(block.ids, block.df, asked.lexicon), counted)
    lengths = np.zeros(len(is_stop), np.int64)
    lengths[counted] = near.lengths
    # There is a posting list for each match of each word of each query.
    lists = Lists(np.arange(len(sems)), lengths).take(asked.words.values)
    terms, tiers = lists.owners, searched.postings(near.values[lists.values])
    queries, fractions = asked.words.owners[terms], sat_as_fraction(sems[lists.values], index.row.avgtl, constants)
    fractions[:, 0] *= asked.importances("idf")[terms]

    found, most, is_open = [], k + 8, np.ones(len(block), bool)
    while is_open.any():
        own = np.flatnonzero(is_open[queries])
        offered = summed([tier.take(own) for tier in tiers], queries[own], terms[own], fractions[own], most)
        kept = offered.take(np.flatnonzero(searched.has(offered.bags)))
        # A query is searched again, more deeply, if too many of its best bags were removed or fail the filter.
        is_open = (kept.counts(len(block)) < k) & (offered.counts(len(block)) >= most)
        found.append(kept.take(np.flatnonzero(~is_open[kept.queries])))
        most *= 8
    best = Scored.joined(found)
    return replace(best, scores=rounded(best.scores)).among_best(k, len(block))
