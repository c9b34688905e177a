"""Choosing the pairs whose verdicts would teach most."""

import numpy as np

from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.hashing import mixed
from nearsay.algorithms.linkage.comparing import Pairs
from nearsay.algorithms.linkage.model import LEAST_VERDICTS
from nearsay.algorithms.linkage.words import Flags

# One question in this many is about a likely pair, drawn at random, and so is every other one until the probabilities
# count as calibrated. Without those, nothing would show how often the likely pairs are right. The other questions are
# about the most doubtful pairs.
_CHECK_EVERY = 10
_LIKELY_LOG_ODDS = 1.4
_POOL = 20


def questions(pairs: Pairs, log_odds: Numbers, is_open: Flags, count: int, verdicts: int) -> Integers:
    """Return the places of up to `count` open pairs, such that the first few are a good choice however few they are.

    `verdicts` is the number that have been given so far.
    """
    places = np.flatnonzero(is_open)
    likely = places[log_odds[places] > _LIKELY_LOG_ODDS]
    turns = verdicts + np.arange(count)
    turns = np.flatnonzero(np.where(turns < LEAST_VERDICTS, turns % 2, turns % _CHECK_EVERY == _CHECK_EVERY // 2))
    checks = _varied(pairs, log_odds, likely, mixed(pairs.keys[likely]), len(turns))
    places = places[~np.isin(places, checks)]
    chosen = _varied(pairs, log_odds, places, abs(log_odds[places]), count)
    before = np.minimum(turns[: len(checks)] - np.arange(len(checks)), len(chosen))
    return np.insert(chosen, before, checks)[:count]


def _varied(pairs: Pairs, log_odds: Numbers, places: Integers, costs: Numbers | Integers, count: int) -> Integers:
    """Return the places of least cost. A pair that only repeats an earlier one, as a pair of copies does, goes last."""
    if len(places) > _POOL * count:
        cheapest = np.argpartition(costs, _POOL * count)[: _POOL * count]
        places, costs = places[cheapest], costs[cheapest]
    places = places[np.lexsort((places, costs))]
    is_repeat = np.ones(len(places), bool)
    is_repeat[np.unique(pairs.score[places] + 1j * log_odds[places], return_index=True)[1]] = False
    return places[np.argsort(is_repeat, kind="stable")][:count]
