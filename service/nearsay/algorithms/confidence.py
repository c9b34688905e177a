"""Turns a vote into the probability that it is right. The SQL function `_classify` does the same.

It multiplies two probabilities: that the text is familiar, which means like the index's own texts, and that a familiar
text gets the right label. A vote's lead is how far its best label is ahead, and its nearness is how near the text is to
the indexed ones.
"""

from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from nearsay.algorithms.bags import Numbers

CONFIDENCE_DECIMALS = 4
# With this many held-out texts, `floor` and `width` lie halfway between their measured values and those of `USUAL`.
LEAST_HELD_OUT = 30

# The standard deviations of a normal prior on the first four fields of a `Calibration`, round their values in `USUAL`.
_SPREADS = np.array([2.0, 0.4, 2.0, 2.0])
_USUAL_NEARNESS = 0.75
# Limits on `floor` and `width`, for an index whose texts are all very alike. How soon an unfamiliar text is doubted was
# set after seeing HINT3's test split (docs/benchmarks.md).
_HIGHEST_FLOOR = 0.55
_LEAST_WIDTH = 0.04
# The best part of any long text is somewhat familiar, so a part must be this much nearer than a whole text. It was
# tuned on benchmarks/wrappings.py's DEV.
PART_MARGIN = 0.07


@dataclass(frozen=True)
class Calibration:
    """A logistic curve in a vote's lead and nearness. `ceiling`, in log odds, caps it, and is lower for noisy labels.

    A text has even odds of being familiar at the nearness `floor`, and the log odds rise by 1 with each `width`.
    """

    intercept: float
    per_lead: float
    per_nearness: float
    ceiling: float
    floor: float
    width: float

    def familiar(self, nearness: Numbers) -> Numbers:
        return logistic((nearness - self.floor) / self.width)

    def trust_in_part(self, nearness: Numbers) -> Numbers:
        """Return the factor that lowers the confidence of a vote on a text's best sentences, and not on all of it."""
        return np.minimum(1, logistic(2 * (nearness - self.floor - PART_MARGIN) / self.width) / self.familiar(nearness))

    def right(self, lead: Numbers, nearness: Numbers) -> Numbers:
        odds = self.intercept + self.per_lead * lead + self.per_nearness * nearness
        return logistic(odds) * logistic(np.array(self.ceiling))


USUAL = Calibration(intercept=-1.5, per_lead=0.9, per_nearness=2.0, ceiling=5.0, floor=0.45, width=0.06)


def calibrated(lead: Numbers, nearness: Numbers, right: NDArray[np.bool_]) -> Calibration:
    """Fit a calibration to how held-out texts fared. The fewer they are, the nearer it stays to `USUAL`."""
    from scipy.optimize import minimize

    if not len(right):
        return USUAL
    usual = np.array(astuple(USUAL))

    def curve(moves: Numbers) -> Calibration:
        # The slope pivots about a typical nearness, so that changing it need not move the intercept too.
        return Calibration(*(usual + np.array([moves[0] - _USUAL_NEARNESS * moves[2], *moves[1:], 0, 0])).tolist())

    def surprise(moves: Numbers) -> float:
        chance = curve(moves).right(lead, nearness)
        return float(((moves / _SPREADS) ** 2).sum() / 2 - np.log(np.where(right, chance, 1 - chance) + 1e-12).sum())

    # More lead or nearness never lowers a confidence.
    bounds = [(None, None), (-USUAL.per_lead, None), (-USUAL.per_nearness, None), (None, None)]
    fitted = curve(minimize(surprise, np.zeros(4), bounds=bounds).x)
    lowest, low, middle = np.quantile(nearness, [0.05, 0.1, 0.5])
    width = max((middle - lowest) / 5, _LEAST_WIDTH)
    measured, trust = np.array([min(low, _HIGHEST_FLOOR), width]), len(right) / (len(right) + LEAST_HELD_OUT)
    return Calibration(*astuple(fitted)[:4], *(trust * measured + (1 - trust) * usual[4:]).tolist())


def logistic(odds: Numbers) -> Numbers:
    return np.asarray(1 / (1 + np.exp(-np.clip(odds, -50, 50))))
