"""The figures of SemEval-2012 task 6, with bootstrap intervals.

A resample is a row of weights that count how often each pair was drawn. So one function gives both the
figures themselves, from a row of ones, and a thousand resamples of them at once. Undefined is NaN.

scipy.stats.bootstrap gives the same intervals in five times as long (1.7 s against 0.35 s for 5,000 pairs),
since it copies and sorts each resample.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from nearsay.algorithms.arrays import blocks
from nearsay.algorithms.bags import Integers, Numbers

RESAMPLES = 1_000
SEED = 0
_NUMBERS_AT_ONCE = 500_000  # a memory budget
# A variance of standardised values that is below this is only rounding error.
_NO_VARIANCE = 1e-10


def standardised(values: Numbers) -> Numbers:
    """Scale the values to mean 0 and variance 1. Constant values become zeros."""
    if not len(values) or values.min() == values.max():
        return np.zeros(len(values))
    # Scaled first, since the square of a large score would overflow.
    scaled = values / np.abs(values).max()
    return np.asarray((scaled - scaled.mean()) / scaled.std())


def moments(x: Numbers, y: Numbers) -> Numbers:
    """Return a row for each pair, with its terms of the six sums that make up Pearson's correlation."""
    return np.column_stack([np.ones(len(x)), x, y, x * x, y * y, x * y])


def pearson_of_sums(sums: Numbers) -> Numbers:
    with np.errstate(invalid="ignore", divide="ignore"):
        _, x, y, xx, yy, xy = (sums / sums[..., :1]).T
        var_x, var_y = xx - x * x, yy - y * y
        r = np.clip((xy - x * y) / np.sqrt(var_x * var_y), -1, 1)
    return np.where((var_x > _NO_VARIANCE) & (var_y > _NO_VARIANCE), r, np.nan)


def pearson(scores: Numbers, gold: Numbers) -> float:
    return float(pearson_of_sums(moments(standardised(scores), standardised(gold)).sum(axis=0)))


def auc(scores: Numbers, gold: Numbers) -> float:
    """Return the chance that a positive outscores a negative, or NaN unless `gold` has exactly two values."""
    if len(np.unique(gold)) != 2:
        return np.nan
    yes = gold == gold.max()
    ranks = _Ranks(scores).centred(np.ones((1, len(scores))))[0]
    return float(0.5 + ranks[yes].sum() / (yes.sum() * (~yes).sum()))


def resamples(size: int) -> Iterator[Numbers]:
    """Yield the resamples' weights in blocks. They depend only on `size`, so a repeated run has the same intervals."""
    rng = np.random.default_rng(SEED)
    for rows in draws(RESAMPLES, size):
        drawn = rng.integers(size, size=(rows, size)) + size * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=rows * size).reshape(rows, size).astype(np.float64)


def draws(count: int, size: int) -> list[int]:
    """Return how many of `count` random draws, each of `size` numbers, to make at a time."""
    return [block.stop - block.start for block in blocks(count, size, _NUMBERS_AT_ONCE)]


def interval(estimates: Numbers) -> tuple[float, float] | None:
    """Return the middle 95% of the estimates that are defined, or None if fewer than half are."""
    defined = estimates[~np.isnan(estimates)]
    if len(defined) < len(estimates) / 2:
        return None
    low, high = np.percentile(defined, [2.5, 97.5]).round(6).tolist()
    return low, high


class Correlations:
    """Computes a row of figures for each resample.

    A row has pooled Pearson (ALL), pooled Spearman, ALLnrm and Mean, and then each subset's Pearson and Spearman.
    """

    def __init__(self, scores: Numbers, gold: Numbers, subsets: Sequence[Integers]) -> None:
        self._size = len(scores)
        self._gold = standardised(gold)
        self._whole = _Sample(scores, gold)
        self._parts = [(rows, _Sample(scores[rows], gold[rows])) for rows in subsets]

    def observed(self) -> Numbers:
        return np.asarray(self.figures(np.ones((1, self._size)))[0])

    def resampled(self) -> Iterator[Numbers]:
        return map(self.figures, resamples(self._size))

    def figures(self, weights: Numbers) -> Numbers:
        pooled = self._whole.correlations(weights)
        if len(self._parts) == 1:
            return np.column_stack([*pooled, np.abs(pooled[0]), pooled[0], *pooled])
        each, sizes, spreads = [], [], []
        for rows, part in self._parts:
            part_weights = weights[:, rows]
            each.append(part.correlations(part_weights))
            sizes.append(part_weights.sum(axis=1))
            spreads.append(_squared_deviations(part_weights, self._gold[rows]))
        r = np.array([correlations[0] for correlations in each])
        counted = np.array(sizes) * ~np.isnan(r)
        r = np.nan_to_num(r)
        # ALLnrm fits each subset's scores to its gold by least squares, then pools. A fit leaves 1 - r² of
        # its subset's variance unexplained, so the pooled correlation follows without fitting anything.
        unexplained = (np.array(spreads) * (1 - r * r)).sum(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            all_nrm = np.sqrt(np.clip(1 - unexplained / _squared_deviations(weights, self._gold), 0, 1))
            mean = (counted * r).sum(axis=0) / counted.sum(axis=0)
        all_nrm[np.isnan(mean)] = np.nan
        return np.column_stack([*pooled, all_nrm, mean, *(figure for both in each for figure in both)])


class _Sample:
    def __init__(self, scores: Numbers, gold: Numbers) -> None:
        self._moments = moments(standardised(scores), standardised(gold))
        self._ranks = _Ranks(scores), _Ranks(gold)

    def correlations(self, weights: Numbers) -> tuple[Numbers, Numbers]:
        x, y = (ranks.centred(weights) for ranks in self._ranks)
        xy, xx, yy = (np.einsum("ij,ij,ij->i", weights, p, q) for p, q in ((x, y), (x, x), (y, y)))
        with np.errstate(invalid="ignore", divide="ignore"):
            return pearson_of_sums(weights @ self._moments), xy / np.sqrt(xx * yy)


class _Ranks:
    """Sorts once, and then ranks any resample by counting."""

    def __init__(self, values: Numbers) -> None:
        self._order = np.argsort(values, kind="stable")
        _, self._tie_of, counts = np.unique(values, return_inverse=True, return_counts=True)
        self._ends = np.cumsum(counts) - 1

    def centred(self, weights: Numbers) -> Numbers:
        """Return each value's rank minus the mean rank, in each resample. Tied values share their average rank."""
        up_to = weights.take(self._order, axis=1).cumsum(axis=1).take(self._ends, axis=1)
        middles = up_to - up_to[:, -1:]
        middles[:, 1:] += up_to[:, :-1]
        return np.asarray((middles / 2).take(self._tie_of, axis=1))


def _squared_deviations(weights: Numbers, values: Numbers) -> Numbers:
    return np.asarray(weights @ values**2 - (weights @ values) ** 2 / np.maximum(weights.sum(axis=1), 1))
