"""A text's label, from the labelled texts nearest to it. The SQL function `_votes` does the same.

A label gains from each neighbour's score, and from how well its neighbours *together* cover the text's words: one may
have "card" and another "abroad".
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import ranks_in_runs
from nearsay.algorithms.bags import Integers, Lists, Numbers
from nearsay.algorithms.measures import DECIMALS
from nearsay.algorithms.scored import Scored
from nearsay.algorithms.scoring import Asked

# These four were tuned on held-out train texts, and checked on dev splits (docs/benchmarks.md).
NEIGHBOURS = 50
TEMPERATURE = 0.05
VOTE_WEIGHT = 0.75
COVER_WEIGHT = 7.5
# The neighbours are chosen from this many candidates. A scan of an index with no cells is exact, so it needs fewer.
CANDIDATES, SCANNED_CANDIDATES = 100, 56
# The labels that no neighbour has get these odds against the leader, all together, so that no vote is certain. No
# tuning of it is recorded.
UNSEEN_ODDS = 1e-4
# An answer shows at most this many other labels, and this many texts as evidence.
SHOWN = 3
# A word is *unmatched* if its best cosine is under LEAST_MATCH. It is *telling* if its importance is at least
# TELLING_SHARE times that of its text's average word. Both were set by judgement.
LEAST_MATCH, TELLING_SHARE = 0.4, 0.6

# If an e-mail's best neighbour scores less than CLEAR_MAIL, some of its sentences may be beside the point, so each is
# tried alone. A text from which nothing was cut must score less than CLEAR_TEXT, and have three sentences or more.
CLEAR_MAIL, CLEAR_TEXT = 0.7, 0.6
MOST_SENTENCES = 16  # a limit
# A sentence's merit is its best neighbour's score, plus SURENESS_WEIGHT times its confidence, less STATEMENT_COST if it
# is neither a question nor a command. The sentences within SENTENCE_MARGIN of the best are read. All three were tuned
# on `DEV` in benchmarks/wrappings.py.
SURENESS_WEIGHT = 0.5
STATEMENT_COST = 0.2
SENTENCE_MARGIN = 0.18


@dataclass(frozen=True)
class Neighbours:
    """The neighbours of some texts, which are the queries of `pairs`.

    `words` lists, for each pair, the distinct words of its query. For each of those, `matches` has its best cosine in
    the neighbour, and `shares` has its share of the query's importance. `asked` has the queries from number `first` on.
    """

    pairs: Scored
    words: Lists
    matches: Numbers
    shares: Numbers
    asked: Asked
    first: int


@dataclass(frozen=True)
class Votes:
    """The votes on some `queries`. Each has its `labels`, the leader first, and its best neighbour's score, `nearness`.

    A *tally* is of one query and one label, and is numbered by its place in `labels.values`. For each tally,
    `strengths` has the label's strength, `weights` has the sum of its voters' weights, and `missed` lists the query's
    telling words that none of those voters matches. `matches` has, tally by tally, each query word's best cosine in the
    voters, and `words` lists the places of those. The queries of `voters` are tallies.
    """

    queries: Integers
    labels: Lists
    strengths: Numbers
    weights: Numbers
    nearness: Numbers
    voters: Scored
    missed: Lists
    words: Lists
    matches: Numbers

    def ranked_by(self, tallies: Integers, strengths: Numbers) -> "Votes":
        """Keep some tallies, at least one of each query, and order them by these new strengths."""
        owners, strengths = self.labels.owners[tallies], strengths.round(DECIMALS)
        order = np.lexsort((self.labels.values[tallies], -strengths, owners))
        kept, words = tallies[order], self.words.take(tallies[order])
        return Votes(
            *(self.queries, Lists(self.labels.values[kept], np.bincount(owners)), strengths[order], self.weights[kept]),
            *(self.nearness, self._voters_of(kept), self.missed.take(kept)),
            *(Lists(np.arange(len(words.values)), words.lengths), self.matches[words.values]),
        )

    def _voters_of(self, tallies: Integers) -> Scored:
        place = np.full(len(self.strengths), -1)
        place[tallies] = np.arange(len(tallies))
        theirs = replace(self.voters, queries=place[self.voters.queries])
        return theirs if len(tallies) == len(place) else theirs.take(np.flatnonzero(theirs.queries >= 0))

    @cached_property
    def odds(self) -> Numbers:
        """Each label's odds against its leader."""
        return np.asarray(np.exp(self.strengths - self.strengths[self.labels.offsets[:-1]][self.labels.owners]))

    def backers(self, tallies: Integers) -> Scored:
        """Return the best voters of some tallies, whose places in `tallies` are the queries of the result."""
        theirs = self._voters_of(tallies)
        theirs = theirs.take(np.lexsort((theirs.bags, -theirs.scores, theirs.queries)))
        return theirs.take(np.flatnonzero(ranks_in_runs(theirs.queries) < SHOWN))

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


def to_the_point(nearness: Numbers, confidence: Numbers, is_statement: Numbers) -> NDArray[np.bool_]:
    """Return which of a message's sentences to read, given how each fared alone."""
    merit = nearness + SURENESS_WEIGHT * confidence - STATEMENT_COST * is_statement
    return np.asarray(merit >= merit.max() - SENTENCE_MARGIN)


def votes(neighbours: Neighbours, labels: Lists, shares: Numbers) -> Votes:
    """Count the votes. Copies of a text have one vote together, which is split among their `labels` by `shares`."""
    pairs, span = neighbours.pairs, int(labels.values.max(initial=0)) + 1
    queries, firsts, owners = np.unique(pairs.queries, return_index=True, return_inverse=True)
    nearness = np.maximum.reduceat(pairs.scores, firsts)
    voters = Scored(owners, pairs.bags, pairs.scores).take(labels.owners)
    # A tally is of one query and one label.
    keys, examples, tallies = np.unique(voters.queries * span + labels.values, return_index=True, return_inverse=True)
    weights = np.bincount(tallies, shares * np.exp((voters.scores - nearness[voters.queries]) / TEMPERATURE))
    places = Lists(np.arange(len(neighbours.matches)), neighbours.words.lengths).take(labels.owners)
    words = places.take(examples)
    best, importance = np.zeros(len(words.values)), neighbours.shares[words.values]
    np.maximum.at(best, words.offsets[tallies][places.owners] + places.places, neighbours.matches[places.values])
    strengths = (VOTE_WEIGHT * np.log(weights) + COVER_WEIGHT * words.total(best * importance)).round(DECIMALS)
    is_missed = (best < LEAST_MATCH) & (importance * words.lengths[words.owners] >= TELLING_SHARE)
    missed = Lists(neighbours.words.values[words.values[is_missed]], words.total(is_missed * 1.0).astype(np.int64))
    unranked = Votes(
        *(queries, Lists(keys % span, np.bincount(keys // span)), strengths, weights.astype(float), nearness),
        *(replace(voters, queries=tallies), missed, Lists(np.arange(len(best)), words.lengths), best),
    )
    return unranked.ranked_by(np.arange(len(keys)), strengths)
