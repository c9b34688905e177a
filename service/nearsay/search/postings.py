"""The retrieval `Postings`, whose source needs no scorer: a query's postings give the exact score of `sts-query`."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Lists
from nearsay.algorithms.kernels import summed_postings
from nearsay.algorithms.measures import Saturation, sat_as_fraction
from nearsay.algorithms.scored import Scored
from nearsay.algorithms.scoring import rounded
from nearsay.indexes.index import Words
from nearsay.search.candidates import Block
from nearsay.search.neighbours import neighbours_of
from nearsay.search.searched import IndexBags


def best_by_postings(
    searched: IndexBags, block: Block, is_stop: NDArray[np.bool_], k: int, constants: Saturation
) -> Scored:
    """Return each query's k best bags, and any that tie with the last. `is_stop` goes by the block's lexicon."""
    asked, index, rows = block.asked, searched.index, np.flatnonzero(~is_stop)
    matched: list[dict[int, float]] = [{} for _ in is_stop]
    for row, near in zip(rows, neighbours_of(index, Words(block.ids, block.df, asked.lexicon), rows), strict=True):
        own = {int(block.ids[row]): 1.0} if block.ids[row] >= 0 else {}
        matched[row] = own | dict(sorted(near.items(), key=lambda match: -match[1]))
    ids = np.array([word for each in matched for word in each], np.int64)
    sems = np.array([sem for each in matched for sem in each.values()])
    # There is a posting list for each match of each word of each query.
    lists = Lists(np.arange(len(ids)), np.array([*map(len, matched)])).take(asked.words.values)
    terms, postings = lists.owners, searched.postings(ids).take(lists.values)
    queries, fractions = asked.words.owners[terms], sat_as_fraction(sems[lists.values], index.row.avgtl, constants)
    fractions[:, 0] *= asked.importances("idf")[terms]

    found, most, is_open = [], k + 8, np.ones(len(block), bool)
    while is_open.any():
        own_lists = np.flatnonzero(is_open[queries])
        offered = summed_postings(
            postings.take(own_lists), queries[own_lists], terms[own_lists], fractions[own_lists], most
        )
        kept = offered.take(np.flatnonzero(searched.has(offered.bags)))
        # Where too many of the best were removed or fail the filter, more are offered.
        is_open = (kept.counts(len(block)) < k) & (offered.counts(len(block)) >= most)
        found.append(kept.take(np.flatnonzero(~is_open[kept.queries])))
        most *= 8
    best = Scored.joined(found)
    return replace(best, scores=rounded(best.scores)).among_best(k, len(block))
