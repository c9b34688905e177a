"""The chance that each tag applies to a text. The SQL function `_tagged` does the same.

Only a tag that some neighbour has is considered. Three signs speak for it: the neighbours' vote, a word of the text
that goes with the tag among those neighbours, and a logistic regression that was learned from the whole index.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nearsay.algorithms.arrays import blocks
from nearsay.algorithms.bags import Bags, Lists, Numbers, Vectors
from nearsay.algorithms.confidence import logistic
from nearsay.algorithms.voting import Neighbours, Votes
from nearsay.algorithms.word_pairs import END, START

# A tag applies from this confidence, unless another is asked for.
LEAST_CONFIDENCE = 0.5

# The rest were tuned by cross-validation on the train split of NLU++ banking.
TEMPERATURE = 0.1
# In the regression, a known word's value is the square of its best cosine in the text, or 0 below this cosine.
LEAST_COSINE = 0.4
PAIR_VALUE = 0.75
_PENALTY = 1 / 40
# A text counts as this much nearer than it is when its familiarity is judged, since one word can justify a tag.
LENIENCE = 0.15
# The intercept and the weights of the three signs: first for a tag with no regression, and then for one with it.
USUAL_CURVES = np.array([[-5.5, 6.0, 6.0, 0.0], [-1.5, 1.5, 3.0, 0.5]])
_SPREAD = 2.0

# These limits bound the time that learning takes, and the number of weights that a query reads.
MOST_TAGS, _MOST_WORDS, _MOST_PAIRS, _ROUNDS = 100, 2_000, 6_000, 60
_COSINES_AT_ONCE = 2_000_000  # a memory budget


@dataclass(frozen=True)
class Terms:
    """The known `words` with their `unit` vectors, and the known pairs of adjacent words."""

    words: list[str]
    unit: Vectors
    pairs: list[str]

    def values(self, words: Sequence[str], unit: Vectors, bags: Bags) -> "Sparse":
        """Return a row for each text, none of which is empty: the value of each word, of each pair, and then 1."""
        rows, columns, values = [], [], []
        for run in blocks(len(bags), len(self.words) * int(bags.lengths.mean() + 1), _COSINES_AT_ONCE):
            some = bags.take(run)
            own, places = np.unique(some.words, return_inverse=True)
            best = np.maximum.reduceat((unit[own] @ self.unit.T)[places], some.offsets[:-1])
            row, column = np.nonzero(best >= LEAST_COSINE)
            rows.append(row + run.start)
            columns.append(column)
            values.append(best[row, column] ** 2)
        known = {pair: at for at, pair in enumerate(self.pairs, len(self.words))}
        held = [(row, known[pair]) for row, own in enumerate(_pairs(words, bags)) for pair in own if pair in known]
        row, column = np.array(held, np.int64).reshape(-1, 2).T
        width = len(self.words) + len(self.pairs) + 1
        return Sparse(
            np.concatenate([*rows, row, np.arange(len(bags))]),
            np.concatenate([*columns, column, np.full(len(bags), width - 1)]),
            np.concatenate([*values, np.full(len(row), PAIR_VALUE), np.ones(len(bags))]),
            (len(bags), width),
        )


@dataclass(frozen=True)
class Sparse:
    """A sparse matrix in plain NumPy, so that a query need not wait for SciPy's import."""

    rows: np.ndarray
    columns: np.ndarray
    values: Numbers
    shape: tuple[int, int]

    def times(self, matrix: Numbers) -> Numbers:
        sums = (np.bincount(self.rows, self.values * each[self.columns], self.shape[0]) for each in matrix.T)
        return np.column_stack([*sums])


@dataclass(frozen=True)
class Regression:
    """`weights` has a row for each of the terms and for the intercept, and a column for each tag."""

    tags: list[str]
    terms: Terms
    weights: Vectors


def common_terms(words: Sequence[str], unit: Vectors, bags: Bags) -> Terms:
    """Choose the words that most texts have, and likewise among the pairs that two or more have."""
    known = np.argsort(-bags.document_frequencies(len(words)), kind="stable")[:_MOST_WORDS]
    pairs = Counter(pair for own in _pairs(words, bags) for pair in own).most_common(_MOST_PAIRS)
    return Terms([words[at] for at in known], unit[known], [pair for pair, texts in pairs if texts > 1])


