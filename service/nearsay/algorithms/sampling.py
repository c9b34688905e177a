"""Which of a corpus's texts a fit learns from, and which it holds out. A text is known by its 64-bit digest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import ranks_in_runs
from nearsay.algorithms.bags import Integers

NO_LABEL = -1
# A share of the labelled texts is held out, within these limits. Under the lower one a test would show nothing, so all
# the texts are learned from.
MOST_HELD_OUT = 500
LEAST_HELD_OUT = 20
_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Sample:
    """Positions of texts. No text of `held_out`, nor any copy of one, is in `taught` or `labelled`."""

    taught: Integers
    labelled: Integers
    held_out: Integers


def sample(digests: Integers, labels: Integers, teachable: NDArray[np.bool_], size: int, seed: int) -> Sample:
    """Draw up to `size` distinct texts for the teacher, and as many with labels. The order of the texts and their
    copies make no difference, and a corpus that grows keeps most of its sample.
    """
    labelled = _with_company(_distinct(np.flatnonzero(labels != NO_LABEL), digests, labels), labels)
    held_out = _held_out(labelled, digests, labels)
    free, lots = ~np.isin(digests, digests[held_out]), _lots(digests, seed)

    taught = _distinct(np.flatnonzero(free & teachable), digests, np.zeros_like(labels))
    taught = taught[np.argsort(lots[taught], kind="stable")[:size]]
    labelled = labelled[free[labelled]]
    labelled = labelled[np.argsort(lots[labelled], kind="stable")]
    # Labels take turns, two texts at a time, so that a rare one is not crowded out by a common one.
    turns = _places(labels[labelled]) // 2
    labelled = labelled[np.lexsort((labels[labelled], turns))[:size]]
    return Sample(taught, _with_company(labelled, labels), held_out)


def _held_out(labelled: Integers, digests: Integers, labels: Integers) -> Integers:
    """Choose the test texts by digest alone, whatever the seed, so that two fits can be compared on the same ones."""
    shares = digests[labelled] / 2**64 + 0.5
    chosen = labelled[np.argsort(shares, kind="stable")[: np.count_nonzero(shares < _HELD_OUT_SHARE)]]
    # At least two texts of each label are left to learn from.
    spare = np.bincount(labels[labelled], minlength=1) - 2
    chosen = chosen[_places(labels[chosen]) < spare[labels[chosen]]][:MOST_HELD_OUT]
    return chosen if len(chosen) >= LEAST_HELD_OUT else chosen[:0]


def _distinct(rows: Integers, digests: Integers, labels: Integers) -> Integers:
    """Keep the first row of each distinct pair of text and label."""
    rows = rows[np.lexsort((labels[rows], digests[rows]))]
    new = np.ones(len(rows), bool)
    new[1:] = (np.diff(digests[rows]) != 0) | (np.diff(labels[rows]) != 0)
    return rows[new]


def _with_company(rows: Integers, labels: Integers) -> Integers:
    """Drop the rows whose label no other row has, since such a label groups nothing."""
    return rows[np.bincount(labels[rows])[labels[rows]] > 1]


def _places(groups: Integers) -> Integers:
    """Return, for each element, how many earlier elements are in its group."""
    order = np.argsort(groups, kind="stable")
    places = np.empty(len(groups), np.int64)
    places[order] = ranks_in_runs(groups[order])
    return places


def _lots(digests: Integers, seed: int) -> Integers:
    """Return a random sort key for each digest, independent of the others, by multiplying by a random odd number."""
    return digests.astype(np.uint64) * (np.random.default_rng(seed).integers(2**64, dtype=np.uint64) | np.uint64(1))
