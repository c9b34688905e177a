"""Chooses the pairs to ask a person about: those from whose verdicts the model would learn most."""

import numpy as np

from nearsay.algorithms.bags import Integers, Numbers
from nearsay.algorithms.hashing import mixed
from nearsay.algorithms.linkage.comparing import Pairs
from nearsay.algorithms.linkage.model import LEAST_VERDICTS
from nearsay.algorithms.linkage.words import Flags

# Most questions are about the most doubtful pairs. The others are checks: likely pairs drawn at random, which show how
# often those are right. Every second question is a check until there are `LEAST_VERDICTS`, and then one in this many.
_CHECK_EVERY = 10
_LIKELY_LOG_ODDS = 1.4
# A limit on work: only this many pairs are sorted for each question that is wanted.
_POOL = 20


def questions(pairs: Pairs, log_odds: Numbers, is_open: Flags, count: int, verdicts: int) -> Integers:
    """Return the places of up to `count` pairs to ask about, in the order in which to ask.

    `is_open` flags the pairs that no verdict decides, and `verdicts` is the number that have been given so far.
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
    """Return the places of least cost. A pair with the same score and log odds as an earlier one goes last."""
    if len(places) > _POOL * count:
        cheapest = np.argpartition(costs, _POOL * count)[: _POOL * count]
        places, costs = places[cheapest], costs[cheapest]
    places = places[np.lexsort((places, costs))]
    is_repeat = np.ones(len(places), bool)
    is_repeat[np.unique(pairs.score[places] + 1j * log_odds[places], return_index=True)[1]] = False
    return places[np.argsort(is_repeat, kind="stable")][:count]
