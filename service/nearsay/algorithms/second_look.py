"""A second look at the leading labels of a vote, for keys that have few examples a label.

Single examples then say little, so each finalist is also judged by the mean of its voters and by its own name. The
SQL function `_second_look` does the same.
"""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms import kernels
from nearsay.algorithms.bags import Bags, Integers, Lexicon, Lists, Numbers, directions, weighted_sums
from nearsay.algorithms.kernels import Spans
from nearsay.algorithms.measures import importance
from nearsay.algorithms.voting import UNSEEN_ODDS, Neighbours, Votes

FINALISTS = 8
# With more examples a label than this, on average, the second look gained nothing on train splits.
FEW_EXAMPLES = 20
LONGEST_NAME = 100  # a limit, in characters
# A name is split into words here, as in card_arrival, billing.refund and LostCard.
NAME_JOINT = "[_./]|(?<=[a-z])(?=[A-Z])"

# The weights of the five `merits`, tuned on five train texts a label of Banking77 and HWU64. Each index moves them
# to suit its own held-out texts, under a normal prior with these standard deviations.
USUAL = np.array([0.2, 6.0, 8.7, 2.8, 15.0])
_SPREADS = np.array([0.2, 1.5, 3.0, 1.5, 6.0])


@dataclass(frozen=True)
class Names:
    """The words of each label's name."""

    bags: Bags
    lexicon: Lexicon


def spaced_name(label: str) -> str:
    return re.sub(NAME_JOINT, " ", label[:LONGEST_NAME])


def finalists(votes: Votes) -> Votes:
    tallies = np.flatnonzero(votes.labels.places < FINALISTS)
    return votes.ranked_by(tallies, votes.strengths[tallies])


def merits(
    votes: Votes, neighbours: Neighbours, centroids: Spans, probes: Numbers, names: Names, weights: str
) -> Numbers:
    """Return five numbers for each tally. `centroids` are those of the voters, and `probes` those of the queries.

    The five are: the log of the voters' weight; how well the voters cover the query's words; the query's cosine with
    the voters' mean; how much of the label's name the query has; and how much the name adds to the voters' cover.
    """
    asked, tallies = neighbours.asked, len(votes.strengths)
    rows, by_tally = (
        votes.queries[votes.labels.owners] - neighbours.first,
        np.argsort(votes.voters.queries, kind="stable"),
    )
    vectors = centroids.values.take(centroids.starts, 0).astype(np.float32)
    sums = weighted_sums(Lists(by_tally, np.bincount(votes.voters.queries)), vectors, np.ones(len(vectors)))
    mean = np.einsum("ij,ij->i", directions(sums)[0], probes[rows])

    words = Lists(asked.shares(weights), asked.words.lengths).take(rows)  # type: ignore[arg-type]
    named = np.flatnonzero(names.bags.lengths[votes.labels.values])
    in_name, recall = np.zeros(len(words.values)), np.zeros(tallies)
    if len(named):
        matches, spans = np.empty(words.lengths[named].sum()), Spans.of(names.bags).take(votes.labels.values[named])
        query = (asked.words, asked.lexicon.unit, asked.shares(weights), rows[named])
        _, recall[named] = kernels.alignments(
            *query, spans, names.lexicon.unit, importance(names.lexicon, weights), matches
        )
        in_name[np.isin(words.owners, named)] = matches
    cover, gain = (words.total(each * words.values) for each in (votes.matches, (in_name - votes.matches).clip(0)))
    return np.column_stack([np.log(votes.weights), cover, mean, recall, gain])


def fitted_weights(merits: Numbers, finalists: Lists, is_true: NDArray[np.bool_]) -> Numbers:
    """Fit the merits' weights to held-out texts, each of which has some `finalists`. No weight is negative."""
    from scipy.optimize import minimize

    counts = finalists.total(is_true * 1.0)[finalists.owners]

    def surprise(moves: Numbers) -> tuple[float, Numbers]:
        odds = _odds(merits @ (USUAL + moves * _SPREADS), finalists)
        chances = odds / finalists.total(odds)[finalists.owners]
        slope = (chances * counts - is_true) @ merits * _SPREADS + moves
        return float(moves @ moves / 2 - np.log(chances[is_true] + 1e-12).sum()), slope

    bounds = [(least, None) for least in -USUAL / _SPREADS]
    return np.asarray(USUAL + minimize(surprise, np.zeros(len(USUAL)), jac=True, bounds=bounds).x * _SPREADS)


def outcomes(strengths: Numbers, finalists: Lists) -> tuple[Integers, Numbers]:
    """Return each text's strongest finalist, and its log odds against the others."""
    leaders = np.lexsort((-strengths, finalists.owners))[finalists.offsets[:-1]]
    return leaders, -np.log(finalists.total(_odds(strengths, finalists)) - 1 + UNSEEN_ODDS)


def _odds(strengths: Numbers, finalists: Lists) -> Numbers:
    return np.asarray(np.exp(strengths - np.maximum.reduceat(strengths, finalists.offsets[:-1])[finalists.owners]))
