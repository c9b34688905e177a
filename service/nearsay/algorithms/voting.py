"""A text's label, from the labelled texts nearest to it. The SQL function `_votes` does the same.

A label gains from each neighbour's score, and from how well its neighbours *together* cover the text's words: one may
have "card" and another "abroad".
"""

from dataclasses import dataclass

import numpy as np

from nearsay.algorithms.bags import Integers, Lists, Numbers
from nearsay.algorithms.measures import DECIMALS
from nearsay.algorithms.scored import Scored

# These four were tuned on held-out train texts, and checked on dev splits (docs/benchmarks.md).
NEIGHBOURS = 50
TEMPERATURE = 0.05
VOTE_WEIGHT = 0.75
COVER_WEIGHT = 7.5
# The neighbours are chosen from this many candidates. A scan of an index with no cells is exact, so it needs fewer.
CANDIDATES, SCANNED_CANDIDATES = 100, 56
# Labels that no neighbour has keep this much of the leader's odds.
UNSEEN_ODDS = 1e-4
# An answer shows at most this many other labels, and this many texts as evidence.
SHOWN = 3


@dataclass(frozen=True)
class Neighbours:
    """The neighbours of some texts, which are the queries of `pairs`.

    For each pair in turn, `covers` has a number for each of its text's `words`: that word's share of the text's
    importance, times its best match in the neighbour.
    """

    pairs: Scored
    covers: Numbers
    words: Integers


@dataclass(frozen=True)
class Votes:
    """For each of `queries`: its labels, the leader first, and its best neighbour's score.

    `odds` has each label's odds against its leader. `backers` has the best neighbours that have the leader's label.
    """

    queries: Integers
    labels: Lists
    odds: Numbers
    nearness: Numbers
    backers: Scored

    @property
    def leaders(self) -> Integers:
        return self.labels.values[self.labels.offsets[:-1]]

    @property
    def rest(self) -> Numbers:
        return self.labels.total(self.odds) - 1 + UNSEEN_ODDS

    @property
    def leads(self) -> Numbers:
        """Each leader's log odds against all the others."""
        return -np.log(self.rest)


def votes(neighbours: Neighbours, labels: Lists, shares: Numbers) -> Votes:
    """Copies of a text are one neighbour, with one vote, which is divided among their `labels` in these `shares`."""
    pairs, span = neighbours.pairs, int(labels.values.max(initial=0)) + 1
    queries, firsts, owners = np.unique(pairs.queries, return_index=True, return_inverse=True)
    nearness = np.maximum.reduceat(pairs.scores, firsts)
    voters = Scored(owners, pairs.bags, pairs.scores).take(labels.owners)
    # A tally is of one query and one label.
    keys, examples, tallies = np.unique(voters.queries * span + labels.values, return_index=True, return_inverse=True)
    weights = np.bincount(tallies, shares * np.exp((voters.scores - nearness[voters.queries]) / TEMPERATURE))
    places = Lists(np.arange(len(neighbours.covers)), neighbours.words).take(labels.owners)
    words = Lists(np.zeros(0, np.int64), places.lengths[examples])
    covers = np.zeros(words.offsets[-1])
    np.maximum.at(covers, words.offsets[tallies][places.owners] + places.places, neighbours.covers[places.values])
    strength = (VOTE_WEIGHT * np.log(weights) + COVER_WEIGHT * words.total(covers)).round(DECIMALS)
    order = np.lexsort((-strength, keys // span))
    ranked, strength = Lists(keys[order] % span, np.bincount(keys // span)), strength[order]
    leading = ranked.offsets[:-1]
    backers = voters.take(np.flatnonzero(tallies == order[leading][voters.queries])).best(SHOWN, len(queries))
    return Votes(queries, ranked, np.exp(strength - strength[leading][ranked.owners]), nearness, backers)