def learned_weights(values: Sparse, applies: Numbers, chosen: np.ndarray) -> Vectors:
    """Fit a logistic regression for each column of `applies`, on the `chosen` texts."""
    from scipy.optimize import minimize
    from scipy.sparse import csr_array

    given = csr_array((values.values.astype(np.float32), (values.rows, values.columns)), shape=values.shape)[chosen]
    transposed, applies = csr_array(given.T), applies[chosen].astype(np.float32)
    # The optimiser works on weights divided by these scales, or rare terms would take many more rounds.
    scales = (1 / np.sqrt(given.multiply(given).sum(axis=0) / 20 + 1)).astype(np.float32)[:, None]

    def surprise(flat: Numbers) -> tuple[float, Numbers]:
        weights = flat.reshape(len(scales), -1).astype(np.float32) * scales
        odds, pull = given @ weights, _PENALTY * weights
        pull[-1] = 0
        loss = (np.logaddexp(0, odds) - applies * odds).sum(dtype=float) + (pull * weights).sum(dtype=float) / 2
        return loss, ((transposed @ (logistic(odds) - applies) + pull) * scales).ravel().astype(float)

    start, options = np.zeros(len(scales) * applies.shape[1]), {"maxiter": _ROUNDS, "maxcor": 5}
    found = minimize(surprise, start, jac=True, method="L-BFGS-B", options=options).x
    return np.asarray(found.reshape(len(scales), -1) * scales, np.float32)


def signs(votes: Votes, neighbours: Neighbours, tags: Lists, shares: Numbers) -> Numbers:
    """Return two signs for each tally of a vote on `tags`.

    The first is the tag's share of the vote. For the second, each word of the text is taken in turn, with the share of
    the neighbours that match it which have the tag. The sign is the largest of those shares.
    """
    pairs, tallies = neighbours.pairs, votes.voters.queries
    queries, asked = np.searchsorted(votes.queries, pairs.queries), votes.labels.owners
    weights = np.exp((pairs.scores - votes.nearness[queries]) / TEMPERATURE)
    vote = np.bincount(tallies, shares * weights[tags.owners]) / np.bincount(queries, weights)[asked]

    words, matches = neighbours.words, neighbours.matches**3
    width = int(words.lengths.max())
    in_all = np.bincount(queries[words.owners] * width + words.places, matches, len(votes.queries) * width)
    places = Lists(np.arange(len(matches)), words.lengths).take(tags.owners)
    cells = tallies[places.owners] * width + places.places
    in_tag = np.bincount(cells, matches[places.values] * shares[places.owners], len(vote) * width)
    word = (in_tag.reshape(-1, width) / (in_all.reshape(-1, width)[asked] + 1)).max(axis=1)
    return np.column_stack([vote, word])


def chances(signs: Numbers, learned: Numbers, curves: Numbers) -> Numbers:
    """Return the chance that each tag applies. `learned` has the regression's log odds, or NaN if it lacks the tag."""
    inputs = np.column_stack([np.ones(len(signs)), signs, np.nan_to_num(learned)])
    return logistic(np.einsum("ij,ij->i", inputs, curves[(~np.isnan(learned)).astype(int)]))


def fitted_curves(signs: Numbers, learned: Numbers, applies: Numbers) -> Numbers:
    """Fit both curves to held-out texts. The fewer those are, the nearer they stay to `USUAL_CURVES`."""
    from scipy.optimize import minimize

    def surprise(curve: Numbers, usual: Numbers, inputs: Numbers, wanted: Numbers) -> tuple[float, Numbers]:
        odds, moves = inputs @ curve, (curve - usual) / _SPREAD
        loss = (np.logaddexp(0, odds) - wanted * odds).sum() + moves @ moves / 2
        return float(loss), (logistic(odds) - wanted) @ inputs + moves / _SPREAD

    inputs, known = np.column_stack([np.ones(len(signs)), signs, np.nan_to_num(learned)]), ~np.isnan(learned)
    cases = [(inputs * [1, 1, 1, 0], applies), (inputs[known], applies[known])]
    bounds = [(None, None), *[(0, None)] * 3]
    fits = (
        minimize(surprise, usual, (usual, *case), jac=True, bounds=bounds).x
        for usual, case in zip(USUAL_CURVES, cases, strict=True)
    )
    return np.array([*fits])


def _pairs(words: Sequence[str], bags: Bags) -> list[list[str]]:
    """Return each text's distinct pairs of adjacent words."""
    spelled = [words[at] for at in bags.words.tolist()]
    texts = ([START, *spelled[start:stop], END] for start, stop in pairwise(bags.offsets.tolist()))
    return [[*dict.fromkeys(map(" ".join, pairwise(text)))] for text in texts]
