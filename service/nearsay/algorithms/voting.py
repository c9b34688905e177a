"""A text's label, from the labelled texts nearest to it. The SQL function `_votes` does the same.

A label gains from each neighbour's score, and from how well its neighbours *together* cover the text's words: one may
have "card" and another "abroad".
"""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.arrays import blocks
from nearsay.algorithms.bags import Bags, Integers, Lists, Numbers, Vectors
from nearsay.algorithms.measures import DECIMALS, harmonic_mean
from nearsay.algorithms.retrieval import BLEND

# These four were tuned on held-out train texts, and checked on dev splits (docs/benchmarks.md).
NEIGHBOURS = 50
TEMPERATURE = 0.05
VOTE_WEIGHT = 0.75
COVER_WEIGHT = 7.5
# Labels that no neighbour has keep this much of the leader's odds.
UNSEEN_ODDS = 1e-4
# An answer shows at most this many other labels, and this many texts as evidence.
SHOWN = 3

_NUMBERS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Neighbours:
    """`matches` has a row for each neighbour, with its best match for each of the text's words."""

    scores: Numbers
    matches: Vectors
    word_shares: Numbers


@dataclass(frozen=True)
class Vote:
    """Labels, the leader first, with their odds against it. `nearness` is the best neighbour's score."""

    labels: Integers
    odds: Numbers
    nearness: float

    @property
    def rest(self) -> float:
        return float(self.odds[1:].sum()) + UNSEEN_ODDS

    @property
    def lead(self) -> float:
        """The leader's log odds against all the others."""
        return -float(np.log(self.rest))


def scored(words: Vectors, word_g: Numbers, unit: Vectors, g: Numbers, texts: Bags, cosines: Numbers) -> Neighbours:
    """Score by `blend`, given the centroids' cosines. `texts` point into `unit` and `g`, and each has a word."""
    matches, recalls = [], []
    runs = blocks(len(texts), int(texts.lengths.max()) * max(len(words), unit.shape[1]), _NUMBERS_AT_ONCE)
    for some in [texts] if len(runs) == 1 else map(texts.take, runs):
        similar, weights, starts = np.clip(words @ unit[some.words].T, 0, 1), g[some.words], some.offsets[:-1]
        matches.append(np.maximum.reduceat(similar, starts, axis=1).T)
        recalls.append(np.add.reduceat(similar.max(axis=0) * weights, starts) / np.add.reduceat(weights, starts))
    best, shares = np.concatenate(matches), word_g / word_g.sum()
    aligned = harmonic_mean(best @ shares, np.concatenate(recalls))
    return Neighbours(BLEND.scores(aligned, cosines).round(DECIMALS), best, shares)


def vote(neighbours: Neighbours, labels: Lists, shares: Numbers) -> Vote:
    """Copies of a text are one neighbour, with one vote, which is divided among their `labels` in these `shares`."""
    order = np.argsort(labels.values, kind="stable")
    ordered, voters = labels.values[order], labels.owners[order]
    starts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    nearness = float(neighbours.scores.max())
    votes = np.add.reduceat(shares[order] * np.exp((neighbours.scores[voters] - nearness) / TEMPERATURE), starts)
    cover = np.maximum.reduceat(neighbours.matches[voters], starts) @ neighbours.word_shares
    strength = (VOTE_WEIGHT * np.log(votes) + COVER_WEIGHT * cover).round(DECIMALS)
    ranks = np.argsort(-strength, kind="stable")
    return Vote(ordered[starts][ranks], np.exp(strength[ranks] - strength[ranks[0]]), nearness)
