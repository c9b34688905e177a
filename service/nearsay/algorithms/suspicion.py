"""The chance that a text's label is wrong, by Bayes' rule.

The vote of the other texts is the prior. The label that someone gave is the evidence, and is usually right.
"""

import numpy as np

from nearsay.algorithms.bags import Lists, Numbers

# The share of labels that are taken to be wrong before any is looked at. It was set by judgement.
WRONG_SHARE = 0.05
# This many of the nearest texts that have a text's own label also vote on it. Otherwise its label would have no
# strength at all if none of its usual neighbours had it.
OWN_VOTERS = 10


def label_chances(strengths: Numbers, shares: Numbers, tallies: Lists, labels: int) -> Numbers:
    """Return the chance that each tally's label is its text's true one. `labels` is the number of distinct labels.

    `shares` has the share of the text's copies that were given that label.
    """
    odds = strengths + shares * np.log((1 - WRONG_SHARE) / WRONG_SHARE * max(labels - 1, 1))
    odds = np.exp(odds - np.maximum.reduceat(odds, tallies.offsets[:-1])[tallies.owners])
    return np.asarray(odds / tallies.total(odds)[tallies.owners])


def tag_doubt(chance: float, *, is_given: bool) -> float:
    """Return the chance that a tag was wrongly given, or wrongly left out. `chance` is the vote's for it."""
    against = 1 - chance if is_given else chance
    return against * WRONG_SHARE / (against * WRONG_SHARE + (1 - against) * (1 - WRONG_SHARE))
