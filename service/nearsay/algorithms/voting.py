"""A text's label, from the labelled texts nearest to it. The SQL function `_votes` does the same.

A label gains from each neighbour's score, and from how well its neighbours *together* cover the text's words: one may
have "card" and another "abroad".
"""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.bags import Integers, Lists, Numbers
from nearsay.algorithms.measures import DECIMALS

# These four were tuned on held-out train texts, and checked on dev splits (docs/benchmarks.md).
NEIGHBOURS = 50
TEMPERATURE = 0.05
VOTE_WEIGHT = 0.75
COVER_WEIGHT = 7.5
# Labels that no neighbour has keep this much of the leader's odds.
UNSEEN_ODDS = 1e-4
# An answer shows at most this many other labels, and this many texts as evidence.
SHOWN = 3


@dataclass(frozen=True)
class Neighbours:
    """`matches` has a row for each neighbour, with its best match for each of the text's words."""

    scores: Numbers
    matches: Numbers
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
