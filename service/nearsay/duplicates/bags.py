"""Scoring bags, and texts that the index does not hold, against each other by `blend`."""

import numpy as np

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.kernels import Spans
from nearsay.algorithms.measures import Saturation
from nearsay.algorithms.retrieval import BLEND
from nearsay.algorithms.scoring import Asked, pair_scores
from nearsay.indexes.bags import LiveBags
from nearsay.indexes.index import Index
from nearsay.search.pairs import PairScorer

_PAIRS_AT_ONCE = 5_000  # a memory budget


def blend(index: Index, live: LiveBags, a: Integers, b: Integers) -> Numbers:
    """Score row `a[i]` of the bags against row `b[i]`."""
    scores, order, texts = np.zeros(len(a)), np.argsort(a, kind="stable"), Spans.of(live.bags)
    for rows in (order[run] for run in slices(len(a), _PAIRS_AT_ONCE)):
        firsts, queries = np.unique(a[rows], return_inverse=True)
        lexicon = index.lexicon(live.bags.take(np.union1d(firsts, b[rows])).words)
        asked = Asked.of(live.bags.take(firsts), lexicon)
        cosines = np.vecdot(live.vectors[a[rows]], live.vectors[b[rows]])
        scores[rows] = pair_scores(BLEND, asked, queries, texts.take(b[rows]), lexicon, index.space.weights, cosines)
    return scores


def blend_of_texts(index: Index, a: list[str], b: list[str]) -> Numbers:
    """Score text `a[i]` against text `b[i]`, without asking a disambiguator about their senses."""
    scorer = PairScorer(index.tx, index.space.without_senses, [*zip(a, b, strict=True)], index=index)
    return scorer.scores("blend", Saturation())
