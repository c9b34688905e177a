"""Corrects the model's log odds by how often it was right about the verdicts. Users see these *stated* log odds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Numbers
from nearsay.algorithms.confidence import logistic

# A limit that keeps probabilities from 0.0001 to 0.9999, so that only a verdict gives 0 or 1.
_MOST_LOG_ODDS = 9.21
_KNOTS = np.arange(0, 16.0, 0.5)
# The true probability may rise more slowly than the model's, and may level off below 1, as it does where the lists
# hold look-alikes that no field tells apart. Before any verdict, each slope and each ceiling is equally likely.
_SLOPES, _CEILINGS = (
    each.reshape(-1, 1) for each in np.meshgrid(np.linspace(0.05, 1, 32), np.linspace(0.6, 0.999, 60))
)
# The stated probability is this quantile of what the verdicts allow, so as to err on the low side. docs/benchmarks.md,
# under matching, says how often the likely pairs are then right.
_QUANTILE = 0.25
# A memory budget.
_VERDICTS_AT_ONCE = 1_000


def probability(log_odds: Numbers) -> Numbers:
    return logistic(np.asarray(log_odds, np.float64))


@dataclass(frozen=True)
class Calibration:
    """`stated` has the corrected log odds where the model's are `_KNOTS`. Negative log odds are only capped."""

    stated: Numbers

    @classmethod
    def none(cls) -> Self:
        return cls(np.minimum(_KNOTS, _MOST_LOG_ODDS))

    @classmethod
    def of(cls, held_out: Numbers, same: NDArray[np.bool_]) -> Self:
        """`held_out` has each judged pair's log odds under a model that did not learn its verdict."""
        signed, fits = np.where(same, held_out, -held_out)[held_out > 0], np.zeros(len(_SLOPES))
        for start in range(0, len(signed), _VERDICTS_AT_ONCE):
            fits += np.log(_curves(signed[start : start + _VERDICTS_AT_ONCE])).sum(axis=1)
        belief = np.exp(fits - fits.max())
        low = np.quantile(_curves(_KNOTS), _QUANTILE, axis=0, weights=belief, method="inverted_cdf")
        return cls(np.log(low / (1 - low)))

    def scale(self, log_odds: Numbers) -> Numbers:
        """Return the factors that turn the model's log odds into the stated ones."""
        size = np.maximum(abs(log_odds), 1e-9)
        stated = np.where(log_odds > 0, np.interp(size, _KNOTS, self.stated), np.minimum(size, _MOST_LOG_ODDS))
        return np.asarray(stated / size)


def _curves(log_odds: Numbers) -> Numbers:
    """Return a row of probabilities for each slope and ceiling."""
    return np.asarray(0.5 + (2 * _CEILINGS - 1) * (probability(_SLOPES * log_odds) - 0.5))
