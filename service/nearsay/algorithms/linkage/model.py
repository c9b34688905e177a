"""The probability that two records are the same thing: a logistic regression on their features, in two stages.

The first stage looks at the pair alone. The second also sees how the first rates the pair's rivals, which are the other
pairs of its two records. Both start from built-in weights, adapt them to the lists, and then learn from verdicts.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.arrays import blocks
from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.linkage.calibration import Calibration, probability
from nearsay.algorithms.linkage.comparing import Pairs
from nearsay.algorithms.linkage.features import FEATURES

# The second stage's further features: how far a pair's log odds are behind each record's best rival, on two scales, and
# how far ahead. One list has no left and right, so "left" is then the record with the stronger rival.
RIVALS = (
    "left_behind",
    "right_behind",
    "left_far_behind",
    "right_far_behind",
    "left_lead",
    "right_lead",
    "both_behind",
)
NO_RIVAL = -20.0
DECIMALS = 6
# With fewer verdicts than this, or with too few of either answer, a probability is only a guess.
LEAST_VERDICTS, LEAST_OF_EACH = 20, 3

# The weights from here on were tuned on the lists of benchmarks/record_weights.py. These two say how firmly a weight,
# and the intercept, keep to their starting values: each is the inverse of the variance of a normal prior.
_FIRMNESS, _FIRMNESS_OF_INTERCEPT = 1.5, 0.3
# This share of verdicts is taken to have a cause that no field shows, or to be a slip. Without that allowance, a few
# surprising verdicts would undo the built-in weights. It was compared with none on the same lists, and on
# Abt-Buy and Amazon-Google.
_UNEXPLAINED, _REWEIGHINGS = 0.1, 3
# Self-training runs for `_ROUNDS`. Each labels up to `_SAMPLE` pairs by the model's own log odds times `_SHARPENING`,
# and learns from those labels, scaled down so that the matches among them weigh at most `_SELF_TAUGHT` verdicts.
_ROUNDS, _SHARPENING, _SELF_TAUGHT, _SAMPLE = 3, 3, 100, 5_000
_FEATURES_AT_ONCE = 1_000_000  # a memory budget


@dataclass(frozen=True)
class Judged:
    """The places of the pairs that have verdicts, and whether each was judged the same."""

    places: Integers
    same: NDArray[np.bool_]

    @property
    def is_enough(self) -> bool:
        return len(self.same) >= LEAST_VERDICTS and int(min(self.same.sum(), (~self.same).sum())) >= LEAST_OF_EACH


@dataclass(frozen=True)
class Model:
    """Each stage has a weight for each feature of each part, then the intercept. `second` ends with `RIVALS`."""

    is_one_list: bool
    first: Numbers
    second: Numbers
    calibration: Calibration

    def alone(self, pairs: Pairs) -> Numbers:
        """Return the first stage's log odds."""
        return _weighted(pairs, self.first)

    def rivals(self, pairs: Pairs, others: Numbers | None = None) -> Numbers:
        """Return the `RIVALS` of each pair. `others` has the best log odds of each right record in pairs not given."""
        odds = self.alone(pairs)
        if self.is_one_list and others is None:
            best = _best_of_others(np.concatenate([pairs.left, pairs.right]), np.tile(odds, 2)).reshape(2, -1)
        else:
            theirs = _best_of_others(pairs.right, odds) if others is None else others
            best = np.array([_best_of_others(pairs.left, odds), theirs])
        leads = odds - (np.array([best.max(axis=0), best.min(axis=0)]) if self.is_one_list else best)
        behind = np.tanh(np.maximum(-leads, 0))
        far, ahead = np.tanh(np.maximum(-leads, 0) / 5), np.tanh(np.maximum(leads, 0) / 3)
        return np.concatenate([behind, far, ahead, [behind[0] * behind[1]]], dtype=np.float32).T

    def best_two(self, pairs: Pairs, size: int) -> Numbers:
        """Return the first stage's highest and second highest log odds for each of `size` records."""
        records, odds = np.concatenate([pairs.left, pairs.right]), np.tile(self.alone(pairs), 2)
        best, second = _best_of(records, odds, size), np.full(size, NO_RIVAL, np.float32)
        is_best = odds == best[records]
        second[records[is_best]] = _best_of_others(records, odds)[is_best]
        return np.array([best, second])

    def log_odds(self, pairs: Pairs, rivals: Numbers) -> Numbers:
        """Return the log odds by which pairs are ranked. `stated` turns them into probabilities."""
        return np.asarray(_weighted(pairs, self.second) + rivals @ self.second[-len(RIVALS) :].astype(np.float32))

    def stated(self, log_odds: Numbers) -> Numbers:
        return probability(log_odds * self.calibration.scale(log_odds)).round(DECIMALS)

    def shares(self, pairs: Pairs, rivals: Numbers) -> Numbers:
        """Split the stated log odds into a column for each part, one for the rivals and one for the intercept."""
        own, intercept, of_rivals = np.split(self.second, [-len(RIVALS) - 1, -len(RIVALS)])
        of_parts = np.einsum("ipf,pf->ip", pairs.features, own.reshape(-1, len(FEATURES)))
        found = np.column_stack([of_parts, rivals @ of_rivals, np.repeat(intercept, len(pairs))])
        return np.asarray(found * self.calibration.scale(found.sum(axis=1))[:, None])

    def adapted(self, pairs: Pairs) -> "Model":
        """Self-train with no verdict, which moves the boundary into the gap between the likely and unlikely pairs."""
        if not len(pairs):
            return self
        model, sample = self, np.arange(0, len(pairs), 1 + len(pairs) // _SAMPLE)
        for _ in range(_ROUNDS):
            rivals = model.rivals(pairs)
            answers = probability(_SHARPENING * model.log_odds(pairs.take(sample), rivals[sample]))
            weight = _SELF_TAUGHT / max(answers.sum(), _SELF_TAUGHT)
            model, _ = self._fitted(pairs, sample, answers, weight, _regression)
        return model

    def taught(self, pairs: Pairs, judged: Judged) -> "Model":
        """Learn from the verdicts and, if there are enough, calibrate the probabilities on them."""
        if not len(judged.places):
            return self
        model, held_out = self._fitted(pairs, judged.places, judged.same * 1.0, 1, _tolerant_regression)
        if not judged.is_enough:
            return model
        return replace(model, calibration=Calibration.of(held_out, judged.same))

    def _fitted(
        self, pairs: Pairs, places: Integers, answers: Numbers, weight: float, fit: Callable[..., "_Fit"]
    ) -> tuple["Model", Numbers]:
        """Return the model fitted to these answers, and the log odds of each pair had it been left out of the fit."""
        inputs = np.column_stack(
            [pairs.features[places].reshape(len(places), len(self.first) - 1), np.ones(len(places))]
        )
        firmness = np.full(len(self.second), _FIRMNESS)
        firmness[len(self.first) - 1] = _FIRMNESS_OF_INTERCEPT
        model = replace(self, first=fit(inputs, answers, weight, self.first, firmness[: len(self.first)]).weights)
        inputs = np.column_stack([inputs, model.rivals(pairs)[places]])
        second, curvature, answers = fit(inputs, answers, weight, self.second, firmness)
        # One step of Newton's method estimates each pair's log odds without its own answer, so nothing is fitted again.
        odds, variances = inputs @ second, np.einsum("ij,ij->i", inputs @ np.linalg.inv(curvature), inputs)
        p = probability(odds)
        return replace(model, second=second), odds + variances * (p - answers) / (1 - weight * p * (1 - p) * variances)


def built_in(of_amounts: Sequence[bool], is_one_list: bool, weights: dict[str, Any] | None = None) -> Model:
    """Make the starting model, from `weights` if given. `of_amounts` flags the fields, text first, that are amounts."""
    stages = (weights or _built_in_weights())[setting_of(len(of_amounts), is_one_list)]
    first, second = (
        [stage[kind][name] for kind in kinds_of(of_amounts) for name in FEATURES] + [stage["intercept"]]
        for stage in stages
    )
    second += [stages[1]["rivals"][name] for name in RIVALS]
    return Model(is_one_list, np.array(first), np.array(second), Calibration.none())


def setting_of(fields: int, is_one_list: bool) -> str:
    return f"{'one list' if is_one_list else 'two lists'}, {'with fields' if fields > 1 else 'text alone'}"


def kinds_of(of_amounts: Sequence[bool]) -> list[str]:
    """Name each part's kind. Parts of one kind start with the same weights."""
    fields = ["amount" if is_amount else "field" for is_amount in of_amounts[1:]]
    return ["text", *fields, "record"] if fields else ["text"]


@cache
def _built_in_weights() -> dict[str, Any]:
    """benchmarks/record_weights.py writes this file."""
    weights: dict[str, Any] = json.loads(files(__package__).joinpath("weights.json").read_bytes())
    return weights


def _weighted(pairs: Pairs, weights: Numbers) -> Numbers:
    width = pairs.features.shape[1] * len(FEATURES)
    flat, own = pairs.features.reshape(len(pairs), width), weights[:width].astype(np.float32)
    sums = np.full(len(pairs), weights[width], np.float32)
    for rows in blocks(len(pairs), width, _FEATURES_AT_ONCE):
        sums[rows] += flat[rows].astype(np.float32) @ own
    return sums


def _best_of(records: Integers, values: Numbers, size: int) -> Numbers:
    """Return each record's highest value."""
    best = np.full(size, NO_RIVAL, values.dtype)
    np.maximum.at(best, records, values)
    return best


def _best_of_others(records: Integers, values: Numbers) -> Numbers:
    """For each value, return the highest of its record's other values."""
    size = int(records.max(initial=0)) + 1
    best = _best_of(records, values, size)[records]
    is_best = values == best
    is_alone = is_best & (np.bincount(records[is_best], minlength=size) == 1)[records]
    return np.where(is_alone, _best_of(records[~is_best], values[~is_best], size)[records], best)


class _Fit(NamedTuple):
    """`curvature` is the Hessian of the loss, and `answers` are those that the weights were fitted to."""

    weights: Numbers
    curvature: Numbers
    answers: Numbers


def _tolerant_regression(inputs: Numbers, answers: Numbers, weight: float, start: Numbers, firmness: Numbers) -> _Fit:
    """Trust an answer of 0 or 1 less the more it surprises the model, by expectation maximisation."""
    weights = start
    for _ in range(_REWEIGHINGS):
        p = probability(inputs @ weights)
        explained = np.where(answers > 0, p, 1 - p) * (1 - _UNEXPLAINED)
        trust = explained / (explained + _UNEXPLAINED / 2)
        fit = _regression(inputs, trust * answers + (1 - trust) * p, weight, start, firmness)
        weights = fit.weights
    return fit


def _regression(inputs: Numbers, answers: Numbers, weight: float, start: Numbers, firmness: Numbers) -> _Fit:
    """Fit a logistic regression whose penalty pulls towards `start`."""

    def loss(weights: Numbers) -> float:
        odds = inputs @ weights
        return float(weight * (np.logaddexp(0, odds) - answers * odds).sum() + firmness @ (weights - start) ** 2 / 2)

    weights = start
    for _ in range(50):
        p = probability(inputs @ weights)
        curvature = weight * (inputs.T * (p * (1 - p))) @ inputs + np.diag(firmness)
        step = np.linalg.solve(curvature, weight * inputs.T @ (p - answers) + firmness * (weights - start))
        before = loss(weights)
        while abs(step).max() > 1e-4 and loss(weights - step) > before:
            step /= 2
        weights = weights - step
        if abs(step).max() < 1e-2:
            break
    return _Fit(weights, curvature, answers)
