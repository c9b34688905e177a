"""Scoring bags, and texts that the index does not hold, against each other by `blend`."""

import numpy as np

from nearsay.algorithms.arrays import slices
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.measures import DECIMALS, MEASURES, Pairs, Saturation
from nearsay.algorithms.retrieval import BLEND
from nearsay.indexes.bags import LiveBags
from nearsay.indexes.index import Index
from nearsay.search.pairs import PairScorer

_PAIRS_AT_ONCE = 20_000  # a memory budget


def blend(index: Index, live: LiveBags, a: Integers, b: Integers) -> Numbers:
    """Score row `a[i]` of the bags against row `b[i]`."""
    scores = np.zeros(len(a))
    for batch in slices(len(a), _PAIRS_AT_ONCE):
        first, second = live.bags.take(a[batch]), live.bags.take(b[batch])
        lexicon = index.lexicon(np.concatenate([first.words, second.words]))
        pairs = Pairs(first, second, lexicon, np.zeros(0, bool), index.space.weights, index.row.avgtl)
        cosines = np.einsum("ij,ij->i", live.vectors[a[batch]], live.vectors[b[batch]])
        scores[batch] = BLEND.scores(MEASURES["align"].scores(pairs, Saturation()), cosines)
    return scores.round(DECIMALS)


def blend_of_texts(index: Index, a: list[str], b: list[str]) -> Numbers:
    """Score text `a[i]` against text `b[i]`, without asking a disambiguator about their senses."""
    scorer = PairScorer(index.tx, index.space.without_senses, [*zip(a, b, strict=True)], index=index)
    return scorer.scores("blend", Saturation())
