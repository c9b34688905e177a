"""Whether two systems differ on the same items.

The p-value comes from a permutation test, which swaps the two systems' results item by item and holds
for any number of items. The interval comes from a paired bootstrap.

scipy.stats agrees, but takes 2.5 s against 0.17 s for 5,000 pairs, and 1.2 s to import, while a user waits for a diff.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Numbers
from nearsay.evaluation import correlation
from nearsay.evaluation.correlation import draws, interval, moments, pearson_of_sums, resamples, standardised
from nearsay.evaluation.results import Move, Run, RunDiff

LEVEL = 0.05
# For F1, a pair counts as found if it has at least this probability.
LIKELY = 0.5
_PERMUTATIONS = 1_999


@dataclass(frozen=True)
class Difference:
    before: float
    after: float
    interval: tuple[float, float] | None
    p_value: float

    def of_runs(self, before: Run, after: Run, shared: int, moved: list[Move], warnings: list[str]) -> RunDiff:
        figures = round(self.before, 6), round(self.after, 6), round(self.after - self.before, 6)
        test = self.interval, self.p_value, self.p_value < LEVEL
        return RunDiff((before.run, after.run), after.metric, shared, *figures, *test, moved, warnings)


def of_correlations(before: Numbers, after: Numbers, gold: Numbers) -> Difference:
    """Test the difference in Pearson's correlation. Constant scores count as a correlation of 0."""
    first, second = (moments(standardised(scores), standardised(gold)) for scores in (before, after))
    return _tested(first, second, lambda sums: np.nan_to_num(pearson_of_sums(sums)))


def of_means(before: Numbers, after: Numbers) -> Difference:
    return _tested(before[:, None], after[:, None], lambda sums: sums[..., 0] / len(before))


def of_f1(before: Numbers, after: Numbers, gold: Numbers) -> Difference:
    return _tested(f1_terms(before, gold), f1_terms(after, gold), f1_of_sums)


def f1_terms(probabilities: Numbers, gold: NDArray[Any]) -> Numbers:
    """Return two terms for each pair. Summed, they are the true positives, and the pairs found plus the true pairs."""
    found = (probabilities >= LIKELY) * 1.0
    return np.column_stack([found * gold, found + gold])


def f1_of_sums(sums: Numbers) -> Numbers:
    return np.asarray(2 * sums[..., 0] / np.maximum(sums[..., 1], 1))


def of_overlapping_means(both: Numbers, only_before: Numbers, only_after: Numbers) -> Difference:
    """Test the difference between the means of two samples that share some items.

    `both` has a row of two results for each shared item. A permutation swaps those, and redistributes the other items.
    """
    rng, others = np.random.default_rng(correlation.SEED), np.concatenate([only_before, only_after])
    sizes = len(both) + np.array([len(only_before), len(only_after)])

    def means(shared: Numbers, first: Numbers, second: Numbers) -> Numbers:
        return np.asarray((shared.sum(axis=0) + np.array([first.sum(), second.sum()])) / sizes)

    def permuted() -> Numbers:
        return means(rng.permuted(both, axis=1), *np.split(rng.permutation(others), [len(only_before)]))

    def resampled() -> Numbers:
        return means(*(rng.choice(part, len(part)) for part in (both, only_before, only_after)))

    before, after = means(both, only_before, only_after).tolist()
    by_chance = np.diff([permuted() for _ in range(_PERMUTATIONS)])
    as_large = 1 + int((np.abs(by_chance) >= abs(after - before) - 1e-12).sum())
    spread = interval(np.diff([resampled() for _ in range(correlation.RESAMPLES)]).ravel())
    return Difference(before, after, spread, as_large / (_PERMUTATIONS + 1))


def _tested(first: Numbers, second: Numbers, figure: Callable[[Numbers], Numbers]) -> Difference:
    """Test the difference in `figure`, which is computed from the column sums of a system's rows, one for each item."""
    size, rng = len(first), np.random.default_rng(correlation.SEED)
    sum_first, sum_second, gaps = first.sum(axis=0), second.sum(axis=0), second - first
    before, after = float(figure(sum_first)), float(figure(sum_second))
    as_large = 1
    for rows in draws(_PERMUTATIONS, size):
        swapped = (rng.random((rows, size)) < 0.5) @ gaps
        by_chance = figure(sum_second - swapped) - figure(sum_first + swapped)
        as_large += int((np.abs(by_chance) >= abs(after - before) - 1e-12).sum())
    resampled = np.concatenate([figure(weights @ second) - figure(weights @ first) for weights in resamples(size)])
    return Difference(before, after, interval(resampled), as_large / (_PERMUTATIONS + 1))
